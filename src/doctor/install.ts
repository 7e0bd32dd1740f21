// The cluster-wide parts that a namespace depends on.
import type { V1Pod } from '@kubernetes/client-node';
import { quoteAll } from '../api/text.ts';
import { CONFINING_POLICIES, GATEWAY_LABELS, WEBHOOKS } from '../controller/names.ts';
import { resourcePath } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import { failed, list, ok, type Patient, type Result, warning } from './finding.ts';
import { isReady } from './pod-state.ts';

const ADMISSION = {
  mutatingwebhookconfigurations: [WEBHOOKS],
  validatingadmissionpolicies: CONFINING_POLICIES,
  validatingadmissionpolicybindings: CONFINING_POLICIES,
};

/** Neither outage sets an agent free, so both are warnings. */
const WHEN_DOWN = {
  gateway: 'every call fails, and new pods wait at the gate',
  controller: 'new pods are refused, and running ones carry on',
};

export async function checkAdmission({ cluster }: Patient): Promise<Result> {
  const missing: string[] = [];
  for (const [plural, names] of Object.entries(ADMISSION)) {
    const present = await list<KubeObject>(cluster, resourcePath('admissionregistration.k8s.io/v1', plural));
    const absent = names.filter((name) => !present.some(({ metadata }) => metadata.name === name));
    missing.push(...absent.map((name) => `${plural}/${name}`));
  }
  if (missing.length === 0) return ok('Admission guards the NetworkPolicy, and refuses pods that could slip past.');
  return failed(
    `Nothing stops a new pod or NetworkPolicy from opening a way out. Missing: ${quoteAll(missing)}.`,
    'Install the chart, or upgrade it to restore them.',
  );
}

export async function checkReplicas({ cluster, home }: Patient, component: keyof typeof WHEN_DOWN): Promise<Result> {
  const labels = { ...GATEWAY_LABELS, 'app.kubernetes.io/component': component };
  const pods = await list<V1Pod>(cluster, resourcePath('v1', 'pods', home), labels);
  const ready = pods.filter(isReady).length;
  if (ready > 0) return (ready === pods.length ? ok : warning)(`Ready ${component} pods: ${ready} of ${pods.length}.`);
  return warning(
    `No ${component} is ready in namespace ${home}: ${WHEN_DOWN[component]}.`,
    `kubectl get pods --namespace ${home}, or give --gateway-namespace if it is installed elsewhere`,
  );
}
