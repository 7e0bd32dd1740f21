// The cluster's network plugin: NetworkPolicies as nftables rules on the node, for IPv4 and after Service translation.
// Like several real plugins it enforces late: a pod's traffic is free until its address shows in the API.
import { execFileSync } from 'node:child_process';
import { connect, resourcePath } from '../../src/kube/cluster.ts';
import { ListWatch } from '../../src/kube/list-watch.ts';
import { selects } from '../../src/policy/subjects.ts';

/** While this ConfigMap exists in kube-system, policies are accepted and ignored, as under Flannel. */
const OFF_SWITCH = 'kube-system/ignore-network-policies';

const DIRECTIONS = {
  egress: { type: 'Egress', own: 'saddr', other: 'daddr', peers: 'to' },
  ingress: { type: 'Ingress', own: 'daddr', other: 'saddr', peers: 'from' },
};

interface World {
  readonly namespaces: ReadonlyMap<string, any>;
  readonly pods: any[];
  readonly policies: any[];
}

function addressesOf(world: World, home: string, { podSelector = {}, namespaceSelector }: any): string[] {
  const inScope = (namespace: string) =>
    namespaceSelector ? selects(namespaceSelector, world.namespaces.get(namespace) ?? {}) : namespace === home;
  return world.pods
    .filter((pod) => inScope(pod.namespace) && selects(podSelector, pod.labels))
    .map((pod) => pod.address);
}

function peerMatches(world: World, home: string, peer: any, field: string): string[] {
  if (!peer.ipBlock) return addressesOf(world, home, peer).map((address) => `ip ${field} ${address}`);
  const { cidr, except = [] } = peer.ipBlock;
  if (cidr.includes(':')) return [];
  return [[`ip ${field} ${cidr}`, ...except.map((network: string) => `ip ${field} != ${network}`)].join(' ')];
}

function portMatches(world: World, { protocol, port, endPort }: any): string[] {
  const transport = protocol.toLowerCase();
  if (port === undefined) return [`meta l4proto ${transport}`];
  if (typeof port === 'number') return [`${transport} dport ${endPort > port ? `${port}-${endPort}` : port}`];
  return world.pods.flatMap(({ address, ports }) =>
    ports
      .filter((named: any) => named.name === port && named.protocol === protocol)
      .map(({ containerPort }: any) => `ip daddr ${address} ${transport} dport ${containerPort}`),
  );
}

/** An absent or empty list matches everything. */
function anyOf(list: any[] | undefined, matches: (item: any) => string[]): string[] {
  return list?.length ? list.flatMap(matches) : [''];
}

/** What any policy allows returns from the chain, and the rest of a selected pod's traffic is dropped. */
function chain(world: World, direction: keyof typeof DIRECTIONS): string {
  const { type, own, other, peers } = DIRECTIONS[direction];
  const allowed: string[] = [];
  const dropped: string[] = [];
  for (const { namespace, spec } of world.policies.filter(({ spec }) => spec.policyTypes.includes(type))) {
    const selected = new Set(addressesOf(world, namespace, { podSelector: spec.podSelector }));
    if (selected.size === 0) continue;
    const subject = `ip ${own} { ${[...selected].join(', ')} }`;
    dropped.push(`${subject} drop`);
    for (const rule of spec[direction] ?? []) {
      const ports = anyOf(rule.ports, (port) => portMatches(world, port));
      for (const peer of anyOf(rule[peers], (item) => peerMatches(world, namespace, item, other))) {
        allowed.push(...ports.map((port) => `${subject} ${peer} ${port} return`));
      }
    }
  }
  return `chain np_${direction} {\n${[...allowed, ...dropped].join('\n')}\n}`;
}

/** One transaction. What the node itself sends to a pod always passes, as Kubernetes requires for probes. */
function ruleset(world: World): string {
  const hook = (name: string, jumps: string) =>
    `chain np_${name} { type filter hook ${name} priority -10; ct state established,related accept; ${jumps}; }`;
  return `table ip policies
delete table ip policies
table ip policies {
${chain(world, 'egress')}
${chain(world, 'ingress')}
${hook('forward', 'jump np_egress; jump np_ingress')}
${hook('input', 'iifname "veth*" jump np_egress')}
}
`;
}

function networked({ metadata: { namespace, labels = {} }, spec, status }: any) {
  if (!status.podIP || spec.hostNetwork || ['Succeeded', 'Failed'].includes(status.phase)) return undefined;
  return { namespace, labels, address: status.podIP, ports: spec.containers.flatMap(({ ports = [] }) => ports) };
}

const cluster = await connect();
const log = { info: console.log, warn: console.log, error: console.log };
const follow = (apiVersion: string, plural: string, keep: (object: any) => any) =>
  new ListWatch({ cluster, log, path: resourcePath(apiVersion, plural), keep, onChange: enforce });

const namespaces = follow('v1', 'namespaces', ({ metadata }) => metadata.labels);
const pods = follow('v1', 'pods', networked);
const policies = follow('networking.k8s.io/v1', 'networkpolicies', ({ metadata, spec }) => ({ ...metadata, spec }));
const configMaps = follow('v1', 'configmaps', () => true);

function enforce(): void {
  const input = ruleset({
    namespaces: namespaces.items,
    pods: [...pods.items.values()],
    policies: configMaps.items.has(OFF_SWITCH) ? [] : [...policies.items.values()],
  });
  try {
    execFileSync('nft', ['--file', '-'], { input });
  } catch {
    // The watch would log a throw and go on, and the scenarios would then run against stale rules.
    console.error(input);
    process.exit(1);
  }
}
