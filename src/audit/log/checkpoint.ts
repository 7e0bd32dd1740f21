import { type KeyObject, sign, verify } from 'node:crypto';
import { firstLink, MAGIC } from './format.ts';

/** What the signer vouches for, along with every frame before it. It is not encrypted. */
export interface Checkpoint {
  readonly time: string;
  readonly segment: number;
  /** Records since the chain began. */
  readonly records: number;
  /** The retention marker: segments below this one may have been deleted. */
  readonly keptFrom: number;
  /** On the last checkpoint of an orderly shutdown. */
  readonly stopped?: true;
  /** On the first checkpoint after a crash: what it signs that the crashed process had not, and what it cut off. */
  readonly recovered?: { readonly records: number; readonly tornBytes: number };
}

const SIGNATURE_BYTES = 64;

export function signCheckpoint(checkpoint: Checkpoint, previous: Buffer, key: KeyObject): Buffer[] {
  const body = Buffer.from(JSON.stringify(checkpoint));
  return [sign(null, Buffer.concat([MAGIC, previous, body]), key), body];
}

/** Undefined unless this signer made it, at this place in the chain. */
export function readCheckpoint(payload: Buffer, previous: Buffer, signer: KeyObject): Checkpoint | undefined {
  const body = payload.subarray(SIGNATURE_BYTES);
  const signed = verify(null, Buffer.concat([MAGIC, previous, body]), signer, payload.subarray(0, SIGNATURE_BYTES));
  return signed ? (JSON.parse(body.toString()) as Checkpoint) : undefined;
}

/** Names one checkpoint of one signer's chain. */
export interface Head {
  readonly signer: string;
  readonly segment: number;
  readonly records: number;
  readonly link: string;
}

export function signerId(signer: KeyObject): string {
  return firstLink(signer).toString('hex', 0, 16);
}

export function formatHead({ signer, segment, records, link }: Head): string {
  return `v1:${signer}:${segment}:${records}:${link}`;
}

export function parseHead(text: string): Head | undefined {
  const [, signer, segment, records, link] =
    /^v1:([0-9a-f]{32}):(\d{1,10}):(\d{1,15}):([0-9a-f]{64})$/.exec(text) ?? [];
  if (signer === undefined || link === undefined) return undefined;
  return { signer, segment: Number(segment), records: Number(records), link };
}
