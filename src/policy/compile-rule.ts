import { LRUCache } from 'lru-cache';
import type { RuleSpec } from '../api/permission.ts';
import { quote } from '../api/text.ts';
import { isSafeMethod } from './action.ts';
import { compileBodyLimits } from './body-limits.ts';
import { compileInspection } from './body/compile.ts';
import { FORBIDDEN, foldHeaderName } from './header-lists.ts';
import { compileHeaderRule } from './headers.ts';
import type { Permission, Rule } from './model.ts';
import { coversOrigin } from './origin.ts';
import { type PathPattern, parsePathPattern } from './path-pattern.ts';
import { compileQueryRule } from './query.ts';
import { fingerprintOf, parseOrigins, type Report } from './spec.ts';

const HEADER_PATTERN = /^(?:[\w!#$%&'+.^`|~-]+\*?|\*)$/;
const TYPE_PATTERN = /^(?:\*|\*\/\*|[\w.+-]+\/(?:[\w!#$&^.+-]+\*?|\*))$/;
const OWN_FIELDS: ReadonlyMap<string, string> = new Map([
  ['authorization', 'agentCredentials'],
  ['cookie', 'cookies'],
]);

/** Most rules say the same of queries and headers. One copy saves memory, and stays in the processor's cache. */
const SHARED = new LRUCache<string, Pick<Rule, 'query' | 'headers'>>({ max: 256 });

function compileLists(spec: RuleSpec): Pick<Rule, 'query' | 'headers'> {
  const key = JSON.stringify([spec.query, spec.headers, spec.cookies, spec.agentCredentials]);
  let lists = SHARED.get(key);
  if (!lists) SHARED.set(key, (lists = { query: compileQueryRule(spec.query), headers: compileHeaderRule(spec) }));
  return lists;
}

function compilePaths(spec: RuleSpec, report: Report): PathPattern[] {
  return spec.paths.flatMap((text, at) => {
    const pattern = parsePathPattern(text);
    if (typeof pattern !== 'string') return [pattern];
    report(['paths', at], `${quote(text)} ${pattern}`);
    return [];
  });
}

function headerObjection(spec: RuleSpec, list: string, name: string): string | undefined {
  const folded = foldHeaderName(name);
  if (!HEADER_PATTERN.test(name)) return 'must be a header name, with "*" only at its end';
  if (list === 'drop' && /^content-(?:type|encoding)$/.test(folded)) return 'says how to read the body, so it stays';
  if (list !== 'allow') return undefined;
  if (FORBIDDEN.has(folded)) return 'could change the method, URL or caller, and is never forwarded';
  const field = OWN_FIELDS.get(folded) as 'agentCredentials' | 'cookies' | undefined;
  return field === undefined || spec[field] ? undefined : `is allowed by "${field}: true", not by this list`;
}

function checkNames(spec: RuleSpec, report: Report): void {
  for (const [list, names = []] of Object.entries(spec.headers ?? {})) {
    for (const [at, name] of names.entries()) {
      const objection = headerObjection(spec, list, name);
      if (objection !== undefined) report(['headers', list, at], `${quote(name)} ${objection}`);
    }
  }
  for (const field of ['body', 'response'] as const) {
    for (const [at, type] of spec[field]?.contentTypes?.entries() ?? []) {
      if (TYPE_PATTERN.test(type)) continue;
      report([field, 'contentTypes', at], `${quote(type)} must be "type/subtype" without parameters, "type/*" or "*"`);
    }
  }
}

/** One yes must not cover effects that the approver never saw. */
function checkSession({ spec: { approval, methods }, paths }: Rule, report: Report): void {
  if (approval?.scope !== 'Session') return;
  if (methods.includes('DELETE') || methods.includes('*')) {
    report(['approval', 'scope'], 'cannot be Session on a rule that allows DELETE');
  } else if (!methods.every(isSafeMethod) && paths.some(({ tail }) => tail)) {
    report(['approval', 'scope'], 'cannot be Session on writes under "/**"');
  }
}

/** `context` is a fingerprint of the permission's fields but its rules. */
export function compileRule(spec: RuleSpec, permission: Permission, context: string, report: Report): Rule {
  const inspection = compileInspection(spec, report);
  const { query, headers } = compileLists(spec);
  const credentialed = permission.credentialKey !== undefined;
  const rule: Rule = {
    permission,
    name: spec.name,
    key: `${permission.key}/${spec.name}`,
    fingerprint: fingerprintOf(context, spec),
    spec,
    origins: spec.origins
      ? parseOrigins(spec.origins, report, (origin) =>
          permission.origins.some((outer) => coversOrigin(outer, origin)) ? undefined : 'is not within spec.origins',
        )
      : permission.origins,
    paths: compilePaths(spec, report),
    query,
    headers,
    body: compileBodyLimits(spec.body, inspection.reads),
    inspection,
    redirects: spec.redirects ?? (credentialed ? 'Deny' : 'Reauthorize'),
  };
  checkNames(spec, report);
  checkSession(rule, report);
  if (rule.body?.contentTypes.length === 0) report(['body', 'contentTypes'], 'must list the types that may be sent');
  if (spec.agentCredentials && credentialed) report(['agentCredentials'], 'is only for rules without a credential');
  if (spec.methods.includes('CONNECT')) report(['methods'], 'cannot list CONNECT: each request in a tunnel is judged');
  return rule;
}
