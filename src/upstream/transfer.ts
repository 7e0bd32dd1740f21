import type { IncomingHttpHeaders } from 'node:http';
import { type Duplex, Readable } from 'node:stream';
import type { Dispatcher } from 'undici';
import { Refusal } from '../api/refusal.ts';
import { isGrpc, isSafeMethod, withoutBlanks } from '../policy/action.ts';
import { HOP_HEADERS } from '../policy/header-lists.ts';
import type { Permit } from '../policy/permit.ts';
import type { Carrier, Link, Passenger } from './carrier.ts';
import { IGNORED_STATUS } from './mends.ts';
import type { Outgoing } from './outgoing.ts';
import { ConnectFailure, type Pools, type Protocol } from './pools.ts';
import type { ResponseSink } from './response-sink.ts';
import { wireBody } from './wire-body.ts';

type Controller = Dispatcher.DispatchController;

export interface Progress {
  /** From now on, the upstream may have the request. */
  sending(address: string): void;
  /** The transfer is over, and its sink will hear no more. */
  stop(refusal: Refusal): void;
}

const DEAD_CONNECTION: ReadonlySet<unknown> = new Set(['UND_ERR_SOCKET', 'EPIPE', 'ECONNRESET']);
const TIMED_OUT: ReadonlySet<unknown> = new Set(['UND_ERR_HEADERS_TIMEOUT', 'UND_ERR_BODY_TIMEOUT']);
const UNKNOWN_CODING = Object.assign(new Error(), { code: 'an unknown transfer coding' });
const CANCELLED = new Error('cancelled');

/**
 * nghttp2 ends a whole connection for one malformed answer, such as one that is not of its declared length. The calls on
 * it hear of that in one of three ways, by how far they had got.
 */
function isBrokenHttp2({ code, message }: NodeJS.ErrnoException): boolean {
  return code === 'ERR_HTTP2_ERROR' || code === 'ERR_HTTP2_INVALID_SESSION' || message.includes('"frameError"');
}

function endToEnd(headers: IncomingHttpHeaders): string[] {
  const list: string[] = [];
  const connection = headers.connection?.toString().toLowerCase();
  const named = connection === 'keep-alive' ? undefined : connection?.split(',').map((name) => name.trim());
  for (const name in headers) {
    // `Egress-*` is the gateway's voice, and Alt-Svc would send the client looking for a way round it.
    if (HOP_HEADERS.has(name) || name === 'alt-svc' || name.startsWith('egress-')) continue;
    // Connection cannot hide what the answer is judged by.
    if (named?.includes(name) && !/^(?:content|grpc)-|^location$/.test(name)) continue;
    const value = headers[name] as string | string[];
    if (typeof value === 'string') list.push(name, withoutBlanks(value));
    else for (const each of value) list.push(name, withoutBlanks(each));
  }
  return list;
}

export function connectRefusal({ stage, message }: ConnectFailure, place: string): Refusal {
  return stage === 'tls'
    ? new Refusal('upstream-tls-failed', `TLS with ${place} failed (${message}).`)
    : new Refusal('connect-failed', `${place} could not be reached (${message}).`);
}

/**
 * A request with a body gets an HTTP/2 connection to itself, so that it can be broken off by closing that. Cancelling
 * its stream will not do: node:http2 may first mark the cut body as complete.
 */
function protocolFor(
  { action: { websocket, origin, contentType } }: Permit,
  { body }: Outgoing,
  alone: boolean,
): Protocol {
  if (websocket) return 'h1';
  if (origin.scheme === 'https') return body || alone ? 'sole' : 'shared';
  return isGrpc(contentType) ? 'h2c' : 'h1';
}

/** One request on its way upstream, and its answer on the way back. */
export class Transfer implements Passenger {
  carrier: Carrier | undefined;
  onUnauthorized: (() => void) | undefined;
  readonly #pools: Pools;
  readonly #permit: Permit;
  readonly #outgoing: Outgoing;
  readonly #sink: ResponseSink;
  readonly #progress: Progress;
  #addressAt = 0;
  #link: Link | undefined;
  #mayRepeat: boolean;
  #controller: Controller | undefined;
  #alone = false;
  #uploaded = false;
  #answered = false;
  #cancelled = false;

  constructor(pools: Pools, permit: Permit, outgoing: Outgoing, sink: ResponseSink, progress: Progress) {
    this.#pools = pools;
    this.#permit = permit;
    this.#outgoing = outgoing;
    this.#sink = sink;
    this.#progress = progress;
    this.#mayRepeat = isSafeMethod(permit.action.method) && !permit.approved && !(outgoing.body instanceof Readable);
  }

