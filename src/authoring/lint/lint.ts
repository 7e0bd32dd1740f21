import { quote } from '../../api/text.ts';
import type { Credential, Permission, Rule } from '../../policy/model.ts';
import { type Snapshot, unresolvedRefs } from '../../policy/snapshot.ts';
import { lintPermission, lintRule } from './breadth.ts';
import { bypasses } from './bypass.ts';
import { type Finding, type Flag, flagInto } from './finding.ts';

export type { Finding };

/** Time enough to rotate a key through a change process. */
export const EXPIRY_NOTICE_DAYS = 30;

const DAY_MS = 86_400_000;

const DESCRIPTIONS = {
  label: 'what approvers see',
  account: 'whose data it reaches; without it a Session approval covers one call',
  owner: 'who rotates it',
  expiresAt: 'when it must be rotated',
} as const;

function flagRule(findings: Finding[], rule: Rule): Flag {
  const { key, rules } = rule.permission;
  return flagInto(findings, { kind: 'EgressPermission', key, rule: rule.name }, 'rules', rules.indexOf(rule));
}

function ownFindings(permission: Permission, credentials: Snapshot['credentials'], now: number): Finding[] {
  const findings: Finding[] = [];
  const credential = credentials.get(permission.credentialKey ?? '');
  lintPermission(permission, now, flagInto(findings, { kind: 'EgressPermission', key: permission.key }));
  for (const rule of permission.rules) lintRule(rule, credential, flagRule(findings, rule));
  return findings;
}

function credentialFindings({ key, spec, origins, expiresAt }: Credential, now: number): Finding[] {
  const findings: Finding[] = [];
  const flag = flagInto(findings, { kind: 'EgressCredential', key });
  if (now >= expiresAt) flag('credential-expired', ['expiresAt'], 'has passed, so every call with it is refused');
  else if (expiresAt - now <= EXPIRY_NOTICE_DAYS * DAY_MS) {
    const days = Math.ceil((expiresAt - now) / DAY_MS);
    flag(
      'credential-expiring',
      ['expiresAt'],
      `is within ${days === 1 ? 'a day' : `${days} days`}; rotate the secret and move it`,
    );
  }
  for (const [at, { host }] of origins.entries()) {
    if (host.startsWith('*'))
      flag(
        'wildcard-host',
        ['origins', at],
        `the secret may go to whoever holds a name under ${quote(host)}; list the hosts`,
      );
  }
  const missing = Object.entries(DESCRIPTIONS).filter(([field]) => !Object.hasOwn(spec, field));
  if (missing.length > 0) {
    flag('credential-undescribed', [], `lacks ${missing.map(([field, use]) => `${field} (${use})`).join(', ')}`);
  }
  return findings;
}

function addBypasses(findings: Finding[], open: Permission, guarded: Permission): void {
  for (const { rule, check, field, message } of bypasses(open, guarded))
    flagRule(findings, rule)(check, field, message);
}

/** Everything that is wrong with the valid objects of a whole policy. */
export function lint({ permissions, credentials }: Snapshot, now: number): Finding[] {
  const findings: Finding[] = [];
  for (const permission of permissions.values()) {
    const flag = flagInto(findings, { kind: 'EgressPermission', key: permission.key });
    for (const { field, message } of unresolvedRefs(permission, credentials.get(permission.credentialKey ?? ''))) {
      flag('missing-reference', field.slice(1), message);
    }
    findings.push(...ownFindings(permission, credentials, now));
    for (const guarded of permissions.values()) addBypasses(findings, permission, guarded);
  }
  const used = new Set(permissions.values().map(({ credentialKey }) => credentialKey));
  for (const credential of credentials.values()) {
    findings.push(...credentialFindings(credential, now));
    if (used.has(credential.key)) continue;
    const flag = flagInto(findings, { kind: 'EgressCredential', key: credential.key });
    flag('credential-unused', [], 'no permission names this credential; delete it and revoke its secret');
  }
  return findings;
}

/**
 * One object's findings, as it is applied. Missing and unused references are left out, since they depend on the order
 * in which objects arrive. The ways in which other permissions get round this one are included.
 */
export function lintObject({ permissions, credentials }: Snapshot, kind: string, key: string, now: number): Finding[] {
  const credential = kind === 'EgressCredential' ? credentials.get(key) : undefined;
  if (credential) return credentialFindings(credential, now);
  const permission = kind === 'EgressPermission' ? permissions.get(key) : undefined;
  if (!permission) return [];
  const findings = ownFindings(permission, credentials, now);
  for (const other of permissions.values()) {
    addBypasses(findings, permission, other);
    if (other === permission) continue;
    for (const { guard, check, message } of bypasses(other, permission)) flagRule(findings, guard)(check, [], message);
  }
  return findings;
}
