import { once } from 'node:events';
import { mkdir, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { type AddressInfo, isIP } from 'node:net';
import { join } from 'node:path';
import { sendJson } from '../api/json-answer.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { connectToSocket, SOCKET_FILE, withSocketPath } from './socket.ts';

/** It may throw or reject: the caller then gets 500, or a broken stream if the answer has begun. */
type OperatorHandler = (request: IncomingMessage, response: ServerResponse) => void | Promise<void>;

/**
 * The channel for what agents and the open admin port must never see. It has no authentication of its own: reaching it
 * takes the state folder's owner or, in a cluster, `pods/portforward`.
 */
export interface Operator {
  /** The loopback port, if it has one, which no permission may reach. */
  readonly address: AddressInfo | undefined;
  /** The longest prefix that fits wins. */
  route(method: string, pathPrefix: string, handler: OperatorHandler): void;
  close(): Promise<void>;
}

interface OperatorOptions {
  readonly stateDir: string;
  /** A loopback address to listen on, in place of the socket in the state folder. */
  readonly listen?: { readonly host: string; readonly port: number } | undefined;
  readonly log: Log;
}

/** A web page can aim a browser at a loopback port, but cannot choose these headers. */
function isFromBrowser({ headers }: IncomingMessage): boolean {
  return headers.origin !== undefined || !/^(localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/.test(headers.host ?? '');
}

async function listenOnSocket(server: Server, stateDir: string): Promise<void> {
  await mkdir(stateDir, { recursive: true, mode: 0o700 });
  const running = await connectToSocket(stateDir);
  running?.destroy();
  if (running) throw new Error(`Another gateway is running on ${stateDir}. Give this one its own --state-dir.`);
  await rm(join(stateDir, SOCKET_FILE), { force: true });
  await withSocketPath(stateDir, async (path) => {
    // Binding is synchronous, so the socket is never open to other users, not even briefly.
    const mask = process.umask(0o077);
    server.listen(path);
    process.umask(mask);
    await once(server, 'listening');
  });
}

async function listenOnLoopback(server: Server, host: string, port: number): Promise<void> {
  if (host !== '::1' && !(isIP(host) === 4 && host.startsWith('127.'))) {
    throw new Error(`--operator-listen must be a loopback address such as 127.0.0.1:${port}, not ${host}.`);
  }
  await once(server.listen(port, host), 'listening');
}

export async function openOperator({ stateDir, listen, log }: OperatorOptions): Promise<Operator> {
  const routes: { method: string; prefix: string; handler: OperatorHandler }[] = [];

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (isFromBrowser(request)) return sendJson(response, { message: 'This port is not for browsers.' }, 403);
    const route = routes.find(({ method, prefix }) => method === request.method && request.url?.startsWith(prefix));
    if (!route) return sendJson(response, { message: 'No such path.' }, 404);
    try {
      await route.handler(request, response);
    } catch (error) {
      log.warn({ route: route.prefix, error: errorMessage(error) }, "an operator's request failed");
      if (response.headersSent) response.destroy();
      else sendJson(response, { message: errorMessage(error) }, 500);
    }
  }

  const server = createServer((request, response) => void answer(request, response));
  await (listen ? listenOnLoopback(server, listen.host, listen.port) : listenOnSocket(server, stateDir));
  server.on('error', (error) => log.error({ error: error.message }, 'the operator channel failed to accept'));

  return {
    address: listen && (server.address() as AddressInfo),
    route(method, prefix, handler) {
      routes.push({ method, prefix, handler });
      routes.sort((a, b) => b.prefix.length - a.prefix.length);
    },
    async close() {
      if (!listen) await rm(join(stateDir, SOCKET_FILE), { force: true });
      server.closeAllConnections();
      await server[Symbol.asyncDispose]();
    },
  };
}
