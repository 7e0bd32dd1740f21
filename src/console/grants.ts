import type { ServerResponse } from 'node:http';
import type { LabelSelector } from '../api/fields.ts';
import { describeProblem } from '../api/manifest.ts';
import type { RuleSpec, SubjectSpec } from '../api/permission.ts';
import { printable } from '../api/text.ts';
import type { Credential, Permission } from '../policy/model.ts';
import { type Snapshot, unresolvedRefs } from '../policy/snapshot.ts';

/** On the operator channel. */
export const GRANTS_PATH = '/grants';

function selectorText({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const terms = [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => `${key} ${operator} ${values.join('|')}`.trim()),
  ];
  return terms.join(', ') || 'any labels';
}

function subjectText({ serviceAccount, podSelector, namespace, namespaceSelector }: SubjectSpec, home: string): string {
  const where = namespace ?? (namespaceSelector ? '*' : home);
  const pods = podSelector ? `, pods with ${selectorText(podSelector)}` : '';
  const namespaces = namespaceSelector ? `, in namespaces with ${selectorText(namespaceSelector)}` : '';
  return `${where}/${serviceAccount ?? '*'}${pods}${namespaces}`;
}

function limitsOf({ body, conditions = [], rateLimit, websocket }: RuleSpec): string[] {
  const listed = (what: string, names: readonly string[] = []): string[] =>
    names.length > 0 ? [`${what}: ${names.join(', ')}`] : [];
  return [
    ...(body?.schema ? ['body must fit a schema'] : []),
    ...listed('queries', body?.graphql?.queries),
    ...listed('mutations', body?.graphql?.mutations),
    ...listed('tools', body?.mcp?.tools),
    ...listed('fields', body?.multipart?.fields),
    ...listed('refs', body?.git?.refs),
    ...conditions.map(({ expression }) => `only if ${expression}`),
    ...(rateLimit ? [`${rateLimit.cost ?? 'calls'}: ${rateLimit.requests} per ${rateLimit.per}`] : []),
    ...(websocket ? ['WebSocket'] : []),
  ];
}

function approvalText({ approval }: RuleSpec, exception: boolean | undefined): string | undefined {
  if (exception) return 'Exception: each call needs approval';
  if (!approval) return undefined;
  const when = approval.when === undefined ? '' : ` when ${approval.when}`;
  return `${approval.scope === 'Session' ? 'Session approval' : 'Approval'}${when}`;
}

function grantOf(permission: Permission, credential: Credential | undefined): object {
  const { key, namespace, credentialKey, spec, rules } = permission;
  const { label, account, owner, expiresAt } = credential?.spec ?? {};
  return {
    key,
    subjects: spec.subjects.map((subject) => subjectText(subject, namespace)),
    credential: credentialKey && { key: credentialKey, kind: credential?.kind, label, account, owner, expiresAt },
    expiresAt: spec.expiresAt,
    problems: unresolvedRefs(permission, credential).map(describeProblem),
    rules: rules.map((rule) => ({
      name: rule.name,
      origins: rule.origins.map(({ text }) => text),
      methods: rule.spec.methods,
      paths: rule.spec.paths,
      approval: approvalText(rule.spec, spec.exception),
      limits: limitsOf(rule.spec),
    })),
  };
}

/** JSON in which no text has anything invisible. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, (_name, part: unknown) => (typeof part === 'string' ? printable(part) : part));
}

/** Who may do what with which credential, as this gateway enforces it now. */
export function serveGrants(snapshot: Snapshot | undefined, response: ServerResponse): void {
  if (!snapshot) return void response.writeHead(503).end();
  const { version, permissions, credentials, invalid } = snapshot;
  const grants = [...permissions.values()].map((one) => grantOf(one, credentials.get(one.credentialKey ?? '')));
  const broken = invalid.map(({ kind, key, problems }) => ({ kind, key, problems: problems.map(describeProblem) }));
  response
    .writeHead(200, { 'content-type': 'application/json' })
    .end(printableJson({ version, grants, invalid: broken }));
}
