import { objectKey } from '../../api/group.ts';
import { describeProblem, type Manifest } from '../../api/manifest.ts';
import { lintObject } from '../../authoring/lint/lint.ts';
import { specOf } from '../../kube/stored-spec.ts';
import { compileCredential } from '../../policy/compile-credential.ts';
import { compilePermission } from '../../policy/compile-permission.ts';
import { type Credential, Invalid, type Permission } from '../../policy/model.ts';
import { type CompiledObject, Snapshot } from '../../policy/snapshot.ts';
import type { Policies } from '../policies.ts';
import { describeProblems } from '../status.ts';
import { lostGuards } from './lost-guards.ts';
import type { Webhook } from './review.ts';

function entryOf(result: Permission | Credential): CompiledObject {
  const kind = 'rules' in result ? 'EgressPermission' : 'EgressCredential';
  return { kind, key: result.key, source: result.fingerprint, result, suspensions: [] };
}

/** Refuses what a gateway would find invalid, and warns of a guard that an edit removes and of what `lint` would. */
export function policyWebhook(policies: Policies): Webhook<Manifest> {
  return ({ object: stored, oldObject }) => {
    const object = { ...stored, spec: specOf(stored) };
    const { ceilings, permissions, credentials } = policies.snapshot();
    const { namespace, name } = object.metadata;
    const result = object.kind === 'EgressPermission' ? compilePermission(object, ceilings) : compileCredential(object);
    if (result instanceof Invalid) return { refusal: describeProblems(result.problems) };
    const entry = entryOf(result);
    // Only this namespace's objects: a warning must not show one tenant another's policy.
    const neighbours = [...permissions.values(), ...credentials.values()]
      .filter((other) => other.namespace === namespace)
      .map(entryOf)
      .filter(({ kind, key }) => kind !== entry.kind || key !== entry.key);
    const proposed = new Snapshot([...neighbours, entry], ceilings);
    const findings = lintObject(proposed, entry.kind, objectKey(namespace, name), Date.now());
    const problems = [
      ...lostGuards(oldObject?.spec, object.spec),
      ...findings.filter(({ severity }) => severity !== 'note'),
    ];
    return { warnings: problems.map((problem) => `${entry.kind} ${name}: ${describeProblem(problem)}`) };
  };
}
