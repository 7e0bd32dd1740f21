import type { Approval, ApprovalState, CardField } from '../api/approval.ts';
import { undisguised } from './legible.ts';
import { endOf, idOf, stateAt } from './lifecycle.ts';

export interface Row {
  readonly label: string;
  readonly text: string;
  /** Set if it differs from the rule's last approved call: what it was then. */
  readonly was?: string;
}

/** A card in the words that the console, the terminal and the notification all use. Every text is safe to show. */
export interface CardView {
  readonly id: string;
  readonly name: string;
  readonly namespace: string;
  readonly state: ApprovalState;
  readonly scope: Approval['spec']['scope'];
  readonly agent: string;
  readonly summary: string;
  readonly warnings: readonly string[];
  /** Who sends what where, with which credential. */
  readonly facts: readonly Row[];
  /** Values from the request. */
  readonly fields: readonly Row[];
  /** What a yes lets through. */
  readonly effect: string;
  readonly askedAt: string;
  readonly endsAt: string;
  readonly decidedBy: string | undefined;
  readonly reason: string | undefined;
}

const ABSENT = '(absent)';
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

/** Rounded down to its largest unit: `90s` is `1m`. */
export function roughly(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds >= length) ?? ['s', 1];
  return `${Math.max(0, Math.floor(seconds / size))}${unit}`;
}

function exactly(seconds: number): string {
  const [unit, size] = UNITS.find(([, length]) => seconds % length === 0) ?? ['s', 1];
  return `${seconds / size}${unit}`;
}

/** The gateway wrote the card safely, but whoever shows it does not rely on that. */
function row(label: string, text: string, was?: string): Row {
  return { label: undisguised(label), text: undisguised(text), was: was === undefined ? undefined : undisguised(was) };
}

/** A name from the request is quoted unless it is plain, so that it cannot pose as a label and a value. */
function fieldRow(field: CardField): Row {
  const name = /^[\w./[\]~-]+$/.test(field.name) ? field.name : JSON.stringify(field.name);
  const label = field.in === 'operation' ? name : `${field.in} ${name}`;
  return row(label, field.value ?? ABSENT, field.changed ? (field.was ?? ABSENT) : undefined);
}

function factsOf({ metadata, spec: { agent, card, permission, rule } }: Approval): Row[] {
  const { credential, body } = card;
  const redirects = card.redirects === 'Deny' ? 'refused' : 'handed to the agent, whose next call is judged anew';
  return [
    row('Credential', credential ? `${credential.label ?? 'no label'} (${credential.name})` : 'none'),
    ...(credential ? [row('Account', credential.account ?? 'not stated')] : []),
    row('Destination', `${card.origin} (${card.addresses.join(', ') || 'resolved by the upstream proxy'})`),
    row('Request', `${card.method} ${card.path}`, card.previous?.url),
    row('Body', body ? `${body.bytes.toLocaleString('en')} bytes of ${body.contentType ?? 'unknown type'}` : 'none'),
    row('Redirects', redirects),
    row('Agent', `${agent.namespace}/${agent.serviceAccount}, pod ${agent.pod}`),
    row('Rule', `${rule} in ${metadata.namespace}/${permission}`),
  ];
}

export function viewOf(approval: Approval, now: number): CardView {
  const { metadata, spec, status } = approval;
  const { card } = spec;
  const effect =
    spec.scope === 'Call'
      ? 'A yes covers this exact call, once.'
      : `A yes covers every ${card.method} that this rule allows from this pod, on ${card.covers}, for ${exactly(spec.validForSeconds)}.`;
  return {
    id: idOf(approval),
    name: metadata.name,
    namespace: metadata.namespace,
    state: stateAt(approval, now),
    scope: spec.scope,
    agent: `${spec.agent.namespace}/${spec.agent.serviceAccount}`,
    summary: undisguised(card.summary),
    warnings: card.warnings.map(undisguised),
    facts: factsOf(approval),
    fields: card.fields.map(fieldRow),
    effect: undisguised(effect),
    askedAt: spec.askedAt,
    endsAt: new Date(endOf(approval)).toISOString(),
    decidedBy: status.decidedBy && undisguised(status.decidedBy),
    reason: status.reason && undisguised(status.reason),
  };
}
