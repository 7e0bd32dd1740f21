import type { Transform } from 'node:stream';
import zlib from 'node:zlib';
import { type Coding, ZSTD_WINDOW_LOG } from '../../policy/body/coding.ts';

/** Up to here, decoding on the spot holds other calls up for less time than a trip to the thread pool takes. */
const SMALL_BYTES = 16 * 1024;
const AT_ONCE = { info: true, chunkSize: 4096, maxOutputLength: 128 * 1024 };

export type Decoder = Transform & zlib.Zlib;

const DECODERS: Record<Coding, (chunkSize: number, firstByte: number) => Decoder> = {
  gzip: (chunkSize) => zlib.createGunzip({ chunkSize }),
  'x-gzip': (chunkSize) => zlib.createGunzip({ chunkSize }),
  // Some servers leave the zlib wrapper out, and clients put up with it.
  deflate: (chunkSize, first) => ((first & 0x0f) === 8 ? zlib.createInflate : zlib.createInflateRaw)({ chunkSize }),
  br: (chunkSize) => zlib.createBrotliDecompress({ chunkSize }),
  zstd: (chunkSize) =>
    zlib.createZstdDecompress({ chunkSize, params: { [zlib.constants.ZSTD_d_windowLogMax]: ZSTD_WINDOW_LOG } }),
};

export function openDecoder(coding: Coding, first: Buffer, declaredLength: number): Decoder {
  // Each output buffer costs a trip to the thread pool. A body that starts small may be a download too, but may as
  // well be one of many quiet streams, which each keep their buffer.
  const large = first.length >= 4096 || declaredLength > SMALL_BYTES;
  return DECODERS[coding](large ? 256 * 1024 : 64 * 1024, first[0] as number);
}

/** How much of its output a decoder keeps to refer back to. A few bytes of input can fill it. */
export function windowBytes(coding: Coding, first: Buffer): number {
  if (coding !== 'br') return coding === 'zstd' ? 2 ** ZSTD_WINDOW_LOG : 2 ** zlib.constants.Z_MAX_WINDOWBITS;
  // RFC 7932 section 9.1. The other spellings mean 17 bits or fewer.
  const bits = first[0] as number;
  return 2 ** (17 + (bits & 1 ? (bits >> 1) & 7 : 0));
}

/** What a whole body decodes to, if it is small, sound, and in one of the two codings that APIs mostly use. */
export function decodeSmall(coding: Coding, body: Buffer): Buffer | undefined {
  const decode = coding === 'gzip' ? zlib.gunzipSync : coding === 'br' ? zlib.brotliDecompressSync : undefined;
  if (!decode || body.length > SMALL_BYTES) return undefined;
  try {
    const { buffer, engine } = decode(body, AT_ONCE) as unknown as { buffer: Buffer; engine: Decoder };
    return engine.bytesWritten === body.length ? buffer : undefined;
  } catch {
    return undefined;
  }
}
