import ipaddr from 'ipaddr.js';
import type { Labels } from '../api/agent.ts';
import { quote } from '../api/text.ts';
import { parseNetwork } from '../policy/network.ts';
import { ANNOTATIONS } from './names.ts';

export interface Port {
  readonly port: number;
  readonly protocol: 'TCP' | 'UDP';
}

export interface Peer {
  readonly namespace: string;
  /** Absent: every pod there. */
  readonly labels: Labels | undefined;
  /** Absent: every port. */
  readonly port: Port | undefined;
}

/** The ways past the gateway that a namespace's annotations ask for. An entry that cannot be read opens nothing. */
export interface Openings {
  readonly dns: boolean;
  readonly peers: readonly Peer[];
  readonly cidrs: readonly { readonly cidr: string; readonly port: Port }[];
  readonly problems: readonly string[];
}

const PORT = /:([1-9][0-9]{0,4})(?:\/(TCP|UDP))?$/;
const DNS_LABEL = '[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?';
const LABEL_PART = '[A-Za-z0-9](?:[-\\w.]{0,61}[A-Za-z0-9])?';
/** As strict as the API server, which would otherwise turn down the whole NetworkPolicy. */
const PODS = new RegExp(
  `^(${DNS_LABEL})(?:/((?:(?=[^/]{1,253}/)${DNS_LABEL}(?:\\.${DNS_LABEL})*/)?${LABEL_PART})=(${LABEL_PART}))?$`,
);

function splitPort(entry: string): [target: string, port: Port | undefined] {
  const match = PORT.exec(entry);
  if (!match || Number(match[1]) > 65_535) return [entry, undefined];
  return [entry.slice(0, match.index), { port: Number(match[1]), protocol: match[2] === 'UDP' ? 'UDP' : 'TCP' }];
}

/** `NAMESPACE[/LABEL=VALUE][:PORT[/UDP]]`. */
export function parsePeer(entry: string): Peer | undefined {
  const [target, port] = splitPort(entry);
  const [, namespace, label, value = ''] = PODS.exec(target) ?? [];
  if (namespace === undefined) return undefined;
  return { namespace, labels: label === undefined ? undefined : { [label]: value }, port };
}

function parseCidr(entry: string): Openings['cidrs'][number] | undefined {
  const [target, port] = splitPort(entry);
  const network = parseNetwork(target);
  if (!network || !port) return undefined;
  const { base, bits, text } = network;
  if (base instanceof ipaddr.IPv6 && base.isIPv4MappedAddress()) return undefined;
  const first = (base.kind() === 'ipv4' ? ipaddr.IPv4 : ipaddr.IPv6).networkAddressFromCIDR(text);
  // 10.1.2.3/8 is more likely a slip than a wish for sixteen million addresses.
  return first.toString() === base.toString() ? { cidr: `${first.toString()}/${bits}`, port } : undefined;
}

/** `home` is the gateway's namespace. */
export function openingsOf(annotations: Labels | undefined, home: string): Openings {
  const problems: string[] = [];
  function list<T>(name: string, parse: (entry: string) => T | undefined, expected: string): T[] {
    const entries = annotations?.[name]?.split(/[\s,]+/).filter(Boolean) ?? [];
    return entries.flatMap((entry) => {
      const parsed = parse(entry);
      if (parsed === undefined) problems.push(`${name}: ${quote(entry)} must be ${expected}`);
      return parsed ?? [];
    });
  }
  const dns = annotations?.[ANNOTATIONS.allowDns] ?? 'false';
  if (dns !== 'true' && dns !== 'false') problems.push(`${ANNOTATIONS.allowDns}: must be "true" or "false"`);
  const peers = list(ANNOTATIONS.allowPeers, parsePeer, 'NAMESPACE[/LABEL=VALUE][:PORT[/UDP]]');
  if (peers.some(({ namespace }) => namespace === home)) {
    problems.push(`${ANNOTATIONS.allowPeers}: the gateway's own namespace, ${home}, cannot be opened`);
  }
  const cidrs = list(ANNOTATIONS.allowCidrs, parseCidr, 'CIDR:PORT[/UDP] without host bits, such as 10.1.2.0/24:5432');
  return { dns: dns === 'true', peers: peers.filter(({ namespace }) => namespace !== home), cidrs, problems };
}
