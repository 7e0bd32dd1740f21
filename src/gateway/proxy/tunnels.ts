import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { type SecureContext, TLSSocket, type TLSSocketOptions } from 'node:tls';
import { LRUCache } from 'lru-cache';
import type { Agent } from '../../api/agent.ts';
import type { Log } from '../../api/log.ts';
import { Refusal } from '../../api/refusal.ts';
import { type Origin, parseOrigin } from '../../policy/origin.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import type { Caller } from '../../policy/source.ts';
import type { Budget } from '../budget.ts';
import type { Certificates } from '../certificates.ts';
import { demandProof, type Judge } from '../judge.ts';
import type { Stranger, TurnAway } from '../turn-away.ts';
import { type Connection, FELL_SILENT, type Tunnel } from './connections.ts';
import { responseOn, sendRefusal } from './http1-reply.ts';
import { wireRefusal } from './refusal-forms.ts';
import { callerOf, tunnelDefect } from './target.ts';

export interface TunnelOptions {
  readonly judge: Judge;
  readonly certificates: Certificates;
  readonly budget: Budget;
  readonly turnAway: TurnAway;
  readonly log: Log;
}

/** Takes over a socket that now carries requests. */
export type Serve = (socket: Socket, connection: Connection, protocol: 'h1' | 'h2') => void;

const ESTABLISHED = Buffer.from('HTTP/1.1 200 Connection established\r\n\r\n');
const TLS_HANDSHAKE = 0x16;
/** Lets a download leave in writes this large. It is also what a client that stops reading leaves queued. */
const WRITE_AHEAD_BYTES = 256 * 1024;
/** A client with the wrong trust store fails every time, and the log needs to say so once in a while. */
const WARN_EVERY_MS = 60_000;

/** Over HTTP/2, git with libcurl 7.88 now and then never ends a push, with or without a proxy. It gains nothing by it. */
function protocolsFor({ headers }: IncomingMessage): string[] {
  return headers['user-agent']?.startsWith('git/') ? ['http/1.1'] : ['h2', 'http/1.1'];
}

interface Opening {
  readonly caller: Caller;
  readonly agent: Agent;
  readonly origin: Origin;
  readonly authority: string;
  readonly secureContext: SecureContext;
}

/**
 * Answers CONNECT. A tunnel is opened even to a host that no rule names, since clients show only a refusal that comes
 * from inside one. Nothing is resolved or dialled for it.
 */
export class Tunnels {
  readonly #options: TunnelOptions;
  readonly #serve: Serve;
  readonly #warned = new LRUCache<string, true>({ max: 1024, ttl: WARN_EVERY_MS });

  constructor(options: TunnelOptions, serve: Serve) {
    this.#options = options;
    this.#serve = serve;
  }

