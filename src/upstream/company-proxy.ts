import { isIP, type Socket } from 'node:net';
import type { SecureContext } from 'node:tls';
import { Client } from 'undici';
import { parseDestination } from '../policy/address.ts';
import { inNetwork, type Network, parseNetwork } from '../policy/network.ts';
import { coversHost, type OriginPattern, parseOriginPattern } from '../policy/origin.ts';
import { type Dialler, hostAndPort } from './dialler.ts';

export type Bypass = Network | OriginPattern;

/** A host, `*.domain` or CIDR. */
export function parseBypass(text: string): Bypass | undefined {
  return parseNetwork(text) ?? parseOriginPattern(`https://${isIP(text) === 6 ? `[${text}]` : text}`);
}

export interface CompanyProxyOptions {
  readonly url: URL;
  readonly bypass: readonly Bypass[];
  /** Names go to the proxy unresolved, so their addresses are not vetted. */
  readonly resolves: boolean;
}

/** The proxy that is a network's only way out. Every call goes in a CONNECT tunnel, so the proxy changes none of it. */
export class CompanyProxy {
  readonly #options: CompanyProxyOptions;
  readonly #headers: Record<string, string> = {};

  constructor(options: CompanyProxyOptions) {
    this.#options = options;
    const { username, password } = options.url;
    if (username === '') return;
    const pair = decodeURIComponent(`${username}:${password}`);
    this.#headers['proxy-authorization'] = `Basic ${Buffer.from(pair).toString('base64')}`;
  }

  resolves(host: string): boolean {
    return this.#options.resolves && isIP(host) === 0 && !this.#bypasses(host, host);
  }

  dialler(direct: Dialler, trust: SecureContext): Dialler {
    return async (address, port, host, signal) => {
      if (this.#bypasses(host, address)) return direct(address, port, host, signal);
      const client = new Client(this.#options.url.origin, { allowH2: false, connect: { secureContext: trust } });
      try {
        const path = hostAndPort(address, port);
        const { statusCode, socket } = await client.connect({
          path,
          headers: { ...this.#headers, host: path },
          signal,
        });
        if (statusCode >= 200 && statusCode < 300) return socket as Socket;
        socket.on('error', () => {}).destroy();
        throw Object.assign(new Error('refused'), { code: `the upstream proxy answered ${statusCode}` });
      } finally {
        void client.close();
      }
    };
  }

  #bypasses(host: string, address: string): boolean {
    const judged = parseDestination(address)?.judged;
    return this.#options.bypass.some((entry) =>
      'bits' in entry ? judged !== undefined && inNetwork(entry, judged) : coversHost(entry, { host }),
    );
  }
}
