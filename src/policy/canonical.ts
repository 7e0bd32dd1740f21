import { Refusal } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import { type Action, type HeaderList, headerValue, type RawRequest, withoutBlanks } from './action.ts';
import type { Grants } from './grants.ts';
import { HOP_HEADERS } from './header-lists.ts';
import { namedByHeader, namedByParameter } from './naming.ts';
import { type Origin, parseOrigin } from './origin.ts';
import { parsePath } from './path.ts';
import { parseQuery, type QueryParameter } from './query.ts';

/** Common servers take 100. */
export const MAX_HEADERS = 256;
/** A request's line and headers. Signed URLs and Kerberos tickets pass node:http's default of 16 KiB. */
export const MAX_HEAD_BYTES = 64 * 1024;
export const HEAD_TOO_LARGE = malformed(`The head is over ${MAX_HEAD_BYTES} bytes.`);

const METHOD = /^[A-Z][-A-Z]{0,31}$/;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
/** One media type. A comma outside quotes would start a second, and servers differ on which counts. */
const CONTENT_TYPE = /^([\w!#$&^.+-]+\/[\w!#$&^.+-]+)[ \t]*(?:;(?:[^",]|"(?:[^"\\]|\\.)*")*)?$/;
const NO_QUERY: readonly QueryParameter[] = [];

/** For a head that no parser has held to the limit. */
export function oversizedHead(target: string, headers: HeaderList): Refusal | undefined {
  return headers.reduce((sum, text) => sum + text.length, target.length) > MAX_HEAD_BYTES ? HEAD_TOO_LARGE : undefined;
}

function malformed(detail: string): Refusal {
  return new Refusal('malformed-request', detail);
}

/** Splits an absolute URL without rewriting any of it, as `new URL` would. */
export function splitUrl(url: string): Pick<RawRequest, 'scheme' | 'authority' | 'target'> | undefined {
  const [, scheme, authority, rest] = /^([A-Za-z][A-Za-z0-9+.-]*):\/\/([^/?#]*)(.*)$/s.exec(url) ?? [];
  if (scheme === undefined || authority === undefined || rest === undefined) return undefined;
  return { scheme: scheme.toLowerCase(), authority, target: rest.startsWith('/') ? rest : `/${rest}` };
}

/** For requests that no HTTP parser has seen: the tool door's and the offline commands'. */
export function requestFromUrl(
  method: string,
  url: string,
  headers: HeaderList,
  bodyLength: number | undefined,
): RawRequest | Refusal {
  const parts = splitUrl(url);
  if (!parts) return new Refusal('invalid-url', 'The URL must start with https:// or http://.');
  const oversized = oversizedHead(url, headers);
  if (oversized) return oversized;
  let websocket = false;
  const trimmed: string[] = [];
  for (let at = 0; at < headers.length; at += 2) {
    const [name, value] = [headers[at] as string, headers[at + 1] as string];
    if (!TOKEN.test(name) || /[^\t\x20-\x7e\x80-\xff]/.test(value)) {
      return malformed(`The header ${quote(name)} has a character that HTTP does not allow.`);
    }
    websocket ||= name.toLowerCase() === 'upgrade' && value.trim().toLowerCase() === 'websocket';
    trimmed.push(name, withoutBlanks(value));
  }
  return { method, ...parts, headers: trimmed, bodyLength, websocket };
}

/** A repeated header is one list (RFC 9110 section 5.3). Joined, it cannot be judged by one value and obeyed by another. */
function addHeader(headers: string[], name: string, value: string): void {
  for (let at = 0; at < headers.length; at += 2) {
    if (headers[at] !== name) continue;
    headers[at + 1] += `${name === 'cookie' ? ';' : ','} ${value}`;
    return;
  }
  headers.push(name, value);
}

/** The headers that are the agent's message to the upstream. Credential names found on the way go into `names`. */
function ownHeaders(request: RawRequest, origin: Origin, grants: Grants, names: string[]): string[] | Refusal {
  const headers: string[] = [];
  for (let at = 0; at < request.headers.length; at += 2) {
    const name = (request.headers[at] as string).toLowerCase();
    const value = request.headers[at + 1] as string;
    switch (name) {
      case 'host':
        if (value === origin.authority || parseOrigin(origin.scheme, value)?.text === origin.text) continue;
        return new Refusal('host-mismatch', `The Host header is ${quote(value)}, but the call is to ${origin.text}.`);
      case 'transfer-encoding':
        if (value.toLowerCase() === 'chunked') continue;
        return malformed('The only transfer coding is "chunked".');
      case 'content-length':
      case 'expect':
        continue;
      case 'te':
        if (/\btrailers\b/i.test(value) && !headerValue(headers, name)) headers.push(name, 'trailers');
        continue;
      case 'content-type':
      case 'content-encoding':
        if (headerValue(headers, name) !== undefined) return malformed(`The header ${quote(name)} is given twice.`);
    }
    if (HOP_HEADERS.has(name)) continue;
    const named = namedByHeader(name, value, grants);
    if (named.length > 0) names.push(...named);
    else if (!name.startsWith('egress-')) addHeader(headers, name, value);
  }
  return headers;
}

function withoutPlaceholders(
  target: string,
  mark: number,
  grants: Grants,
  names: string[],
): Pick<Action, 'target' | 'query'> | Refusal {
  const all = parseQuery(target.slice(mark + 1));
  if (all instanceof Refusal) return all;
  const query = all.filter((parameter) => {
    const named = namedByParameter(parameter, grants);
    names.push(...named);
    return named.length === 0;
  });
  if (query.length === all.length) return { target, query };
  const rest = query.map(({ raw }) => raw).join('&');
  return { target: rest === '' ? target.slice(0, mark) : target.slice(0, mark + 1) + rest, query };
}

/** Parses a request, once. `grants` only tells where this agent's placeholders count. */
export function canonicalize(request: RawRequest, grants: Grants): Action | Refusal {
  const { method, target, bodyLength, websocket } = request;
  if (!METHOD.test(method) || method === 'CONNECT') return malformed(`${quote(method)} is not a method to forward.`);
  const origin = parseOrigin(request.scheme, request.authority);
  // The authority is not quoted, since it may hold a password.
  if (!origin) return new Refusal('invalid-url', 'The URL must be http(s)://HOST[:PORT], in the standard spelling.');
  if (!target.startsWith('/') || target.includes('#')) {
    return new Refusal('invalid-url', 'The URL must have a path that starts with "/", and no fragment.');
  }
  if (websocket && (method !== 'GET' || bodyLength !== 0)) return malformed('A WebSocket opens with a bodiless GET.');
  if (request.headers.length > 2 * MAX_HEADERS) return malformed(`The request has more than ${MAX_HEADERS} headers.`);
  const names: string[] = [];
  const headers = ownHeaders(request, origin, grants, names);
  if (headers instanceof Refusal) return headers;

  const mark = target.indexOf('?');
  const path = mark === -1 ? target : target.slice(0, mark);
  const segments = parsePath(path);
  const queried = mark === -1 ? undefined : withoutPlaceholders(target, mark, grants, names);
  const declared = bodyLength === 0 ? undefined : headerValue(headers, 'content-type');
  const contentType = declared && CONTENT_TYPE.exec(declared)?.[1]?.toLowerCase();
  let defect: Refusal | undefined;
  if (segments instanceof Refusal) defect = segments;
  else if (queried instanceof Refusal) defect = queried;
  else if (declared && !contentType) defect = malformed(`${quote(declared)} is not one media type.`);
  else if (names.some((name) => name !== names[0])) {
    defect = new Refusal('credential-ambiguous', `The request names ${quoteAll(names)}.`);
  }
  const parsed = queried instanceof Refusal ? undefined : queried;
  return {
    method,
    origin,
    path,
    segments: segments instanceof Refusal ? [] : segments,
    target: parsed?.target ?? target,
    query: parsed?.query ?? NO_QUERY,
    headers,
    bodyLength,
    contentType: contentType || undefined,
    websocket,
    credentialName: names[0],
    defect,
  };
}
