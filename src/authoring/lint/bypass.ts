import { isDeepStrictEqual } from 'node:util';
import type { FieldPath } from '../../api/manifest.ts';
import { quote } from '../../api/text.ts';
import { isSafeMethod } from '../../policy/action.ts';
import { MULTIPART_TYPE } from '../../policy/body/multipart.ts';
import { allowsMethod } from '../../policy/fit.ts';
import type { Permission, Rule } from '../../policy/model.ts';
import { coversOrigin } from '../../policy/origin.ts';
import { commonPath, coversPath, namespaceOf, shareAgent, shareMethod, shareOrigin } from '../overlap.ts';
import { alwaysAsks, constrainsBody } from './breadth.ts';
import type { Check } from './finding.ts';

/** A rule that leaves a way round what `guard` asks for. `field` starts at that rule. */
interface Bypass {
  readonly rule: Rule;
  readonly guard: Rule;
  readonly check: Check;
  readonly field: FieldPath;
  readonly message: string;
}

function coversAgents(outer: Permission, inner: Permission): boolean {
  return inner.spec.subjects.every((subject) =>
    outer.spec.subjects.some(
      (wider) =>
        namespaceOf(wider, outer) === namespaceOf(subject, inner) &&
        (['serviceAccount', 'podSelector', 'namespaceSelector'] as const).every(
          (field) => wider[field] === undefined || isDeepStrictEqual(wider[field], subject[field]),
        ),
    ),
  );
}

/** An approval or a rate limit binds one credential, origin, method and path. This finds the one that `rule` varies. */
function wayRound(rule: Rule, guard: Rule): [FieldPath, string] | undefined {
  const { credentialKey } = rule.permission;
  const sameMethod = shareMethod(rule, guard);
  if (credentialKey !== guard.permission.credentialKey) {
    const keyed = credentialKey !== undefined || rule.spec.agentCredentials;
    return sameMethod && keyed ? [[], 'allows the same calls with another credential'] : undefined;
  }
  const broader = rule.paths.findIndex(
    (path) =>
      guard.paths.some((guarded) => (path.tail ? commonPath(path, guarded) : coversPath(path, guarded))) &&
      !guard.paths.some((guarded) => coversPath(guarded, path)),
  );
  if (sameMethod && broader !== -1) {
    return [
      ['paths', broader],
      'also allows the paths around the guarded one, and the server may do the same work on one of them',
    ];
  }
  const otherWrites = rule.spec.methods.filter((method) => !isSafeMethod(method) && !allowsMethod(guard, method));
  if (otherWrites.length > 0 && (sameMethod || rule.paths.some(({ tail }) => tail))) {
    return [['methods'], `also allows ${otherWrites.join(', ')} on the guarded path`];
  }
  if (!sameMethod) return undefined;
  if (!rule.origins.every((origin) => guard.origins.some((guarded) => coversOrigin(guarded, origin)))) {
    return [[], 'allows the same calls on other origins'];
  }
  return coversAgents(guard.permission, rule.permission) ? undefined : [[], 'allows the same calls to more pods'];
}

/** What `guard` refuses and `rule` does not look at. Unlike an approval, that binds no other rule. */
function lostConstraint(rule: Rule, guard: Rule): string | undefined {
  if (rule.permission.credentialKey !== guard.permission.credentialKey || !shareMethod(rule, guard)) return undefined;
  if (!rule.paths.some((path) => guard.paths.some((guarded) => coversPath(path, guarded)))) return undefined;
  if (constrainsBody(rule)) return undefined;
  if (constrainsBody(guard)) return rule.body ? 'limits on the body' : undefined;
  if (guard.spec.body?.multipart && !rule.spec.body?.multipart && rule.body?.types.has(MULTIPART_TYPE))
    return 'list of fields';
  if (rule.spec.conditions?.length) return undefined;
  if (guard.spec.conditions?.length) return 'conditions';
  const passes = (name: string): boolean => rule.query.allow.has(name) && !rule.query.deny.has(name);
  return guard.spec.query?.deny?.some(passes) ? 'denied query parameters' : undefined;
}

function guards(rule: Rule): boolean {
  const { approval, rateLimit, conditions, query, body } = rule.spec;
  return Boolean(approval ?? rateLimit ?? conditions ?? query?.deny ?? body?.multipart) || constrainsBody(rule);
}

function overlaps(rule: Rule, guard: Rule): boolean {
  for (const path of rule.paths)
    for (const guarded of guard.paths) if (commonPath(path, guarded)) return shareOrigin(rule, guard);
  return false;
}

/** An approval that is asked only sometimes does not stand in for one that is asked at other times. */
function guardsAlike({ spec }: Rule, guard: Rule, field: 'approval' | 'rateLimit'): boolean {
  const when = field === 'approval' ? spec.approval?.when : undefined;
  return spec[field] !== undefined && (when === undefined || when === guard.spec.approval?.when);
}

function* between(rule: Rule, guard: Rule): Generator<Bypass> {
  const named = (which: Rule): string => `${quote(which.name)} of ${which.permission.key}`;
  const way = wayRound(rule, guard);
  for (const [field, check, what] of [
    ['approval', 'approval-bypass', 'approval'],
    ['rateLimit', 'rate-limit-bypass', 'rate limit'],
  ] as const) {
    if (!way || !guard.spec[field] || guardsAlike(rule, guard, field)) continue;
    const message = `rule ${named(rule)} gets round the ${what} of rule ${named(guard)}: it ${way[1]}`;
    yield { rule, guard, check, field: way[0], message };
  }
  // That approval binds the looser rule too, so a person still sees each call.
  const lost = alwaysAsks(guard) ? undefined : lostConstraint(rule, guard);
  if (lost === undefined) return;
  const message = `rule ${named(rule)} allows the calls of rule ${named(guard)} without its ${lost}, and one rule is enough`;
  yield { rule, guard, check: 'constraint-bypass', field: [], message };
}

/** How the rules of `open` get round those of `guarded`, which may be the same permission. */
export function* bypasses(open: Permission, guarded: Permission): Generator<Bypass> {
  if (guarded.spec.exception || !shareOrigin(open, guarded) || !shareAgent(open, guarded)) return;
  const guarding = guarded.rules.filter(guards);
  for (const rule of open.rules) {
    if (alwaysAsks(rule)) continue;
    for (const guard of guarding) if (rule !== guard && overlaps(rule, guard)) yield* between(rule, guard);
  }
}
