import { Readable } from 'node:stream';
import type { Outgoing } from './outgoing.ts';

/** TLS copies and encrypts a write as a whole, so a held body sent at once would take four times its size. */
export const SLICE_BYTES = 256 * 1024;

interface WireBody {
  readonly body: Buffer | Readable | undefined;
  /** To be declared, where undici cannot tell it. */
  readonly length?: number | undefined;
}

async function* slices(bytes: Buffer): AsyncGenerator<Buffer> {
  for (let at = 0; at < bytes.length; at += SLICE_BYTES) yield bytes.subarray(at, at + SLICE_BYTES);
}

/**
 * undici would pipe a stream into an HTTP/2 request. On an abort that pipe destroys the request before it is reset, and
 * node:http2 then spins for ever on what is still queued. An iterable is written without a pipe.
 */
function iterable(start: () => AsyncIterator<Buffer>): Readable {
  return { [Symbol.asyncIterator]: start } as Readable;
}

/** The body as undici is given it, for one attempt. */
export function wireBody({ body, length }: Outgoing): WireBody {
  if (body instanceof Readable) return { body: iterable(() => body[Symbol.asyncIterator]()), length };
  return body && body.length > SLICE_BYTES ? { body: iterable(() => slices(body)), length: body.length } : { body };
}
