import type { Reason } from '../api/reasons.ts';
import { Refusal, type RefusalNotes } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import { type Action, headerValue } from './action.ts';
import { allowsMethod, fit, type Hit } from './fit.ts';
import type { Grants } from './grants.ts';
import type { Rule } from './model.ts';
import type { Route } from './site.ts';

/** A request beside the agent's rules for its origin and path. */
export interface Inquiry {
  readonly grants: Grants;
  readonly action: Action;
  readonly now: number;
  /** The key of the credential that the request names. */
  readonly named: string | undefined;
  readonly hits: readonly Hit[];
}

export interface Miss extends Route {
  readonly refusal: Refusal;
}

/** In the order of the checks: the later a rule fails, the nearer it came. What the body holds is checked last. */
const PROGRESS: readonly Reason[] = [
  'permission-expired',
  'credential-suspended',
  'credential-unavailable',
  'credential-expired',
  'credential-not-allowed',
  'path-not-allowed',
  'upgrade-not-allowed',
  'query-not-allowed',
  'agent-credential',
  'header-not-allowed',
  'body-not-allowed',
  'content-type-not-allowed',
  'body-too-large',
  'body-malformed',
  'graphql-not-allowed',
  'mcp-not-allowed',
  'git-not-allowed',
  'schema-failed',
  'condition-failed',
];

/** Enough to show the shape of what is granted. */
const SUGGESTIONS = 5;

/** Whether a request that names the credential `named`, or none, is one for this rule. */
export function usesCredential({ permission }: Rule, named: string | undefined): boolean {
  return permission.credentialKey === named || (named === undefined && permission.spec.autoAttach === true);
}

function about({ rule, pattern }: Route, reason: Reason, detail: string, notes?: RefusalNotes): Refusal {
  const permission = rule.permission.key;
  const full = `${detail} The nearest rule is ${quote(rule.name)} of ${permission}.`;
  return new Refusal(reason, full, { ...notes, permission, rule: rule.name, route: pattern.text });
}

function byKey(a: Route, b: Route): number {
  return a.rule.key < b.rule.key ? -1 : Number(a.rule.key > b.rule.key);
}

export function unknownOrigin(grants: Grants, { origin }: Action): Refusal {
  const granted = Iterator.from(grants.origins())
    .take(SUGGESTIONS + 1)
    .toArray();
  const more = granted.length > SUGGESTIONS ? ' and others' : '';
  const others = granted.length > 0 ? `It has rules for ${quoteAll(granted.slice(0, SUGGESTIONS))}${more}.` : '';
  const detail = `No permission lets this agent reach ${origin.text}. ${others || 'It has no permissions at all.'}`;
  return new Refusal('origin-not-allowed', detail);
}

/** git sends its password only once it is challenged. */
function challenge({ grants, action, now, named, hits }: Inquiry): Refusal | undefined {
  if (named !== undefined || headerValue(action.headers, 'authorization') !== undefined) return undefined;
  for (const hit of hits) {
    if (usesCredential(hit.rule, named) || !allowsMethod(hit.rule, action.method)) continue;
    const match = fit(grants, hit, action, now);
    if (match instanceof Refusal || (match.credential?.kind !== 'basic' && match.credential?.kind !== 'github'))
      continue;
    const detail = `This call needs the credential ${quote(grants.nameOf(match.credential.key))}.`;
    return about(hit, 'credential-required', detail, { challenge: true });
  }
  return undefined;
}

function wrongCredential({ grants, action, named }: Inquiry, hit: Hit): Refusal {
  const key = hit.rule.permission.credentialKey;
  const wanted = key === undefined ? 'no credential' : `the credential ${quote(grants.nameOf(key))}`;
  if (named !== undefined) {
    const detail = `This call is granted with ${wanted}, not with ${quote(grants.nameOf(named))}.`;
    return about(hit, 'credential-not-allowed', detail);
  }
  const header = grants.credentials.get(key as string)?.header ?? 'authorization';
  return headerValue(action.headers, header) === undefined
    ? about(hit, 'credential-required', `This call needs ${wanted}.`)
    : about(hit, 'agent-credential', `The header ${quote(header)} holds a key of the agent's own, not ${wanted}.`);
}

function wrongMethod({ action }: Inquiry, hits: readonly Hit[]): Refusal {
  const methods = quoteAll(hits.flatMap(({ rule }) => rule.spec.methods));
  return about(hits[0] as Hit, 'method-not-allowed', `${action.method} is not allowed on this path, only ${methods}.`);
}

function wrongPath({ grants, action, named }: Inquiry): Refusal {
  const sites = grants.sitesAt(action.origin);
  if (named !== undefined && !sites.some((site) => site.credentialKeys.has(named))) {
    const detail = `The credential ${quote(grants.nameOf(named))} is not granted for ${action.origin.text}.`;
    return new Refusal('credential-not-allowed', detail);
  }
  const near = sites.flatMap((site) =>
    site.routes
      .near(action.segments)
      .take(8 * SUGGESTIONS)
      .toArray(),
  );
  const own = near.filter(({ rule }) => usesCredential(rule, named));
  const routes = (own.length > 0 ? own : near).slice(0, SUGGESTIONS);
  const granted = quoteAll(routes.map(({ pattern }) => pattern.text));
  const detail = `No rule allows the path ${quote(action.path)}. Paths near it are ${granted}.`;
  const { notes, detail: full } = about(routes[0] as Route, 'path-not-allowed', detail);
  return new Refusal('path-not-allowed', full, { ...notes, route: undefined });
}

/** Explains a refusal by the rule that came nearest. `misses` had the request's credential, method and path. */
export function explain(inquiry: Inquiry, misses: readonly Miss[]): Refusal {
  const challenged = challenge(inquiry);
  if (challenged) return challenged;
  const progress = (miss: Miss): number => PROGRESS.indexOf(miss.refusal.reason);
  const [miss] = misses.toSorted((a, b) => progress(b) - progress(a) || byKey(a, b));
  if (miss) return about(miss, miss.refusal.reason, miss.refusal.detail, miss.refusal.notes);
  const hits = inquiry.hits.toSorted(byKey);
  const own = hits.filter(({ rule }) => usesCredential(rule, inquiry.named));
  if (own.length > 0) return wrongMethod(inquiry, own);
  const other = hits.find(({ rule }) => allowsMethod(rule, inquiry.action.method));
  if (other) return wrongCredential(inquiry, other);
  return hits.length > 0 && inquiry.named === undefined ? wrongMethod(inquiry, hits) : wrongPath(inquiry);
}
