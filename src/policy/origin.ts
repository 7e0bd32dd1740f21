import { isIP } from 'node:net';
import { domainToASCII } from 'node:url';
import ipaddr from 'ipaddr.js';
import { LRUCache } from 'lru-cache';

type Scheme = 'http' | 'https';

export interface Origin {
  readonly scheme: Scheme;
  /** Lower-case A-labels without a final dot, or an IP address without brackets. */
  readonly host: string;
  readonly port: number;
  /** Host and port as the Host header gives them: no default port. */
  readonly authority: string;
  /** `scheme://authority`. */
  readonly text: string;
}

/** An origin whose host may be `*` (any public host) or `*.suffix` (any subdomain). */
export type OriginPattern = Origin;

const DEFAULT_PORTS = { http: 80, https: 443 } as const;
/** The longest name, a final dot and a port. */
const MAX_AUTHORITY_LENGTH = 260;
const AUTHORITY = /^(?:\[([0-9a-fA-F:.]+)\]|([^\s:/?#@[\]\\%]+))(?::([1-9][0-9]{0,4}))?$/;
const HOST_NAME = /^[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63})*$/;
/** Resolvers read such a name as an IPv4 address: `0x7f.1`, `2130706433`. */
const ENDS_IN_NUMBER = /(?:^|\.)(?:[0-9]+|0x[0-9a-f]*)$/;

function canonicalName(text: string): string | undefined {
  if (isIP(text) === 4) return text;
  const name = (/^[\x21-\x7e]+$/.test(text) ? text.toLowerCase() : domainToASCII(text)).replace(/\.$/, '');
  // An address that only appears after Unicode mapping or dropping a dot is not in the standard spelling.
  return name.length <= 253 && HOST_NAME.test(name) && !ENDS_IN_NUMBER.test(name) ? name : undefined;
}

function canonicalIPv6(text: string): string | undefined {
  if (isIP(text) !== 6) return undefined;
  const address = ipaddr.IPv6.parse(text);
  const standard = address.toRFC5952String();
  const dotted = address.isIPv4MappedAddress() ? `::ffff:${address.toIPv4Address().toString()}` : standard;
  return [standard, dotted].includes(text.toLowerCase()) ? standard : undefined;
}

function canonicalPattern(text: string): string | undefined {
  if (text === '*') return text;
  if (!text.startsWith('*.')) return canonicalName(text);
  const suffix = canonicalName(text.slice(2));
  return suffix === undefined || isIP(suffix) !== 0 ? undefined : `*.${suffix}`;
}

function build(scheme: Scheme, host: string, port: number): Origin {
  const authority = `${host.includes(':') ? `[${host}]` : host}${port === DEFAULT_PORTS[scheme] ? '' : `:${port}`}`;
  return { scheme, host, port, authority, text: `${scheme}://${authority}` };
}

function parse(scheme: string, authority: string, readName: typeof canonicalName): Origin | undefined {
  const [, literal, name, digits] = AUTHORITY.exec(authority) ?? [];
  if (scheme !== 'http' && scheme !== 'https') return undefined;
  const host = literal === undefined ? readName(name ?? '') : canonicalIPv6(literal);
  const port = digits === undefined ? DEFAULT_PORTS[scheme] : Number(digits);
  return host === undefined || port > 65_535 ? undefined : build(scheme, host, port);
}

/** Later stages remember what they know of an origin by its object, so a busy origin should keep one. */
const RECENT_ORIGINS = 4096;
const recent = {
  http: new LRUCache<string, Origin>({ max: RECENT_ORIGINS }),
  https: new LRUCache<string, Origin>({ max: RECENT_ORIGINS }),
};

export function parseOrigin(scheme: string, authority: string): Origin | undefined {
  if ((scheme !== 'http' && scheme !== 'https') || authority.length > MAX_AUTHORITY_LENGTH) return undefined;
  let origin = recent[scheme].get(authority);
  if (!origin && (origin = parse(scheme, authority, canonicalName))) recent[scheme].set(authority, origin);
  return origin;
}

export function parseOriginPattern(text: string): OriginPattern | undefined {
  const [, scheme = '', authority = ''] = /^([A-Za-z]+):\/\/([^/]*)\/?$/.exec(text) ?? [];
  return parse(scheme.toLowerCase(), authority, canonicalPattern);
}

/** Whether every host that `inner` stands for is one that `outer` stands for. */
export function coversHost(outer: OriginPattern, inner: Pick<OriginPattern, 'host'>): boolean {
  if (outer.host === '*' || outer.host === inner.host) return true;
  return outer.host.startsWith('*.') && inner.host.endsWith(outer.host.slice(1));
}

/** Whether every origin that `inner` stands for is one that `outer` stands for. */
export function coversOrigin(outer: OriginPattern, inner: OriginPattern): boolean {
  return outer.scheme === inner.scheme && outer.port === inner.port && coversHost(outer, inner);
}

/** The text of every pattern that covers `origin`, narrowest first. */
export function patternsCovering({ scheme, host, port, text }: Origin): string[] {
  const patterns = [text];
  if (isIP(host) === 0) {
    for (let dot = host.indexOf('.'); dot !== -1; dot = host.indexOf('.', dot + 1)) {
      patterns.push(build(scheme, `*${host.slice(dot)}`, port).text);
    }
  }
  patterns.push(build(scheme, '*', port).text);
  return patterns;
}
