// What must be so of a namespace, whatever the network plugin then does with it.
import { isDeepStrictEqual } from 'node:util';
import type { V1NetworkPolicy, V1Pod } from '@kubernetes/client-node';
import { MODE_LABEL } from '../api/group.ts';
import { quoteAll } from '../api/text.ts';
import { NETWORK_POLICY } from '../controller/names.ts';
import type { Governed } from '../controller/governed.ts';
import { confinement, NETWORKING, otherEgressPolicies } from '../controller/network-policy.ts';
import type { Openings, Peer, Port } from '../controller/openings.ts';
import { resourcePath } from '../kube/cluster.ts';
import { failed, list, ok, type Patient, type Result, warning } from './finding.ts';
import { hasGate, nameOf } from './pod-state.ts';

/** Which pods serve DNS is the controller's setting, so that rule is counted and not compared. */
const ANY_DNS: Peer = { namespace: '', labels: undefined, port: undefined };

export function checkLabel({ namespace, home }: Patient, governed: Governed | undefined): Result {
  const fix = `kubectl label namespace ${namespace} ${MODE_LABEL}=enforce --overwrite`;
  if (namespace === home) return failed("This is the gateway's own namespace, which is never governed.");
  if (!governed) return failed(`The namespace has no ${MODE_LABEL} label, so its pods can reach anything.`, fix);
  if (governed.mode === 'observe') return failed('The namespace is only observed: nothing is refused.', fix);
  return ok('The namespace is in enforce mode.');
}

function describeOpenings({ dns, peers, cidrs, problems }: Openings): Result[] {
  const onPort = (port: Port | undefined): string => (port ? `on ${port.protocol} port ${port.port}` : 'on any port');
  const past = 'without the gateway: those calls are neither judged nor recorded.';
  return [
    ...(dns ? [warning('DNS is open, and data can leave in the names that a pod looks up.')] : []),
    ...peers.map(({ namespace, labels, port }) =>
      warning(`Pods reach ${labels ? 'some' : 'all'} pods of namespace ${namespace} ${onPort(port)} ${past}`),
    ),
    ...cidrs.map(({ cidr, port }) =>
      (cidr.endsWith('/0') ? failed : warning)(`Pods reach ${cidr} ${onPort(port)} ${past}`),
    ),
    ...problems.map((problem) => warning(`An annotation opens nothing. ${problem}`)),
  ];
}

export async function checkNetworkPolicy({ cluster, namespace, home }: Patient, openings: Openings): Promise<Result[]> {
  const policies = await list<V1NetworkPolicy>(cluster, resourcePath(NETWORKING, 'networkpolicies', namespace));
  const stored = policies.find(({ metadata }) => metadata?.name === NETWORK_POLICY)?.spec;
  const fix = 'The controller keeps it. Check that it is running, and read its log.';
  if (!stored) return [failed(`NetworkPolicy ${NETWORK_POLICY} is missing.`, fix)];
  const wanted = confinement(home, ANY_DNS, { ...openings, dns: false });
  const extra = stored.egress?.filter((rule) => !wanted.egress?.some((own) => isDeepStrictEqual(own, rule))) ?? [];
  const coversAll = isDeepStrictEqual(stored.podSelector ?? {}, {}) && stored.policyTypes?.includes('Egress');
  const isDns = openings.dns && extra.length === 1 && extra[0]?.ports && extra[0].to?.every((to) => to.podSelector);
  if (!coversAll || (extra.length > 0 && !isDns)) {
    return [
      failed(`NetworkPolicy ${NETWORK_POLICY} allows more than the gateway in ${home} and the annotations.`, fix),
    ];
  }
  const opened = describeOpenings(openings);
  const reach = opened.length > 0 ? 'the gateway and what the annotations open' : 'the gateway and nothing else';
  return [ok(`NetworkPolicy ${NETWORK_POLICY} lets pods reach ${reach}.`), ...opened];
}

export async function checkOtherPolicies({ cluster, namespace }: Patient): Promise<Result> {
  const others = await otherEgressPolicies(cluster, namespace);
  if (others.length === 0) return ok('No other NetworkPolicy allows egress.');
  return failed(`NetworkPolicy ${quoteAll(others)} allows more egress.`, 'Delete it, or remove its egress rules.');
}

/** Admission never saw these under enforce, so they may have raw sockets, the host's network or old connections. */
export function checkPods(pods: readonly V1Pod[]): Result {
  const ungated = pods.filter((pod) => !hasGate(pod) || pod.spec?.hostNetwork).map(nameOf);
  if (ungated.length === 0) return ok('No pod has bypassed the gate.');
  return failed(
    `These pods were not admitted under enforce mode, and could slip past: ${quoteAll(ungated)}.`,
    'Delete or restart them.',
  );
}
