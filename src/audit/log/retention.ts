import { statSync } from 'node:fs';
import { rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { listSegments, segmentName } from './format.ts';

/** The marker must be written before anything is deleted, so room for it is set aside against a full disk. */
const RESERVE_BYTES = 64 * 1024;

/** Deletes old segments. `mark` signs into the chain which segment is now the first, and resolves once that is on disk. */
export async function prune(
  { folder, reserveFile, retentionMs }: { folder: string; reserveFile: string; retentionMs: number },
  mark: (keptFrom: number) => Promise<void>,
): Promise<void> {
  const expired: number[] = [];
  for (const segment of listSegments(folder).slice(0, -1)) {
    if ((await stat(join(folder, segmentName(segment)))).mtimeMs > Date.now() - retentionMs) break;
    expired.push(segment);
  }
  const last = expired.at(-1);
  if (last !== undefined) {
    await rm(reserveFile, { force: true });
    await mark(last + 1);
    // Oldest first, so that a crash leaves no hole.
    for (const segment of expired) await rm(join(folder, segmentName(segment)));
  }
  const reserved = statSync(reserveFile, { throwIfNoEntry: false })?.size;
  if (reserved !== RESERVE_BYTES) await writeFile(reserveFile, Buffer.alloc(RESERVE_BYTES));
}