  get #address(): string {
    return this.#permit.addresses[this.#addressAt] ?? this.#permit.action.origin.host;
  }

  start(): void {
    const { origin, method, websocket } = this.#permit.action;
    const { target, clientCertificate } = this.#outgoing;
    const { body, length } = wireBody(this.#outgoing);
    const headers = ['host', origin.authority, ...this.#outgoing.headers];
    if (length !== undefined) headers.push('content-length', `${length}`);
    const protocol = protocolFor(this.#permit, this.#outgoing, this.#alone);
    const line = this.#pools.line(origin, this.#address, protocol, this.#permit.agent.uid, clientCertificate);
    this.#controller = this.#link = undefined;
    const upgrade = websocket ? 'websocket' : null;
    // The pool's own connector names the server. Given a name, undici does not work one out for each call.
    const options = { path: target, method, headers, body, upgrade, servername: origin.host, blocking: false };
    line.pool.dispatch(options, this);
  }

  cancel(): void {
    this.#cancelled = true;
    if (!this.#hangUp()) this.#controller?.abort(CANCELLED);
  }

  onRequestStart(controller: Controller): void {
    if (this.#cancelled) return controller.abort(CANCELLED);
    this.#controller = controller;
    this.#link = this.carrier?.link as Link;
    this.#link.requests++;
    this.#progress.sending(this.#address);
  }

  onRequestSent(): void {
    this.#uploaded = true;
  }

  onRequestUpgrade(_: Controller, _status: number, headers: IncomingHttpHeaders, socket: Duplex): void {
    this.#answered = true;
    // Otherwise the upstream's FIN would close both directions, while frames are still on their way in either.
    socket.allowHalfOpen = true;
    this.#sink.upgrade(endToEnd(headers), socket);
  }

  onResponseStart(_: Controller, status: number, headers: IncomingHttpHeaders, statusText = ''): void {
    this.#answered = true;
    // Only chunking is undone on the way, and the header that names any other coding does not reach the agent.
    const coding = headers['transfer-encoding'];
    if (coding !== undefined && String(coding).toLowerCase() !== 'chunked') throw UNKNOWN_CODING;
    if (status === 401) this.onUnauthorized?.();
    if (status === IGNORED_STATUS || status === 100) return;
    if (status < 200) this.#sink.interim(status, endToEnd(headers));
    else this.#sink.start(status, statusText, endToEnd(headers));
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (chunk.length === 0 || this.#sink.write(chunk)) return;
    controller.pause();
    this.#sink.onDrain(() => controller.resume());
  }

  onResponseEnd(_: Controller, trailers: IncomingHttpHeaders): void {
    if (!this.#uploaded) this.#hangUp();
    this.#link = undefined;
    this.#sink.end(endToEnd(trailers));
  }

  onResponseError(_: Controller, error: NodeJS.ErrnoException): void {
    this.#hangUp();
    if (this.#cancelled) return;
    // A body that is signed on its way fails like this.
    if (error.cause instanceof Refusal) return this.#progress.stop(error.cause);
    const unsent = error instanceof ConnectFailure;
    const broken = isBrokenHttp2(error);
    // A call that was still waiting for its place has no link.
    const pooled = this.#link?.requests !== 1;
    if (unsent && this.#addressAt + 1 < this.#permit.addresses.length) {
      this.#addressAt++;
    } else if (this.#mayRepeat && pooled && !this.#answered && (broken || DEAD_CONNECTION.has(error.code))) {
      this.#mayRepeat = false;
      // Any of the calls that are repeated may be the one that breaks connections.
      this.#alone = broken;
    } else {
      return this.#progress.stop(
        unsent ? connectRefusal(error, this.#permit.action.origin.text) : this.#refusal(error),
      );
    }
    // undici is still tidying the failed connection.
    setImmediate(() => this.#cancelled || this.start());
  }

  #hangUp(): boolean {
    const socket = this.#link?.socket;
    if (!this.#outgoing.body || socket?.alpnProtocol !== 'h2') return false;
    socket.destroy();
    return true;
  }

  /** Error messages can quote the request or the answer, secret included, so only codes are passed on. */
  #refusal({ code, name }: NodeJS.ErrnoException): Refusal {
    const { origin, method } = this.#permit.action;
    if (!this.#controller && code === 'UND_ERR_INVALID_ARG') {
      return new Refusal('malformed-request', 'The request has a character that HTTP does not allow.');
    }
    const effect = this.#controller && !isSafeMethod(method) ? ` The effect of this ${method} is unknown.` : '';
    if (TIMED_OUT.has(code)) return new Refusal('upstream-timeout', `${origin.text} fell silent.${effect}`);
    return new Refusal('upstream-failed', `${origin.text} gave no whole answer (${code ?? name}).${effect}`);
  }
}
