// Sealed logs for tests, written by the real recorder.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import type { CallFacts, CallResult } from '../../src/api/record.ts';
import { Audit, type AuditOptions } from '../../src/audit/audit.ts';
import { generateKeyPair, readIdentities } from '../../src/audit/keys.ts';
import { parseHead } from '../../src/audit/log/checkpoint.ts';
import { listSegments, PREAMBLE_BYTES, segmentName } from '../../src/audit/log/format.ts';
import { FrameReader } from '../../src/audit/log/frames.ts';
import { readEntries } from '../../src/audit/reader.ts';
import { newFacts } from '../../src/gateway/facts.ts';
import { scratchDir } from '../support/scratch.ts';

export async function keyPair() {
  const { recipient, file } = await generateKeyPair();
  const identityFile = join(scratchDir(), 'identity.txt');
  writeFileSync(identityFile, file);
  return { recipient, identityFile };
}

export const { recipient, identityFile } = await keyPair();

export function facts(more: Partial<CallFacts> = {}): CallFacts {
  const known = {
    namespace: 'agents',
    serviceAccount: 'triage',
    pod: 'triage-5d8f7',
    podUid: '7c1e6f0a-3b52-4d0e-9a41-0f6d2c8b5e17',
    policyVersion: '3fa1c09b7d2e8f45',
    origin: 'https://api.example.test',
    method: 'GET',
    path: '/v2/issues/4711',
    route: '/v2/issues/**',
    headerNames: ['accept', 'user-agent'],
    credential: 'agents/tracker',
    permission: 'agents/read-issues',
    rule: 'read',
    address: '192.0.2.10',
    digest: `sha256:${'5e'.repeat(32)}`,
  };
  return Object.assign(newFacts('proxy', '192.0.2.1'), known, more);
}

export const COMPLETED: CallResult = {
  outcome: 'completed',
  reason: undefined,
  detail: undefined,
  status: 200,
  sent: true,
  durationMs: 1.25,
  decisionMs: 0.02,
  upstreamMs: 1,
  requestBytes: 0,
  responseBytes: 1024,
};

export const REFUSED: CallResult = {
  ...COMPLETED,
  outcome: 'policy-denied',
  reason: 'path-not-allowed',
  detail: 'No rule has this path.',
  status: 403,
  sent: false,
  upstreamMs: undefined,
  responseBytes: 0,
};

export function memoryLog() {
  const lines: any[] = [];
  const at = (level: string) => (fields: object, msg: string) => void lines.push({ level, msg, ...fields });
  return { lines, info: at('info'), warn: at('warn'), error: at('error') };
}

export async function openTestAudit(options: Partial<AuditOptions> = {}) {
  const { stateDir = scratchDir() } = options;
  const events: any[] = [];
  const out = new Writable({
    write(chunk, _, done) {
      for (const line of `${chunk}`.split('\n').slice(0, -1)) events.push(JSON.parse(line));
      done();
    },
  });
  const log = memoryLog();
  const audit = await Audit.open({ recipients: async () => [recipient], out, log, ...options, stateDir });
  return {
    audit,
    stateDir,
    folder: join(stateDir, 'audit'),
    events,
    log: log.lines,
    heads: () => headsIn(events),
    /** One allowed call, from decision to outcome. */
    call: async (more?: Partial<CallFacts>) => {
      const call = facts(more);
      const refusal = await audit.decided(call, false);
      if (refusal) throw new Error(refusal.detail);
      audit.finished(call, COMPLETED);
      return call;
    },
  };
}

export function headsIn(events: any[]) {
  return events.filter(({ event }) => event === 'checkpoint').map(({ head }) => parseHead(head)!);
}

/** A closed log of several short segments. */
export async function writeLog(calls = 12) {
  const opened = await openTestAudit({ segmentBytes: 4000 });
  for (let made = 1; made <= calls; made++) {
    await opened.call({ path: `/v2/issues/${made}` });
    if (made % 2 === 0) await opened.audit.checkpoint();
  }
  await opened.audit.close();
  return opened;
}

export async function entriesIn(folder: string, identity = identityFile): Promise<any[]> {
  return (await Array.fromAsync(readEntries(folder, await readIdentities(identity)))).flat();
}

/** Each segment, taken apart. */
export function dissect(folder: string) {
  return listSegments(folder).map((segment) => {
    const name = segmentName(segment);
    const bytes = readFileSync(join(folder, name));
    const frames: Buffer[] = [];
    using reader = new FrameReader(join(folder, name));
    reader.begin();
    while (reader.next()) frames.push(bytes.subarray(reader.start, reader.end));
    return { name, bytes, preamble: bytes.subarray(0, PREAMBLE_BYTES), frames };
  });
}
