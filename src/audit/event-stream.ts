import type { Writable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import type { Log } from '../api/log.ts';
import { asciiJson, isoTime } from './records.ts';

/** Some ten thousand events wait for a reader that has stalled. Later ones are dropped: the sealed log has them. */
export const MAX_EVENT_BACKLOG_BYTES = 8 * 1024 * 1024;

/** What a pipe holds. */
const WRITE_LENGTH = 64 * 1024;

/** How long a stalled reader may delay the end of the process. */
const DRAIN_MS = 2000;

/** Lines of JSON for a reader that must never slow the gateway down. What it misses is counted, logged and told to it. */
export class EventStream {
  dropped = 0;
  readonly #out: Writable;
  readonly #log: Log;
  #lines = '';
  #count = 0;
  /** Dropped since the reader was last told. */
  #untold = 0;
  #dropping = false;

  constructor(out: Writable, log: Log) {
    this.#out = out;
    this.#log = log;
    // Each write's callback hears of the error too.
    out.on('error', () => {});
  }

  get backlogBytes(): number {
    return this.#out.writableLength;
  }

  add(json: string): void {
    this.#lines += `${json}\n`;
    this.#count++;
    if (this.#lines.length > WRITE_LENGTH) this.flush();
  }

  flush(): void {
    const count = this.#count;
    const untold = this.#untold;
    let lines = this.#lines;
    if (count + untold === 0) return;
    this.#lines = '';
    this.#count = 0;
    // Once dropping, wait until the reader has caught up, or each line that it took would end one gap and start another.
    if (this.backlogBytes > (this.#dropping ? 0 : MAX_EVENT_BACKLOG_BYTES)) return this.#drop(count, 'it is blocked');
    if (untold > 0) lines = `{"event":"dropped","time":"${isoTime(Date.now())}","events":${untold}}\n${lines}`;
    this.#untold = 0;
    this.#out.write(asciiJson(lines), (error) => {
      if (error) {
        this.#untold += untold;
        this.#drop(count, error.message);
      } else if (untold > 0) {
        this.#dropping = false;
        this.#log.info({ dropped: untold }, 'standard output takes events again');
      }
    });
  }

  async close(): Promise<void> {
    this.flush();
    const drained = new Promise((resolve) => this.#out.write('', resolve));
    await Promise.race([drained, setTimeout(DRAIN_MS, undefined, { ref: false })]);
    if (this.backlogBytes > 0)
      this.#log.error({ bytes: this.backlogBytes }, 'standard output did not take the last events');
  }

  #drop(count: number, cause: string): void {
    if (!this.#dropping) this.#log.error({ cause }, 'standard output takes no events, so they are dropped');
    this.#dropping = true;
    this.dropped += count;
    this.#untold += count;
  }
}
