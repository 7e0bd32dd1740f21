import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import type { Secrets } from '../../credentials/secrets.ts';
import type { HeaderList } from '../../policy/action.ts';
import { type BodyFilter, type BodySink, type Stop, unsafe } from './body-filter.ts';
import { Scanner } from './scanner.ts';
import { zstdBlocks } from './zstd-blocks.ts';

/** The upstream is paused while this much waits for the decoder. */
const BACKLOG_BYTES = 256 * 1024;
/** What may wait for a possible secret to be completed. A zstd block, the most that needs to, is 128 KiB. */
export const MAX_HELD_BYTES = 1024 * 1024;
/** Past the allowance, a body that grows more than deflate ever can (1,032 times) only burns the gateway's time. */
export const MAX_EXPANSION = 1100;
export const EXPANSION_ALLOWANCE_BYTES = 256 * 1024 * 1024;
/** RFC 9659: 8 MiB. The decoder would otherwise take up to 128 MiB on the upstream's word. */
const ZSTD_WINDOW_LOG = 23;

type Decoder = Transform & zlib.Zlib;

const DECODERS = {
  gzip: (chunkSize) => zlib.createGunzip({ chunkSize }),
  'x-gzip': (chunkSize) => zlib.createGunzip({ chunkSize }),
  // Some servers leave the zlib wrapper out, and clients put up with it.
  deflate: (chunkSize, first) => ((first & 0x0f) === 8 ? zlib.createInflate : zlib.createInflateRaw)({ chunkSize }),
  br: (chunkSize) => zlib.createBrotliDecompress({ chunkSize }),
  zstd: (chunkSize) =>
    zlib.createZstdDecompress({ chunkSize, params: { [zlib.constants.ZSTD_d_windowLogMax]: ZSTD_WINDOW_LOG } }),
} satisfies Record<string, (chunkSize: number, firstByte: number) => Decoder>;

export type Coding = keyof typeof DECODERS;

export function isCoding(name: string): name is Coding {
  return Object.hasOwn(DECODERS, name);
}

/** Each output buffer costs a trip to the thread pool, so a body that starts large gets large ones. */
function outputBytes(first: Buffer): number {
  return first.length < 4096 ? 16 * 1024 : 256 * 1024;
}

export interface CompressedOptions {
  readonly coding: Coding;
  readonly secrets: Secrets;
  readonly sink: BodySink;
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
    if (!this.#decoding) this.#decodeNext();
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
  }

  #open(first: Buffer): Decoder {
    const { coding, stop } = this.#options;
    return DECODERS[coding](outputBytes(first), first[0] as number)
      .on('error', () => stop(unsafe(`is not valid ${coding}`)))
      .on('data', (data: Buffer) => {
        if (this.#decoded.scan(data)) stop(unsafe('holds the secret, and is compressed, so it cannot be masked'));
        else if (this.#decoded.position > EXPANSION_ALLOWANCE_BYTES + MAX_EXPANSION * this.#received) {
          stop(unsafe(`grows over ${MAX_EXPANSION} times when decoded`));
        }
      });
  }

  #decodeNext(): void {
    const [first, second] = this.#undecoded;
    this.#decoding = first !== undefined;
    if (!first) return this.#trailers && this.#finish(this.#trailers);
    const chunk = second ? Buffer.concat(this.#undecoded) : first;
    this.#undecoded = [];
    const decoder = (this.#decoder ??= this.#open(chunk));
    decoder.write(chunk, () => {
      // Reading emits any output that the stream still buffers.
      while (!decoder.destroyed && decoder.read() !== null);
      if (!decoder.destroyed) this.#pass(chunk, decoder);
      if (!decoder.destroyed) this.#decodeNext();
    });
  }

  #pass(chunk: Buffer, decoder: Decoder): void {
    const { coding, sink, stop, resume } = this.#options;
    if (this.#raw.scan(chunk)) return stop(unsafe(`holds the secret amid its ${coding} data`));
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
    if (rawEnd - this.#passed > MAX_HELD_BYTES) return stop(unsafe('stalls in what could be the secret'));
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
