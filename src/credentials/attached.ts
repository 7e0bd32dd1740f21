import type { Refusal } from '../api/refusal.ts';
import type { HeaderList } from '../policy/action.ts';
import type { Permit } from '../policy/permit.ts';
import type { Outgoing } from '../upstream/outgoing.ts';
import type { Secrets } from './secrets.ts';

export interface Attached {
  readonly outgoing: Outgoing;
  /** What must not come back in the answer. */
  readonly secrets: Secrets;
  /** To be called if the upstream answers 401. The call itself is not repeated. */
  readonly onUnauthorized?: () => void;
}

export type Attaching = Attached | Refusal | Promise<Attached | Refusal>;

/** One credential with one version of its Secrets. All that can be worked out before a call has been. */
export type Attacher = (permit: Permit, body: Outgoing['body'], length: number | undefined) => Attaching;

export function withHeaders(
  { action, headers }: Permit,
  added: HeaderList,
  body: Outgoing['body'],
  length: number | undefined,
): Outgoing {
  return { target: action.target, headers: [...headers, ...added], body, length };
}
