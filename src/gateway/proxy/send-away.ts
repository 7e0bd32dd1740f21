import type { ServerHttp2Session } from 'node:http2';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from './connections.ts';

/** The longest that a call is held for a lull. A long answer on the same connection makes it wait that long. */
export const LULL_LIMIT_MS = 1000;
/** For a client to act on what it has read. */
const REACTION_MS = 10;

/**
 * GOAWAY refuses any request that crosses it, and many clients then fail the call. node:http2 cannot give the advance
 * notice of RFC 9113 section 6.8. So new calls are held until the client has nothing to react to and has stopped
 * sending, and GOAWAY goes ahead of their answers.
 */
export class SendAway {
  readonly #session: ServerHttp2Session;
  readonly #connection: Connection;
  readonly #held: (() => void)[] = [];

  constructor(session: ServerHttp2Session, connection: Connection) {
    this.#session = session;
    this.#connection = connection;
  }

  hold(start: () => void): void {
    if (this.#held.push(start) === 1) void Promise.race([this.#lull(), sleep(LULL_LIMIT_MS)]).then(this.now);
  }

  readonly now = (): void => {
    this.#session.close();
    for (const start of this.#held.splice(0)) start();
  };

  /** Two round trips in a row in which no call began, and none was open but those that are held. */
  async #lull(): Promise<void> {
    const session = this.#session;
    for (let calm = 0; calm < 2 && !session.closed && !session.destroyed;) {
      const held = this.#held.length;
      const alone = this.#connection.replies.size <= held;
      await new Promise((resolve) => session.ping(resolve));
      await sleep(REACTION_MS);
      calm = alone && this.#held.length === held ? calm + 1 : 0;
    }
  }
}
