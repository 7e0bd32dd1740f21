import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, readFile, rm, stat, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { z } from 'zod';
import type { Replica } from '../operator/client.ts';
import { parseHead } from './log/checkpoint.ts';
import { Damage, listSegments, segmentName, SIGNER_FILE } from './log/format.ts';
import { lockFile } from './log/lock.ts';
import type { Listing } from './routes.ts';
import { type OnProgress, type Verified, verifyLog } from './verify.ts';

/** The gateway is what is being checked, so its answer is not trusted to name files. */
const listing: z.ZodType<Listing> = z.object({
  signer: z.string().max(1024),
  head: z.string().optional(),
  segments: z.array(z.object({ segment: z.int().min(1).max(9_999_999_999), size: z.int().min(0) })),
});

const ANEW = 'Your copy is as it was. Keep it, and pull into a new folder';

async function sizes(folder: string): Promise<Map<number, number>> {
  const found = new Map<number, number>();
  for (const segment of listSegments(folder)) found.set(segment, (await stat(join(folder, segmentName(segment)))).size);
  return found;
}

async function restore(folder: string, before: ReadonlyMap<number, number>): Promise<void> {
  for (const [segment, size] of await sizes(folder)) {
    const file = join(folder, segmentName(segment));
    const old = before.get(segment);
    if (old === undefined) await rm(file);
    else if (old !== size) await truncate(file, old);
  }
}

async function pinSigner(folder: string, signer: string): Promise<void> {
  const file = join(folder, SIGNER_FILE);
  if (!existsSync(file)) await writeFile(file, signer);
  else if ((await readFile(file, 'latin1')) !== signer) {
    throw new Damage(file, `the gateway has begun a new log, with another signer. ${ANEW}`);
  }
}

async function fetchPart(
  replica: Replica,
  folder: string,
  { segment, from, size }: { segment: number; from: number; size: number },
  onProgress?: OnProgress,
): Promise<void> {
  async function* counted(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let left = size - from;
    for await (const chunk of chunks) {
      if ((left -= chunk.length) < 0) break;
      onProgress?.(chunk.length);
      yield chunk;
    }
    if (left !== 0) throw new Error(`it did not send the part of ${segmentName(segment)} that it had listed`);
  }
  const body = await replica.stream(`/audit/${segment}/${from}-${size}`);
  await pipeline(counted(body), createWriteStream(join(folder, segmentName(segment)), { flags: 'a', flush: true }));
}

/**
 * Adds to the copy in `folder` what the gateway has written since, and verifies the whole. Nothing that was fetched
 * before is ever replaced, so each pull pins the log as a head would. Throws `Damage` if the two do not fit.
 */
export async function pullLog(
  replica: Replica,
  folder: string,
  onProgress?: OnProgress,
): Promise<Verified & { fetchedBytes: number }> {
  const listed = listing.parse(await replica.json('/audit'));
  await mkdir(folder, { recursive: true });
  const unlock = lockFile(join(folder, 'pull.lock'), `another pull is writing ${folder}`);
  return extendCopy(replica, folder, listed, onProgress).finally(unlock);
}

async function extendCopy(
  replica: Replica,
  folder: string,
  { signer, head, segments }: Listing,
  onProgress?: OnProgress,
): Promise<Verified & { fetchedBytes: number }> {
  await pinSigner(folder, signer);
  const before = await sizes(folder);
  const [last = 0, lastSize = 0] = [...before].at(-1) ?? [];
  const end = segments.at(-1);
  if (!end || end.segment < last || (end.segment === last && end.size < lastSize)) {
    throw new Damage(join(folder, segmentName(last)), `the gateway's log is now shorter than your copy. ${ANEW}`);
  }
  try {
    let fetchedBytes = 0;
    for (const { segment, size } of segments) {
      const from = before.get(segment) ?? 0;
      // Only the end of the copy grows, so that a pull which is killed cannot leave damage in front of sound records.
      if (segment < last || from >= size) continue;
      await fetchPart(replica, folder, { segment, from, size }, onProgress);
      fetchedBytes += size - from;
    }
    const heads = [parseHead(head ?? '')].filter((parsed) => parsed !== undefined);
    // This head is the gateway's own word, and pins nothing against it.
    return { ...verifyLog(folder, heads, onProgress), pinnedRecords: undefined, fetchedBytes };
  } catch (error) {
    // A first copy stays, damage and all: it is the evidence.
    if (before.size === 0) throw error;
    await restore(folder, before);
    if (error instanceof Damage) {
      error.message += `. The gateway's log does not continue your copy, or was pruned past it. ${ANEW}`;
    }
    throw error;
  }
}
