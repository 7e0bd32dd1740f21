import type { Agent } from '../api/agent.ts';
import { Refusal } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import { type Action, headerValue } from './action.ts';
import { type Destination, vetAddresses } from './address.ts';
import { type Binding, findBindings } from './bindings.ts';
import { tooLarge } from './body-limits.ts';
import type { Subject } from './body/inspection.ts';
import { type Findings, RequestBody } from './body/request-body.ts';
import { allowsMethod, fit, type Hit, type Match } from './fit.ts';
import type { Grants } from './grants.ts';
import type { Rule } from './model.ts';
import { explain, type Inquiry, type Miss, unknownOrigin, usesCredential } from './nearest.ts';
import { findOverride, mayOverride } from './override/search.ts';
import { matchPath, type Params } from './path-pattern.ts';
import type { Route, Site } from './site.ts';

/** A request whose head at least one rule allows. */
export interface Head extends Inquiry {
  /** In order of preference. */
  readonly candidates: readonly Match[];
  readonly bindings: readonly Binding[];
}

/** As much of a body as was read. */
export interface ReadBody {
  readonly content: RequestBody;
  readonly complete: boolean;
}

export function readBody({ headers }: Action, bytes: Buffer, complete: boolean, found?: Findings): ReadBody {
  const content = new RequestBody(
    bytes,
    headerValue(headers, 'content-type'),
    headerValue(headers, 'content-encoding'),
    found,
  );
  return { content, complete };
}

function namedKey(grants: Grants, sites: readonly Site[], name: string | undefined): string | Refusal | undefined {
  if (name === undefined) return undefined;
  const keys = grants.keysNamed(name);
  if (keys.length === 1) return keys[0];
  const names = (all: Iterable<string>): string => quoteAll(Array.from(all, (key) => grants.nameOf(key)));
  if (keys.length > 0) return new Refusal('credential-ambiguous', `${quote(name)} could be any of ${names(keys)}.`);
  const here = new Set(sites.flatMap(({ credentialKeys }) => [...credentialKeys].filter((key) => key !== undefined)));
  const others = here.size > 0 ? ` For this origin you have ${names(here)}.` : '';
  return new Refusal('credential-not-allowed', `No credential ${quote(name)} is granted.${others}`);
}

/** Greater is preferred. What is only known later (a body's length, the answer) gets the most room that is granted. */
function merits({ rule, pattern, credential }: Match, action: Action): number[] {
  const { response } = rule.spec;
  return [
    Number(!rule.permission.spec.exception),
    Number(credential !== undefined),
    action.bodyLength === undefined ? (rule.body?.maxBytes ?? 0) : 0,
    Number(rule.redirects === 'Reauthorize'),
    response?.maxBytes ?? Number.MAX_SAFE_INTEGER,
    Number(!response?.contentTypes),
    Number(!pattern.tail),
    pattern.segments.length,
    pattern.segments.filter((segment) => typeof segment === 'string').length,
  ];
}

function byPreference(action: Action): (a: Match, b: Match) => number {
  return (a, b) => {
    const [ours, theirs] = [merits(a, action), merits(b, action)];
    const difference = ours.map((merit, at) => (theirs[at] as number) - merit).find(Boolean);
    return difference ?? (`${a.rule.key} ${a.pattern.text}` < `${b.rule.key} ${b.pattern.text}` ? -1 : 1);
  };
}

export function judgeHead(grants: Grants, action: Action, now: number): Head | Refusal {
  if (action.defect) return action.defect;
  const sites = grants.sitesAt(action.origin);
  if (sites.length === 0) return unknownOrigin(grants, action);
  const named = namedKey(grants, sites, action.credentialName);
  if (named instanceof Refusal) return named;

  const routes: Route[] = [];
  for (const site of sites) site.routes.collect(action.segments, routes);
  const hits: Hit[] = [];
  const candidates: Match[] = [];
  const misses: Miss[] = [];
  for (const { rule, pattern } of routes) {
    const params = matchPath(pattern, action.segments);
    if (!params) continue;
    const hit = { rule, pattern, params };
    hits.push(hit);
    if (!usesCredential(rule, named) || !allowsMethod(rule, action.method)) continue;
    const match = fit(grants, hit, action, now);
    if (match instanceof Refusal) misses.push({ rule, pattern, refusal: match });
    else candidates.push(match);
  }
  if (candidates.length === 0) return explain({ grants, action, now, named, hits }, misses);
  if (candidates.length > 1) candidates.sort(byPreference(action));
  const bindings = findBindings(sites, action);
  return { grants, action, now, named, hits, candidates, bindings };
}

/** The rules that must see the body before the request can be decided. */
export function bodyReaders({ candidates, bindings }: Head): Rule[] {
  const readers: Rule[] = [];
  for (const { rule } of candidates) if (rule.inspection.reads !== 'nothing') readers.push(rule);
  for (const { rule } of bindings) {
    const applies = candidates.some((match) => match.credential?.key === rule.permission.credentialKey);
    if (applies && rule.inspection.reads !== 'nothing') readers.push(rule);
  }
  return readers;
}

/** Expressions see the headers that the upstream will: those that `sender` forwards. */
export function subjectOf(agent: Agent, action: Action, sender: Match, params: Params, body?: ReadBody): Subject {
  const dropped = sender.headers.length < action.headers.length;
  return { agent, action: dropped ? { ...action, headers: sender.headers } : action, params, body: body?.content };
}

function judgeContent(match: Match, agent: Agent, { action, grants }: Head, body?: ReadBody): Refusal | undefined {
  const { rule } = match;
  const maxBytes = rule.body?.maxBytes ?? 0;
  const cut = body && !body.complete && rule.inspection.reads === 'whole';
  if (cut || (body && body.content.bytes.length > maxBytes)) return tooLarge(maxBytes);
  const refusal = rule.inspection.judge(subjectOf(agent, action, match, match.params, body));
  return refusal ?? (body && mayOverride(grants, action, rule) ? findOverride(body.content) : undefined);
}

/** The matches that allow the whole request, in order of preference. `body` is needed if there are `bodyReaders`. */
export function judgeBody(head: Head, agent: Agent, body: ReadBody | undefined): readonly Match[] | Refusal {
  const matches: Match[] = [];
  const misses: Miss[] = [];
  for (const match of head.candidates) {
    const refusal = judgeContent(match, agent, head, body);
    if (refusal) misses.push({ rule: match.rule, pattern: match.pattern, refusal });
    else matches.push(match);
  }
  const [first] = matches;
  if (!first) return explain(head, misses);
  if (!first.autoAttached) return matches;
  const lane = matches.filter(({ rule }) => !rule.permission.spec.exception === !first.rule.permission.spec.exception);
  const names = new Set(lane.flatMap(({ credential }) => (credential ? head.grants.nameOf(credential.key) : [])));
  if (names.size === 1) return matches;
  return new Refusal('credential-ambiguous', `Each of ${quoteAll(names)} would be attached. Name one.`);
}

/** The first of the matches whose permission may reach every one of the addresses. */
export function judgeAddresses(
  matches: readonly Match[],
  { origin }: Action,
  destinations: readonly Destination[],
): Match | Refusal {
  let first: Refusal | undefined;
  for (const match of matches) {
    const cleartextSecret = match.credential !== undefined && origin.scheme === 'http';
    const refusal = vetAddresses(destinations, match.rule.permission.networks, cleartextSecret);
    if (!refusal) return match;
    const notes = { permission: match.rule.permission.key, rule: match.rule.name, route: match.pattern.text };
    first ??= new Refusal(refusal.reason, refusal.detail, notes);
  }
  return first as Refusal;
}
