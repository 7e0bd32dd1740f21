import type { V1Pod } from '@kubernetes/client-node';
import type { Annotated } from '../controller/context.ts';
import { governedOf } from '../controller/governed.ts';
import type { Openings } from '../controller/openings.ts';
import { resourcePath } from '../kube/cluster.ts';
import { checkLabel, checkNetworkPolicy, checkOtherPolicies, checkPods } from './confinement.ts';
import { checkEnforcement, type ProbeOptions } from './enforcement.ts';
import { examine, type Finding, list, type Patient, refusalIn, warning } from './finding.ts';
import { checkAdmission, checkReplicas } from './install.ts';
import { type PodReport, reportPod } from './pod-report.ts';
import { isFinished } from '../kube/pods.ts';

export interface Diagnosis {
  readonly namespace: string;
  /** True only if that was shown, so it is false when a check could not be made. */
  readonly confined: boolean;
  readonly findings: readonly Finding[];
  readonly pod: PodReport | undefined;
}

interface DiagnoseOptions {
  readonly pod: string | undefined;
  /** Absent: create nothing. */
  readonly probe: ProbeOptions | undefined;
}

function examineEnforced(patient: Patient, openings: Openings, probe: ProbeOptions | undefined): Promise<Finding[]>[] {
  const pods = list<V1Pod>(patient.cluster, resourcePath('v1', 'pods', patient.namespace)).then((all) =>
    all.filter((pod) => !isFinished(pod)),
  );
  return [
    examine('network-policy', () => checkNetworkPolicy(patient, openings)),
    examine('other-policies', () => checkOtherPolicies(patient)),
    examine('pods', () => pods.then(checkPods)),
    examine('enforcement', async () => checkEnforcement(patient, await pods, probe)),
    examine('admission', () => checkAdmission(patient)),
  ];
}

export async function diagnose(patient: Patient, options: DiagnoseOptions): Promise<Diagnosis> {
  const { cluster, namespace, home } = patient;
  const read = <T>(path: string): Promise<T> =>
    cluster.call<T>('GET', path).catch((error: unknown) => Promise.reject(new Error(refusalIn(error))));
  const stored = await read<Annotated>(resourcePath('v1', 'namespaces', undefined, namespace));
  const pod = options.pod && (await read<V1Pod>(resourcePath('v1', 'pods', namespace, options.pod)));
  const governed = governedOf(stored, home);
  const checks = await Promise.all([
    ...(governed?.mode === 'enforce' ? examineEnforced(patient, governed.openings, options.probe) : []),
    examine('gateway', () => checkReplicas(patient, 'gateway'), warning),
    examine('controller', () => checkReplicas(patient, 'controller'), warning),
  ]);
  const findings = [{ check: 'label', ...checkLabel(patient, governed) }, ...checks.flat()];
  return {
    namespace,
    confined: findings.every(({ status }) => status === 'ok' || status === 'warning'),
    findings,
    pod: pod ? await reportPod(patient, pod, stored.metadata.labels ?? {}) : undefined,
  };
}
