import assert from 'node:assert/strict';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { HEAD_LIMIT_MS } from '../../src/gateway/proxy/connections.ts';
import { NAMED, sealedIn, startSealed, trackerPolicy } from '../audit/gateways.ts';
import { request, tunnel } from '../support/client.ts';

test('a client that stalls in its head or its body, and an upstream that stalls, leave one outcome each', async (t) => {
  const silent = createServer((socket) => socket.resume().on('error', () => {}));
  await once(silent.listen(0, '127.0.0.1'), 'listening');
  t.after(() => silent.close());
  const host = `api.example.test:${(silent.address() as AddressInfo).port}`;
  const origin = `https://${host}`;
  const gateway = await startSealed({ manifests: trackerPolicy(origin) });
  t.after(() => gateway.stop());

  async function stall(bytes: string) {
    const socket = await tunnel(gateway, origin);
    socket.write(bytes);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 408/);
    socket.destroy();
  }
  async function dawdle() {
    const socket = await tunnel(gateway, origin);
    socket.write('GET /dawdled HTTP/1.1\r\n');
    await sleep(HEAD_LIMIT_MS - 6000);
    socket.write(`host: ${host}\r\negress-credential: tracker\r\n\r\n`);
    assert.match(String(await once(socket, 'data')), /^HTTP\/1.1 403/);
    socket.destroy();
  }
  const head = `POST /ok/body HTTP/1.1\r\nhost: ${host}\r\negress-credential: tracker\r\ncontent-type: application/json\r\n`;
  await Promise.all([
    dawdle(),
    stall(head),
    stall(`${head}content-length: 9\r\n\r\n{`),
    request(gateway, `${origin}/ok/upstream`, { headers: NAMED }),
  ]);
  await gateway.stop('SIGTERM');

  const sealed = await sealedIn(gateway);
  assert.deepEqual(
    sealed.map(({ path = 'head', outcome, reason, sent }) => `${path} ${outcome} ${reason} ${sent}`).sort(),
    [
      '/dawdled policy-denied path-not-allowed false',
      '/ok/body cancelled client-timeout false',
      '/ok/upstream network-error upstream-tls-failed false',
      'head cancelled client-timeout false',
    ],
  );
});
