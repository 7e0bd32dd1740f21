import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { isIP } from 'node:net';
import { Option } from 'commander';
import type { Ceilings } from '../../policy/model.ts';
import { percentDecode } from '../../policy/spelling.ts';
import { type Bypass, CompanyProxy, parseBypass } from '../../upstream/company-proxy.ts';
import { dialDirectly, hostAndPort } from '../../upstream/dialler.ts';
import { type OwnAddress, OwnListeners } from '../../upstream/own-listeners.ts';
import { namesFrom, systemNames } from '../../upstream/resolver.ts';
import type { UpstreamOptions } from '../../upstream/upstreams.ts';
import { argument, endpoint, repeated } from '../options.ts';

export interface UpstreamFlags {
  readonly dns?: string[];
  readonly upstreamCa?: string[];
  readonly upstreamProxy?: string;
  readonly upstreamProxyBypass?: Bypass[];
  readonly upstreamProxyResolves?: boolean;
  readonly ownAddress?: OwnAddress[];
}

const nameServer = argument((text) => {
  const { host, port } = isIP(text) === 0 ? endpoint(text) : { host: text, port: 53 };
  return isIP(host) === 0 || port === 0 ? undefined : hostAndPort(host, port);
}, 'ADDRESS:PORT');

function ownAddress(text: string): OwnAddress {
  const lower = text.toLowerCase();
  return isIP(lower) !== 0 || !lower.includes(':') ? { host: lower, port: undefined } : endpoint(lower);
}

export function upstreamOptions(): Option[] {
  return [
    new Option('--dns <address:port>', "a name server to ask instead of the system's (repeatable)").argParser(
      repeated(nameServer),
    ),
    new Option('--upstream-ca <file>', 'certificates to trust beside the public roots (repeatable)').argParser(
      repeated(String),
    ),
    new Option('--upstream-proxy <url>', 'a company proxy to go through').env('EGRESS_WARDEN_UPSTREAM_PROXY'),
    new Option('--upstream-proxy-bypass <host-or-cidr>', 'reached without that proxy (repeatable)').argParser(
      repeated(argument(parseBypass, 'a host, *.domain or CIDR')),
    ),
    new Option('--upstream-proxy-resolves', 'leave names for that proxy to resolve, so that no address is vetted'),
    new Option('--own-address <host[:port]>', 'another way that agents reach this gateway (repeatable)').argParser(
      repeated(ownAddress),
    ),
  ];
}

function readRoots(file: string): string {
  const text = readFileSync(file, 'utf8');
  try {
    new X509Certificate(text);
  } catch {
    throw new Error(`--upstream-ca: ${file} holds no certificate in PEM form.`);
  }
  return text;
}

function companyProxy(flags: UpstreamFlags): CompanyProxy | undefined {
  const { upstreamProxy, upstreamProxyBypass: bypass = [], upstreamProxyResolves: resolves = false } = flags;
  if (!upstreamProxy) {
    if (resolves || bypass.length > 0) throw new Error('--upstream-proxy-bypass and -resolves need --upstream-proxy.');
    return undefined;
  }
  // Checked here and not by commander, which would print the URL with its password.
  const url = URL.parse(upstreamProxy);
  if (!url || !/^https?:$/.test(url.protocol) || percentDecode(url.username + url.password) === undefined)
    throw new Error('--upstream-proxy must be http(s)://[USER:PASSWORD@]HOST:PORT, with "%" written as %25.');
  return new CompanyProxy({ url, bypass, resolves });
}

export function upstreamFrom(flags: UpstreamFlags, ceilings: Ceilings): UpstreamOptions {
  return {
    names: flags.dns ? namesFrom(flags.dns) : systemNames,
    dial: dialDirectly,
    extraRoots: flags.upstreamCa?.map(readRoots) ?? [],
    proxy: companyProxy(flags),
    own: new OwnListeners(flags.ownAddress ?? []),
    ceilings,
  };
}
