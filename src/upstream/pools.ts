import { once } from 'node:events';
import { isIP, type Socket } from 'node:net';
import { connect, createSecureContext, getCACertificates, type SecureContext } from 'node:tls';
import { type Client, Pool } from 'undici';
import type { Origin } from '../policy/origin.ts';
import { Carrier } from './carrier.ts';
import type { Dialler } from './dialler.ts';
import type { ClientCertificate } from './outgoing.ts';

/** Long generations pause for minutes, so only silence is limited, never total time. */
export const IDLE_LIMIT_MS = 10 * 60_000;
/** For TCP and TLS together, at each address. */
export const CONNECT_LIMIT_MS = 10_000;
export const MAX_RESPONSE_HEAD_BYTES = 64 * 1024;
/** How long an address that could not be reached is tried last, and an unused pool kept. */
const MEMORY_MS = 60_000;

const SHARED_STREAMS = 100;

/**
 * `shared` and `sole` negotiate the version, and differ in whether HTTP/2 carries several calls at once. `h1` is for
 * WebSockets and plain HTTP, and `h2c` for gRPC without TLS, which has no way to negotiate.
 */
export type Protocol = 'shared' | 'sole' | 'h1' | 'h2c';

/** Nothing of a request was sent. `code` is ours or the system's, never text from the peer. */
export class ConnectFailure extends Error {
  readonly stage: 'tcp' | 'tls';

  constructor(stage: 'tcp' | 'tls', code: string) {
    super(code);
    this.stage = stage;
  }
}

/** The connections to one origin at one address, with one identity. */
export interface Line {
  readonly pool: Pool;
  used: boolean;
}

export function trustedRoots(extra: readonly string[]): string[] {
  return [...getCACertificates('default'), ...extra];
}

/** Pools are keyed by address, so a call only ever meets a connection to an address that was vetted for it. */
export class Pools {
  readonly #dial: Dialler;
  readonly #roots: readonly string[];
  readonly #trust: SecureContext;
  readonly #lines = new Map<string, Line>();
  readonly #failedAt = new Map<string, number>();
  readonly #sweeper = setInterval(() => this.#sweep(), MEMORY_MS).unref();

  constructor(dial: Dialler, roots: readonly string[], trust: SecureContext) {
    this.#dial = dial;
    this.#roots = roots;
    this.#trust = trust;
  }

  /** The order in which to try addresses: a steady one, so that connections are reused, with the dead ones last. */
  order(addresses: readonly string[], port: number): readonly string[] {
    if (addresses.length < 2) return addresses;
    const rank = (address: string): number => this.#failedAt.get(`${address} ${port}`) ?? isIP(address) - 6;
    return addresses.toSorted((a, b) => rank(a) - rank(b) || (a < b ? -1 : 1));
  }

  /** A shared connection serves one `pod`, since a call that makes the upstream drop it cuts all the others. */
  line(origin: Origin, address: string, protocol: Protocol, pod?: string, identity?: ClientCertificate): Line {
    const key = `${origin.text} ${address} ${protocol} ${protocol === 'shared' ? pod : ''} ${identity?.id}`;
    let line = this.#lines.get(key);
    if (!line) this.#lines.set(key, (line = this.#open(origin, address, protocol, identity)));
    line.used = true;
    return line;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await Promise.all(this.#lines.values().map(({ pool }) => pool.destroy()));
  }

  #open({ text, scheme, host, port }: Origin, address: string, protocol: Protocol, identity?: ClientCertificate): Line {
    let secureContext = identity ? undefined : this.#trust;
    let session: Buffer | undefined;
    const establish = async (): Promise<Socket> => {
      const signal = AbortSignal.timeout(CONNECT_LIMIT_MS);
      let socket: Socket | undefined;
      try {
        socket = await this.#dial(address, port, host, signal);
        // This is how undici is told to speak HTTP/2.
        if (scheme === 'http') return protocol === 'h2c' ? Object.assign(socket, { alpnProtocol: 'h2' }) : socket;
        secureContext ??= createSecureContext({ ca: [...this.#roots], cert: identity?.cert, key: identity?.key });
        const ALPNProtocols = protocol === 'h1' ? ['http/1.1'] : ['h2', 'http/1.1'];
        const servername = isIP(host) === 0 ? host : undefined;
        // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn it off.
        const options = { socket, host, servername, secureContext, session, ALPNProtocols, rejectUnauthorized: true };
        socket = connect(options).on('session', (ticket: Buffer) => (session = ticket));
        await once(socket, 'secureConnect', { signal });
        return socket;
      } catch (error) {
        socket?.destroy();
        session = undefined;
        this.#failedAt.set(`${address} ${port}`, performance.now());
        const code = signal.aborted ? 'timed out' : ((error as NodeJS.ErrnoException).code ?? 'failed');
        throw new ConnectFailure(socket ? 'tls' : 'tcp', code);
      }
    };
    const options: Client.Options = {
      headersTimeout: IDLE_LIMIT_MS,
      bodyTimeout: IDLE_LIMIT_MS,
      maxHeaderSize: MAX_RESPONSE_HEAD_BYTES,
      allowH2: protocol !== 'h1',
      h2Options: { maxConcurrentStreams: protocol === 'shared' ? SHARED_STREAMS : 1 },
    };
    // A pool that expects HTTP/2 opens one connection at a time, and queues other calls in the hope of sharing it.
    const allowH2 = protocol === 'shared';
    const pool = new Pool(text, { allowH2, factory: () => new Carrier(text, options, establish) });
    return { pool, used: true };
  }

  #sweep(): void {
    for (const [key, line] of this.#lines) {
      if (!line.used && line.pool.stats.size === 0) {
        this.#lines.delete(key);
        void line.pool.close();
      }
      line.used = false;
    }
    for (const [key, time] of this.#failedAt) if (performance.now() - time > MEMORY_MS) this.#failedAt.delete(key);
  }
}
