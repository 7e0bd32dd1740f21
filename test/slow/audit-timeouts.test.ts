import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HEAD_LIMIT_MS } from '../../src/gateway/proxy/connections.ts';
import { NAMED, sealedIn, startSealed, trackerPolicy } from '../audit/gateways.ts';
import { request, tunnel } from '../support/client.ts';

/**
 * Heads are looked at every five seconds. Of these, begun a step apart, one is looked at within a step of the limit, so a
 * limit that is short by more would show. A slow machine only makes each take longer.
 */
const HEADS = 101;
const STEP_MS = 50;

test('a client that stalls in its head or its body, and an upstream that stalls, leave one outcome each', async (t) => {
  const silent = createServer((socket) => socket.resume().on('error', () => {}));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  t.after(() => silent.close());
  const host = `api.example.test:${(silent.address() as AddressInfo).port}`;
  const origin = `https://${host}`;
  const gateway = await startSealed({ manifests: trackerPolicy(origin) });
  t.after(() => gateway.stop());

  async function stall(bytes: string, afterMs = 0) {
    const socket = await tunnel(gateway, origin);
    await sleep(afterMs);
    const began = performance.now();
    socket.write(bytes);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 408/);
    socket.destroy();
    return performance.now() - began;
  }
  async function dawdle() {
    const socket = await tunnel(gateway, origin);
    socket.write('GET /dawdled HTTP/1.1\r\n');
    await sleep(HEAD_LIMIT_MS / 2);
    socket.write(`host: ${host}\r\negress-credential: tracker\r\n\r\n`);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 403/);
    socket.destroy();
  }
  const head = `POST /ok/body HTTP/1.1\r\nhost: ${host}\r\negress-credential: tracker\r\ncontent-type: application/json\r\n`;
  const [waitsMs] = await Promise.all([
    Promise.all(Array.from({ length: HEADS }, (_, at) => stall(head, at * STEP_MS))),
    dawdle(),
    stall(`${head}content-length: 9\r\n\r\n{`),
    request(gateway, `${origin}/ok/upstream`, { headers: NAMED }),
  ]);
  await gateway.stop('SIGTERM');

  const shortestMs = Math.min(...waitsMs);
  assert.ok(shortestMs >= HEAD_LIMIT_MS, `a head was cut after ${shortestMs} ms`);
  t.diagnostic(`the first head was cut after ${Math.round(shortestMs)} ms`);
  const sealed = await sealedIn(gateway);
  assert.deepEqual(
    sealed.map(({ path = 'head', outcome, reason, sent }) => `${path} ${outcome} ${reason} ${sent}`).sort(),
    [
      '/dawdled policy-denied path-not-allowed false',
      '/ok/body cancelled client-timeout false',
      '/ok/upstream network-error upstream-tls-failed false',
      ...Array(HEADS).fill('head cancelled client-timeout false'),
    ],
  );
});
