import type { Agent } from '../api/agent.ts';
import type { Refusal } from '../api/refusal.ts';
import type { Credential } from './model.ts';
import type { Snapshot } from './snapshot.ts';

export interface PolicySource {
  /** Undefined until the first complete read. */
  current(): Snapshot | undefined;
  /** Called after each change of policy, of a Secret, or of a pod or namespace that an agent belongs to. */
  onChange(listener: () => void): void;
  /** How long it is since the policy was last known to be current: with the Secrets of `credential`, or else all. */
  ageMs(credential?: Credential): number;
}

export interface Caller {
  readonly address: string;
  /** The password in Proxy-Authorization, given when the tunnel was opened. */
  readonly password: string | undefined;
}

export interface Identified {
  readonly agent: Agent;
  /** The caller proved more than its address, so it may use credentials, `networks` and approvals. */
  readonly proven: boolean;
}

export interface Identity {
  /** Asked for every request, so a known caller is answered at once. A wrong password is `proxy-auth-required`. */
  identify(caller: Caller): Identified | Refusal | Promise<Identified | Refusal>;
}
