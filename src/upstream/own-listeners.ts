import { networkInterfaces } from 'node:os';
import { type Destination, parseDestination } from '../policy/address.ts';
import type { Origin } from '../policy/origin.ts';

export interface OwnAddress {
  readonly host: string;
  /** Absent: the port that the proxy listens on. */
  readonly port: number | undefined;
}

function spelling(host: string): string {
  return parseDestination(host)?.judged.toString() ?? host;
}

/** Where this gateway itself can be reached, which no permission opens. */
export class OwnListeners {
  readonly #hosts = new Set<string>(['localhost']);
  readonly #ports = new Set<number>();
  readonly #proxyPorts = new Set<number>();

  /** `named` are the addresses in front of it, such as its Service. */
  constructor(named: readonly OwnAddress[]) {
    const local = Object.values(networkInterfaces()).flatMap((addresses = []) =>
      addresses.map(({ address }) => address),
    );
    for (const host of local) this.#hosts.add(spelling(host));
    for (const { host, port } of named) {
      this.#hosts.add(spelling(host));
      if (port !== undefined) this.addProxyPort(port);
    }
  }

  addPort(port: number): void {
    this.#ports.add(port);
  }

  addProxyPort(port: number): void {
    this.#ports.add(port);
    this.#proxyPorts.add(port);
  }

  /** Whether a call to `origin` is meant for the gateway's own tool door. */
  isProxy({ scheme, host, port }: Origin): boolean {
    return scheme === 'http' && this.#proxyPorts.has(port) && this.#isOwn(host, parseDestination(host));
  }

  hasName(host: string): boolean {
    return this.#hosts.has(host);
  }

  includes(destinations: readonly Destination[], port: number): boolean {
    return this.#ports.has(port) && destinations.some((destination) => this.#isOwn(destination.text, destination));
  }

  #isOwn(host: string, destination: Destination | undefined): boolean {
    return destination?.judged.range() === 'loopback' || this.#hosts.has(spelling(host));
  }
}
