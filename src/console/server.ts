import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { sendJson } from '../api/json-answer.ts';
import type { Log } from '../api/log.ts';
import { printable } from '../api/text.ts';
import { Ledger } from '../approvals/ledger.ts';
import { watchCalls } from './call-watch.ts';
import { Feed } from './feed.ts';
import { routesOf } from './routes.ts';
import { explain, openSeat, type SeatOptions } from './seat.ts';

const HOST = '127.0.0.1';
const TOKEN_BYTES = 24;

const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

const HEADERS = new Map([
  ['content-security-policy', CONTENT_POLICY.join('; ')],
  ['cross-origin-opener-policy', 'same-origin'],
  ['cross-origin-resource-policy', 'same-origin'],
  // Under no-referrer, browsers may send "Origin: null" with our own POST.
  ['referrer-policy', 'same-origin'],
  ['x-content-type-options', 'nosniff'],
  ['cache-control', 'no-store'],
]);

interface ConsoleOptions extends SeatOptions {
  /** Default: a free one. */
  readonly port?: number;
}

interface RunningConsole {
  /** Whoever has it can decide as this user, until the console is closed. */
  readonly link: string;
  close(): Promise<void>;
}

/** Host stops a page whose name was rebound to loopback, and Origin stops any other page from posting. */
function isFromOwnPage({ method, headers: { host, origin }, socket }: IncomingMessage): boolean {
  const ownHost = host === `${HOST}:${socket.localPort}` || host === `localhost:${socket.localPort}`;
  return ownHost && (origin === undefined ? method === 'GET' : origin === `http://${host}`);
}

function sameToken(given: string, token: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', token, 'buffer'));
}

export async function startConsole(options: ConsoleOptions): Promise<RunningConsole> {
  let feed: Feed | undefined;
  const report = ({ error }: { error?: string }, message: string): void =>
    feed?.trouble('approvals', `This list may be out of date: ${message}${error ? ` (${error})` : ''}.`);
  const log: Log = { info: () => feed?.trouble('approvals', undefined), warn: report, error: report };
  const seat = await openSeat(options, log);
  // Missing rights should fail the command, not leave an empty page.
  await seat.store.list();
  // In the path, not in a cookie, which the browser would also hand to every other port of this machine.
  const token = randomBytes(TOKEN_BYTES).toString('base64url');
  const server = createServer();
  await once(server.listen(options.port ?? 0, HOST), 'listening');
  const ledger = new Ledger(seat.store);
  feed = new Feed(ledger, seat.place);
  const routes = routesOf(seat, ledger, feed);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    response.setHeaders(HEADERS);
    const [, given = '', path, query] = /^\/([^/?]*)\/([^?]*)\??(.*)$/.exec(request.url ?? '') ?? [];
    if (!isFromOwnPage(request) || !sameToken(given, token)) {
      return sendJson(response, { message: 'Open the link that "egress-warden console" printed.' }, 403);
    }
    const route = routes.get(`${request.method} ${path}`);
    if (!route) return sendJson(response, { message: 'No such path.' }, 404);
    try {
      await route(request, response, new URLSearchParams(query));
    } catch (error) {
      sendJson(response, { message: printable(explain(error)) }, 409);
    }
  }

  server.on('request', (request, response) => void answer(request, response));
  const closing = new AbortController();
  const watching = watchCalls(
    seat,
    { call: (call) => feed.call(call), trouble: (text) => feed.trouble('calls', text) },
    closing.signal,
  );
  return {
    link: `http://${HOST}:${(server.address() as AddressInfo).port}/${token}/`,
    async close() {
      closing.abort();
      ledger.close();
      server.closeAllConnections();
      await Promise.all([server[Symbol.asyncDispose](), seat.close(), watching]);
    },
  };
}
