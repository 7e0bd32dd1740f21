import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import type { Duplex } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { printable } from '../api/text.ts';
import { connectToSocket } from './socket.ts';

interface OperatorRequest {
  readonly method?: string;
  /** Sent as JSON. */
  readonly body?: unknown;
  readonly signal?: AbortSignal;
}

/** One running gateway, as an operator reaches it. Each request has a connection of its own. */
export class Replica {
  /** The pod's name, or `local`. */
  readonly name: string;
  readonly #dial: () => Promise<Duplex>;

  constructor(name: string, dial: () => Promise<Duplex>) {
    this.name = name;
    this.#dial = dial;
  }

  /** The answer, whatever its status. */
  async request(path: string, { method = 'GET', body, signal }: OperatorRequest = {}): Promise<IncomingMessage> {
    const connection = await this.#dial();
    const outgoing = request({
      method,
      path,
      signal,
      headers: { host: 'localhost' },
      createConnection: () => connection,
    });
    // Once there is an answer, its own stream reports a broken connection.
    outgoing.on('error', () => connection.destroy());
    outgoing.end(body === undefined ? undefined : JSON.stringify(body));
    const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
    return response;
  }

  /** The body of an answer that must be 200. */
  async stream(path: string, options?: OperatorRequest): Promise<IncomingMessage> {
    const response = await this.request(path, options);
    if (response.statusCode === 200) return response;
    throw new Error(`Gateway ${this.name} answered ${response.statusCode}: ${printable(await text(response), 300)}`);
  }

  async json<T>(path: string, options?: OperatorRequest): Promise<T> {
    return (await json(await this.stream(path, options))) as T;
  }
}

/** The gateway that runs on this state folder. */
export function localReplica(stateDir: string): Replica {
  return new Replica('local', async () => {
    const socket = await connectToSocket(stateDir);
    if (!socket) throw new Error(`No gateway is running on ${stateDir}. Start one with "egress-warden serve".`);
    return socket;
  });
}
