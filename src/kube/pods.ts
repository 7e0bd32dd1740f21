import { isIP } from 'node:net';
import ipaddr from 'ipaddr.js';
import type { Labels } from '../api/agent.ts';
import type { KubeObject } from './list-watch.ts';

export interface RawPod extends KubeObject {
  readonly spec?: { readonly serviceAccountName?: string; readonly hostNetwork?: boolean };
  readonly status?: { readonly phase?: string; readonly podIPs?: readonly { readonly ip: string }[] };
}

/** All that is held of a pod: a cluster has many, and each arrives as kilobytes. */
export interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly serviceAccount: string;
  readonly labels: Labels;
  readonly addresses: readonly string[];
}

/** One spelling for each address. A dual-stack listener reports IPv4 callers as `::ffff:a.b.c.d`. */
export function standardAddress(address: string): string {
  return isIP(address) === 6 ? ipaddr.process(address).toString() : address;
}

export function isFinished({ status }: { readonly status?: { readonly phase?: string } }): boolean {
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** Undefined for a pod that owns no address: a finished pod still shows its old one, and a host's is shared. */
export function addressedPod({ metadata, spec, status }: RawPod): Pod | undefined {
  const { namespace, name, uid, labels = {} } = metadata;
  if (isFinished({ status }) || spec?.hostNetwork || !status?.podIPs?.length || !namespace || !uid) return undefined;
  const addresses = status.podIPs.map(({ ip }) => standardAddress(ip));
  return { namespace, name, uid, serviceAccount: spec?.serviceAccountName || 'default', labels, addresses };
}

const NOBODY: readonly Pod[] = [];

/** Which pods claim each address. */
export class AddressBook {
  readonly #claims = new Map<string, readonly Pod[]>();

  at(address: string): readonly Pod[] {
    return this.#claims.get(address) ?? NOBODY;
  }

  add(pod: Pod): void {
    for (const address of pod.addresses) this.#claims.set(address, [...this.at(address), pod]);
  }

  /** By UID, so that a late delete does not evict the pod that has taken over the address. */
  remove({ uid, addresses }: Pod): void {
    for (const address of addresses) {
      const others = this.at(address).filter((pod) => pod.uid !== uid);
      if (others.length > 0) this.#claims.set(address, others);
      else this.#claims.delete(address);
    }
  }
}
