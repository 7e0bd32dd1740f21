// A WebSocket's last frames, when one side ends while the other is still far behind.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import type { Socket } from 'node:net';
import { after, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { WebSocket, WebSocketServer } from 'ws';
import { tunnel } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const SIZE = 64 * 1024;
/** More than the sockets on the way can hold. */
const COUNT = 256;

const upstream = await startUpstream();
const server = new WebSocketServer({ server: upstream.server as any });
const origins = [upstream.origin];
const rules = [{ name: 'live', methods: ['GET'], paths: ['/live'], websocket: true }];
const gateway = await startGateway({
  manifests: [
    ...bearer('live', 'the-real-token-0123456789', origins),
    permission('open', { origins, rules }),
    permission('keyed', { credential: 'live', origins, rules }),
  ],
});
after(() => Promise.all([gateway.stop(), upstream.stop()]));

interface End {
  webSocket: WebSocket;
  socket: Socket;
}

async function open(headers): Promise<Record<string, End>> {
  const socket = await tunnel(gateway, upstream.origin);
  const webSocket = new WebSocket(`${upstream.origin}/live`, { headers, createConnection: () => socket });
  const [[accepted, request]] = await Promise.all([once(server, 'connection'), once(webSocket, 'open')]);
  return { agent: { webSocket, socket }, upstream: { webSocket: accepted, socket: request.socket } };
}

const numbered = (index: number) => Buffer.alloc(SIZE, `${index} `);

/** Resolves once the last frame is with the system. */
function flood({ webSocket }: End, count = COUNT) {
  for (let index = 0; index < count - 1; index++) webSocket.send(numbered(index));
  return new Promise((resolve) => webSocket.send(numbered(count - 1), resolve));
}

/** Gives how many frames came whole and in order, and the close code. */
async function readSlowly({ webSocket }: End) {
  let received = 0;
  webSocket.on('message', (frame: Buffer) => {
    if (frame.equals(numbered(received))) received++;
    webSocket.pause();
    void delay(1).then(() => webSocket.resume());
  });
  const [code] = await once(webSocket, 'close');
  return { received, code };
}

for (const headers of [{}, { 'egress-credential': 'live' }]) {
  const how = `${headers['egress-credential'] ? 'with' : 'without'} a credential`;
  for (const [from, to] of [
    ['agent', 'upstream'],
    ['upstream', 'agent'],
  ]) {
    test(`every frame and the close code arrive when the ${from} closes, ${how}`, async () => {
      const ends = await open(headers);
      void flood(ends[from]);
      ends[from].webSocket.close(4000);
      assert.deepEqual(await readSlowly(ends[to]), { received: COUNT, code: 4000 });
    });

    test(`every frame arrives when the ${from} hangs up without waiting, ${how}`, async () => {
      const ends = await open(headers);
      void flood(ends[from]).then(() => ends[from].socket.destroySoon());
      assert.deepEqual(await readSlowly(ends[to]), { received: COUNT, code: 1006 });
    });

    test(`every frame still reaches the ${from} after it half-closes, ${how}`, async () => {
      const ends = await open(headers);
      void flood(ends[to]);
      ends[from].socket.end();
      assert.deepEqual(await readSlowly(ends[from]), { received: COUNT, code: 1006 });
    });
  }
}
