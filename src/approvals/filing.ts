import { type Approval, type ApprovalSpec, approvalSpec } from '../api/approval.ts';
import { Refusal } from '../api/refusal.ts';
import { makeCard } from './card.ts';
import type { Ledger } from './ledger.ts';
import { stateAt, wasApproved } from './lifecycle.ts';
import { nameOf, type Question } from './question.ts';

/** More than an agent's parallel tool calls, and few enough for a person to read. */
export const MAX_PENDING_PER_POD = 20;
/** A workload that keeps replacing its pods would otherwise get a new allowance with each. */
export const MAX_PENDING_PER_SERVICE_ACCOUNT = 200;

export interface Lifetimes {
  /** How long a card waits, and how long a decision on one call then stands. */
  readonly callMs: number;
  /** How long a decision on a session stands. */
  readonly sessionMs: number;
}

export function ruleOf({ metadata, spec }: Approval): string {
  return `${metadata.namespace}/${spec.permission}/${spec.rule}`;
}

/** For each rule, by its key, the call that a person said yes to last. */
export function lastApproved(approvals: readonly Approval[]): Map<string, Approval> {
  const decidedAt = ({ status }: Approval): number => Date.parse(status.decidedAt ?? '');
  const inOrder = approvals.filter(wasApproved).sort((a, b) => decidedAt(a) - decidedAt(b));
  return new Map(inOrder.map((approval) => [ruleOf(approval), approval]));
}

/** Makes new cards, within each agent's allowance. */
export class Filing {
  readonly #ledger: Ledger;
  readonly #lifetimes: Lifetimes;
  /** Cards on their way to the store count too, or a burst would pass the allowance. */
  readonly #underway = new Set<ApprovalSpec>();

  constructor(ledger: Ledger, lifetimes: Lifetimes) {
    this.#ledger = ledger;
    this.#lifetimes = lifetimes;
  }

  /** Undefined if another replica filed the same card first. */
  async file(question: Question, earlier: Approval | undefined, now: number): Promise<Approval | Refusal | undefined> {
    const { ask, namespace, rule, scope, key, boundTo } = question;
    const { serviceAccount, pod, uid } = ask.agent;
    const all = this.#ledger.all();
    const excess = this.#excess(question, all, now);
    if (excess !== undefined) return new Refusal('too-many-approvals', excess);
    const { callMs, sessionMs } = this.#lifetimes;
    // Readers skip what does not fit the schema, so such a card must never be written.
    const spec = approvalSpec.parse({
      scope,
      key,
      attempt: (earlier?.spec.attempt ?? 0) + 1,
      digest: ask.digest,
      callId: ask.callId,
      agent: { namespace: ask.agent.namespace, serviceAccount, pod, uid },
      permission: rule.permission.name,
      rule: rule.name,
      boundTo,
      card: makeCard(question, lastApproved(all).get(rule.key), earlier),
      askedAt: new Date(now).toISOString(),
      expiresAt: new Date(now + callMs).toISOString(),
      validForSeconds: Math.ceil((scope === 'Call' ? callMs : sessionMs) / 1000),
    } satisfies ApprovalSpec);
    this.#underway.add(spec);
    try {
      return await this.#ledger.create({ namespace, name: nameOf(question, spec.attempt) }, spec);
    } finally {
      this.#underway.delete(spec);
    }
  }

  #excess({ ask: { agent } }: Question, all: readonly Approval[], now: number): string | undefined {
    const stored = all.filter((approval) => stateAt(approval, now) === 'Pending').map(({ spec }) => spec);
    const waiting = [...new Map([...stored, ...this.#underway].map((spec) => [spec.key, spec.agent])).values()];
    const peers = waiting.filter(
      (other) => other.namespace === agent.namespace && other.serviceAccount === agent.serviceAccount,
    );
    if (peers.filter(({ uid }) => uid === agent.uid).length >= MAX_PENDING_PER_POD) {
      return `This pod already has ${MAX_PENDING_PER_POD} calls that wait for a person.`;
    }
    if (peers.length < MAX_PENDING_PER_SERVICE_ACCOUNT) return undefined;
    return `This service account already has ${MAX_PENDING_PER_SERVICE_ACCOUNT} calls that wait for a person.`;
  }
}
