import type { Refusal } from '../../api/refusal.ts';
import type { Secrets } from '../../credentials/secrets.ts';
import type { HeaderList } from '../../policy/action.ts';
import type { Coding } from '../../policy/body/coding.ts';
import { notePassed } from '../spent-buffers.ts';
import { type BodyFilter, type BodySink, type Stop, unsafe } from './body-filter.ts';
import { type Decoder, decodeSmall, openDecoder, windowBytes } from './decoders.ts';
import type { Footprint } from './footprint.ts';
import { Scanner } from './scanner.ts';
import { zstdBlocks } from './zstd-blocks.ts';

/** The upstream is paused while this much waits for the decoder. */
const BACKLOG_BYTES = 256 * 1024;
/** What may wait for a possible secret to be completed. A zstd block, the most that needs to, is 128 KiB. */
export const MAX_HELD_BYTES = 1024 * 1024;
/** Past the allowance, a body that grows more than deflate ever can (1,032 times) only burns the gateway's time. */
export const MAX_EXPANSION = 1100;
export const EXPANSION_ALLOWANCE_BYTES = 256 * 1024 * 1024;

const ECHO = unsafe('holds the secret, and is compressed, so it cannot be masked');

export interface CompressedOptions {
  readonly coding: Coding;
  /** The body's declared length, or 0. */
  readonly length: number;
  readonly secrets: Secrets;
  readonly sink: BodySink;
  readonly footprint: Footprint;
  readonly stop: Stop;
  /** Called when `write` has asked for a pause on the decoder's account, and the decoder has caught up. */
  readonly resume: () => void;
}

/** Passes a compressed body on untouched, each chunk once what it decodes to has been read. A secret stops it. */
export class CompressedBody implements BodyFilter {
  readonly #options: CompressedOptions;
  readonly #decoded: Scanner;
  /** Each format has places that a decoder skips, such as gzip's file name. */
  readonly #raw: Scanner;
  readonly #wholeBlocks: ((chunk: Buffer) => number) | undefined;
  #decoder: Decoder | undefined;
  #windowBytes = 0;
  #undecoded: Buffer[] = [];
  #decoding = false;
  /** With where each ends in both streams. The decoded end is unknown until the decoder has shown all of the chunk. */
  #held: { readonly chunk: Buffer; readonly rawEnd: number; decodedEnd: number }[] = [];
  #received = 0;
  #passed = 0;
  #paused = false;
  #trailers: HeaderList | undefined;

  constructor(options: CompressedOptions) {
    this.#options = options;
    this.#decoded = new Scanner(options.secrets);
    this.#raw = new Scanner(options.secrets);
    this.#wholeBlocks = options.coding === 'zstd' ? zstdBlocks() : undefined;
  }

  write(chunk: Buffer): boolean {
    this.#undecoded.push(chunk);
    this.#received += chunk.length;
    this.#paused = this.#received - this.#raw.position > BACKLOG_BYTES;
    // All that comes in this turn of the event loop shares one trip to the thread pool, and a small body needs none.
    if (!this.#decoding) setImmediate(() => this.#decodeNext());
    this.#decoding = true;
    return !this.#paused;
  }

  end(trailers: HeaderList): void {
    this.#trailers = trailers;
    if (!this.#decoding) this.#decodeNext();
  }

  discard(): void {
    this.#decoder?.destroy();
    this.#held = [];
    this.#undecoded = [];
    this.#trailers = undefined;
  }

  #open(first: Buffer): Decoder {
    const { coding, length, stop } = this.#options;
    this.#windowBytes = windowBytes(coding, first);
    return openDecoder(coding, first, length)
      .on('error', () => stop(unsafe(`is not valid ${coding}`)))
      .on('data', (data: Buffer) => {
        notePassed(data.length);
        const objection = this.#decoded.scan(data) ? ECHO : this.#excess(0);
        if (objection) stop(objection);
      });
  }

  #excess(heldBytes: number): Refusal | undefined {
    const { position } = this.#decoded;
    if (heldBytes > MAX_HELD_BYTES) return unsafe('stalls in what could be the secret');
    if (position > EXPANSION_ALLOWANCE_BYTES + MAX_EXPANSION * this.#received) {
      return unsafe(`grows over ${MAX_EXPANSION} times when decoded`);
    }
    return this.#options.footprint.reach(Math.min(position, this.#windowBytes) + heldBytes);
  }

  #decodeNext(): void {
    const [first, second] = this.#undecoded;
    this.#decoding = first !== undefined;
    if (!first) return this.#trailers && this.#finish(this.#trailers);
    const chunk = second ? Buffer.concat(this.#undecoded) : first;
    this.#undecoded = [];
    if (second) notePassed(chunk.length);
    const small = this.#trailers && !this.#decoder && decodeSmall(this.#options.coding, chunk);
    if (small) return this.#passWhole(chunk, small, this.#trailers as HeaderList);
    const decoder = (this.#decoder ??= this.#open(chunk));
    decoder.write(chunk, () => {
      // Reading emits any output that the stream still buffers.
      while (!decoder.destroyed && decoder.read() !== null);
      if (!decoder.destroyed) this.#pass(chunk, decoder);
      if (!decoder.destroyed) this.#decodeNext();
    });
  }

  #passWhole(body: Buffer, decoded: Buffer, trailers: HeaderList): void {
    const { secrets, sink, stop } = this.#options;
    if (secrets.find(decoded).length > 0 || secrets.find(body).length > 0) return stop(ECHO);
    sink.write(body);
    sink.end(trailers);
  }

  #pass(chunk: Buffer, decoder: Decoder): void {
    const { coding, sink, stop, resume } = this.#options;
    if (this.#raw.scan(chunk)) return stop(ECHO);
    const rawEnd = this.#raw.position;
    if (decoder.bytesWritten < rawEnd) return stop(unsafe(`goes on after its ${coding} data ends`));
    const shown = this.#wholeBlocks?.(chunk) ?? rawEnd;
    // Whole blocks go ahead of the one that is cut short.
    const cut = Math.max(0, chunk.length - (rawEnd - shown));
    if (cut > 0) this.#held.push({ chunk: chunk.subarray(0, cut), rawEnd: shown, decodedEnd: Infinity });
    if (cut < chunk.length) this.#held.push({ chunk: chunk.subarray(cut), rawEnd, decodedEnd: Infinity });
    for (const piece of cut > 0 ? this.#held : []) {
      if (piece.rawEnd <= shown) piece.decodedEnd = Math.min(piece.decodedEnd, this.#decoded.position);
    }
    for (let piece; (piece = this.#held[0]); this.#held.shift()) {
      if (piece.decodedEnd > this.#decoded.passable || piece.rawEnd > this.#raw.passable) break;
      this.#passed = piece.rawEnd;
      sink.write(piece.chunk);
    }
    const excess = this.#excess(rawEnd - this.#passed);
    if (excess) return stop(excess);
    if (!this.#paused) return;
    this.#paused = false;
    resume();
  }

  #finish(trailers: HeaderList): void {
    const { sink, stop } = this.#options;
    const held = this.#held;
    if (held.some(({ decodedEnd }) => decodedEnd === Infinity)) return stop(unsafe('ends within a zstd block'));
    this.discard();
    for (const { chunk } of held) sink.write(chunk);
    sink.end(trailers);
  }
}
