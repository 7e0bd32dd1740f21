import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import { Refusal } from '../../api/refusal.ts';
import type { Caller } from '../../policy/source.ts';
import { IDLE_LIMIT_MS } from '../../upstream/pools.ts';
import { type Account, type Budget, CONNECTION_BYTES } from '../budget.ts';
import { type Listed, Roster } from '../roster.ts';

/** For a request's head to arrive, and for a tunnel's TLS handshake. */
export const HEAD_LIMIT_MS = 60_000;
/** A little over the upstream's, so that a silent upstream is reported as that. */
const CLIENT_IDLE_LIMIT_MS = IDLE_LIMIT_MS + 15_000;
/** For a client that is turned away to read why. */
export const FAREWELL_MS = 1000;
const SWEEP_MS = 5000;
/** While draining: a client that has been quiet for this long is not about to send, so closing loses no request. */
export const DRAIN_IDLE_MS = 1000;
const DRAIN_SWEEP_MS = 100;

export const FELL_SILENT = new Refusal('client-timeout', 'The connection fell silent.');

/** A CONNECT that was accepted. */
export interface Tunnel {
  readonly caller: Caller;
  readonly scheme: 'http' | 'https';
  readonly authority: string;
  /** The TLS server name, if it is not the host that CONNECT named. */
  readonly strayName: string | undefined;
}

export interface OpenReply extends Listed {
  /** Ends its call: for this reason, or else because the client has left. */
  interrupt(refusal?: Refusal): void;
}

/** One TCP connection from an agent, and what it carries. */
export class Connection implements Listed {
  slot = -1;
  readonly socket: Socket;
  /** What carries its requests: the socket, or its decrypted side. */
  inner: Duplex;
  readonly address: string;
  readonly account: Account;
  readonly replies = new Roster<OpenReply>();
  tunnel: Tunnel | undefined;
  /** Sends GOAWAY, if it carries HTTP/2. */
  sendAway: (() => void) | undefined;
  /** Open HTTP/2 streams. One outlives its reply until the client has taken all of it. */
  streams = 0;
  /** Between an accepted CONNECT and the end of its handshake. */
  opening = false;
  /** No further request is wanted on it. */
  closing = false;
  /** It brought bytes that are not HTTP. */
  broken = false;
  /** It is being closed for its silence. */
  silent = false;
  moved = 0;
  movedAt = performance.now();

  constructor(socket: Socket, address: string, account: Account) {
    this.account = account;
    this.socket = this.inner = socket;
    this.address = address;
  }

  /** It has a call open, or the end of an answer still to deliver. */
  get busy(): boolean {
    return this.replies.size > 0 || this.streams > 0 || this.inner.writableLength > 0;
  }
}

const CONNECTION = Symbol('connection');
type Carrying = Duplex & { [CONNECTION]?: Connection };

/** Every open connection. One timer serves them all, so a request sets none. */
export class Connections {
  /** When the latest one came. */
  admittedAt = -Infinity;
  readonly #budget: Budget;
  readonly #open = new Roster<Connection>();
  #draining = false;

  constructor(budget: Budget) {
    this.#budget = budget;
    setInterval(() => this.#sweep(CLIENT_IDLE_LIMIT_MS), SWEEP_MS).unref();
  }

  get size(): number {
    return this.#open.size;
  }

  of(socket: Duplex): Connection | undefined {
    return (socket as Carrying)[CONNECTION];
  }

  admit(socket: Socket, address: string): Refusal | undefined {
    const account = this.#budget.accountOf(address);
    const refusal = account.take(CONNECTION_BYTES);
    if (refusal) return refusal;
    const connection = new Connection(socket, address, account);
    connection.closing = this.#draining;
    this.admittedAt = connection.movedAt;
    this.#open.add(connection);
    this.alias(socket, connection);
    socket.once('close', () => {
      this.#open.delete(connection);
      account.give(CONNECTION_BYTES);
      for (const reply of connection.replies.all()) reply.interrupt();
    });
    return undefined;
  }

  alias(inner: Duplex, connection: Connection): void {
    connection.inner = inner;
    (inner as Carrying)[CONNECTION] = connection;
  }

  /** From now on each answer tells its client to reconnect. */
  discourage(): void {
    this.#draining = true;
    for (const connection of this.#open.all()) connection.closing = true;
  }

  /** Closes connections as they fall idle. */
  closeIdle(): void {
    setInterval(() => this.#sweep(DRAIN_IDLE_MS), DRAIN_SWEEP_MS).unref();
    // An HTTP/2 client that has not been told with a call by then has been as quiet, though it may still be reading.
    setTimeout(() => this.sendAway(), DRAIN_IDLE_MS).unref();
  }

  sendAway(): void {
    for (const connection of this.#open.all()) connection.sendAway?.();
  }

  #sweep(idleLimitMs: number): void {
    const now = performance.now();
    for (const connection of this.#open.all()) {
      const { socket, replies, opening, busy } = connection;
      const moved = socket.bytesRead + socket.bytesWritten;
      if (moved !== connection.moved) [connection.moved, connection.movedAt] = [moved, now];
      const limit = busy ? CLIENT_IDLE_LIMIT_MS : Math.min(idleLimitMs, opening ? HEAD_LIMIT_MS : Infinity);
      if (now - connection.movedAt <= limit) continue;
      connection.silent = true;
      for (const reply of replies.all()) reply.interrupt(FELL_SILENT);
      socket.destroy();
    }
  }
}
