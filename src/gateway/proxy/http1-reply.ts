import { type IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import type { Duplex } from 'node:stream';
import type { Refusal } from '../../api/refusal.ts';
import { filterHeaders, type HeaderList, headerValue, type RawRequest } from '../../policy/action.ts';
import { Batch } from '../batch.ts';
import type { Reply } from '../exchange.ts';
import type { RefusalDocument } from '../refusal-document.ts';
import type { Connection, OpenReply } from './connections.ts';
import { type WireRefusal, wireRefusal } from './refusal-forms.ts';

/** Writing it sends the head as it is. `flushHeaders` would re-encode bytes beyond ASCII. */
const NOTHING = Buffer.alloc(0);
/** For a WebSocket's last frames to leave once the other side has closed, and for a refused upload to go on. */
const LINGER_MS = 5000;

/** A response on a socket that node:http has let go of, after CONNECT, an upgrade or a parse error. */
export function responseOn(socket: Duplex, request: IncomingMessage, keepAlive: boolean): ServerResponse {
  const response = new ServerResponse(request);
  response.shouldKeepAlive = keepAlive;
  response.assignSocket(socket as Socket);
  response.once('finish', () => {
    response.detachSocket(socket as Socket);
    // Reading on lets the client's FIN arrive, and keeps a reset from overtaking the answer.
    if (!keepAlive) socket.resume().end();
  });
  return response;
}

/** `readable` says that the rest of the request's body, if there is any, can still be read. */
export function sendRefusal(response: ServerResponse, refusal: WireRefusal, readable = false): void {
  const { status, statusText, headers, body } = refusal;
  response.statusMessage = statusText;
  response.writeHead(status, headers as string[]);
  const { req: request } = response;
  const uploading = readable && !request.complete && !request.headers.expect;
  if (!body || !uploading || response.shouldKeepAlive) return void response.end(body);
  // Ending it would close the connection under the upload, and the client would show a broken pipe and not the reason.
  response.write(body);
  const end = (): void => {
    clearTimeout(timer);
    response.end();
  };
  const timer = setTimeout(end, LINGER_MS).unref();
  request
    .on('data', () => timer.refresh())
    .once('end', end)
    .resume();
}

/** node:http throws on a non-ASCII Content-Disposition after a Content-Length, and on a Trailer without chunks. */
function writable(headers: HeaderList): HeaderList {
  if (headerValue(headers, 'content-disposition') === undefined && headerValue(headers, 'trailer') === undefined)
    return headers;
  const length = headerValue(headers, 'content-length');
  const others = filterHeaders(headers, (name) => name !== 'content-length' && name !== 'trailer');
  return length === undefined ? others : [...others, 'content-length', length];
}

function closeAfter(socket: Duplex, other: Duplex): void {
  socket.once('close', () => {
    other.end(() => other.destroy());
    setTimeout(() => other.destroy(), LINGER_MS).unref();
  });
}

export class Http1Reply implements Reply, OpenReply {
  slot = -1;
  readonly #connection: Connection;
  readonly #response: ServerResponse;
  readonly #request: RawRequest;
  #onGone: ((refusal?: Refusal) => void) | undefined;
  #onDrain: (() => void) | undefined;
  #written = false;
  #ended = false;
  /** The socket that is corked, or null while an earlier answer has it. */
  #held: Socket | null | undefined;
  #upgraded: Duplex | undefined;

  constructor(connection: Connection, response: ServerResponse, request: RawRequest) {
    this.#connection = connection;
    this.#response = response;
    this.#request = request;
    connection.replies.add(this);
    // After an upgrade request, node:http no longer takes the client's FIN for its leaving.
    if (request.websocket) response.socket?.once('end', () => this.#upgraded ?? connection.socket.destroy());
  }

  /** Its request's body has not all arrived. */
  get receiving(): boolean {
    return !this.#response.req.complete;
  }

  onGone(listener: (refusal?: Refusal) => void): void {
    this.#onGone = listener;
  }

  interrupt(refusal?: Refusal): void {
    // A WebSocket that its client closes has simply ended.
    if (!this.#upgraded || refusal) this.#onGone?.(refusal);
  }

  interim(status: number, headers: HeaderList): void {
    if (this.#response.req.httpVersionMinor === 0) return;
    if (status === 102) this.#response.writeProcessing();
    if (status !== 103) return;
    const hints: Record<string, string[]> = Object.create(null);
    for (let at = 0; at < headers.length; at += 2)
      (hints[headers[at] as string] ??= []).push(headers[at + 1] as string);
    try {
      this.#response.writeEarlyHints(hints);
    } catch {
      // node:http takes only some forms of Link. A hint may be left out (RFC 8297).
    }
  }

  start(status: number, statusText: string, headers: HeaderList): void {
    const response = this.#response;
    response.sendDate = false;
    if (this.#connection.closing) response.shouldKeepAlive = false;
    response.writeHead(
      status,
      /^[\t\x20-\x7e]+$/.test(statusText) ? statusText : undefined,
      writable(headers) as string[],
    );
    this.#hold();
  }

  write(chunk: Buffer): boolean {
    this.#written = true;
    this.#hold();
    return this.#response.write(chunk);
  }

  /** All that comes in one turn of the event loop leaves in one write. */
  #hold(): void {
    if (this.#held !== undefined) return;
    this.#held = this.#response.socket;
    this.#held?.cork();
    Http1Reply.#outgoing.add(this);
  }

  static readonly #outgoing = new Batch<Http1Reply>((reply) => {
    const socket = reply.#held;
    reply.#held = undefined;
    if (reply.#ended) reply.#response.end();
    // A head whose body is not at hand goes out alone: a stream's first event may be minutes away.
    else if (!reply.#written) reply.#response.write(NOTHING);
    socket?.uncork();
  });

  onDrain(listener: () => void): void {
    // A response that was made for an upgrade hears nothing from its socket.
    const emitter = this.#request.websocket ? this.#response.socket : this.#response;
    if (!this.#onDrain) emitter?.on('drain', () => this.#onDrain?.());
    this.#onDrain = listener;
  }

  end(trailers: HeaderList): void {
    this.#close();
    if (trailers.length > 0) {
      this.#response.addTrailers(
        trailers.flatMap((name, at) => (at % 2 === 0 ? [[name, trailers[at + 1]] as [string, string]] : [])),
      );
    }
    this.#ended = true;
    this.#hold();
  }

  upgrade(headers: HeaderList, upstream: Duplex): void {
    const response = this.#response;
    const socket = response.socket as Socket;
    response.sendDate = false;
    socket.setDefaultEncoding('latin1');
    response.writeHead(101, [...writable(headers), 'connection', 'Upgrade', 'upgrade', 'websocket']).flushHeaders();
    response.detachSocket(socket);
    this.#upgraded = socket;
    socket.pipe(upstream).pipe(socket);
    closeAfter(socket, upstream);
    closeAfter(upstream, socket);
  }

  refuse(document: RefusalDocument, bodyPrefix: Buffer | undefined): number {
    this.#close();
    const refusal = wireRefusal(document, this.#request, bodyPrefix);
    // Only a new CONNECT can bring the proxy password.
    const reconnect = document.status === 407 && this.#connection.tunnel !== undefined;
    const silent = document.status === 408;
    if (this.#connection.closing || reconnect || silent) this.#response.shouldKeepAlive = false;
    sendRefusal(this.#response, refusal, !silent && !this.#connection.broken);
    return refusal.status;
  }

  abort(): void {
    const response = this.#response;
    const { socket } = response;
    if (!this.#written && socket) response.write(NOTHING);
    this.#close();
    // Without chunks, an orderly close would mark the end of the body.
    if (this.#upgraded || response.req.httpVersionMinor === 0) this.#connection.socket.resetAndDestroy();
    else if (socket) socket.destroySoon();
    else response.destroy();
  }

  #close(): void {
    this.#written = true;
    this.#connection.replies.delete(this);
  }
}
