// A closed port stands for a network plugin that refuses packets. One that drops them needs real pods: see test/e2e.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { after, test } from 'node:test';
import { awaitConfinement, UNCONFINED } from '../../src/controller/gate.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';

const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
const gateway = await startGateway({
  password: 'uid',
  manifests: [permission('read', { origins: ['https://api.example.test'], rules })],
});
after(() => gateway.stop());

async function openCanary() {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as any).port as number, close: () => void server.close() };
}

function gate(proxy: string, canaryPort: number, timeoutMs: number) {
  const reasons: string[] = [];
  const report = (reason: string) => reasons.push(reason);
  return { reasons, confined: awaitConfinement({ proxy: new URL(proxy), canaryPort, timeoutMs, report }) };
}

test('the gate holds a pod while the canary can be reached, and lets it go once it cannot', async (t) => {
  const canary = await openCanary();
  t.after(canary.close);
  const { reasons, confined } = gate(`http://pod:uid@${gateway.proxy}`, canary.port, 60_000);
  await eventually(() => reasons.includes(UNCONFINED));
  canary.close();
  assert.equal(await confined, true);
});

test('where policy never takes effect it fails, and its last line says why', async (t) => {
  const canary = await openCanary();
  t.after(canary.close);
  const flags = [`--proxy=http://pod:uid@${gateway.proxy}`, `--canary-port=${canary.port}`, '--timeout=1'];
  const { status, stdout } = await runCli(['gate', ...flags]);
  assert.deepEqual([status, stdout], [1, `${UNCONFINED}\n`]);
});

test('an unreachable canary proves nothing while the gateway is down or does not know the pod', async () => {
  const { port, close } = await openCanary();
  close();
  const stranger = gate(`http://pod:another@${gateway.proxy}`, port, 0);
  const orphan = gate(`http://pod:uid@127.0.0.1:${port}`, port, 0);
  assert.deepEqual([await stranger.confined, await orphan.confined], [false, false]);
  assert.match(stranger.reasons[0], /^The gateway does not know this pod yet/);
  assert.match(orphan.reasons[0], /does not answer \(ECONNREFUSED\)/);
});
