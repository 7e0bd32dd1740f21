import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

export interface Network {
  readonly base: Address;
  readonly bits: number;
  readonly text: string;
}

export function parseNetwork(text: string): Network | undefined {
  const [, address = '', digits] = /^([0-9a-fA-F:.]+)\/(0|[1-9][0-9]{0,2})$/.exec(text) ?? [];
  // ipaddr.js would read `10/8` as 0.0.0.10/8.
  const family = isIP(address);
  const bits = Number(digits);
  return family === 0 || bits > (family === 4 ? 32 : 128) ? undefined : { base: ipaddr.parse(address), bits, text };
}

export function inNetwork({ base, bits }: Network, address: Address): boolean {
  return address.kind() === base.kind() && address.match(base, bits);
}

export function coversNetwork(outer: Network, inner: Network): boolean {
  return outer.bits <= inner.bits && inNetwork(outer, inner.base);
}
