// A model may think for minutes, before its answer or in the middle of it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { WebSocket, WebSocketServer } from 'ws';
import { curl, tunnel } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { type Handler, startUpstream } from '../support/upstream.ts';

/** Past the 30, 60 and 120 seconds at which proxies tend to give up. */
const PAUSE_MS = 130_000;

const handler: Handler = async ({ url }, response) => {
  if (url === '/midway') response.write('data: one\n\n');
  await delay(PAUSE_MS);
  response.end('data: two\n\n');
};
const upstreams = [await startUpstream({ handler }), await startUpstream({ handler, protocol: 'h2' })];
const origins = upstreams.map(({ origin }) => origin);
const rules = [{ name: 'think', methods: ['GET'], paths: ['/before', '/midway', '/live'], websocket: true }];
const gateway = await startGateway({
  manifests: [
    ...bearer('model', 'the-real-token-0123456789', origins),
    permission('model', { credential: 'model', autoAttach: true, origins, rules }),
  ],
});
after(() => Promise.all([gateway, ...upstreams].map((server) => server.stop())));

async function overWebSocket() {
  const [{ server, origin }] = upstreams;
  new WebSocketServer({ server: server as any }).on('connection', (socket) =>
    setTimeout(() => socket.send('two'), PAUSE_MS),
  );
  const socket = await tunnel(gateway, origin);
  const client = new WebSocket(`${origin}/live`, { createConnection: () => socket });
  assert.equal(`${(await Promise.race([once(client, 'message'), once(client, 'close')]))[0]}`, 'two');
}

async function overHttp(version: string, origin: string, path: string, expected: string) {
  const { status, stdout, stderr } = await curl(gateway, [version, origin + path], { timeoutMs: 2 * PAUSE_MS });
  assert.deepEqual([status, stdout], [0, expected], stderr);
}

test('two minutes of silence cut no answer, over either version on either hop, and no WebSocket', async () => {
  const calls = ['--http1.1', '--http2'].flatMap((version) =>
    origins.flatMap((origin) => [
      overHttp(version, origin, '/before', 'data: two\n\n'),
      overHttp(version, origin, '/midway', 'data: one\n\ndata: two\n\n'),
    ]),
  );
  await Promise.all([...calls, overWebSocket()]);
});
