import type { Agent } from '../api/agent.ts';
import { Refusal } from '../api/refusal.ts';
import { decideAction } from '../policy/decide.ts';
import type { Match } from '../policy/fit.ts';
import { readBody } from '../policy/matcher.ts';
import { mayOverride } from '../policy/override/search.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import type { Intake } from './intake.ts';
import { isSearched } from './override-search.ts';
import type { Verdict } from './verdict.ts';

/** The compiler keeps an unchanged object, so this spares nearly every open call a new judgement. */
function untouched(
  { rule, credential }: Match,
  { action }: Verdict,
  snapshot: Snapshot,
  agent: Agent,
  now: number,
): boolean {
  const { permission } = rule;
  if (snapshot.permissions.get(permission.key) !== permission || now >= permission.expiresAt) return false;
  if (credential && (snapshot.credentials.get(credential.key) !== credential || now >= credential.expiresAt))
    return false;
  if (!permission.covers(agent)) return false;
  return snapshot.invalid.length === 0 || !snapshot.grantsFor(agent).suspendedBy(credential?.key, action.origin);
}

function revoked(detail: string): Refusal {
  return new Refusal('permission-revoked', detail);
}

/** The verdict that an open call has on today's policy, or why it must end. */
export function renew(
  verdict: Verdict,
  intake: Intake,
  snapshot: Snapshot,
  agent: Agent,
  now: number,
): Verdict | Refusal {
  const { action, decision, destinations } = verdict;
  if (agent.uid !== verdict.agent.uid) return revoked('Another pod now has this address.');
  if (!verdict.enforced && agent.mode === 'observe') return verdict;
  if (decision && untouched(decision.match, verdict, snapshot, agent, now)) return verdict;
  // Of a body that was streamed, only the start is still here.
  const body = readBody(action, intake.bytes, intake.complete && intake.bytes.length === intake.size, intake.found);
  const grants = snapshot.grantsFor(agent);
  const renewed = decideAction(grants, agent, action, body, now, destinations);
  if (renewed instanceof Refusal) return revoked(`The call is no longer allowed. ${renewed.detail}`);
  // The search for a method override cannot begin in the middle of a body.
  if (!intake.complete && !isSearched(verdict) && mayOverride(grants, action, renewed.match.rule))
    return revoked('The rule for the call changed while its body was on its way. Send it again.');
  const same = renewed.match.credential?.key === decision?.match.credential?.key;
  if (same && renewed.needs.length <= (decision?.needs.length ?? 0)) return { ...verdict, decision: renewed };
  return revoked('The call now needs another credential or an approval.');
}