  async open(request: IncomingMessage, socket: Socket, connection: Connection): Promise<void> {
    const stranger: Stranger = { address: connection.address, method: 'CONNECT' };
    const opening = await this.#admit(request, connection, stranger);
    if (opening instanceof Refusal) {
      // git sends its password on the same socket, once it has been asked for it.
      const again = opening.reason === 'proxy-auth-required' && !connection.closing;
      const response = responseOn(socket, request, again);
      if (again) response.once('finish', () => this.#serve(socket, connection, 'h1'));
      return sendRefusal(response, wireRefusal(this.#options.turnAway(stranger, opening, true)));
    }
    connection.opening = true;
    socket.write(ESTABLISHED);
    socket.once('readable', () => {
      const first = socket.read() as Buffer | null;
      if (!first) return void socket.destroy();
      socket.unshift(first);
      if (first[0] === TLS_HANDSHAKE) return this.#decrypt(socket, connection, opening, protocolsFor(request));
      const { caller, authority } = opening;
      const tunnel: Tunnel = { caller, scheme: 'http', authority, strayName: undefined };
      // Once the `readable` listener is off, the socket can flow again.
      process.nextTick(() => this.#enter(socket, connection, tunnel, first.toString('latin1', 0, 4) === 'PRI '));
    });
  }

  async #admit(request: IncomingMessage, connection: Connection, stranger: Stranger): Promise<Opening | Refusal> {
    const { judge, certificates, budget } = this.#options;
    if (connection.tunnel) return new Refusal('malformed-request', 'A tunnel cannot be opened inside a tunnel.');
    const caller = callerOf(connection.address, request);
    const authority = request.url as string;
    const origin = /:\d+$/.test(authority) ? parseOrigin('https', authority) : undefined;
    stranger.origin = origin?.text;
    const who = await judge.identify(caller);
    if (who instanceof Refusal) return who;
    const { agent } = who;
    stranger.agent = agent;
    if (!origin) return new Refusal('invalid-url', 'CONNECT must name HOST:PORT, in the standard spelling.');
    const grants = (judge.policy() as Snapshot).grantsFor(agent);
    const unproven =
      demandProof(grants, origin, who) ?? demandProof(grants, parseOrigin('http', authority) as Origin, who);
    if (unproven) return unproven;
    const secureContext =
      certificates.cached(origin.host) ??
      budget.accountOf(caller.address).takeCertificate() ??
      (await certificates
        .issue(origin.host)
        .catch(() => new Refusal('policy-unavailable', 'The gateway has no CA yet.')));
    return secureContext instanceof Refusal ? secureContext : { caller, agent, origin, authority, secureContext };
  }

  #decrypt(socket: Socket, connection: Connection, opening: Opening, ALPNProtocols: string[]): void {
    const { caller, origin, authority, secureContext } = opening;
    const secure = new TLSSocket(socket, {
      isServer: true,
      secureContext,
      ALPNProtocols,
      highWaterMark: WRITE_AHEAD_BYTES,
    } as TLSSocketOptions);
    let cause = 'the client closed the connection';
    const fail = ({ code }: NodeJS.ErrnoException): void => {
      cause = code ?? cause;
      secure.destroy();
    };
    const tunnel = (): Tunnel => {
      const name = secure.servername || undefined;
      const agrees = name === undefined || name === origin.host || parseOrigin('https', name)?.host === origin.host;
      return { caller, scheme: 'https', authority, strayName: agrees ? undefined : name };
    };
    const abandon = (): void => void secure.destroy();
    const failed = (): void => this.#failed(opening, connection.silent ? FELL_SILENT : tunnelDefect(tunnel()), cause);
    // Outside a tls.Server, protocol errors after the handshake come only as `_tlsError`.
    secure.on('error', fail).on('_tlsError', fail).on('end', abandon).on('close', failed);
    secure.once('secure', () => {
      secure.off('end', abandon).off('close', failed);
      // tls.Server would clear this, and node:http2 waits for as long as it is set.
      Object.assign(secure, { secureConnecting: false });
      this.#enter(secure, connection, tunnel(), secure.alpnProtocol === 'h2');
    });
  }

  #enter(socket: Socket, connection: Connection, tunnel: Tunnel, http2: boolean): void {
    connection.opening = false;
    connection.tunnel = tunnel;
    this.#serve(socket, connection, http2 ? 'h2' : 'h1');
  }

  #failed({ caller, agent, origin }: Opening, known: Refusal | undefined, cause: string): void {
    const refusal = known ?? new Refusal('client-tls-failed', `The TLS handshake failed: ${cause}.`);
    this.#options.turnAway({ address: caller.address, method: 'CONNECT', origin: origin.text, agent }, refusal, false);
    if (known || this.#warned.has(agent.uid)) return;
    this.#warned.set(agent.uid, true);
    const fields = { namespace: agent.namespace, pod: agent.pod, host: origin.host, cause };
    this.#options.log.warn(fields, 'client rejected our CA, or left during the handshake');
  }
}
