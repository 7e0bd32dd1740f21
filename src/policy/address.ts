import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import { Refusal } from '../api/refusal.ts';
import { type Address, inNetwork, type Network } from './network.ts';

/** An IP address, sorted once so that each call only compares. */
export interface Destination {
  /** What is dialled. */
  readonly text: string;
  /** What is judged: the IPv4 address inside, where there is one. */
  readonly judged: Address;
  readonly reach: 'public' | 'private' | 'never';
}

/** Not `parseNetwork`, which is strict with users' text at the price of compiling `isIP`'s pattern in every command. */
function networks(...cidrs: string[]): Network[] {
  return cidrs.map((text) => {
    const [base, bits] = ipaddr.parseCIDR(text);
    return { base, bits, text };
  });
}

const NEVER = networks(
  // Link-local, where most clouds keep metadata and workload credentials.
  '169.254.0.0/16',
  'fe80::/10',
  // Metadata and platform services elsewhere: Alibaba, Azure, Oracle (two), AWS, Google, Scaleway, Akamai.
  '100.100.100.200/32',
  '168.63.129.16/32',
  '192.0.0.192/32',
  'fd00:c1::a9fe:a9fe/128',
  'fd00:ec2::/32',
  'fd20:ce::254/128',
  'fd00:42::42/128',
  'fd00:a9fe:a9fe::1/128',
  // "This host" under another name, and what is not one host.
  '0.0.0.0/8',
  '::/128',
  '224.0.0.0/4',
  '255.255.255.255/32',
  'ff00::/8',
  // They lead to an IPv4 address that cannot be told for sure: local NAT64, SIIT and Teredo.
  '64:ff9b:1::/48',
  '::ffff:0:0:0/96',
  '2001::/32',
);

const [MAPPED, NAT64, SIX_TO_FOUR, GLOBAL_UNICAST] = networks(
  '::ffff:0:0/96',
  '64:ff9b::/96',
  '2002::/16',
  '2000::/3',
) as [Network, Network, Network, Network];

function unwrap(address: Address): Address {
  const bytes = address.toByteArray();
  if (inNetwork(MAPPED, address) || inNetwork(NAT64, address)) return ipaddr.fromByteArray(bytes.slice(12));
  return inNetwork(SIX_TO_FOUR, address) ? ipaddr.fromByteArray(bytes.slice(2, 6)) : address;
}

/** Undefined unless `text` is an IP address in a standard spelling, without a zone. */
export function parseDestination(text: string): Destination | undefined {
  if (isIP(text) === 0 || text.includes('%')) return undefined;
  const judged = unwrap(ipaddr.parse(text));
  if (NEVER.some((network) => inNetwork(network, judged))) return { text, judged, reach: 'never' };
  const global = judged.range() === 'unicast' && (judged.kind() === 'ipv4' || inNetwork(GLOBAL_UNICAST, judged));
  return { text, judged, reach: global ? 'public' : 'private' };
}

/** The address guard. Every address must pass. `cleartextSecret` is a credential on `http://`. */
export function vetAddresses(
  destinations: readonly Destination[],
  open: readonly Network[],
  cleartextSecret: boolean,
): Refusal | undefined {
  for (const { text, judged, reach } of destinations) {
    if (reach === 'never') {
      return new Refusal('address-not-allowed', `${text} is a metadata or reserved address, which nothing can open.`);
    }
    if (reach === 'private' && !open.some((network) => inNetwork(network, judged))) {
      return new Refusal('address-not-allowed', `The host is at ${text}, which is not public and not in networks.`);
    }
    if (reach === 'public' && cleartextSecret) {
      return new Refusal('insecure-transport', `${text} is public, and http would show the secret on the way.`);
    }
  }
  return undefined;
}
