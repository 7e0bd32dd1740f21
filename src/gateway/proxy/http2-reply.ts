import type { OutgoingHttpHeaders, ServerHttp2Stream } from 'node:http2';
import type { Refusal } from '../../api/refusal.ts';
import { type HeaderList, headerValue, isGrpc, type RawRequest } from '../../policy/action.ts';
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

export class Http2Reply implements Reply, OpenReply {
  slot = -1;
  readonly #connection: Connection;
  readonly #stream: ServerHttp2Stream;
  readonly #request: RawRequest;
  #onGone: ((refusal?: Refusal) => void) | undefined;
  #onDrain: (() => void) | undefined;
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
    // A gRPC status among the headers is only read as one if they end the stream.
    const endStream = this.#grpc && headerValue(headers, 'grpc-status') !== undefined;
    this.#stream.respond(fields(headers, status), {
      endStream,
      waitForTrailers: !endStream,
      sendDate: false,
    } as object);
  }

  write(chunk: Buffer): boolean {
    return this.#stream.writableEnded || this.#stream.write(chunk);
  }

  onDrain(listener: () => void): void {
    if (!this.#onDrain) this.#stream.on('drain', () => this.#onDrain?.());
    this.#onDrain = listener;
  }

  end(trailers: HeaderList): void {
    const stream = this.#stream;
    this.#connection.replies.delete(this);
    // node:http2 resets a stream that was never read. With the client's window full, that would overtake the end.
    stream.resume();
    // The stream outlives a collection of young objects, and would take the whole call with it.
    this.#onGone = this.#onDrain = undefined;
    stream.once('wantTrailers', () => stream.sendTrailers(fields(trailers))).end();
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
    this.#stream.destroy(new Error(document.reason));
  }
}
