import type { Agent } from '../api/agent.ts';
import type { Refusal } from '../api/refusal.ts';
import type { Action, HeaderList } from '../policy/action.ts';
import type { Credential, Rule } from '../policy/model.ts';
import type { ApprovalNeed } from '../policy/obligations.ts';

export interface Ask {
  readonly callId: string;
  readonly agent: Agent;
  readonly action: Action;
  /** The headers that will be forwarded. */
  readonly headers: HeaderList;
  /** The whole body, as it will be sent. */
  readonly body: Buffer;
  readonly digest: string;
  readonly credential: Credential | undefined;
  /** The rule that allows the call. */
  readonly rule: Rule;
  readonly addresses: readonly string[];
  readonly operations: readonly string[] | undefined;
  /** At least one. All must be granted. */
  readonly needs: readonly ApprovalNeed[];
  /** How long to hold the call. */
  readonly waitMs: number;
  /** Aborted when the agent leaves or the gateway stops. */
  readonly signal: AbortSignal;
}

export interface Granted {
  readonly approval: string;
  readonly approver: string;
  /** Uses up `Call` approvals, once across all replicas. A refusal means that nothing may be sent. */
  consume(): Promise<Refusal | undefined>;
}

export interface Approver {
  obtain(ask: Ask): Promise<Granted | Refusal>;
}
