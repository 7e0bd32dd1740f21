import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Chain } from './chain.ts';
import type { Checkpoint } from './checkpoint.ts';
import { writeDurably } from './durable-file.ts';
import { Damage, firstLink, FRAME, LINK_BYTES, listSegments, segmentName, SIGNER_FILE } from './format.ts';

/** Where a chain ends. Segment 0 stands for a chain that has not begun. */
export interface Tail {
  readonly signingKey: KeyObject;
  readonly segment: number;
  readonly segmentBegan: number;
  /** Of the whole frames in that segment. */
  readonly size: number;
  readonly link: Buffer;
  readonly records: number;
  readonly keptFrom: number;
  readonly recovered: Checkpoint['recovered'];
}

/** Each chain has a signer of its own, so a log that was deleted and begun again cannot pass for the old one. */
function beginChain(folder: string, keyFile: string): Tail {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519');
  writeDurably(keyFile, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  writeDurably(join(folder, SIGNER_FILE), publicKey.export({ type: 'spki', format: 'pem' }));
  const empty = { segment: 0, segmentBegan: 0, size: 0, records: 0, keptFrom: 1, recovered: undefined };
  return { ...empty, signingKey: privateKey, link: firstLink(publicKey) };
}

/** A power cut can leave a file longer than its data, with zeros for the rest. No change to a whole frame looks so. */
function endsInZeros(bytes: Buffer, { span }: Damage): boolean {
  return span !== undefined && bytes.findLastIndex((byte) => byte !== 0) < Math.min(span[1], bytes.length - LINK_BYTES);
}

function continueChain(folder: string, keyFile: string, segment: number): Tail {
  const chain = new Chain(folder);
  const signingKey = existsSync(keyFile) ? createPrivateKey(readFileSync(keyFile)) : undefined;
  if (!signingKey || !createPublicKey(signingKey).equals(chain.signer)) {
    throw new Damage(keyFile, "this log's signing key is missing or was replaced");
  }
  const bytes = readFileSync(join(folder, segmentName(segment)));
  let size = 0;
  let stopped = false;
  try {
    for (const frame of chain.frames([segment])) {
      size = frame.end;
      stopped = frame.type === FRAME.checkpoint && chain.signed.checkpoint.stopped === true;
    }
  } catch (error) {
    if (!(error instanceof Damage && size > 0 && endsInZeros(bytes, error))) throw error;
  }
  const { records } = chain;
  const { first, checkpoint } = chain.signed;
  const tornBytes = bytes.length - size;
  return {
    signingKey,
    segment,
    segmentBegan: Date.parse(first.time),
    size,
    link: Buffer.from(bytes.subarray(size - LINK_BYTES, size)),
    records,
    keptFrom: checkpoint.keptFrom,
    recovered: stopped && tornBytes === 0 ? undefined : { records: records - checkpoint.records, tornBytes },
  };
}

/** Reads the last segment only. Anything that a crash cannot explain is evidence, so it is left as it is. */
export function findTail(folder: string, keyFile: string): Tail {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const last = listSegments(folder).at(-1);
  try {
    return last === undefined ? beginChain(folder, keyFile) : continueChain(folder, keyFile, last);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    const advice = `Move ${folder} elsewhere to keep it as evidence, and the gateway will begin a new log.`;
    throw new Error(`The audit log cannot be continued: ${error.message}.\n${advice}`, { cause: error });
  }
}
