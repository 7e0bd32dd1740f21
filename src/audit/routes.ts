import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { sendJson } from '../api/json-answer.ts';
import type { Operator } from '../operator/server.ts';
import type { Audit } from './audit.ts';
import { formatHead } from './log/checkpoint.ts';
import { listSegments, segmentName, SIGNER_FILE } from './log/format.ts';

/** The answer to `GET /audit`. */
export interface Listing {
  readonly signer: string;
  readonly head?: string;
  readonly segments: readonly { readonly segment: number; readonly size: number }[];
}

async function list(audit: Audit): Promise<Listing> {
  await audit.checkpoint();
  const { writer, published } = audit.sealed;
  // A copy ends at the published checkpoint, so it holds nothing unsigned and nothing that a power cut could undo.
  const end = published ?? writer.position;
  const segments = listSegments(writer.folder)
    .filter((segment) => segment <= end.segment)
    .map(async (segment) => ({
      segment,
      size: segment === end.segment ? end.size : (await stat(join(writer.folder, segmentName(segment)))).size,
    }));
  return {
    segments: await Promise.all(segments),
    signer: await readFile(join(writer.folder, SIGNER_FILE), 'latin1'),
    head: published && formatHead(published),
  };
}

/** What `audit pull` and the console ask of a gateway. */
export function routeAudit(operator: Operator, audit: Audit): void {
  operator.route('GET', '/calls', (_, response) => audit.live.watch(response));
  operator.route('GET', '/audit', async (_, response) => sendJson(response, await list(audit)));
  operator.route('GET', '/audit/', async (request, response) => {
    const [, segment = 0, from = 0, to = 0] = (
      /^\/audit\/(\d{1,10})\/(\d{1,15})-(\d{1,15})$/.exec(request.url ?? '') ?? []
    ).map(Number);
    const { folder } = audit.sealed.writer;
    if (from >= to || !listSegments(folder).includes(segment)) {
      return sendJson(response, { message: 'No such part of a segment.' }, 404);
    }
    await pipeline(createReadStream(join(folder, segmentName(segment)), { start: from, end: to - 1 }), response);
  });
}
