import { Duplex } from 'node:stream';
import type { Refusal } from '../../api/refusal.ts';
import type { Secrets } from '../../credentials/secrets.ts';
import { unsafe } from './body-filter.ts';
import type { Footprint } from './footprint.ts';
import { Masker } from './masker.ts';

/** What may queue behind a possible secret: enough for the longest token to come one byte to a frame. */
export const MAX_WAITING_PIECES = 65_536;
/** What each of them takes on the heap, however short it is. */
const PIECE_BYTES = 256;

const FINAL = 0x80;
const EXTENSION_BITS = 0x70;
const CONTROL = 0x08;
const MASKED = 0x80;
/** RFC 6455 section 5.5. */
const MAX_CONTROL_BYTES = 125;

/** Gives what may be passed on for each chunk that the upstream sends. */
export type FrameFilter = (chunk: Buffer) => Buffer | Refusal;

function headerBytes(header: readonly number[]): number {
  const size = (header[1] ?? 0) & 0x7f;
  return size === 127 ? 10 : size === 126 ? 4 : 2;
}

function payloadBytes(header: readonly number[]): number {
  return header.slice(header.length === 2 ? 1 : 2).reduce((sum, byte) => sum * 256 + byte, 0);
}

/** Masks each message, across its fragments, and leaves the frames as they are (RFC 6455 section 5.2). */
export function maskFrames(secrets: Secrets, footprint: Footprint): FrameFilter {
  let output: Buffer[] = [];
  const message = new Masker(secrets, (bytes) => output.push(bytes));
  // A control frame may come between two fragments, and is no part of their message.
  const control = new Masker(secrets, (bytes) => message.writeFraming(bytes));
  let header: number[] = [];
  let flags = 0;
  let left = 0;

  return (chunk) => {
    output = [];
    for (let at = 0; at < chunk.length;) {
      if (left > 0) {
        const payload = chunk.subarray(at, at + left);
        at += payload.length;
        left -= payload.length;
        (flags & CONTROL ? control : message).write(payload);
      } else {
        header.push(chunk[at++] as number);
        if (header.length < headerBytes(header)) continue;
        flags = header[0] as number;
        left = payloadBytes(header);
        if (flags & EXTENSION_BITS || (header[1] as number) & MASKED) return unsafe('has an encoded WebSocket frame');
        if (flags & CONTROL && left > MAX_CONTROL_BYTES) return unsafe('has an oversized WebSocket control frame');
        message.writeFraming(Buffer.from(header));
        header = [];
      }
      if (left === 0 && flags & CONTROL) control.finish();
      else if (left === 0 && flags & FINAL) message.finish();
      if (message.waiting > MAX_WAITING_PIECES) return unsafe('stalls in what could be the secret');
    }
    const full = footprint.reach(message.waiting * PIECE_BYTES);
    if (full) return full;
    return output.length === 1 ? (output[0] as Buffer) : Buffer.concat(output);
  };
}

/** `upstream` with what it sends put through `filter`, which gives undefined once it has stopped the call. */
export function filterSocket(upstream: Duplex, filter: (chunk: Buffer) => Buffer | undefined): Duplex {
  const filtered = new Duplex({
    read: () => void upstream.resume(),
    write: (chunk: Buffer, _, done) => void upstream.write(chunk, done),
    final: (done) => void upstream.end(done),
    destroy(error, done) {
      upstream.destroy();
      done(error);
    },
  });
  upstream
    .on('data', (chunk: Buffer) => {
      const passed = filter(chunk);
      if (!passed) filtered.destroy();
      else if (passed.length > 0 && !filtered.push(passed)) upstream.pause();
    })
    .on('end', () => filtered.push(null))
    .on('error', (error) => filtered.destroy(error))
    .on('close', () => {
      // What was read before a clean end is still to be delivered.
      if (upstream.readableEnded && !filtered.readableEnded) filtered.once('end', () => filtered.destroy());
      else filtered.destroy();
    });
  return filtered;
}
