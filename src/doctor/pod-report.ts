import type { V1Pod } from '@kubernetes/client-node';
import type { Agent, Labels } from '../api/agent.ts';
import type { Approval } from '../api/approval.ts';
import { objectKey } from '../api/group.ts';
import type { PermissionSpec } from '../api/permission.ts';
import type { ResourceStatus } from '../api/status.ts';
import { stateAt } from '../approvals/lifecycle.ts';
import { egressPath } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import { coversAgent } from '../policy/subjects.ts';
import { list, type Patient, refusalIn } from './finding.ts';
import { nameOf, whyStuck } from './pod-state.ts';

interface StoredPermission extends KubeObject {
  readonly spec: PermissionSpec;
  readonly status?: ResourceStatus;
}

export interface HeldPermission extends Pick<PermissionSpec, 'credential' | 'origins' | 'exception'> {
  /** `namespace/name`. */
  readonly name: string;
  readonly rules: readonly { name: string; methods: string[]; paths: string[]; approval: boolean }[];
  /** What the controller finds wrong with it. */
  readonly problems: readonly string[];
}

export interface PodReport {
  readonly name: string;
  readonly serviceAccount: string;
  readonly phase: string | undefined;
  /** Why it is not running. */
  readonly stuck: string | undefined;
  readonly permissions: readonly HeldPermission[];
  /** Its calls that wait for a person. */
  readonly pendingApprovals: readonly { name: string; summary: string }[];
  /** Lists that the caller may not read, so the two above may be incomplete. */
  readonly unread: readonly string[];
}

function held({ metadata, spec, status }: StoredPermission): HeldPermission {
  const { credential, origins, exception } = spec;
  const rules = spec.rules.map(({ name, methods, paths, approval }) => ({
    name,
    methods,
    paths,
    approval: !!approval,
  }));
  const problems = status?.conditions?.filter(({ status }) => status === 'False').map(({ message }) => message) ?? [];
  return { name: objectKey(metadata.namespace ?? '', metadata.name), credential, origins, exception, rules, problems };
}

export async function reportPod(patient: Patient, pod: V1Pod, namespaceLabels: Labels): Promise<PodReport> {
  const { cluster, namespace, home } = patient;
  const { uid = '', labels = {} } = pod.metadata ?? {};
  const serviceAccount = pod.spec?.serviceAccountName ?? 'default';
  const agent: Agent = { namespace, serviceAccount, pod: nameOf(pod), uid, labels, namespaceLabels, mode: 'enforce' };
  const unread: string[] = [];

  /** Only the pod's namespace and the gateway's can grant it anything. */
  async function granting<T>(kind: 'EgressPermission' | 'EgressApproval'): Promise<T[]> {
    const found: T[] = [];
    for (const place of new Set([namespace, home])) {
      await list<T>(cluster, egressPath(kind, place)).then(
        (items) => found.push(...items),
        (error: unknown) => unread.push(refusalIn(error)),
      );
    }
    return found;
  }

  const permissions = (await granting<StoredPermission>('EgressPermission')).filter(({ metadata, spec }) =>
    spec.subjects.some((subject) => coversAgent(subject, metadata.namespace ?? '', agent)),
  );
  const pending = (await granting<Approval>('EgressApproval')).filter(
    (approval) => approval.spec.agent.uid === uid && stateAt(approval, Date.now()) === 'Pending',
  );
  return {
    name: agent.pod,
    serviceAccount,
    phase: pod.status?.phase,
    stuck: await whyStuck(cluster, pod),
    permissions: permissions.map(held),
    pendingApprovals: pending.map(({ metadata, spec }) => ({ name: metadata.name, summary: spec.card.summary })),
    unread,
  };
}
