import type { LabelSelector } from '../api/fields.ts';
import { objectKey } from '../api/group.ts';
import type { Manifest, Problem } from '../api/manifest.ts';
import { permissionSpec, type SubjectSpec } from '../api/permission.ts';
import { quote } from '../api/text.ts';
import { isTenant, networkOverCeiling, originOverCeiling } from './ceilings.ts';
import { compileRule } from './compile-rule.ts';
import { type Ceilings, Invalid, type Permission, type Rule } from './model.ts';
import { type Network, parseNetwork } from './network.ts';
import {
  expiryOf,
  fingerprintOf,
  identityOf,
  parseOrigins,
  parseSpec,
  refuseAnyHost,
  type Report,
  reportInto,
  within,
} from './spec.ts';
import { coversAgent } from './subjects.ts';

function checkSelector(selector: LabelSelector | undefined, report: Report): void {
  for (const [at, { operator, values = [] }] of selector?.matchExpressions?.entries() ?? []) {
    const wanted = operator === 'In' || operator === 'NotIn';
    if (wanted === values.length > 0) continue;
    report(['matchExpressions', at, 'values'], `must ${wanted ? 'not ' : ''}be empty with ${operator}`);
  }
}

function checkSubject(subject: SubjectSpec, home: string, ceilings: Ceilings, report: Report): void {
  if (Object.keys(subject).length === 0) report([], 'must have serviceAccount or podSelector');
  checkSelector(subject.podSelector, within(report, 'podSelector'));
  checkSelector(subject.namespaceSelector, within(report, 'namespaceSelector'));
  if (!isTenant(ceilings, home)) return;
  for (const field of ['namespace', 'namespaceSelector'] as const) {
    if (subject[field] === undefined || subject[field] === home) continue;
    report([field], `is only for permissions in the gateway's own namespace, ${ceilings.namespace}`);
  }
}

function parseNetworks(texts: readonly string[], home: string, ceilings: Ceilings, report: Report): Network[] {
  return texts.flatMap((text, at) => {
    const network = parseNetwork(text);
    const fault = network ? networkOverCeiling(ceilings, home, network) : 'must be a CIDR such as 10.0.0.0/8';
    if (fault !== undefined) report(['networks', at], `${quote(text)} ${fault}`);
    return network ?? [];
  });
}

export function compilePermission(manifest: Manifest, ceilings: Ceilings): Permission | Invalid {
  const spec = parseSpec(permissionSpec, manifest);
  if (spec instanceof Invalid) return spec;
  const problems: Problem[] = [];
  const report = reportInto(problems);
  const home = manifest.metadata.namespace;
  const { subjects, credential } = spec;
  const rules: Rule[] = [];
  const permission: Permission = {
    ...identityOf(manifest, spec),
    spec,
    covers: (agent) => subjects.some((subject) => coversAgent(subject, home, agent)),
    credentialKey: credential && objectKey(home, credential),
    origins: parseOrigins(
      spec.origins,
      report,
      (origin) => (credential && refuseAnyHost(origin)) ?? originOverCeiling(ceilings, home, origin),
    ),
    networks: parseNetworks(spec.networks ?? [], home, ceilings, report),
    expiresAt: expiryOf(spec),
    rules,
  };
  for (const [at, subject] of subjects.entries()) checkSubject(subject, home, ceilings, within(report, 'subjects', at));
  if (spec.autoAttach && credential === undefined) report(['autoAttach'], 'needs a credential');
  const context = fingerprintOf(permission.key, { ...spec, rules: undefined });
  const names = new Set<string>();
  for (const [at, rule] of spec.rules.entries()) {
    if (names.has(rule.name)) report(['rules', at, 'name'], `${quote(rule.name)} names another rule too`);
    names.add(rule.name);
    rules.push(compileRule(rule, permission, context, within(report, 'rules', at)));
  }
  return problems.length > 0 ? new Invalid(problems) : permission;
}
