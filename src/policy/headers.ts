import type { RuleSpec } from '../api/permission.ts';
import { Refusal } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import type { HeaderList } from './action.ts';
import { BASELINE, FORBIDDEN, foldHeaderName, SIGV4, TELEMETRY } from './header-lists.ts';
import type { Credential } from './model.ts';
import { NameList } from './name-list.ts';

export interface HeaderRule {
  readonly allow: NameList;
  readonly drop: NameList;
  readonly deny: NameList;
  readonly cookies: boolean;
  readonly agentCredentials: boolean;
}

type HeaderFate = 'forward' | 'drop' | 'refuse' | 'agent-credential';

/** The codings in which the response guard can look for an echoed secret. */
const READABLE_CODING = /^\s*(?:gzip|deflate|br|zstd|identity)\s*(?:;|$)/i;

export function compileHeaderRule({ headers, cookies, agentCredentials }: RuleSpec): HeaderRule {
  return {
    allow: NameList.of(headers?.allow, (name) => name.toLowerCase()),
    drop: NameList.of(headers?.drop, foldHeaderName),
    deny: NameList.of(headers?.deny, foldHeaderName),
    cookies: cookies === true,
    agentCredentials: agentCredentials === true,
  };
}

/** What becomes of a header, by its lower-cased name. */
export function headerFate(rule: HeaderRule, credential: Credential | undefined, name: string): HeaderFate {
  const folded = name.includes('_') || name.includes('.') ? foldHeaderName(name) : name;
  if (FORBIDDEN.has(folded) || rule.deny.has(folded)) return 'refuse';
  // The body was judged by these two, so the upstream must read it by them too.
  if (folded === 'content-type' || folded === 'content-encoding') return folded === name ? 'forward' : 'refuse';
  const allowed = rule.allow.fit(name);
  const dropped = rule.drop.fit(folded);
  if (dropped > 0 && dropped >= allowed) return 'drop';
  if (folded === 'authorization') return rule.agentCredentials ? 'forward' : 'agent-credential';
  if (folded === 'cookie') return rule.cookies ? 'forward' : 'refuse';
  if (credential) {
    if (folded === credential.header) return 'agent-credential';
    // A compressed frame would hide an echoed secret.
    if (folded === 'sec-websocket-extensions') return 'drop';
    if (credential.kind === 'awsSigV4' && SIGV4.has(name)) return 'forward';
  } else if (name === 'range') {
    // With a credential, ranges could fetch an echoed secret in pieces too small to mask.
    return 'forward';
  }
  if (allowed > 0 || BASELINE.has(name)) return 'forward';
  return TELEMETRY.has(name) ? 'drop' : 'refuse';
}

function readableOnly(name: string, accepted: string): string {
  if (name === 'grpc-accept-encoding') return 'identity';
  if (name !== 'accept-encoding') return accepted;
  const codings = accepted.split(',');
  const readable = codings.filter((coding) => READABLE_CODING.test(coding));
  return readable.length === codings.length ? accepted : readable.join(',').trim() || 'identity';
}

/** The headers to forward. */
export function judgeHeaders(
  rule: HeaderRule,
  credential: Credential | undefined,
  headers: HeaderList,
): HeaderList | Refusal {
  const forwarded: string[] = [];
  let refused: string[] | undefined;
  for (let at = 0; at < headers.length; at += 2) {
    const name = headers[at] as string;
    const value = headers[at + 1] as string;
    const fate = headerFate(rule, credential, name);
    if (fate === 'forward') forwarded.push(name, credential ? readableOnly(name, value) : value);
    else if (fate === 'refuse') (refused ??= []).push(name);
    else if (fate === 'agent-credential') {
      return new Refusal('agent-credential', `The header ${quote(name)} holds a key of the agent's own.`);
    }
  }
  return refused ? new Refusal('header-not-allowed', `The request may not have ${quoteAll(refused)}.`) : forwarded;
}
