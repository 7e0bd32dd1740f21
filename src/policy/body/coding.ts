import type { ZstdOptions } from 'node:zlib';
import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { malformed } from './fields.ts';
import { zlibLibrary } from './libraries.ts';

/** What zlib's functions return when given `info`. */
interface Decoded {
  readonly buffer: Buffer;
  readonly engine: { readonly bytesWritten: number };
}

/** Undefined unless the bytes are exactly one stream. */
type Decoder = (bytes: Buffer, maxOutputLength: number) => Buffer | undefined;

/** RFC 9659 holds HTTP's zstd to a window of 8 MB, which a decoder allocates at the sender's word. */
export const ZSTD_WINDOW_LOG = 23;

const [HEADER_CRC, EXTRA, NAME, COMMENT] = [2, 4, 8, 16];

function whole(result: unknown, length: number): Buffer | undefined {
  const { buffer, engine } = result as Decoded;
  return engine.bytesWritten === length ? buffer : undefined;
}

/** `gunzipSync` joins members and ignores padding, while many servers stop after one member (RFC 1952 section 2.3). */
function gunzipMember(bytes: Buffer, maxOutputLength: number): Buffer | undefined {
  const { crc32, inflateRawSync } = zlibLibrary();
  const flags = bytes.readUInt8(3);
  if (bytes.readUIntBE(0, 3) !== 0x1f8b08 || flags >= 32) return undefined;
  let start = 10;
  if (flags & EXTRA) start += 2 + bytes.readUInt16LE(start);
  for (const text of [NAME, COMMENT]) if (flags & text) start = bytes.indexOf(0, start) + 1 || bytes.length;
  if (flags & HEADER_CRC) start += 2;
  const deflated = bytes.subarray(start, -8);
  const plain = whole(inflateRawSync(deflated, { info: true, maxOutputLength }), deflated.length);
  const [checksum, length] = [bytes.readUInt32LE(bytes.length - 8), bytes.readUInt32LE(bytes.length - 4)];
  return plain?.length === length && crc32(plain) === checksum ? plain : undefined;
}

/** Where the first frame ends (RFC 8878 section 3.1.1). */
function zstdFrameEnd(bytes: Buffer): number {
  const descriptor = bytes.readUInt8(4);
  const singleSegment = (descriptor >> 5) & 1;
  const dictionary = [0, 1, 2, 4][descriptor & 3] as number;
  const contentSize = [singleSegment, 2, 4, 8][descriptor >> 6] as number;
  let at = 6 - singleSegment + dictionary + contentSize;
  for (let last = 0; last === 0;) {
    const block = bytes.readUIntLE(at, 3);
    const repeatsOneByte = ((block >> 1) & 3) === 1;
    at += 3 + (repeatsOneByte ? 1 : block >> 3);
    last = block & 1;
  }
  return descriptor & 4 ? at + 4 : at;
}

function zstdWindow(): ZstdOptions {
  return { params: { [zlibLibrary().constants.ZSTD_d_windowLogMax]: ZSTD_WINDOW_LOG } };
}

/** Node joins frames too. */
function unzstdFrame(bytes: Buffer, maxOutputLength: number): Buffer | undefined {
  if (bytes.readUInt32LE(0) !== 0xfd2fb528 || zstdFrameEnd(bytes) !== bytes.length) return undefined;
  return zlibLibrary().zstdDecompressSync(bytes, { maxOutputLength, ...zstdWindow() });
}

const DECODERS: ReadonlyMap<string, Decoder> = new Map<string, Decoder>([
  ['gzip', gunzipMember],
  [
    'br',
    (bytes, maxOutputLength) =>
      whole(zlibLibrary().brotliDecompressSync(bytes, { info: true, maxOutputLength }), bytes.length),
  ],
  ['zstd', unzstdFrame],
]);

/** A Content-Encoding header, lower-cased, or undefined if it changes nothing. */
export function codingOf(header: string | undefined): string | undefined {
  const coding = header?.toLowerCase();
  return coding === 'identity' || coding === '' ? undefined : coding;
}

export function overLimit(maxBytes: number): Refusal {
  return new Refusal('body-too-large', `The body is over the limit of ${maxBytes} bytes once decoded.`);
}

export function invalidCoding(coding: string): Refusal {
  return malformed(`The body is not valid ${coding}.`);
}

function failure(error: unknown, coding: string, maxBytes: number): Refusal {
  return (error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE' ? overLimit(maxBytes) : invalidCoding(coding);
}

/** Stops as soon as the output passes `maxBytes`. */
export function decode(bytes: Buffer, coding: string, maxBytes: number): Buffer | Refusal {
  const decoder = DECODERS.get(coding);
  if (!decoder) return malformed(`The Content-Encoding is ${quote(coding)}, and must be one of gzip, br and zstd.`);
  try {
    return decoder(bytes, maxBytes) ?? malformed(`The body must be one ${coding} stream, with nothing after it.`);
  } catch (error) {
    return failure(error, coding, maxBytes);
  }
}

const CODINGS = ['gzip', 'x-gzip', 'deflate', 'br', 'zstd'] as const;

export type Coding = (typeof CODINGS)[number];

export function isCoding(name: string): name is Coding {
  return CODINGS.includes(name as Coding);
}

/** All that a server could get out of the bytes, which may be several streams, or break off. */
export function decodeAll(bytes: Buffer, coding: Coding, maxBytes: number): Buffer | Refusal {
  const zlib = zlibLibrary();
  const { Z_SYNC_FLUSH, BROTLI_OPERATION_FLUSH, ZSTD_e_flush } = zlib.constants;
  const inflate = ((bytes[0] as number) & 0x0f) === 8 ? zlib.inflateSync : zlib.inflateRawSync;
  const options = { info: true, maxOutputLength: maxBytes };
  try {
    const result =
      coding === 'br'
        ? zlib.brotliDecompressSync(bytes, { ...options, finishFlush: BROTLI_OPERATION_FLUSH })
        : coding === 'zstd'
          ? zlib.zstdDecompressSync(bytes, { ...options, ...zstdWindow(), finishFlush: ZSTD_e_flush })
          : (coding === 'deflate' ? inflate : zlib.gunzipSync)(bytes, { ...options, finishFlush: Z_SYNC_FLUSH });
    return whole(result, bytes.length) ?? invalidCoding(coding);
  } catch (error) {
    return failure(error, coding, maxBytes);
  }
}
