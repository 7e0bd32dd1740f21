import type { V1NetworkPolicy, V1NetworkPolicyPeer, V1NetworkPolicySpec } from '@kubernetes/client-node';
import { type Cluster, resourcePath } from '../kube/cluster.ts';
import { GATEWAY_LABELS, NETWORK_POLICY, PROXY_PORT } from './names.ts';
import type { Openings, Peer } from './openings.ts';

export const NETWORKING = 'networking.k8s.io/v1';

function podsOf({ namespace, labels }: Pick<Peer, 'namespace' | 'labels'>): V1NetworkPolicyPeer[] {
  const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': namespace } };
  return [{ namespaceSelector, ...(labels && { podSelector: { matchLabels: labels } }) }];
}

/** What every pod of an enforced namespace may reach. `home` is the gateway's namespace. */
export function confinement(home: string, dnsPods: Peer, { dns, peers, cidrs }: Openings): V1NetworkPolicySpec {
  const dnsPorts = ['UDP', 'TCP'].map((protocol) => ({ port: dnsPods.port?.port ?? 53, protocol }));
  return {
    podSelector: {},
    policyTypes: ['Egress'],
    egress: [
      { to: podsOf({ namespace: home, labels: GATEWAY_LABELS }), ports: [{ port: PROXY_PORT, protocol: 'TCP' }] },
      ...(dns ? [{ to: podsOf(dnsPods), ports: dnsPorts }] : []),
      ...peers.map((peer) => ({ to: podsOf(peer), ...(peer.port && { ports: [peer.port] }) })),
      ...cidrs.map(({ cidr, port }) => ({ to: [{ ipBlock: { cidr } }], ports: [port] })),
    ],
  };
}

/**
 * The names of a namespace's other NetworkPolicies that allow egress, and so add to ours. Admission refuses new ones,
 * but not those that were there before the label.
 */
export async function otherEgressPolicies(cluster: Cluster, namespace: string): Promise<string[]> {
  const path = resourcePath(NETWORKING, 'networkpolicies', namespace);
  const { items } = await cluster.call<{ items: V1NetworkPolicy[] }>('GET', path);
  return items
    .filter(({ spec }) => spec?.policyTypes?.includes('Egress') && (spec.egress?.length ?? 0) > 0)
    .map(({ metadata }) => metadata?.name ?? '')
    .filter((name) => name !== NETWORK_POLICY);
}
