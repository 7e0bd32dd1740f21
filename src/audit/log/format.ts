// The sealed log's bytes. docs/audit-format.md is the specification, and test/fixtures/audit-v1 must always open.
import { hash, type KeyObject } from 'node:crypto';
import { readdirSync } from 'node:fs';

export const MAGIC_PREFIX = 'egress-warden audit ';
export const MAGIC = Buffer.from(`${MAGIC_PREFIX}1\n`);
export const LINK_BYTES = 32;
/** A segment starts with the magic line and the link that it continues from. */
export const PREAMBLE_BYTES = MAGIC.length + LINK_BYTES;

/** Length, its complement and type. The complement tells a changed length from a frame that a crash cut short. */
export const HEADER_BYTES = 9;
export const FRAME = { checkpoint: 1, key: 2, batch: 3 } as const;

/** Several times the largest batch that is written, and all the memory that a damaged file can make a reader use. */
export const MAX_PAYLOAD_BYTES = 32 * 1024 * 1024;

export const SIGNER_FILE = 'signer.pub';

export function segmentName(segment: number): string {
  return `${String(segment).padStart(10, '0')}.seg`;
}

export function listSegments(folder: string): number[] {
  return readdirSync(folder)
    .filter((name) => /^\d{10}\.seg$/.test(name))
    .map((name) => Number.parseInt(name, 10))
    .sort((a, b) => a - b);
}

/** The link before the first frame, which ties the whole chain to its signer. */
export function firstLink(signer: KeyObject): Buffer {
  return hash('sha256', signer.export({ type: 'spki', format: 'der' }), 'buffer');
}

/** `previous link, header, payload, link`. All but the previous link is the frame, as it goes into the file. */
export function chainFrame(previous: Buffer, type: number, parts: readonly Buffer[]): Buffer {
  let length = 0;
  for (const part of parts) length += part.length;
  const bytes = Buffer.allocUnsafe(LINK_BYTES + HEADER_BYTES + length + LINK_BYTES);
  bytes.set(previous);
  bytes.writeUInt32BE(length, LINK_BYTES);
  bytes.writeUInt32BE(~length >>> 0, LINK_BYTES + 4);
  bytes[LINK_BYTES + 8] = type;
  let at = LINK_BYTES + HEADER_BYTES;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  // A string result is twice as quick as a Buffer, which needs memory outside the heap.
  bytes.write(hash('sha256', bytes.subarray(0, at), 'binary'), at, 'latin1');
  return bytes;
}

/** The files are not what their writer wrote. */
export class Damage extends Error {
  readonly file: string;
  /** The bytes that were found wrong, where they are known. */
  readonly span: readonly [start: number, end: number] | undefined;

  constructor(file: string, cause: string, span?: readonly [number, number]) {
    super(`${file}${span ? `, byte ${span[0]}` : ''}: ${cause}`);
    this.file = file;
    this.span = span;
  }
}
