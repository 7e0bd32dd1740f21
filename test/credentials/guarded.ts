import { once } from 'node:events';
import zlib from 'node:zlib';
import type { Refusal } from '../../src/api/refusal.ts';
import { Secrets } from '../../src/credentials/secrets.ts';
import { Budget } from '../../src/gateway/budget.ts';
import { guardResponse } from '../../src/gateway/guard/guard.ts';

/** FUZZ_RUNS makes a property test longer, and FUZZ_SEED makes it a different one. */
export function runs(usual: number) {
  return { numRuns: Number(process.env.FUZZ_RUNS ?? usual), seed: Number(process.env.FUZZ_SEED ?? 7) };
}

/** `bytes` cut at each of `cuts`, which wrap around its length. */
export function cutAt(bytes: Buffer, cuts: readonly number[]): Buffer[] {
  const places = [...new Set([0, ...cuts.map((cut) => cut % (bytes.length + 1)), bytes.length])].sort((a, b) => a - b);
  return places.slice(1).map((end, at) => bytes.subarray(places[at], end));
}

export const CODINGS = {
  gzip: { pack: zlib.gzipSync, stream: zlib.createGzip, unpack: zlib.createGunzip },
  deflate: { pack: zlib.deflateSync, stream: zlib.createDeflate, unpack: zlib.createInflate },
  br: { pack: zlib.brotliCompressSync, stream: zlib.createBrotliCompress, unpack: zlib.createBrotliDecompress },
  zstd: { pack: zlib.zstdCompressSync, stream: zlib.createZstdCompress, unpack: zlib.createZstdDecompress },
};
export type Coding = keyof typeof CODINGS;

/** One compressed stream, flushed after each piece. The last chunk ends it. */
export async function packInPieces(coding: Coding, pieces: readonly (Buffer | string)[]): Promise<Buffer[]> {
  const packer = CODINGS[coding].stream();
  const output: Buffer[] = [];
  packer.on('data', (chunk) => output.push(chunk));
  const flush = coding === 'gzip' || coding === 'deflate' ? zlib.constants.Z_SYNC_FLUSH : 1;
  const chunks = [];
  for (const piece of pieces) {
    packer.write(piece);
    await new Promise<void>((resolve) => packer.flush(flush, resolve));
    while (packer.read() !== null);
    chunks.push(Buffer.concat(output.splice(0)));
  }
  await once(packer.end(), 'end');
  return [...chunks, Buffer.concat(output)];
}

/** All that can be decoded of a stream that may be cut short. */
export async function unpackPart(coding: Coding, bytes: Buffer): Promise<Buffer> {
  const output: Buffer[] = [];
  const unpacker = CODINGS[coding].unpack().on('data', (chunk) => output.push(chunk));
  await new Promise((resolve) => unpacker.on('error', resolve).on('end', resolve).end(bytes));
  return Buffer.concat(output);
}

/** A WebSocket frame as a server sends it. */
export function frame(flags: number, payload: Buffer | string): Buffer {
  const bytes = Buffer.from(payload);
  const size = Buffer.alloc(bytes.length < 126 ? 0 : bytes.length < 65_536 ? 2 : 8);
  if (size.length > 0) size.writeUIntBE(bytes.length, Math.max(0, size.length - 6), Math.min(size.length, 6));
  const short = size.length === 0 ? bytes.length : size.length === 2 ? 126 : 127;
  return Buffer.concat([Buffer.from([flags, short]), size, bytes]);
}

/** The guard in front of a sink that keeps what it is given. */
export function guarded(
  values: string[] | undefined,
  spec: object = {},
  method = 'GET',
  account = new Budget(2 ** 30).accountOf('pod'),
) {
  const { promise: done, resolve } = Promise.withResolvers<Refusal | undefined>();
  const seen = {
    head: undefined as { statusText: string; headers: readonly string[] } | undefined,
    chunks: [] as Buffer[],
    get body() {
      return Buffer.concat(this.chunks);
    },
    accepting: true,
    drain: () => {},
  };
  const sink = {
    interim() {},
    start: (_status, statusText, headers) => void (seen.head = { statusText, headers }),
    write: (chunk) => seen.chunks.push(chunk) > 0 && seen.accepting,
    onDrain: (listener) => void (seen.drain = listener),
    end: () => resolve(undefined),
    upgrade: (_headers, socket) => socket.on('data', sink.write).on('end', sink.end),
  };
  const guard = guardResponse(
    sink,
    { secrets: values && Secrets.of(values), rule: { spec } as any, method, account },
    resolve,
  );
  /** Resolves with the reason for stopping, if any. Each chunk is given time to be decoded alone. */
  async function answer(headers: string[], chunks: readonly (Buffer | string)[], status = 200) {
    guard.start(status, 'OK', headers);
    for (const [at, chunk] of chunks.entries()) {
      if (at > 0 && headers.includes('content-encoding')) await new Promise((next) => setTimeout(next, 1));
      guard.write(Buffer.from(chunk));
    }
    guard.end([]);
    return (await done)?.reason;
  }
  return { guard, seen, done, answer };
}
