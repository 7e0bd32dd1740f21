import type { Agent } from '../api/agent.ts';
import type { Action, HeaderList } from './action.ts';
import type { Credential } from './model.ts';
import type { Network } from './network.ts';

declare const minted: unique symbol;

/**
 * Proof that one action was judged, vetted, approved and recorded. Attaching a secret and dialling both take one, and
 * only the pipeline's last stage makes one.
 */
export interface Permit {
  readonly [minted]: true;
  readonly agent: Agent;
  readonly action: Action;
  /** What goes upstream, before the secret: names lower-cased, without host, framing or placeholder. */
  readonly headers: HeaderList;
  readonly credential: Credential | undefined;
  /** A person let it go, so it is sent at most once. */
  readonly approved: boolean;
  /** Every one has been vetted, and they are tried in this order. Empty when an upstream proxy resolves the name. */
  readonly addresses: readonly string[];
  /** The non-public ranges open to this call, and to a token request made for it. */
  readonly networks: readonly Network[];
}
