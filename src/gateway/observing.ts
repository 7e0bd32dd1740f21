import { REASONS } from '../api/reasons.ts';
import { Refusal } from '../api/refusal.ts';
import type { Action } from '../policy/action.ts';
import { vetAddresses } from '../policy/address.ts';
import { observedOperations } from '../policy/body/observe.ts';
import { isDeniedOrigin } from '../policy/ceilings.ts';
import { maskPath } from '../policy/mask-path.ts';
import type { Network } from '../policy/network.ts';
import { headerMayCarryKey, parameterMayCarryKey } from '../policy/own-key.ts';
import type { Upstreams } from '../upstream/upstreams.ts';
import type { Call } from './call.ts';
import { noteRefusal } from './facts.ts';
import { heldBody, holdForObserving } from './reading.ts';
import type { Verdict } from './verdict.ts';

export interface ObserveOptions {
  readonly upstreams: Upstreams;
  readonly observeNetworks: readonly Network[];
  /** A keyed hash of an agent's own key. */
  readonly fingerprint: (key: string) => string;
}

function ownKeyIn({ headers, query }: Action): string | undefined {
  const at = headers.findIndex((name, index) => index % 2 === 0 && headerMayCarryKey(name));
  return at === -1 ? query.find(({ name }) => parameterMayCarryKey(name))?.value : headers[at + 1];
}

/** Records what enforcement would have done. A call that policy refuses passes, without any stored secret. */
export async function observe(
  call: Call,
  { snapshot, agent, action }: Pick<Verdict, 'snapshot' | 'agent' | 'action'>,
  verdict: Verdict | Refusal,
  { upstreams, observeNetworks, fingerprint }: ObserveOptions,
): Promise<Verdict | Refusal> {
  const { facts, intake } = call;
  const refused = verdict instanceof Refusal;
  if (refused && (REASONS[verdict.reason].outcome !== 'policy-denied' || verdict.reason === 'agent-limit'))
    return verdict;
  facts.observed = refused ? verdict.reason : verdict.decision?.needs.length ? 'ask' : 'allow';
  const ownKey = ownKeyIn(action);
  facts.agentKey = ownKey && fingerprint(ownKey);
  if (refused) {
    // Drafts are made from this, and the nearest rule's pattern would be wider than the call.
    facts.route = maskPath(action.path);
    noteRefusal(facts, verdict);
  }
  if (isDeniedOrigin(snapshot.ceilings, action.origin)) return verdict;
  if (!facts.operations) {
    const failure = await holdForObserving(intake, action);
    if (failure) return failure;
    const look = (): readonly string[] | undefined => observedOperations(action, heldBody(intake, action).content);
    if (intake.size > 0) facts.operations = await call.account.turns.run(look);
  }
  if (!refused) return verdict;
  const destinations = upstreams.known(action.origin) ?? (await call.lookUp(action.origin, upstreams));
  if (destinations instanceof Refusal) return destinations;
  facts.address = destinations[0]?.text;
  const closed = vetAddresses(destinations, observeNetworks, false);
  return (
    closed ?? { snapshot, agent, action, decision: undefined, enforced: false, headers: action.headers, destinations }
  );
}
