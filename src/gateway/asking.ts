import { Refusal } from '../api/refusal.ts';
import type { Approver, Granted } from '../approvals/approver.ts';
import type { HeaderList } from '../policy/action.ts';
import { tooLarge } from '../policy/body-limits.ts';
import type { Decision } from '../policy/decide.ts';
import { digestOf } from '../policy/digest.ts';
import type { Call } from './call.ts';
import type { Judge } from './judge.ts';
import type { Verdict } from './verdict.ts';

/** Under the 60 s after which many clients give up. */
export const DEFAULT_WAIT_SECONDS = 45;
/** Under the idle limit of a connection. */
export const MAX_WAIT_SECONDS = 540;

interface Approved {
  readonly verdict: Verdict;
  /** Undefined if, with its whole body in view, the call needs nobody after all. */
  readonly granted: Granted | undefined;
}

function waitMs(headers: HeaderList): number {
  const at = headers.findIndex((name, index) => index % 2 === 0 && name.toLowerCase() === 'egress-wait');
  const text = at === -1 ? '' : (headers[at + 1] as string);
  return 1000 * (/^\d+(?:\.\d+)?$/.test(text) ? Math.min(Number(text), MAX_WAIT_SECONDS) : DEFAULT_WAIT_SECONDS);
}

/** All that an approver's yes was given under. */
function terms({ agent, headers, decision }: Verdict): string {
  const needs = decision?.needs.map(({ rule, scope }) => [rule.fingerprint, scope]);
  return JSON.stringify([
    agent.uid,
    headers,
    decision?.match.rule.fingerprint,
    decision?.match.credential?.fingerprint,
    needs,
  ]);
}

/** Puts a call to a person, and judges it again after the wait. The approval is not yet used up. */
export async function ask(
  call: Call,
  first: Verdict,
  judge: Judge,
  approver: Approver,
  stopping: AbortSignal,
): Promise<Approved | Refusal> {
  const { intake, facts } = call;
  let verdict: Verdict | Refusal = first;
  if (!intake.complete) {
    const maxBytes = first.decision?.match.rule.body?.maxBytes ?? 0;
    const reading = intake.hold(maxBytes);
    const failure = reading && (await call.wait(reading));
    if (failure || !intake.complete) return failure ?? tooLarge(maxBytes);
    verdict = await judge.judge(call);
    if (verdict instanceof Refusal) return verdict;
    if (!verdict.enforced || !verdict.decision?.needs.length) return { verdict, granted: undefined };
  }
  const { agent, action, headers } = verdict;
  const { match, needs, operations } = verdict.decision as Decision;
  const digest = digestOf(agent, match.credential?.key, action, headers, intake.hash);
  facts.digest = digest;
  const leaving = new AbortController();
  call.work = { cancel: () => leaving.abort() };
  if (call.ended) leaving.abort();
  const granted = await call.wait(
    approver.obtain({
      callId: facts.callId,
      agent,
      action,
      headers,
      body: intake.bytes,
      digest,
      credential: match.credential,
      rule: match.rule,
      addresses: verdict.destinations.map(({ text }) => text),
      operations,
      needs,
      waitMs: waitMs(call.exchange.request.headers),
      signal: AbortSignal.any([leaving.signal, stopping]),
    }),
  );
  if (granted instanceof Refusal) return granted;
  facts.approval = granted.approval;
  facts.approver = granted.approver;
  const again = await judge.judge(call);
  if (again instanceof Refusal) return again;
  if (terms(again) === terms(verdict)) return { verdict: again, granted };
  return new Refusal('permission-revoked', 'The rule or the credential changed while the call waited for approval.');
}
