import type { Agent } from '../api/agent.ts';
import { Refusal } from '../api/refusal.ts';
import { conclude, type Decision } from '../policy/decide.ts';
import type { Match } from '../policy/fit.ts';
import { judgeBody, judgeHead } from '../policy/matcher.ts';
import type { Snapshot } from '../policy/snapshot.ts';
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

function rejudge(
  { action, body, destinations }: Verdict,
  snapshot: Snapshot,
  agent: Agent,
  now: number,
): Decision | Refusal {
  const head = judgeHead(snapshot.grantsFor(agent), action, now);
  if (head instanceof Refusal) return head;
  const matches = judgeBody(head, agent, body);
  return matches instanceof Refusal ? matches : conclude(head, matches, agent, body, destinations);
}

/** Why a call that was allowed is so no longer, if it is not. */
export function revocationOf(verdict: Verdict, snapshot: Snapshot, agent: Agent, now: number): Refusal | undefined {
  const { decision } = verdict;
  if (agent.uid !== verdict.agent.uid) return new Refusal('permission-revoked', 'Another pod now has this address.');
  if (!verdict.enforced && agent.mode === 'observe') return undefined;
  if (decision && untouched(decision.match, verdict, snapshot, agent, now)) return undefined;
  const renewed = rejudge(verdict, snapshot, agent, now);
  if (renewed instanceof Refusal)
    return new Refusal('permission-revoked', `The call is no longer allowed. ${renewed.detail}`);
  const same = renewed.match.credential?.key === decision?.match.credential?.key;
  if (same && renewed.needs.length <= (decision?.needs.length ?? 0)) return undefined;
  return new Refusal('permission-revoked', 'The call now needs another credential or an approval.');
}
