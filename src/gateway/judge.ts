import type { Agent } from '../api/agent.ts';
import { REASONS } from '../api/reasons.ts';
import { Refusal } from '../api/refusal.ts';
import type { Action } from '../policy/action.ts';
import { type Destination, vetAddresses } from '../policy/address.ts';
import { observedOperations } from '../policy/body/observe.ts';
import { canonicalize } from '../policy/canonical.ts';
import { isDeniedOrigin } from '../policy/ceilings.ts';
import { conclude } from '../policy/decide.ts';
import type { Grants } from '../policy/grants.ts';
import { maskPath } from '../policy/mask-path.ts';
import { type Head, judgeBody, judgeHead, type ReadBody, readBody } from '../policy/matcher.ts';
import type { Network } from '../policy/network.ts';
import type { Origin } from '../policy/origin.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import type { Caller, Identified, Identity, PolicySource } from '../policy/source.ts';
import type { Resolution } from '../upstream/resolver.ts';
import { type Upstreams, vetUnresolved } from '../upstream/upstreams.ts';
import type { Call } from './call.ts';
import { noteAction, noteAgent, noteDecision, noteRefusal } from './facts.ts';
import { holdForObserving, holdForRules, holdGitCommands, isGitPush } from './reading.ts';
import type { Verdict } from './verdict.ts';

export interface JudgeOptions {
  readonly source: PolicySource & Identity;
  readonly upstreams: Upstreams;
  readonly maxPolicyAgeMs: number;
  readonly observeNetworks: readonly Network[];
  /** A keyed hash of an agent's own key. */
  readonly fingerprint: (key: string) => string;
}

const NO_POLICY = new Refusal('policy-unavailable', 'The policy has not been read yet.');
const KEY_NAME = /^(?:authorization|(?:.*[-_])?(?:api[-_]?key|key|token|secret))$/i;
const NOT_KEYS: ReadonlySet<string> = new Set(['idempotency-key', 'sec-websocket-key']);

export function demandProof(grants: Grants, origin: Origin, { proven }: Identified): Refusal | undefined {
  if (proven || !grants.needsProof(origin)) return undefined;
  return new Refusal('proxy-auth-required', `Calls to ${origin.text} need the password in this pod's proxy URL.`);
}

function ownKeyIn({ headers, query }: Action): string | undefined {
  const at = headers.findIndex((name, index) => index % 2 === 0 && KEY_NAME.test(name) && !NOT_KEYS.has(name));
  return at === -1 ? query.find(({ name }) => /^(?:api[-_]?key|access_token)$/i.test(name))?.value : headers[at + 1];
}

function heldBody({ intake }: Call, action: Action): ReadBody {
  return readBody(action, intake.bytes, intake.complete);
}

/** The stages from identifying a caller to vetting its destination. Nothing is resolved for a call that no rule allows. */
export class Judge {
  readonly #options: JudgeOptions;

  constructor(options: JudgeOptions) {
    this.#options = options;
  }

  policy(): Snapshot | Refusal {
    return this.#options.source.current() ?? NO_POLICY;
  }

  identify(caller: Caller): Identified | Refusal | Promise<Identified | Refusal> {
    return this.#options.source.current() ? this.#options.source.identify(caller) : NO_POLICY;
  }

  /** For the record of a call that is refused unjudged. */
  async agentAt(address: string): Promise<Agent | undefined> {
    const who = await this.identify({ address, password: undefined });
    return who instanceof Refusal ? undefined : who.agent;
  }

  /** May be asked again for the same call: the body is read only once. */
  async judge(call: Call): Promise<Verdict | Refusal> {
    const { facts, exchange, intake } = call;
    let who = this.identify(exchange.caller);
    if (who instanceof Promise) who = await call.wait(who);
    if (who instanceof Refusal) return who;
    const { agent } = who;
    const snapshot = this.policy() as Snapshot;
    const grants = snapshot.grantsFor(agent);
    noteAgent(facts, agent);
    facts.policyVersion = snapshot.version;

    // A length that was not declared may have turned out to be none.
    const request = intake.complete && intake.size === 0 ? { ...exchange.request, bodyLength: 0 } : exchange.request;
    const action = canonicalize(request, grants);
    if (action instanceof Refusal) return action;
    noteAction(facts, action, grants);
    const unfit = exchange.defect ?? demandProof(grants, action.origin, who);
    if (unfit) return unfit;

    const head = judgeHead(grants, action, Date.now());
    if (head instanceof Refusal && action.bodyLength === undefined && /^(?:body|content-type)-not/.test(head.reason)) {
      const failure = await intake.hold(0);
      if (failure || intake.size === 0) return failure ?? this.judge(call);
    }
    const verdict = head instanceof Refusal ? head : await this.#judgeRest(call, snapshot, agent, head);
    if (agent.mode === 'observe') return this.#observe(call, snapshot, agent, action, verdict);
    // git shows a refused push only in a report that names its refs.
    if (verdict instanceof Refusal && isGitPush(action)) await holdGitCommands(intake, action);
    return verdict;
  }

