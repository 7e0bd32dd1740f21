import type { Agent } from '../../api/agent.ts';
import type { Grants } from '../../policy/grants.ts';
import type { Rule } from '../../policy/model.ts';
import { MAX_RESULT_BYTES, type PermissionList } from './schemas.ts';

type Listed = PermissionList['permissions'][number];

/** When a person is asked is not told, so that an agent is not shown where to stop short. */
function listedRule({ spec: { approval, ...rule }, permission }: Rule): Listed['rules'][number] {
  if (permission.spec.exception || (approval && approval.when === undefined)) return { ...rule, approval: 'always' };
  return approval ? { ...rule, approval: 'sometimes' } : rule;
}

/** What this agent may do, and nothing of any other's grants. */
export function listPermissions(agent: Agent, grants: Grants, now: number): PermissionList {
  const permissions: Listed[] = [];
  let room = MAX_RESULT_BYTES - 1024;
  const fits = (part: object): boolean => (room -= Buffer.byteLength(JSON.stringify(part)) + 1) >= 0;
  for (const { key, credentialKey, spec, origins, rules, expiresAt } of grants.permissions) {
    const credential = grants.credentials.get(credentialKey ?? '');
    if (now >= expiresAt || (credentialKey !== undefined && now >= (credential?.expiresAt ?? 0))) continue;
    const listed: Listed = {
      name: key,
      credential_name: credential && grants.nameOf(credential.key),
      label: credential?.spec.label,
      account: credential?.spec.account,
      autoAttach: spec.autoAttach,
      expiresAt: spec.expiresAt,
      origins: origins.map(({ text }) => text),
      rules: [],
    };
    if (!fits(listed)) break;
    listed.rules = rules.map(listedRule).filter(fits);
    permissions.push(listed);
  }
  return { agent: `${agent.namespace}/${agent.serviceAccount}`, truncated: room < 0, permissions };
}
