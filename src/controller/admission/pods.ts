import type { V1Pod, V1PodSpec } from '@kubernetes/client-node';
import { quoteAll } from '../../api/text.ts';
import { resourcePath } from '../../kube/cluster.ts';
import type { KubeObject } from '../../kube/list-watch.ts';
import type { Context } from '../context.ts';
import { type Governed, readGoverned } from '../governed.ts';
import { otherEgressPolicies } from '../network-policy.ts';
import type { GateSettings } from './gate-container.ts';
import { injectEphemeral, injectPod } from './inject.ts';
import type { Webhook } from './review.ts';

/** Each is named twice in three variables, and Linux allows one variable 128 KiB. */
export const MAX_DIRECT_SERVICES = 250;

export interface PodSettings {
  readonly gate: GateSettings;
  readonly clusterDomain: string;
  /** More NO_PROXY entries for observed pods: the cluster's Service and pod ranges. */
  readonly observeDirect: readonly string[];
}

/** What a pod reaches without the gateway, and so must not send to it. */
async function directFor(
  context: Context,
  namespace: string,
  governed: Governed,
  settings: PodSettings,
): Promise<{ direct: string[]; warnings: string[] }> {
  const { clusterDomain, observeDirect } = settings;
  if (governed.mode === 'enforce') {
    const peers = new Set(governed.openings.peers.map((peer) => peer.namespace));
    return { direct: [...peers].flatMap((peer) => [`.${peer}.svc`, `.${peer}.svc.${clusterDomain}`]), warnings: [] };
  }
  const { items } = await context.cluster.call<{ items: KubeObject[] }>(
    'GET',
    resourcePath('v1', 'services', namespace),
    {
      query: { limit: MAX_DIRECT_SERVICES + 1 },
    },
  );
  // No suffix matches a short name such as http://backend.
  const neighbours = items
    .slice(0, MAX_DIRECT_SERVICES)
    .flatMap(({ metadata: { name } }) => [name, `${name}.${namespace}`]);
  const direct = [
    '.svc',
    `.${clusterDomain}`,
    'kubernetes.default',
    '$(KUBERNETES_SERVICE_HOST)',
    ...neighbours,
    ...observeDirect,
  ];
  const warnings = items
    .slice(MAX_DIRECT_SERVICES)
    .map(
      ({ metadata: { name } }) =>
        `NO_PROXY has the short names of only ${MAX_DIRECT_SERVICES} Services. Call ${name} and those after it as NAME.${namespace}.svc`,
    );
  return { direct, warnings };
}

export function podWebhook(
  context: Context,
  settings: PodSettings,
  gatewayAddress: () => string | undefined,
  calledFor: Governed['mode'],
): Webhook<V1Pod & { spec: V1PodSpec }> {
  return async ({ namespace = '', subResource, object, oldObject }) => {
    // Read live: a namespace is often labelled and given its first pod by one command.
    const [governed, others] = await Promise.all([
      readGoverned(context, namespace),
      otherEgressPolicies(context.cluster, namespace),
    ]);
    // A gateway cannot tell a host-network pod from its node, and would refuse its calls. When enforcing, so does admission.
    if (!governed || object.spec.hostNetwork) return {};
    // An error may have shown this webhook's path to a tenant, who must not list others' Services with it.
    if (calledFor === 'enforce' && governed.mode === 'observe') {
      return { refusal: `the mode of namespace ${namespace} has just changed. Try again` };
    }
    if (governed.mode === 'enforce' && others.length > 0) {
      return {
        refusal: `this pod would not be confined: NetworkPolicy ${quoteAll(others)} allows egress in namespace ${namespace}. Delete it, or remove its egress rules`,
      };
    }
    const address = gatewayAddress();
    if (address === undefined) throw new Error("the gateway's Service is missing");
    const { direct, warnings } = await directFor(context, namespace, governed, settings);
    const how = { mode: governed.mode, address, direct, gate: settings.gate };
    const verdict =
      subResource === 'ephemeralcontainers' ? injectEphemeral(object, oldObject, how) : injectPod(object, how);
    return { ...verdict, warnings: [...warnings, ...(verdict.warnings ?? [])] };
  };
}
