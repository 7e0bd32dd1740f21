import type { ApprovalSpec } from '../api/approval.ts';
import { sha256 } from '../policy/digest.ts';
import type { Rule } from '../policy/model.ts';
import type { ApprovalNeed } from '../policy/obligations.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import type { Ask } from './approver.ts';

/** What one call puts to the approvers of one namespace. However many of its rules ask, they get one card. */
export interface Question {
  readonly ask: Ask;
  readonly namespace: string;
  /** The rule that the card is filed under. */
  readonly rule: Rule;
  readonly needs: readonly ApprovalNeed[];
  readonly scope: ApprovalSpec['scope'];
  readonly boundTo: ApprovalSpec['boundTo'];
  readonly key: string;
}

/** 80 bits: too many for an agent to find a second action that goes by the same name. */
const NAME_HASH_LENGTH = 20;
const NAME_PREFIX_LENGTH = 24;

function questionOf(ask: Ask, namespace: string, needs: readonly ApprovalNeed[]): Question {
  const { agent, action, credential } = ask;
  const { rule, scope } = needs.find((need) => need.scope === 'Call') ?? (needs[0] as ApprovalNeed);
  const rules = new Set([...needs.map((need) => need.rule), ...(scope === 'Call' ? [ask.rule] : [])]);
  const boundTo = [...rules, ...(credential ? [credential] : [])].map(({ key, fingerprint }) => ({ key, fingerprint }));
  // A session is bound to the method too: a yes to a read is no yes to the same rule's writes.
  const subject =
    scope === 'Call'
      ? [ask.digest, action.websocket]
      : [agent.namespace, agent.serviceAccount, agent.uid, action.origin.text, action.method, action.websocket];
  return { ask, namespace, rule, needs, scope, boundTo, key: sha256(JSON.stringify([scope, subject, boundTo])) };
}

/** In the same order on every replica, so that whoever uses the first approval of a call also gets the rest. */
export function questionsOf(ask: Ask): Question[] {
  const needs = [...new Map(ask.needs.map((need) => [need.rule.key, need])).values()];
  needs.sort((a, b) => (a.rule.key < b.rule.key ? -1 : 1));
  const byNamespace = Map.groupBy(needs, (need) => need.rule.permission.namespace);
  return [...byNamespace].map(([namespace, group]) => questionOf(ask, namespace, group));
}

/** Replicas that ask at once choose the same name, so only one card is made. A repeat never takes a spent name. */
export function nameOf({ rule, key }: Question, attempt: number): string {
  const words = rule.name.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  const prefix = words.slice(0, NAME_PREFIX_LENGTH).replace(/-$/, '');
  return `${prefix}-${key.slice(0, NAME_HASH_LENGTH)}${attempt === 1 ? '' : `-${attempt}`}`;
}

/** Whether the rules and the credential are still what they were when the card was made. */
export function stillBound({ boundTo }: ApprovalSpec, snapshot: Snapshot): boolean {
  return boundTo.every(({ key, fingerprint }) => {
    const [namespace, name, ruleName] = key.split('/');
    const current =
      ruleName === undefined
        ? snapshot.credentials.get(key)
        : snapshot.permissions.get(`${namespace}/${name}`)?.rules.find((rule) => rule.name === ruleName);
    return current?.fingerprint === fingerprint;
  });
}
