import type { IncomingMessage } from 'node:http';
import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import type { RawRequest } from '../../policy/action.ts';
import { splitUrl } from '../../policy/canonical.ts';
import { parseOrigin } from '../../policy/origin.ts';
import type { Caller } from '../../policy/source.ts';
import type { Tunnel } from './connections.ts';

export function callerOf(address: string, { headers }: IncomingMessage): Caller {
  const [, encoded] = /^basic +(\S+)$/i.exec(headers['proxy-authorization'] ?? '') ?? [];
  const pair = encoded && Buffer.from(encoded, 'base64').toString();
  return { address, password: pair && pair.slice(pair.indexOf(':') + 1) };
}

function bodyLengthOf({ headers }: IncomingMessage): number | undefined {
  return headers['transfer-encoding'] === undefined ? Number(headers['content-length'] ?? 0) : undefined;
}

/** Any other upgrade, such as Java's offer of h2c, is declined by answering the request as it is. */
export function wantsWebSocket(message: IncomingMessage): boolean {
  return (
    message.headers.upgrade?.toLowerCase() === 'websocket' && message.method === 'GET' && bodyLengthOf(message) === 0
  );
}

/** An HTTP/1 request as the pipeline takes it. Outside a tunnel, a target in origin form has no scheme. */
export function requestOf(message: IncomingMessage, tunnel: Tunnel | undefined, websocket: boolean): RawRequest {
  const url = message.url as string;
  const absolute = url.startsWith('/') ? undefined : splitUrl(url);
  return {
    method: message.method as string,
    scheme: absolute?.scheme ?? tunnel?.scheme ?? '',
    authority: absolute?.authority ?? tunnel?.authority ?? '',
    target: absolute?.target ?? url,
    headers: message.rawHeaders,
    bodyLength: bodyLengthOf(message),
    websocket,
  };
}

/** CONNECT, the TLS server name and the request must all mean one origin. The Host header is checked later. */
export function tunnelDefect({ scheme, authority, strayName }: Tunnel, request?: RawRequest): Refusal | undefined {
  if (strayName !== undefined) {
    return new Refusal('host-mismatch', `The TLS server name is ${quote(strayName)}, but CONNECT named ${authority}.`);
  }
  if (!request || (request.authority === authority && request.scheme === scheme)) return undefined;
  if (parseOrigin(request.scheme, request.authority)?.text === parseOrigin(scheme, authority)?.text) return undefined;
  return new Refusal('host-mismatch', `The request's URL is not for ${scheme}://${authority}, which CONNECT named.`);
}
