import type { Agent } from '../api/agent.ts';
import { Refusal } from '../api/refusal.ts';
import type { Action, RawRequest } from './action.ts';
import type { Destination } from './address.ts';
import { canonicalize } from './canonical.ts';
import type { Match } from './fit.ts';
import type { Grants } from './grants.ts';
import { type Head, judgeAddresses, judgeBody, judgeHead, type ReadBody, readBody } from './matcher.ts';
import { type Obligations, obligationsOf } from './obligations.ts';
import type { Snapshot } from './snapshot.ts';

/** One rule allows the whole request. */
export interface Decision extends Obligations {
  readonly action: Action;
  readonly match: Match;
}

/** The last step of a judgement, once the body has been judged and the addresses are known. */
export function conclude(
  head: Head,
  matches: readonly Match[],
  agent: Agent,
  body: ReadBody | undefined,
  destinations: readonly Destination[],
): Decision | Refusal {
  const { action } = head;
  const match = judgeAddresses(matches, action, destinations);
  if (match instanceof Refusal) return match;
  const obligations = obligationsOf(head, matches, match, agent, body);
  if (obligations instanceof Refusal) return obligations;
  const { needs, charges, operations, evidence } = obligations;
  return { action, match, needs, charges, operations, evidence };
}

export function decideAction(
  grants: Grants,
  agent: Agent,
  action: Action,
  body: ReadBody,
  now: number,
  destinations: readonly Destination[],
): Decision | Refusal {
  const head = judgeHead(grants, action, now);
  if (head instanceof Refusal) return head;
  const matches = judgeBody(head, agent, body);
  return matches instanceof Refusal ? matches : conclude(head, matches, agent, body, destinations);
}

const NOTHING = Buffer.alloc(0);

/** The whole judgement at once, for a request that is at hand in full. Without `destinations`, none is vetted. */
export function decide(
  snapshot: Snapshot,
  agent: Agent,
  request: RawRequest,
  bytes: Buffer | undefined,
  now: number,
  destinations: readonly Destination[] = [],
): Decision | Refusal {
  const grants = snapshot.grantsFor(agent);
  const action = canonicalize(request, grants);
  if (action instanceof Refusal) return action;
  return decideAction(grants, agent, action, readBody(action, bytes ?? NOTHING, true), now, destinations);
}
