import type { OutgoingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import type { Refusal } from '../../api/refusal.ts';
import { type HeaderList, headerValue, isGrpc, type RawRequest } from '../../policy/action.ts';
import { Batch } from '../batch.ts';
import type { Reply } from '../exchange.ts';
import type { RefusalDocument } from '../refusal-document.ts';
import type { Connection, OpenReply } from './connections.ts';
import { grpcStatus, wireRefusal } from './refusal-forms.ts';

/** node:http2 throws on a repeat of many headers, so repeats are joined, which only Set-Cookie cannot be. */
function fields(headers: HeaderList, status?: number): OutgoingHttpHeaders {
  const joined: OutgoingHttpHeaders = Object.create(null);
  if (status !== undefined) joined[':status'] = status;
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    const value = headers[at + 1] as string;
    const earlier = joined[name];
    if (name === 'set-cookie') joined[name] = [earlier ?? [], value].flat() as string[];
    else if (name !== 'te') joined[name] = earlier === undefined ? value : `${earlier as string}, ${value}`;
  }
  // HTTP/1.1 clients overlook a length where there is no body, but in HTTP/2 it breaks the stream.
  if (status !== undefined && (status < 200 || status === 204 || status === 205)) delete joined['content-length'];
  return joined;
}

/** The highest that node:http2 sends. */
const MAX_STATUS = 599;

/** The start of an answer, kept until the end of this turn of the event loop. */
interface Held {
  readonly head: OutgoingHttpHeaders;
  readonly chunks: Buffer[];
  bytes: number;
}

export class Http2Reply implements Reply, OpenReply {
  slot = -1;
  readonly #connection: Connection;
  readonly #stream: ServerHttp2Stream;
  readonly #request: RawRequest;
  #onGone: ((refusal?: Refusal) => void) | undefined;
  #onDrain: (() => void) | undefined;
  #held: Held | undefined;
  #grpc = false;

  constructor(connection: Connection, stream: ServerHttp2Stream, request: RawRequest) {
    this.#connection = connection;
    this.#stream = stream;
    this.#request = request;
    connection.replies.add(this);
    const gone = (): void => {
      if (connection.replies.delete(this)) this.interrupt();
    };
    // `aborted` comes before the `end` that node:http2 gives a body that was cut off.
    stream.on('aborted', gone).on('close', gone);
  }

  onGone(listener: (refusal?: Refusal) => void): void {
    this.#onGone = listener;
  }

  interrupt(refusal?: Refusal): void {
    this.#onGone?.(refusal);
  }

  interim(status: number, headers: HeaderList): void {
    if (!this.#stream.closed) this.#stream.additionalHeaders(fields(headers, status));
  }

  start(status: number, _statusText: string, headers: HeaderList): void {
    this.#grpc = isGrpc(headerValue(headers, 'content-type'));
    const head = fields(headers, status);
    // A gRPC status among the headers is only read as one if they end the stream.
    const endStream = this.#grpc && headerValue(headers, 'grpc-status') !== undefined;
    // A status that cannot be sent throws now, while the call can still be refused.
    if (endStream || status > MAX_STATUS) return this.#stream.respond(head, { endStream, sendDate: false } as object);
    this.#held = { head, chunks: [], bytes: 0 };
    Http2Reply.#starting.add(this);
  }

  static readonly #starting = new Batch<Http2Reply>((reply) => reply.#release(true));

  /**
   * Room for trailers must be asked for with the head, and costs a frame and a write. So only an answer that is whole
   * by now goes without. Any other needs it also so that node:http2 cannot end it cleanly if it is cut.
   */
  #release(waitForTrailers: boolean): void {
    const stream = this.#stream;
    const held = this.#held;
    this.#held = undefined;
    if (!held || stream.closed || stream.destroyed) return;
    stream.respond(held.head, { waitForTrailers, sendDate: false } as object);
    for (const chunk of held.chunks) this.write(chunk);
  }

  write(chunk: Buffer): boolean {
    const held = this.#held;
    if (held && (held.bytes += chunk.length) < this.#stream.writableHighWaterMark) {
      held.chunks.push(chunk);
      return true;
    }
    this.#release(true);
    return this.#stream.writableEnded || this.#stream.write(chunk);
  }

  onDrain(listener: () => void): void {
    if (!this.#onDrain) this.#stream.on('drain', () => this.#onDrain?.());
    this.#onDrain = listener;
  }

  end(trailers: HeaderList): void {
    const stream = this.#stream;
    this.#connection.replies.delete(this);
    const whole = this.#held !== undefined && trailers.length === 0;
    // node:http2 resets a stream that was left untouched. With the client's window full, that would overtake the end.
    // One that is read to its end by now would be destroyed under its only write, at the price of an exception.
    if (whole && stream.endAfterHeaders) stream.pause();
    else stream.resume();
    // The stream outlives a collection of young objects, and would take the whole call with it.
    this.#onGone = this.#onDrain = undefined;
    this.#release(!whole);
    if (!whole) stream.once('wantTrailers', () => stream.sendTrailers(fields(trailers)));
    stream.end();
  }

  upgrade(): void {
    throw new Error('HTTP/2 has no upgrade');
  }

  refuse(document: RefusalDocument, bodyPrefix: Buffer | undefined): number {
    const stream = this.#stream;
    const { status, headers, body } = wireRefusal(document, this.#request, bodyPrefix);
    this.#connection.replies.delete(this);
    const send = (): void => {
      if (stream.closed || stream.destroyed) return;
      stream.respond(fields(headers, status), { endStream: body === undefined });
      if (!stream.writableEnded) stream.end(body);
    };
    // git reads its report only after writing its pack, and curl stops taking the pack once it has an answer.
    if (status === 200 && body && !stream.readableEnded) stream.once('end', send).resume();
    else send();
    stream.resume();
    // Only a new CONNECT can bring the proxy password.
    if (document.status === 407) this.#connection.sendAway?.();
    return status;
  }

  abort(document: RefusalDocument): void {
    if (this.#grpc) return this.end(grpcStatus(document));
    this.#connection.replies.delete(this);
    this.#release(true);
    this.#stream.destroy(new Error(document.reason));
  }
}
