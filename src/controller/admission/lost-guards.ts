import type { FieldPath, Problem } from '../../api/manifest.ts';
import type { PermissionSpec } from '../../api/permission.ts';
import { isFields } from '../../policy/body/fields.ts';

/** The fields without which a permission, or one of its rules, allows more. */
const OF_PERMISSION = [['expiresAt'], ['exception']];
const OF_RULE = [
  ['approval'],
  ['rateLimit'],
  ['conditions'],
  ['origins'],
  ['response'],
  ['query', 'deny'],
  ['headers', 'deny'],
  ...['schema', 'graphql', 'mcp', 'multipart', 'git'].map((name) => ['body', name]),
];

function has(object: unknown, path: readonly string[]): boolean {
  return path.reduce((parent, name) => (isFields(parent) ? parent[name] : undefined), object) !== undefined;
}

function lost(paths: readonly string[][], before: unknown, after: unknown, place: FieldPath): Problem[] {
  return paths
    .filter((path) => has(before, path) && !has(after, path))
    .map((path) => ({ field: [...place, ...path], message: 'this edit removes it, which may allow more' }));
}

/**
 * A merge patch reads a bare `approval:` as "remove it", and the API server applies the patch before anything can
 * refuse it. Only the object as it was before still shows the loss. That one may be invalid.
 */
export function lostGuards(before: unknown, after: PermissionSpec): Problem[] {
  const rules: unknown[] = isFields(before) && Array.isArray(before.rules) ? before.rules : [];
  const byName = new Map(rules.filter(isFields).map((rule) => [rule.name, rule]));
  return [
    ...lost(OF_PERMISSION, before, after, ['spec']),
    ...after.rules.flatMap((rule, at) => lost(OF_RULE, byName.get(rule.name), rule, ['spec', 'rules', at])),
  ];
}
