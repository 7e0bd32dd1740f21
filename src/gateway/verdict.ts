import type { Agent } from '../api/agent.ts';
import type { Action, HeaderList } from '../policy/action.ts';
import type { Destination } from '../policy/address.ts';
import type { Decision } from '../policy/decide.ts';
import type { Snapshot } from '../policy/snapshot.ts';

/** A call may go, once its decision's approvals and charges are met. */
export interface Verdict {
  readonly snapshot: Snapshot;
  readonly agent: Agent;
  readonly action: Action;
  /** Undefined for a call that no rule allows, and that passes because its agent is only observed. */
  readonly decision: Decision | undefined;
  /** False while observing, unless a stored secret is at stake: what the rule would stop is then only recorded. */
  readonly enforced: boolean;
  /** What is forwarded. */
  readonly headers: HeaderList;
  /** All vetted. */
  readonly destinations: readonly Destination[];
}
