// Calls as the pipeline hands them to an approver, judged by the real policy, for tests that set the clock themselves.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { type Agent, localAgent } from '../../src/api/agent.ts';
import { Refusal } from '../../src/api/refusal.ts';
import type { Ask } from '../../src/approvals/approver.ts';
import { Desk } from '../../src/approvals/desk.ts';
import { Ledger } from '../../src/approvals/ledger.ts';
import type { ApprovalStore } from '../../src/approvals/store.ts';
import { FileApprovals } from '../../src/files/approvals.ts';
import type { RawRequest } from '../../src/policy/action.ts';
import { requestFromUrl } from '../../src/policy/canonical.ts';
import { compile } from '../../src/policy/compiler.ts';
import { decide } from '../../src/policy/decide.ts';
import { digestOf, sha256 } from '../../src/policy/digest.ts';
import { scratchDir } from '../support/scratch.ts';
import { grant, payments, person, quiet, READ, REFUND, UPLOAD } from './scene.ts';

export const ORIGIN = 'https://api.example.test';
export const HOUR = 3_600_000;
const ORIGINS = ['https://*.example.test'];

export function snapshotWith(rule: object = {}, more: object[] = []) {
  const rules = [{ ...REFUND, cookies: true, ...rule }, READ, UPLOAD];
  return compile([...payments('payments', ORIGINS), grant('payments', ORIGINS, rules), ...more] as any);
}

const usual = snapshotWith();

interface AskOptions {
  url?: string;
  headers?: string[];
  agent?: Partial<Agent>;
  snapshot?: typeof usual;
  waitMs?: number;
  /** Whether the call names no credential. */
  anonymous?: boolean;
}

export function askFor(content: string | Buffer, options: AskOptions = {}): Ask {
  const { url = `${ORIGIN}/v1/refunds`, headers: more = [], snapshot = usual, waitMs = 0 } = options;
  const agent = localAgent('default/default', options.agent)!;
  const body = Buffer.isBuffer(content) ? content : Buffer.from(content);
  const sent = [
    ...(options.anonymous ? [] : ['egress-credential', 'payments']),
    ...(body.length > 0 ? ['content-type', 'application/json'] : []),
    ...more,
  ];
  const raw = requestFromUrl(body.length > 0 ? 'POST' : 'GET', url, sent, body.length) as RawRequest;
  const decision = decide(snapshot, agent, raw, body, Date.now());
  assert.ok(!(decision instanceof Refusal), (decision as Refusal).detail);
  const { action, needs, operations, match } = decision;
  const { headers, credential, rule } = match;
  const digest = digestOf(agent, credential?.key, action, headers, sha256(body));
  const call = { callId: randomUUID(), addresses: ['127.0.0.1'], signal: new AbortController().signal, waitMs };
  return { ...call, agent, action, headers, body, digest, credential, rule, needs, operations };
}

/** One replica's approvals. Its clock runs `clock.ahead` before the real one. */
export function openDesk(
  t: { after(fn: () => void): void },
  store: ApprovalStore = new FileApprovals(scratchDir(), quiet),
) {
  const clock = { ahead: 0 };
  const now = () => Date.now() + clock.ahead;
  const ledger = new Ledger(store);
  const announced: string[] = [];
  const lifetimes = { callMs: HOUR, sessionMs: 2 * HOUR };
  const desk = new Desk({
    ledger,
    lifetimes,
    log: quiet,
    now,
    onCard: ({ metadata }) => announced.push(metadata.name),
  });
  t.after(ledger.close);
  const refused = async (ask: Ask) => {
    const answer = await desk.obtain(ask);
    assert.ok(answer instanceof Refusal, 'the call was granted');
    return answer;
  };
  const file = async (ask: Ask) => {
    const { reason, notes } = await refused(ask);
    assert.equal(reason, 'approval-pending');
    return notes.approval!;
  };
  const granted = async (ask: Ask) => {
    const answer = await desk.obtain({ ...ask, waitMs: 60_000 });
    assert.ok(!(answer instanceof Refusal), (answer as Refusal).detail);
    return answer;
  };
  return { ...person(store), desk, ledger, clock, now, announced, refused, file, granted };
}
