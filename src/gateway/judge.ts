import type { Agent } from '../api/agent.ts';
import type { CallFacts } from '../api/record.ts';
import { Refusal } from '../api/refusal.ts';
import { canonicalize } from '../policy/canonical.ts';
import { conclude } from '../policy/decide.ts';
import type { Grants } from '../policy/grants.ts';
import { type Head, judgeBody, judgeHead, type ReadBody, subjectOf } from '../policy/matcher.ts';
import type { Credential } from '../policy/model.ts';
import type { Origin } from '../policy/origin.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import type { Caller, Identified, Identity, PolicySource } from '../policy/source.ts';
import type { Resolution } from '../upstream/resolver.ts';
import { vetUnresolved } from '../upstream/upstreams.ts';
import type { Call } from './call.ts';
import { noteAction, noteAgent, noteDecision } from './facts.ts';
import { CLIENT_GONE } from './intake.ts';
import { observe, type ObserveOptions } from './observing.ts';
import { heldBody, holdForObserving, holdForRules, holdGitCommands, isGitPush } from './reading.ts';
import type { Verdict } from './verdict.ts';

interface JudgeOptions extends ObserveOptions {
  readonly source: PolicySource & Identity;
  readonly maxPolicyAgeMs: number;
}

const NO_POLICY = new Refusal('policy-unavailable', 'The policy has not been read yet.');

export function demandProof(grants: Grants, origin: Origin, { proven }: Identified): Refusal | undefined {
  if (proven || !grants.needsProof(origin)) return undefined;
  return new Refusal('proxy-auth-required', `Calls to ${origin.text} need the password in this pod's proxy URL.`);
}

/** The record of a refused body still says what it would have done. */
function noteContent(facts: CallFacts, head: Head, agent: Agent, body: ReadBody, refusal: Refusal): Refusal {
  const { permission, rule } = refusal.notes;
  const nearest = head.candidates.find((match) => match.rule.key === `${permission}/${rule}`);
  if (!nearest || !body.complete) return refusal;
  const subject = subjectOf(agent, head.action, nearest, nearest.params, body);
  facts.operations = nearest.rule.inspection.operations(subject);
  facts.evidence = nearest.rule.inspection.evidence(subject);
  return refusal;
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
    let verdict: Verdict | Refusal | undefined;
    if (head instanceof Refusal) verdict = head;
    else {
      // What is held only after the judgement would leave unsearched.
      const observing = agent.mode === 'observe' && holdForObserving(intake, action);
      const reading = observing
        ? observing.then((refusal) => refusal ?? holdForRules(intake, head))
        : holdForRules(intake, head);
      verdict = reading && (await call.wait(reading));
      let destinations = this.#options.upstreams.known(action.origin);
      while (!verdict) {
        const step = call.account.turns.run(() => this.#judgeContent(call, snapshot, agent, head, destinations));
        verdict = step instanceof Promise ? await call.wait(step) : step;
        if (!verdict) destinations = await call.lookUp(action.origin, this.#options.upstreams);
      }
    }
    if (agent.mode === 'observe') return observe(call, { snapshot, agent, action }, verdict, this.#options);
    // git shows a refused push only in a report that names its refs.
    const reportable = verdict instanceof Refusal && verdict.reason !== 'origin-not-allowed' && isGitPush(action);
    if (reportable) await holdGitCommands(intake, action);
    return verdict;
  }

  /**
   * Undefined if the body is allowed and the name must now be looked up. It is then judged again, since a parsed body
   * can be fifty times the size that was counted for it, and so is never kept through a wait.
   */
  #judgeContent(
    call: Call,
    snapshot: Snapshot,
    agent: Agent,
    head: Head,
    destinations: Resolution | undefined,
  ): Verdict | Refusal | undefined {
    if (call.ended) return CLIENT_GONE;
    const { action } = head;
    const body = heldBody(call.intake, action);
    const matches = judgeBody(head, agent, body);
    if (matches instanceof Refusal) return noteContent(call.facts, head, agent, body, matches);
    if (!destinations || destinations instanceof Refusal) return destinations;
    call.facts.address ??= destinations[0]?.text;
    const decision = conclude(head, matches, agent, body, destinations);
    if (decision instanceof Refusal) return decision;
    noteDecision(call.facts, decision);
    const { credential, headers } = decision.match;
    const refusal = credential && (this.#stale(credential) ?? vetUnresolved(destinations, action.origin));
    if (refusal) return refusal;
    const enforced = agent.mode === 'enforce' || credential !== undefined;
    return { snapshot, agent, action, decision, enforced, headers: enforced ? headers : action.headers, destinations };
  }

  #stale(credential: Credential): Refusal | undefined {
    const ageMs = this.#options.source.ageMs(credential);
    if (ageMs <= this.#options.maxPolicyAgeMs) return undefined;
    return new Refusal(
      'policy-stale',
      `The policy or the Secret was last confirmed ${Math.round(ageMs / 1000)} s ago.`,
    );
  }
}
