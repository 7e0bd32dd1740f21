// Where undici and node:http2 would lose, cut or refuse an answer. Each mend has a test that fails without it, and
// package.json holds undici to the minor version that they were written for.
import { subscribe } from 'node:diagnostics_channel';
import type { ClientHttp2Stream } from 'node:http2';
import type { Socket } from 'node:net';

interface Parser {
  onHeadersComplete(status: number, upgrade: boolean, keepAlive: boolean): number;
}

/** An interim status that means nothing, and is not passed on. */
export const IGNORED_STATUS = 199;

/** For a socket that undici has just taken over. */
export function mendHttp1(socket: Socket): void {
  // undici takes a reset for the end of a body that has no length. It is a break, and must reach the agent as one.
  socket.prependListener('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'ECONNRESET') error.code = 'EPIPE';
  });
  // undici drops the connection at a 100 that it did not ask for, which a client must accept (RFC 9110 section 15.2).
  const key = Object.getOwnPropertySymbols(socket).find(({ description }) => description === 'parser');
  const parser = key && (Reflect.get(socket, key) as Parser | undefined);
  if (!parser) return;
  const complete = parser.onHeadersComplete.bind(parser);
  parser.onHeadersComplete = (status, upgrade, keepAlive) =>
    complete(status === 100 ? IGNORED_STATUS : status, upgrade, keepAlive);
}

// undici does not show its streams, but Node announces them.
subscribe('http2.client.stream.created', (message) => {
  const { stream } = message as { stream: ClientHttp2Stream };
  // undici stops listening for data when trailers arrive. This comes first, and hands over what is still buffered.
  stream.on('trailers', () => {
    while (stream.read() !== null);
  });
  // node:http2 cannot clear the idle timer of a stream that is destroyed, and that would hold the call until it fires.
  const destroy = stream.destroy.bind(stream);
  stream.destroy = (error): ClientHttp2Stream => {
    stream.setTimeout(0);
    return destroy(error);
  };
  // node:http2 also ends a stream that was reset with CANCEL or NO_ERROR. A true end comes before the stream closes.
  const push = stream.push.bind(stream);
  let whole = false;
  stream.push = (chunk: Buffer | null): boolean => {
    if (chunk !== null || (whole ||= !stream.closed)) return push(chunk);
    process.nextTick(() => stream.destroy());
    return false;
  };
});
