import { Readable } from 'node:stream';
import type { SignatureV4 } from '@smithy/signature-v4';
import { Refusal } from '../api/refusal.ts';
import { EMPTY_BODY_HASH, sha256 } from '../policy/digest.ts';

/** A chunk is held whole, since its signature comes first. SDKs send 64 or 128 KiB. */
export const MAX_SIGNED_CHUNK_BYTES = 1024 * 1024;
/** A chunk's header or a checksum trailer is about 100 bytes. */
const MAX_LINE_BYTES = 1024;
/** A checksum, a signature and blank lines. */
const MAX_TRAILER_LINES = 8;

const CHUNK_HEADER = /^([0-9a-fA-F]{1,16});chunk-signature=[0-9a-f]{64}\r\n$/;
const TRAILER_SIGNATURE = /^(x-amz-trailer-signature:)[0-9a-f]{64}/;

/** The request's own signature, from which those of its chunks are chained. */
export interface Seed {
  readonly signer: SignatureV4;
  readonly signingDate: Date;
  readonly date: string;
  readonly scope: string;
  readonly signature: string;
}

/** A stream can fail only with an Error, so the refusal is its cause. */
function malformed(): Error {
  const detail = `The body is not aws-chunked in signed chunks of at most ${MAX_SIGNED_CHUNK_BYTES} bytes.`;
  return new Error(detail, { cause: new Refusal('body-malformed', detail) });
}

class Reader {
  readonly #source: AsyncIterator<Buffer, unknown>;
  #buffered: Buffer = Buffer.alloc(0);

  constructor(source: Readable) {
    this.#source = source[Symbol.asyncIterator]();
  }

  /** Fewer only at the end. */
  async take(count: number): Promise<Buffer> {
    await this.#fill(count);
    const taken = this.#buffered.subarray(0, count);
    this.#buffered = this.#buffered.subarray(count);
    return taken;
  }

  /** With its line end, and empty at the end. */
  async line(): Promise<string> {
    await this.#fill(MAX_LINE_BYTES);
    const length = this.#buffered.subarray(0, MAX_LINE_BYTES).indexOf('\n') + 1;
    if (length === 0 && this.#buffered.length > 0) throw malformed();
    return (await this.take(length)).toString('latin1');
  }

  async #fill(count: number): Promise<void> {
    const pieces = [this.#buffered];
    for (let length = this.#buffered.length; length < count;) {
      const next = await this.#source.next();
      if (next.done) break;
      pieces.push(next.value);
      length += next.value.length;
    }
    if (pieces.length > 1) this.#buffered = Buffer.concat(pieces);
  }
}

async function* resign(reader: Reader, { signer, signingDate, date, scope, signature }: Seed): AsyncGenerator<Buffer> {
  let previous = signature;
  const sign = async (kind: string, ...hashes: string[]): Promise<string> => {
    const text = [`AWS4-HMAC-SHA256-${kind}`, date, scope, previous, ...hashes].join('\n');
    return (previous = await signer.sign(text, { signingDate }));
  };
  for (;;) {
    const [, digits] = CHUNK_HEADER.exec(await reader.line()) ?? [];
    const size = Number.parseInt(digits ?? '', 16);
    if (!(size <= MAX_SIGNED_CHUNK_BYTES)) throw malformed();
    const data = await reader.take(size);
    if (size > 0 && (await reader.line()) !== '\r\n') throw malformed();
    yield Buffer.from(`${digits};chunk-signature=${await sign('PAYLOAD', EMPTY_BODY_HASH, sha256(data))}\r\n`);
    if (size === 0) break;
    yield Buffer.concat([data, Buffer.from('\r\n')]);
  }
  let trailers = '';
  for (let count = 0, line; (line = await reader.line()) !== ''; count++) {
    if (count === MAX_TRAILER_LINES) throw malformed();
    if (TRAILER_SIGNATURE.test(line))
      line = line.replace(TRAILER_SIGNATURE, `$1${await sign('TRAILER', sha256(trailers))}`);
    else if (line.trim() !== '') trailers += `${line.trim()}\n`;
    yield Buffer.from(line, 'latin1');
  }
}

/** Replaces the signatures that an SDK made for each chunk with the placeholder. The length stays the same. */
export function signChunks(body: Buffer | Readable, seed: Seed): Readable {
  const source = body instanceof Readable ? body : Readable.from(body);
  const signed = Readable.from(resign(new Reader(source), seed), { objectMode: false });
  // Nothing listens to the source until the first read, which waits for a connection.
  source.on('error', (error) => signed.destroy(error));
  return signed;
}
