import { isDeepStrictEqual } from 'node:util';
import { CREDENTIAL_LABEL } from '../api/group.ts';
import { describeProblem, type Problem } from '../api/manifest.ts';
import type { Condition } from '../api/status.ts';
import { printable, quote } from '../api/text.ts';
import { egressPath } from '../kube/cluster.ts';
import type { Credential, Permission } from '../policy/model.ts';
import { unresolvedRefs } from '../policy/snapshot.ts';
import type { Context, Write } from './context.ts';
import { keysOfSecret, type Policies, type PolicyKind, type PolicyObject } from './policies.ts';

/** Some dozens of problems, and even with every character spelled out within what a condition's message may hold. */
export const MAX_MESSAGE_LENGTH = 3000;

type Verdict = Pick<Condition, 'status' | 'reason' | 'message'>;

const healthy = (reason: string): Verdict => ({ status: 'True', reason, message: '' });
const faulty = (reason: string, message: string): Verdict => ({ status: 'False', reason, message });

export function describeProblems(problems: readonly Problem[]): string {
  return printable(problems.map(describeProblem).join('; '), MAX_MESSAGE_LENGTH);
}

function secretFault(policies: Policies, { namespace, secretRefs }: Credential): Verdict | undefined {
  for (const { name, key } of secretRefs) {
    const keys = keysOfSecret(policies, namespace, name);
    // One message for both, so that status does not tell which other Secrets exist.
    if (!keys) return faulty('SecretNotFound', `there is no Secret ${quote(name)} labelled ${CREDENTIAL_LABEL}=true`);
    if (!keys.includes(key)) return faulty('KeyNotFound', `Secret ${quote(name)} has no value under ${quote(key)}`);
  }
  return undefined;
}

function credentialFault(policies: Policies, permission: Permission, now: number): Verdict | undefined {
  const credential = policies.snapshot().credentials.get(permission.credentialKey ?? '');
  const problems = unresolvedRefs(permission, credential);
  if (problems.length > 0) {
    return faulty(credential ? 'OriginNotPermitted' : 'CredentialNotFound', describeProblems(problems));
  }
  const fault = credential && (expiry(credential, now) ?? secretFault(policies, credential));
  return fault && faulty('CredentialNotReady', `EgressCredential ${quote(credential.name)}: ${fault.message}`);
}

function expiry({ expiresAt, spec }: Permission | Credential, now: number): Verdict | undefined {
  return now >= expiresAt ? faulty('Expired', `it expired at ${spec.expiresAt}`) : undefined;
}

function verdictsOf(policies: Policies, kind: PolicyKind, key: string, now: number): Record<string, Verdict> {
  const { permissions, credentials, invalid } = policies.snapshot();
  const compiled = (kind === 'EgressPermission' ? permissions : credentials).get(key);
  if (!compiled) {
    const problems = invalid.find((object) => object.kind === kind && object.key === key)?.problems ?? [];
    return {
      Accepted: faulty('Invalid', describeProblems(problems)),
      ResolvedRefs: { status: 'Unknown', reason: 'Invalid', message: 'not checked until the object is valid' },
    };
  }
  const fault = 'rules' in compiled ? credentialFault(policies, compiled, now) : secretFault(policies, compiled);
  return { Accepted: expiry(compiled, now) ?? healthy('Accepted'), ResolvedRefs: fault ?? healthy('ResolvedRefs') };
}

function conditionsOf({ metadata, status }: PolicyObject, verdicts: Record<string, Verdict>, now: number): Condition[] {
  return Object.entries(verdicts).map(([type, verdict]) => {
    const unchanged = status?.conditions?.find((old) => old.type === type && old.status === verdict.status);
    const lastTransitionTime = unchanged?.lastTransitionTime ?? new Date(now).toISOString().replace(/\.\d+/, '');
    return { type, ...verdict, observedGeneration: metadata.generation, lastTransitionTime };
  });
}

/** The one place that derives and writes status. */
export function keepStatus(context: Context, policies: Policies): void {
  const inputs = [...Object.values(policies.objects), policies.secretKeys];
  context.reconcile('status', inputs, function* (): Generator<Write> {
    const now = Date.now();
    for (const kind of ['EgressCredential', 'EgressPermission'] as const) {
      for (const [key, object] of policies.objects[kind].items) {
        const conditions = conditionsOf(object, verdictsOf(policies, kind, key, now), now);
        if (isDeepStrictEqual(conditions, object.status?.conditions)) continue;
        // With the version that was judged, a verdict never lands on a later edit.
        const { namespace, name, resourceVersion } = object.metadata;
        const body = { metadata: { resourceVersion }, status: { conditions } };
        yield () => context.cluster.call('PATCH', `${egressPath(kind, namespace, name)}/status`, { body });
      }
    }
  });
}
