import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { isIP, type Socket } from 'node:net';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import tls from 'node:tls';
import { run, type RunOptions } from './programs.ts';

/** What a client needs to know of a gateway. */
export interface Proxy {
  /** HOST:PORT. */
  proxy: string;
  /** The gateway's CA, in PEM, and the file that holds it. */
  ca: string;
  caFile: string;
  password?: string;
}

export interface RequestOptions {
  method?: string;
  /** A flat list of names and values may repeat a name. */
  headers?: http.OutgoingHttpHeaders | string[];
  body?: string | Buffer | Readable;
  signal?: AbortSignal;
}

function proxyHeaders({ password }: Proxy): Record<string, string> {
  return password === undefined ? {} : { 'proxy-authorization': `Basic ${btoa(`pod:${password}`)}` };
}

/** Sends CONNECT, and gives the answer and the socket whatever the status. */
export async function connect(gateway: Proxy, target: string, headers: http.OutgoingHttpHeaders = {}) {
  const request = http.request(`http://${gateway.proxy}`, {
    method: 'CONNECT',
    path: target,
    headers: { host: target, ...proxyHeaders(gateway), ...headers },
    agent: false,
  });
  const [response, socket, head] = await once(request.end(), 'connect');
  if (head.length > 0) socket.unshift(head);
  return { status: response.statusCode as number, headers: response.headers, socket: socket as Socket };
}

/** A verified TLS connection to `origin` through the gateway. */
export async function tunnel(gateway: Proxy, origin: string, options: tls.ConnectionOptions = {}) {
  const { hostname, port } = new URL(origin);
  const { status, headers, socket } = await connect(gateway, `${hostname}:${port || 443}`);
  if (status !== 200) {
    socket.destroy();
    throw new Error(`CONNECT was answered ${status} ${headers['egress-reason']}`);
  }
  const host = hostname.replace(/^\[|\]$/g, '');
  const secure = tls.connect({ socket, host, servername: isIP(host) ? undefined : host, ca: gateway.ca, ...options });
  await once(secure, 'secureConnect');
  return secure;
}

/** An HTTP/2 session with `origin` through the gateway. */
export async function http2Session(gateway: Proxy, origin: string) {
  const socket = await tunnel(gateway, origin, { ALPNProtocols: ['h2'] });
  return http2.connect(origin, { createConnection: () => socket });
}

/** One HTTP/1.1 request on a new connection, its path sent as written. Resolves when the response's head arrives. */
export async function openRequest(gateway: Proxy, url: string, options: RequestOptions = {}) {
  const { method = 'GET', headers = {}, body, signal } = options;
  const [, origin, host, path] = /^(https?:\/\/([^/?]*))(.*)$/s.exec(url)!;
  const socket = origin.startsWith('https:') ? await tunnel(gateway, origin) : undefined;
  const defaults = {
    host,
    ...(socket ? {} : proxyHeaders(gateway)),
    ...(body === undefined || body instanceof Readable ? {} : { 'content-length': `${Buffer.byteLength(body)}` }),
  };
  const outgoing = http.request(`http://${gateway.proxy}`, {
    method,
    signal,
    headers: Array.isArray(headers) ? [...Object.entries(defaults).flat(), ...headers] : { ...defaults, ...headers },
    ...(socket ? { path: path || '/', createConnection: () => socket } : { path: url, agent: false }),
  });
  if (body instanceof Readable) body.pipe(outgoing);
  else outgoing.end(body);
  const [response] = await once(outgoing, 'response');
  // A refusal can cut an upload short after the answer has come, and the response reports its own failures.
  outgoing.on('error', () => {});
  return response as http.IncomingMessage;
}

/** `openRequest`, read to its end. `reason` is the Egress-Reason header. */
export async function request(gateway: Proxy, url: string, options?: RequestOptions) {
  const response = await openRequest(gateway, url, options);
  const body = await buffer(response);
  return {
    status: response.statusCode!,
    headers: response.headers,
    reason: response.headers['egress-reason'] as string | undefined,
    callId: response.headers['egress-call-id'] as string | undefined,
    body,
    text: body.toString(),
    json: () => JSON.parse(body.toString()),
  };
}

export function proxyUrl({ proxy, password }: Proxy): string {
  return `http://${password === undefined ? '' : `pod:${encodeURIComponent(password)}@`}${proxy}`;
}

/** Runs the real curl through the gateway. `status` is its exit status, and `code` the last HTTP status. */
export async function curl(gateway: Proxy, args: string[], options?: RunOptions) {
  const fixed = ['--disable', '--silent', '--show-error', '--proxy', proxyUrl(gateway), '--cacert', gateway.caFile];
  const report = ['--write-out', '%{stderr}\n%{http_code} %header{egress-reason}'];
  const { status, stdout, stderr } = await run('curl', [...fixed, ...report, ...args], options);
  const cut = stderr.lastIndexOf('\n');
  const [code, reason] = stderr.slice(cut + 1).split(' ');
  return { status, code: Number(code), reason: reason || undefined, stdout, stderr: stderr.slice(0, cut) };
}
