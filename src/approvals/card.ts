import { type Approval, type Card, type CardField, MAX_CARD_FIELDS } from '../api/approval.ts';
import type { HeaderList } from '../policy/action.ts';
import { MAX_EVIDENCE_LENGTH, MAX_RECORDED_OPERATIONS } from '../policy/body/limits.ts';
import { sha256 } from '../policy/digest.ts';
import { BASELINE } from '../policy/header-lists.ts';
import { carriesKey } from '../policy/own-key.ts';
import { legible } from './legible.ts';
import type { Question } from './question.ts';

/** What a person can take in. The full request has the rest. */
export const MAX_VALUE_LENGTH = 300;
const MAX_NAME_LENGTH = 128;
const MAX_SENTENCE_LENGTH = 1200;
/** With the parts of fixed size, it keeps an EgressApproval far below what etcd and a chat message take. */
export const MAX_FIELD_BYTES = 16 * 1024;
const MAX_ADDRESSES = 8;

/** A card is stored and posted to a chat, so a key of the agent's own stays off it. A plain `token` may be anything. */
function withoutKey(name: string, value: string): string {
  return carriesKey(name) && name.toLowerCase() !== 'token' ? lengthOnly(value) : value;
}

function lengthOnly(key: string): string {
  return `(the agent's own, ${key.length} characters)`;
}

/** The forwarded headers as an approver may see them. */
export function shownHeaders(headers: HeaderList): [name: string, value: string][] {
  const shown: [string, string][] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const [name, value] = [headers[at] as string, headers[at + 1] as string];
    shown.push([name, name === 'authorization' || name === 'cookie' ? lengthOnly(value) : withoutKey(name, value)]);
  }
  return shown;
}

/** Values are JSON, so that text cannot pass for a number, for two values or for an absent one. */
function fieldsOf({ ask, needs }: Question): [CardField['in'], name: string, json: string][] {
  const grouped = (place: CardField['in'], pairs: (readonly [string, unknown])[]): ReturnType<typeof fieldsOf> =>
    [...Map.groupBy(pairs, ([name]) => name)].map(([name, same]) => [
      place,
      name,
      same.map(([, value]) => JSON.stringify(value ?? null)).join(', '),
    ]);
  // Evidence that the policy has cut gets the body's hash, or a change beyond the cut would pass for none.
  const distinct = ([pointer, value]: [string, unknown]): [string, unknown] => {
    const cut = typeof value === 'string' && value.length > MAX_EVIDENCE_LENGTH;
    return [pointer, cut ? `${value} of body #${sha256(ask.body).slice(0, 16)}` : value];
  };
  const evidence = new Map(needs.flatMap((need) => Object.entries(need.evidence ?? {})));
  const operations = (ask.operations ?? []).map((operation) => {
    const colon = operation.indexOf(':');
    return [operation.slice(0, colon), operation.slice(colon + 1)] as const;
  });
  const query = ask.action.query.map(({ name, value }) => [name, withoutKey(name, value)] as const);
  const headers = shownHeaders(ask.headers).filter(([name]) => !BASELINE.has(name));
  return [
    ...grouped('body', [...evidence].map(distinct)),
    ...grouped('operation', operations),
    ...grouped('query', query),
    ...grouped('header', headers),
  ];
}

function markChanges(fields: readonly CardField[], before: readonly CardField[]): CardField[] {
  const label = (field: CardField): string => `${field.in} ${field.name}`;
  const old = new Map(before.filter(({ value }) => value !== undefined).map((field) => [label(field), field]));
  const marked = fields.map((field) => {
    const was = old.get(label(field))?.value;
    old.delete(label(field));
    return was === field.value ? field : { ...field, changed: true, was };
  });
  return [...marked, ...old.values().map((gone) => ({ in: gone.in, name: gone.name, changed: true, was: gone.value }))];
}

