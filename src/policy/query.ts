import type { RuleSpec } from '../api/permission.ts';
import { Refusal } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import { NameList } from './name-list.ts';
import { decodeAgain, isTooDeep, percentDecode } from './spelling.ts';

export interface QueryParameter {
  /** Name and value are decoded once, with `+` as a space. */
  readonly name: string;
  readonly value: string;
  /** The value is not percent-encoded UTF-8, and stands as sent. Servers repair it in different ways, or drop it. */
  readonly opaque: boolean;
  /** `name=value` as sent. */
  readonly raw: string;
}

export interface QueryRule {
  readonly allow: NameList;
  /** Folded. */
  readonly deny: NameList;
  readonly repeatable: NameList;
}

/** Common servers stop reading at 1,000, and would then act on less than was judged. */
export const MAX_QUERY_PARAMETERS = 1000;

export const METHOD_OVERRIDES: ReadonlySet<string> = new Set([
  '_method',
  '_httpmethod',
  '$httpmethod',
  'x-http-method-override',
]);
/** Folding can make the 256 characters that a rule may list longer. */
const LONGEST_LISTED_NAME = 1024;
const WELL_ENCODED = 'percent-encoded UTF-8, with "%" written as %25';
const ANY = new NameList(['*']);

function decode(text: string): string | undefined {
  return percentDecode(text.replaceAll('+', ' '));
}

export function parseQuery(query: string): QueryParameter[] | Refusal {
  const pieces = query.split('&');
  if (pieces.length > MAX_QUERY_PARAMETERS) {
    return new Refusal('malformed-request', `The query has more than ${MAX_QUERY_PARAMETERS} parameters.`);
  }
  const parameters: QueryParameter[] = [];
  for (const raw of pieces) {
    if (raw === '') continue;
    const equals = raw.indexOf('=');
    const name = decode(equals === -1 ? raw : raw.slice(0, equals));
    const value = equals === -1 ? '' : decode(raw.slice(equals + 1));
    // What follows a `;` is a name to some servers, and a name must have one reading.
    if (name === undefined || (value === undefined && raw.includes(';')) || /[^\x21-\x7e]/.test(raw)) {
      return new Refusal('malformed-request', `The query must be ${WELL_ENCODED}.`);
    }
    if (isTooDeep(name) || (raw.includes(';') && isTooDeep(value as string))) {
      return new Refusal('malformed-request', `${quote(name)} has too many escapes within escapes.`);
    }
    parameters.push({ name, value: value ?? raw.slice(equals + 1), opaque: value === undefined, raw });
  }
  return parameters;
}

/** For whatever relies on the query's values. One opaque value spoils all, since a server may then drop the others. */
export function refuseOpaque(query: readonly QueryParameter[], why: string): Refusal | undefined {
  const parameter = query.find(({ opaque }) => opaque);
  return parameter && new Refusal('malformed-request', `${why}, so ${quote(parameter.name)} must be ${WELL_ENCODED}.`);
}

/** One spelling for the names that servers take for the same one. */
export function foldQueryName(name: string): string {
  if (/^[a-z0-9_-]*$/.test(name)) return name;
  return decodeAgain(name)
    .replace(/\0.*/s, '')
    .trim()
    .toUpperCase()
    .toLowerCase()
    .replace(/\[\]$/, '')
    .replace(/^\[([^[\]]*)\]/, '$1') // Rack and qs read `[a]` as `a`.
    .replace(/^([^[\]]*)\[(?=[^\]]*$)/, '$1_') // PHP reads `a[b` as `a_b`.
    .replace(/[. +]/g, '_');
}

/** `a` for `a[b]`. */
function stem(folded: string): string {
  const bracket = folded.indexOf('[');
  return bracket === -1 ? folded : folded.slice(0, bracket);
}

/** What a server that also splits at `;` would find in a parameter. */
function afterSemicolons({ raw }: QueryParameter): { readonly name: string; readonly valued: boolean }[] {
  const pieces = raw.split(';');
  return (pieces[0]?.includes('=') ? pieces.slice(1) : pieces).map((piece) => ({
    name: decode(piece.split('=', 1)[0] as string) ?? piece,
    valued: piece.includes('='),
  }));
}

/** Whether a server could find the parameter `name` in this query. */
export function queryHas(query: readonly QueryParameter[], name: string): boolean {
  const wanted = foldQueryName(name);
  const names = query.flatMap((parameter) => [parameter, ...afterSemicolons(parameter)]);
  return names.some((other) => [foldQueryName(other.name), stem(foldQueryName(other.name))].includes(wanted));
}

export function compileQueryRule(spec: RuleSpec['query']): QueryRule {
  return {
    allow: spec?.deny && !spec.allow ? ANY : NameList.of(spec?.allow),
    deny: NameList.of(spec?.deny, foldQueryName),
    repeatable: NameList.of(spec?.repeatable),
  };
}

function isDenied({ deny }: QueryRule, folded: string): boolean {
  if (METHOD_OVERRIDES.has(stem(folded)) || deny.has(folded)) return true;
  const start = folded.slice(0, LONGEST_LISTED_NAME + 1);
  for (let at = start.indexOf('['); at !== -1; at = start.indexOf('[', at + 1)) {
    if (deny.has(folded.slice(0, at))) return true;
  }
  return false;
}

export function judgeQuery(rule: QueryRule, query: readonly QueryParameter[]): Refusal | undefined {
  if (query.length === 0) return undefined;
  const refused: string[] = [];
  const spellings = new Map<string, string>();
  let repeated: string | undefined;
  const judge = (name: string): void => {
    const folded = foldQueryName(name);
    if (!rule.allow.has(name) || isDenied(rule, folded)) refused.push(name);
    const earlier = spellings.get(folded);
    if (earlier !== undefined && !(rule.repeatable.has(name) && rule.repeatable.has(earlier))) repeated ??= name;
    spellings.set(folded, name);
  };
  for (const parameter of query) {
    judge(parameter.name);
    if (!parameter.raw.includes(';')) continue;
    for (const { name, valued } of afterSemicolons(parameter)) {
      if (valued) judge(name);
      else if (isDenied(rule, foldQueryName(name))) refused.push(name);
    }
  }
  if (refused.length > 0) return new Refusal('query-not-allowed', `The query may not have ${quoteAll(refused)}.`);
  // `a[0]=y` overwrites `a=x` on servers that read brackets.
  for (const [folded, name] of spellings) {
    if (stem(folded) !== folded && spellings.has(stem(folded)) && !rule.repeatable.has(name)) repeated ??= name;
  }
  if (repeated === undefined) return undefined;
  return new Refusal('query-not-allowed', `The query parameter ${quote(repeated)} is repeated, and is not repeatable.`);
}
