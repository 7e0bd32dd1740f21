import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import http from 'node:http';
import http2 from 'node:http2';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { join } from 'node:path';
import { createAuthority, issueServerCertificate } from '../../src/pki/issue.ts';
import { scratchDir } from './scratch.ts';

/** The CA of every test upstream. `startGateway` trusts it. */
export const upstreamAuthority = await createAuthority();
export const upstreamCaFile = join(scratchDir(), 'upstream-ca.crt');
writeFileSync(upstreamCaFile, upstreamAuthority.cert);

export interface Recorded {
  method: string;
  /** Path and query, as sent. */
  url: string;
  httpVersion: string;
  headers: http.IncomingHttpHeaders;
  rawHeaders: string[];
  /** What has arrived so far. */
  readonly body: Buffer;
  /** Whether the body has ended. */
  complete: boolean;
}

export type Handler = (request: http.IncomingMessage, response: http.ServerResponse, recorded: Recorded) => unknown;

export interface UpstreamOptions {
  /** `https` is HTTP/1.1 only, and `h2` offers both versions. */
  protocol?: 'http' | 'https' | 'h2';
  /** The name in `origin` and in the certificate. */
  host?: string;
  address?: string;
  /** By default: 200 and `ok`. */
  handler?: Handler;
  /** Call the handler when the head arrives, and not once the body has ended. */
  early?: boolean;
  /** More options for the TLS server, such as another `cert` and `key`, or `requestCert`. */
  tls?: https.ServerOptions;
}

async function createServer({ protocol, host, tls }: UpstreamOptions & { host: string }) {
  if (protocol === 'http') return http.createServer();
  const { cert, key } = await issueServerCertificate(upstreamAuthority, [host]);
  const options = { cert, key, ...tls };
  return protocol === 'h2' ? http2.createSecureServer({ ...options, allowHTTP1: true }) : https.createServer(options);
}

/** A server on loopback that records each request as its head arrives. */
export async function startUpstream(options: UpstreamOptions = {}) {
  const { protocol = 'https', host = 'api.example.test', address = '127.0.0.1', early = false } = options;
  const server = await createServer({ ...options, host });
  await once(server.listen(0, address), 'listening');
  const { port } = server.address() as AddressInfo;
  const sockets = new Set<Socket>();
  const upstream = {
    origin: `${protocol === 'http' ? 'http' : 'https'}://${host.includes(':') ? `[${host}]` : host}:${port}`,
    host,
    port,
    /** For other events, such as `upgrade`. */
    server,
    /** Assign to it to answer differently from now on. */
    handler: options.handler ?? (((_request, response) => response.end('ok')) as Handler),
    requests: [] as Recorded[],
    /** How many connections were ever accepted. */
    connections: 0,
    /** The requests since the last `take`. */
    take: () => upstream.requests.splice(0),
    async stop() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
  server.on('connection', (socket: Socket) => {
    upstream.connections += 1;
    sockets.add(socket.on('close', () => sockets.delete(socket)));
  });
  server.on('request', (request, response) => {
    const { method, url, httpVersion, headers, rawHeaders } = request;
    const chunks: Buffer[] = [];
    const recorded: Recorded = {
      method,
      url,
      httpVersion,
      headers,
      rawHeaders,
      complete: false,
      get body() {
        return Buffer.concat(chunks);
      },
    };
    upstream.requests.push(recorded);
    request.on('data', (chunk: Buffer) => chunks.push(chunk));
    request.on('end', () => {
      recorded.complete = !request.aborted;
      if (!early && recorded.complete) upstream.handler(request, response, recorded);
    });
    if (early) upstream.handler(request, response, recorded);
  });
  return upstream;
}

export type Upstream = Awaited<ReturnType<typeof startUpstream>>;