function fitting(fields: readonly CardField[]): CardField[] {
  let bytes = 0;
  return fields
    .slice(0, MAX_CARD_FIELDS)
    .filter((field) => (bytes += Buffer.byteLength(JSON.stringify(field))) <= MAX_FIELD_BYTES);
}

function warningsOf({ ask, needs }: Question, earlier: Approval | undefined): string[] {
  const warnings: string[] = [];
  if (needs.some(({ rule }) => rule.permission.spec.exception)) {
    warnings.push('This is an exception: no ordinary rule allows the call.');
  }
  if (/(?:^|\.)xn--/.test(ask.action.origin.host)) {
    warnings.push('The host has letters beyond ASCII (xn--), and may imitate another.');
  }
  if (earlier?.status.state === 'Used') {
    warnings.push(`The very same call was already approved and released, as ${earlier.metadata.name}.`);
  }
  if (earlier?.status.state === 'Denied') warnings.push(`This was denied before, as ${earlier.metadata.name}.`);
  if (ask.action.query.some(({ opaque }) => opaque)) {
    warnings.push('The query is badly encoded. The server may read its values otherwise, or drop them.');
  }
  if (ask.action.websocket) warnings.push('This opens a WebSocket. Its messages are not put to anyone.');
  return warnings;
}

/** The policy cuts values in a sentence, and lists of operations, before they get here. */
function cutEarlier({ ask: { operations = [] }, needs }: Question): boolean {
  const texts = [...needs.flatMap(({ summary }) => summary ?? []), ...operations];
  return operations.length > MAX_RECORDED_OPERATIONS || texts.some((text) => text.includes('…'));
}

/** `lastApproved` is the rule's last approved call, and `earlier` the attempt before this one for the same key. */
export function makeCard(question: Question, lastApproved: Approval | undefined, earlier: Approval | undefined): Card {
  const { ask, needs, rule, scope } = question;
  const { action, agent, body, credential } = ask;
  let shortened = false;
  const show = (text: string, max = MAX_VALUE_LENGTH): string => {
    const line = legible(text, max);
    shortened ||= line.shortened;
    return line.text;
  };
  const origin = action.origin.text;
  const path = show(action.path, MAX_VALUE_LENGTH * 2);
  const sentences = [...new Set(needs.flatMap(({ summary }) => summary ?? []))].join(' ');
  const own = fieldsOf(question).map(([place, name, json]): CardField => ({
    in: place,
    name: show(name, MAX_NAME_LENGTH),
    value: show(json),
  }));
  const before = lastApproved?.spec.card;
  const fields = fitting(before ? markChanges(own, before.fields) : own);
  const card: Omit<Card, 'warnings'> = {
    summary: sentences
      ? show(sentences, MAX_SENTENCE_LENGTH)
      : `${agent.serviceAccount} wants to ${action.method} ${origin}${path}`,
    credential: credential && {
      name: credential.key,
      label: credential.spec.label && show(credential.spec.label),
      account: credential.spec.account && show(credential.spec.account),
    },
    origin,
    addresses: ask.addresses.slice(0, MAX_ADDRESSES),
    method: action.method,
    path,
    fields,
    body:
      body.length === 0
        ? undefined
        : { bytes: body.length, contentType: action.contentType && show(action.contentType), sha256: sha256(body) },
    redirects: ask.rule.redirects,
    covers: scope === 'Session' ? show(rule.spec.paths.join(', '), MAX_SENTENCE_LENGTH) : undefined,
    previous: before && {
      approval: lastApproved.metadata.name,
      at: lastApproved.status.decidedAt ?? lastApproved.spec.askedAt,
      url: before.origin === origin && before.path === path ? undefined : before.origin + before.path,
    },
  };
  const warnings = warningsOf(question, earlier);
  const left = own.length - fields.length;
  if (left > 0) warnings.push(`${left} more fields do not fit on this card. Read the full request.`);
  if (shortened || cutEarlier(question)) warnings.push('A long value is shortened here. Read the full request.');
  return { ...card, warnings };
}