  async #judgeRest(call: Call, snapshot: Snapshot, agent: Agent, head: Head): Promise<Verdict | Refusal> {
    const { action } = head;
    const reading = holdForRules(call.intake, head);
    const failure = reading && (await call.wait(reading));
    if (failure) return failure;
    const body = heldBody(call, action);
    const matches = judgeBody(head, agent, body);
    if (matches instanceof Refusal) {
      const subjects = head.candidates.map(({ rule, params }) => ({
        rule,
        subject: { agent, action, params, body: body.content },
      }));
      const seen = subjects.find(({ rule }) => rule.name === matches.notes.rule && body.complete);
      call.facts.operations = seen?.rule.inspection.operations(seen.subject);
      call.facts.evidence = seen?.rule.inspection.evidence(seen.subject);
      return matches;
    }

    const destinations = this.#options.upstreams.known(action.origin) ?? (await this.#lookUp(call, action.origin));
    if (destinations instanceof Refusal) return destinations;
    call.facts.address ??= destinations[0]?.text;
    const decision = conclude(head, matches, agent, body, destinations);
    if (decision instanceof Refusal) return decision;
    noteDecision(call.facts, decision);
    const { credential, headers } = decision.match;
    const refusal = credential && this.#vetSecret(destinations, action.origin);
    if (refusal) return refusal;
    const enforced = agent.mode === 'enforce' || credential !== undefined;
    return {
      snapshot,
      agent,
      action,
      body,
      decision,
      enforced,
      headers: enforced ? headers : action.headers,
      destinations,
    };
  }

  #vetSecret(destinations: readonly Destination[], origin: Origin): Refusal | undefined {
    const { source, maxPolicyAgeMs } = this.#options;
    if (source.ageMs() <= maxPolicyAgeMs) return vetUnresolved(destinations, origin);
    return new Refusal('policy-stale', `The policy was last confirmed ${Math.round(source.ageMs() / 1000)} s ago.`);
  }

  /** Records what enforcement would have done. A call that policy refuses passes, without any stored secret. */
  async #observe(
    call: Call,
    snapshot: Snapshot,
    agent: Agent,
    action: Action,
    verdict: Verdict | Refusal,
  ): Promise<Verdict | Refusal> {
    const { facts, intake } = call;
    const refused = verdict instanceof Refusal;
    if (refused && (REASONS[verdict.reason].outcome !== 'policy-denied' || verdict.reason === 'agent-limit'))
      return verdict;
    facts.observed = refused ? verdict.reason : verdict.decision?.needs.length ? 'ask' : 'allow';
    const ownKey = ownKeyIn(action);
    facts.agentKey = ownKey && this.#options.fingerprint(ownKey);
    if (refused) {
      // Drafts are made from this, and the nearest rule's pattern would be wider than the call.
      facts.route = maskPath(action.path);
      noteRefusal(facts, verdict);
    }
    if (isDeniedOrigin(snapshot.ceilings, action.origin)) return verdict;
    if (!facts.operations) {
      const failure = await holdForObserving(intake, action);
      if (failure) return failure;
      if (intake.size > 0) facts.operations = observedOperations(action, heldBody(call, action).content);
    }
    if (!refused) return verdict;
    const destinations = this.#options.upstreams.known(action.origin) ?? (await this.#lookUp(call, action.origin));
    if (destinations instanceof Refusal) return destinations;
    facts.address = destinations[0]?.text;
    const closed = vetAddresses(destinations, this.#options.observeNetworks, false);
    const { headers } = action;
    return (
      closed ?? {
        snapshot,
        agent,
        action,
        body: undefined,
        decision: undefined,
        enforced: false,
        headers,
        destinations,
      }
    );
  }

  #lookUp(call: Call, origin: Origin): Promise<Resolution> {
    return call.wait(call.account.inTurn(origin.host, () => this.#options.upstreams.lookUp(origin)));
  }
}
