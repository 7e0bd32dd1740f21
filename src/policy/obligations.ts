import type { Agent } from '../api/agent.ts';
import { Refusal } from '../api/refusal.ts';
import type { Action } from './action.ts';
import type { Binding } from './bindings.ts';
import { tooLarge } from './body-limits.ts';
import { GIT_PUSH_TYPE } from './body/git.ts';
import type { Subject } from './body/inspection.ts';
import { DEFAULT_INSPECTED_BYTES } from './body/limits.ts';
import type { Match } from './fit.ts';
import { type Head, type ReadBody, subjectOf } from './matcher.ts';
import type { Rule } from './model.ts';
import { lenientSegments } from './path.ts';

/** One rule's demand for a person. */
export interface ApprovalNeed {
  /** The rule that asks, which need not be the one that allows. The approval lives in its permission's namespace. */
  readonly rule: Rule;
  /** Already narrowed to `Call` where a session is not allowed. */
  readonly scope: 'Call' | 'Session';
  readonly summary: string | undefined;
  readonly evidence: Readonly<Record<string, unknown>> | undefined;
}

/** What a call takes from one rule's `rateLimit`. */
export interface Charge {
  readonly rule: Rule;
  readonly cost: number;
}

/** What must still happen before an allowed request may leave, and what is recorded of its body. */
export interface Obligations {
  readonly needs: readonly ApprovalNeed[];
  readonly charges: readonly Charge[];
  readonly operations: readonly string[] | undefined;
  readonly evidence: Readonly<Record<string, unknown>> | undefined;
}

const NONE: Obligations = { needs: [], charges: [], operations: undefined, evidence: undefined };
const PUSH_TARGET = /^(?:\/[\w.~@-]+)*\/git-receive-pack$/;
const FLUSH_PACKET = Buffer.from('0000');

/** Before a large push git sends one with no commands. It changes nothing, so it costs no yes and no budget. */
function isPushProbe({ method, contentType, target }: Action, { rule }: Match, body: ReadBody | undefined): boolean {
  if (!rule.spec.body?.git || method !== 'POST' || contentType !== GIT_PUSH_TYPE || !PUSH_TARGET.test(target))
    return false;
  return body?.complete === true && body.content.bytes.equals(FLUSH_PACKET);
}

/** A path that can be read in two ways costs what the dearer reading does. */
function costOf({ rule, loose }: Binding, subject: Subject): number | Refusal {
  const cost = rule.inspection.cost(subject);
  if (!loose || cost instanceof Refusal) return cost;
  const action = { ...subject.action, segments: lenientSegments(subject.action.segments) };
  const other = rule.inspection.cost({ ...subject, action });
  return other instanceof Refusal ? other : Math.max(cost, other);
}

function scopeOf({ rule, loose }: Binding, matches: readonly Match[]): ApprovalNeed['scope'] {
  // A session covers what its own rule allows, on an account that the approver was shown.
  const own = matches.find((match) => match.rule === rule);
  const covered = own && !loose && !rule.permission.spec.exception && (!own.credential || own.credential.spec.account);
  return covered && rule.spec.approval?.scope === 'Session' ? 'Session' : 'Call';
}

/** `match` is the chosen one of `matches`. */
export function obligationsOf(
  { action, bindings }: Head,
  matches: readonly Match[],
  match: Match,
  agent: Agent,
  body: ReadBody | undefined,
): Obligations | Refusal {
  const own = subjectOf(agent, action, match, match.params, body);
  if (isPushProbe(action, match, body)) return NONE;
  const needs: ApprovalNeed[] = [];
  const charges: Charge[] = [];
  const exception = match.rule.permission.spec.exception === true;
  let evidence = match.rule.inspection.evidence(own);
  for (const binding of exception ? [{ ...match, loose: false }, ...bindings] : bindings) {
    const { rule } = binding;
    if (rule.permission.credentialKey !== match.credential?.key) continue;
    const { inspection, spec } = rule;
    const subject = { ...own, params: binding.params };
    const blind = inspection.reads === 'whole' && !body?.complete;
    const shown = blind ? undefined : inspection.evidence(subject);
    if (shown) evidence = { ...shown, ...evidence };
    if (spec.rateLimit) {
      const unpriced = blind && spec.rateLimit.cost !== undefined;
      const cost = unpriced ? tooLarge(rule.body?.maxBytes ?? DEFAULT_INSPECTED_BYTES) : costOf(binding, subject);
      if (cost instanceof Refusal) return cost;
      charges.push({ rule, cost });
    }
    const asks = spec.approval && (blind || binding.loose || inspection.asksApproval(subject));
    if (asks || rule.permission.spec.exception) {
      const summary = blind ? undefined : inspection.summary(subject);
      needs.push({ rule, scope: scopeOf(binding, matches), summary, evidence: shown });
    }
  }
  return { needs, charges, operations: match.rule.inspection.operations(own), evidence };
}
