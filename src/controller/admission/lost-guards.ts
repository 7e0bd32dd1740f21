import type { FieldPath, Problem } from '../../api/manifest.ts';
import { isFields } from '../../policy/body/fields.ts';

/** The fields without which a permission or credential, a subject or a rule may allow more. */
const OF_SPEC = [
  'expiresAt',
  'exception',
  'github.app.repositories',
  'github.app.permissions',
  'oauth2.scopes',
  'oauth2.resource',
];
const OF_SUBJECT = [
  'serviceAccount',
  ...['podSelector', 'namespaceSelector'].flatMap((name) => [`${name}.matchLabels`, `${name}.matchExpressions`]),
];
const OF_RULE = [
  'approval',
  'rateLimit',
  'rateLimit.cost',
  'rateLimit.scope',
  'conditions',
  'origins',
  'redirects',
  'response.maxBytes',
  'response.contentTypes',
  'query.deny',
  'headers.deny',
  'headers.drop',
  ...['maxBytes', 'schema', 'graphql', 'mcp', 'multipart', 'git'].map((name) => `body.${name}`),
];

function valueAt(object: unknown, path: string): unknown {
  return path.split('.').reduce((parent, name) => (isFields(parent) ? parent[name] : undefined), object);
}

function listAt(spec: unknown, name: string): unknown[] {
  const list = valueAt(spec, name);
  return Array.isArray(list) ? list : [];
}

function lost(paths: readonly string[], before: unknown, after: unknown, place: FieldPath): Problem[] {
  const gone = paths.filter((path) => valueAt(before, path) !== undefined && valueAt(after, path) === undefined);
  return gone
    .filter((path) => !gone.some((parent) => path.startsWith(`${parent}.`)))
    .map((path) => ({ field: [...place, ...path.split('.')], message: 'this edit removes it, which may allow more' }));
}

/**
 * A merge patch reads a bare `approval:` as "remove it", and the API server applies the patch before anything can
 * refuse it. Only the object as it was before still shows the loss. That one may be invalid.
 */
export function lostGuards(before: unknown, after: unknown): Problem[] {
  const byName = new Map(listAt(before, 'rules').map((rule) => [valueAt(rule, 'name'), rule]));
  const [had, has] = [listAt(before, 'subjects'), listAt(after, 'subjects')];
  return [
    ...lost(OF_SPEC, before, after, ['spec']),
    // Subjects have no names, and their places match only while none is added or taken away.
    ...(had.length === has.length ? has : []).flatMap((subject, at) =>
      lost(OF_SUBJECT, had[at], subject, ['spec', 'subjects', at]),
    ),
    ...listAt(after, 'rules').flatMap((rule, at) =>
      lost(OF_RULE, byName.get(valueAt(rule, 'name')), rule, ['spec', 'rules', at]),
    ),
  ];
}
