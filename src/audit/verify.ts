import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Chain } from './log/chain.ts';
import { formatHead, type Head } from './log/checkpoint.ts';
import { Damage, FRAME, listSegments, segmentName, SIGNER_FILE } from './log/format.ts';
import type { FrameReader } from './log/frames.ts';

/** Told of bytes as they are read, about once a megabyte. */
export type OnProgress = (bytes: number) => void;

const PROGRESS_BYTES = 1024 * 1024;

export interface Verified {
  readonly folder: string;
  readonly signer: string;
  readonly segments: number;
  /** Records that are present, and those that retention deleted before them. */
  readonly records: number;
  readonly prunedRecords: number;
  readonly from: string;
  readonly until: string;
  /** The last checkpoint. */
  readonly head: string;
  /** Records after it: chained, but not yet signed. */
  readonly unsignedRecords: number;
  /** Part of a frame at the very end, from a crash or a write under way. */
  readonly tornBytes: number;
  readonly crashes: number;
  /** Records up to the latest of the given heads, if any was given. */
  readonly pinnedRecords: number | undefined;
}

function isLog(folder: string): boolean {
  return existsSync(join(folder, SIGNER_FILE)) || listSegments(folder).length > 0;
}

/** `path` if it is a log, else the logs directly in it: those of a state folder, or of `audit pull`. */
export function findLogs(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${path}: there is no such folder`);
  if (isLog(path)) return [path];
  const logs = readdirSync(path, { withFileTypes: true })
    .filter((entry) => entry.isDirectory() && entry.name !== 'lost+found')
    .map(({ name }) => join(path, name))
    .filter(isLog);
  if (logs.length === 0) throw new Error(`${path}: there is no audit log in this folder`);
  return logs.sort();
}

export function logBytes(folders: readonly string[]): number {
  const files = folders.flatMap((folder) => listSegments(folder).map((segment) => join(folder, segmentName(segment))));
  return files.reduce((sum, file) => sum + statSync(file).size, 0);
}

/** Every frame of a whole log. Throws `Damage`, also at the end if the log's start is missing without a marker. */
export function* checkedFrames(chain: Chain, onProgress?: OnProgress): Generator<FrameReader> {
  let unreported = 0;
  for (const frame of chain.frames(listSegments(chain.folder))) {
    unreported += frame.end - frame.start;
    if (unreported >= PROGRESS_BYTES) {
      onProgress?.(unreported);
      unreported = 0;
    }
    yield frame;
  }
  const { keptFrom } = chain.signed.checkpoint;
  if (chain.signed.first.segment > keptFrom) {
    throw new Damage(
      join(chain.folder, segmentName(keptFrom)),
      'the segment is missing, and no signed marker says why',
    );
  }
}

function missedHead(chain: Chain, head: Head): Damage {
  const file = join(chain.folder, segmentName(head.segment));
  const which = `the head at record ${head.records}`;
  if (head.segment < chain.signed.first.segment) {
    return new Damage(file, `${which} is in a pruned segment and proves nothing of what is left: give a later one`);
  }
  // A sound copy that is older than the head looks just like a log that was cut.
  const older = head.records < chain.records ? '' : ', unless this is a copy from before that head: then pull again';
  return head.records > chain.records
    ? new Damage(file, `the log ends at record ${chain.records}, before ${which}: its tail was cut${older}`)
    : new Damage(file, `${which} is not in the log: it was cut or rewritten there or earlier${older}`);
}

/** Needs no decryption key. Each of `heads` must be a checkpoint of this log. Throws `Damage`. */
export function verifyLog(folder: string, heads: readonly Head[] = [], onProgress?: OnProgress): Verified {
  const chain = new Chain(folder);
  const foreign = heads.find(({ signer }) => signer !== chain.signerId);
  if (foreign) {
    throw new Damage(
      join(folder, SIGNER_FILE),
      `the signer is ${chain.signerId}, but the head names ${foreign.signer}`,
    );
  }
  const awaited = new Map(heads.map((head) => [formatHead(head), head]));
  let crashes = 0;
  for (const frame of checkedFrames(chain, onProgress)) {
    if (frame.type !== FRAME.checkpoint) continue;
    awaited.delete(formatHead(chain.signed.head));
    if (chain.signed.checkpoint.recovered) crashes++;
  }
  const [missed] = [...awaited.values()].sort((a, b) => a.records - b.records);
  if (missed) throw missedHead(chain, missed);
  const { first, checkpoint, head } = chain.signed;
  return {
    folder,
    signer: chain.signerId,
    segments: checkpoint.segment - first.segment + 1,
    records: chain.records - first.records,
    prunedRecords: first.records,
    from: first.time,
    until: checkpoint.time,
    head: formatHead(head),
    unsignedRecords: chain.records - checkpoint.records,
    tornBytes: chain.tornBytes,
    crashes,
    pinnedRecords:
      heads.length === 0 ? undefined : heads.reduce((most, { records }) => Math.max(most, records), 0) - first.records,
  };
}

export interface Failed {
  readonly folder: string;
  readonly damage: string;
}

/** Verifies each log under `path` with the heads of its signer. A head that fits no log is a failure of its own. */
export function verifyLogs(path: string, heads: readonly Head[], onProgress?: OnProgress): (Verified | Failed)[] {
  const strays = new Set(heads.map(({ signer }) => signer));
  const results = findLogs(path).map((folder) => {
    try {
      const { signerId } = new Chain(folder);
      strays.delete(signerId);
      return verifyLog(
        folder,
        heads.filter(({ signer }) => signer === signerId),
        onProgress,
      );
    } catch (error) {
      if (error instanceof Damage) return { folder, damage: error.message };
      throw error;
    }
  });
  const missing = [...strays].map((signer) => ({
    folder: path,
    damage: `${path}: a head names signer ${signer}, whose log is not here: it is missing or was replaced`,
  }));
  return [...results, ...missing];
}
