// The upstreams and the policy of the mixed load. A path is /AREA/CALL/CONDUCT, and the upstream behaves as it says.
import { once } from 'node:events';
import { constants } from 'node:http2';
import { createServer } from 'node:net';
import { WebSocketServer } from 'ws';
import { SECRET } from '../audit/gateways.ts';
import { grantSecrets } from '../kube/rights.ts';
import type { ApiServer } from '../support/api-server.ts';
import { bearer, permission } from '../support/manifests.ts';
import { type Handler, startUpstream } from '../support/upstream.ts';
import { NAMESPACE } from './fleet.ts';

export const answerTo = (url: string): string => url.repeat(url.endsWith('/large') ? 10_000 : 10);

/** Only an HTTP/2 request has a `stream`. In HTTP/1.1 it takes raw bytes to lie about a length. */
export const CONDUCTS: Record<string, (request: any, response: any, body: string) => unknown> = {
  plain: (_, response, body) => response.end(body),
  large: (_, response, body) => response.end(body),
  stall: () => {},
  reset: ({ stream, socket }) => (stream ? stream.close(constants.NGHTTP2_INTERNAL_ERROR) : socket.destroy()),
  cut: ({ stream, socket }, response, body) =>
    response.write(body.slice(0, 20), () => (stream ?? socket).destroy(new Error('cut'))),
  short: ({ stream, socket }, response, body) =>
    stream
      ? response.writeHead(200, { 'content-length': body.length }).end(body.slice(1))
      : socket.end(`HTTP/1.1 200 OK\r\ncontent-length: ${body.length}\r\n\r\n${body.slice(1)}`),
  // What is too much is a whole answer, which the next call on that connection must not get.
  long: ({ stream, socket }, response, body) => {
    const more = `${body}HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nforged`;
    if (stream) response.writeHead(200, { 'content-length': body.length }).end(more);
    else socket.write(`HTTP/1.1 200 OK\r\ncontent-length: ${body.length}\r\n\r\n${more}`);
  },
};

export async function startShop(api: ApiServer) {
  /** By URL: how often it arrived, and how often with a whole body. */
  const arrivals = new Map<string, { count: number; whole: number }>();
  const waiting = new Map<string, () => void>();
  const arrive = (url: string) => {
    const arrival = arrivals.get(url) ?? { count: 0, whole: 0 };
    arrivals.set(url, arrival);
    arrival.count++;
    waiting.get(url)?.();
    return arrival;
  };
  const handler: Handler = (request, response, recorded) => {
    const url = request.url as string;
    const arrival = arrive(url);
    request
      .on('error', () => {})
      .on('end', () => {
        if (!recorded.complete) return;
        arrival.whole++;
        CONDUCTS[url.split('/')[3]](request, response, answerTo(url));
      });
    for (const upstream of upstreams) upstream.take();
  };
  const upstreams = await Promise.all(
    (['https', 'h2'] as const).map((protocol) => startUpstream({ protocol, handler, early: true })),
  );
  new WebSocketServer({ server: upstreams[0].server }).on('connection', (socket, { url }) => {
    arrive(url as string);
    socket.on('error', () => {}).on('message', () => socket.send(answerTo(url as string)));
  });
  // The same ports at an address that no permission opens, for a name that moves.
  let strays = 0;
  const decoys = upstreams.map(({ port }) =>
    createServer((socket) => (strays++, socket.destroy())).listen(port, '127.0.0.2'),
  );
  await Promise.all(decoys.map((decoy) => once(decoy, 'listening')));

  const origins = upstreams.map(({ origin }) => origin);
  const grant = (area: string, more = {}, ruleMore = {}) => {
    const paths = [`/${area}/**`];
    const conditions = [{ expression: 'body.amount <= 100' }];
    const rules = [
      { name: 'read', methods: ['GET'], paths, websocket: true, ...ruleMore },
      { name: 'pay', methods: ['POST'], paths, body: { contentTypes: ['application/json'] }, conditions },
      { name: 'upload', methods: ['PUT'], paths, body: { contentTypes: ['application/json'] } },
    ];
    return permission(area, { credential: 'tracker', origins, networks: ['127.0.0.1/32'], rules, ...more });
  };
  await api.apply(...bearer('tracker', SECRET, origins), grant('open'));
  await grantSecrets(api, NAMESPACE, ['tracker']);
  return {
    origins,
    host: upstreams[0].host,
    /** A permission for the paths under /AREA. */
    grant,
    arrivals,
    waiting,
    strays: () => strays,
    stop: () =>
      Promise.all([
        ...upstreams.map((upstream) => upstream.stop()),
        ...decoys.map((decoy) => once(decoy.close(), 'close')),
      ]),
  };
}

export type Shop = Awaited<ReturnType<typeof startShop>>;
