// Limits on dealings with the API server, which here is a server of the test's that answers when it is told to.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { reviewOf } from '../../src/controller/admission/review.ts';
import { awaitConfinement, UNCONFINED } from '../../src/controller/gate.ts';
import { GATE_CONTAINER } from '../../src/controller/names.ts';
import { describeProblems, MAX_MESSAGE_LENGTH } from '../../src/controller/status.ts';
import { checkEnforcement, MAX_GATES_READ } from '../../src/doctor/enforcement.ts';
import { APPROVAL_CALL_TIMEOUT_MS, KubeApprovals } from '../../src/kube/approvals.ts';
import { CALL_TIMEOUT_MS, connect } from '../../src/kube/cluster.ts';
import { LOOK_UP_LIFETIME_MS, LookUps, MAX_LOOK_UPS } from '../../src/kube/look-ups.ts';
import { FIRST_READ_WAIT_MS, NamedSecrets } from '../../src/kube/secrets.ts';
import { memoryLog } from '../audit/logs.ts';
import { stopClock, until } from '../support/clock.ts';
import { secret } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream, upstreamCaFile } from '../support/upstream.ts';

/** undici keeps its time to the second. */
const COARSE_MS = 1000;

async function slowCluster(t: TestContext) {
  const waiting = [];
  const api = await startUpstream({ host: '127.0.0.1', handler: (_, response) => waiting.push(response) });
  const kubeconfig = join(scratchDir(), 'kubeconfig');
  const config = {
    clusters: [{ name: 'c', cluster: { server: api.origin, 'certificate-authority': upstreamCaFile } }],
    users: [{ name: 'u', user: { token: 't' } }],
    contexts: [{ name: 'x', context: { cluster: 'c', user: 'u' } }],
    'current-context': 'x',
  };
  writeFileSync(kubeconfig, JSON.stringify(config));
  const cluster = await connect(kubeconfig);
  t.after(() => Promise.all([cluster.close(), api.stop()]));
  return { ...stopClock(t), api, cluster, asked: () => until(() => waiting.shift()) };
}

test('look-ups of callers in a second', async (t) => {
  const { api, cluster, pass } = await slowCluster(t);
  api.handler = (_, response) => response.end('{"items":[]}');
  const lookUps = new LookUps(cluster, () => true);
  await Promise.all(Array.from({ length: MAX_LOOK_UPS }, (_, at) => lookUps.ask(`127.0.1.${at}`).answer));
  await pass(LOOK_UP_LIFETIME_MS - 1);
  await lookUps.ask('127.0.1.0').answer;
  assert.deepEqual([lookUps.ask('127.0.2.0'), api.take().length], [undefined, MAX_LOOK_UPS]);
  await pass(1);
  assert.deepEqual((await lookUps.ask('127.0.2.0').answer).pods, []);
});

test('the wait for one look-up', async (t) => {
  const { cluster, asked, endAt } = await slowCluster(t);
  const { answer } = new LookUps(cluster, () => true).ask('127.0.1.0');
  await asked();
  assert.equal(await endAt(3000, answer), undefined);
});

test('the wait for any other call, and for an approval', async (t) => {
  const { cluster, asked, endAt } = await slowCluster(t);
  const approvals = new KubeApprovals(cluster, memoryLog());
  for (const [limitMs, call] of [
    [CALL_TIMEOUT_MS, () => cluster.call('GET', '/version')],
    [APPROVAL_CALL_TIMEOUT_MS, () => approvals.read({ namespace: 'a', name: 'b' })],
  ] as const) {
    const calling = call();
    await asked();
    assert.match((await endAt(limitMs - COARSE_MS, calling, 2 * COARSE_MS)).message, /Headers Timeout/);
  }
});

test("the wait for a new credential's Secret", async (t) => {
  const { cluster, asked, pass, endAt } = await slowCluster(t);
  const secrets = new NamedSecrets(cluster, memoryLog(), () => {});
  t.after(() => secrets.follow([]));
  const read = (name: string) => {
    secrets.follow([{ namespace: 'default', secretRefs: [{ name }] }] as any);
    return secrets.read('default', name) as Promise<any>;
  };
  const late = read('late');
  await asked();
  assert.equal(await endAt(FIRST_READ_WAIT_MS, late), undefined);

  const [inTime, list] = [read('timely'), await asked()];
  await pass(FIRST_READ_WAIT_MS - 1);
  list.end(JSON.stringify({ metadata: {}, items: [{ ...secret('timely', {}), data: { key: btoa('value') } }] }));
  assert.equal((await inTime).get('key'), 'value');
});

test('the gates whose logs doctor reads', async (t) => {
  const { api, cluster } = await slowCluster(t);
  api.handler = ({ url }, response) => response.end(url.includes('/exposed/') ? UNCONFINED : 'It waits.');
  const status = { initContainerStatuses: [{ name: GATE_CONTAINER, state: { running: {} } }] };
  async function finds(place: number) {
    const pods = [...Array(place - 1).fill('other'), 'exposed'].map((name) => ({ metadata: { name }, status }));
    const results = await checkEnforcement({ cluster } as any, pods as any, undefined);
    assert.equal(api.take().length, MAX_GATES_READ);
    return JSON.stringify(results).includes('not enforced');
  }
  assert.deepEqual([await finds(MAX_GATES_READ), await finds(MAX_GATES_READ + 1)], [true, false]);
});

test("a new pod's wait for its gate", async (t) => {
  const { pass } = stopClock(t);
  const waiting = [];
  const gateway = await startUpstream({ protocol: 'http', handler: (_, response) => waiting.push(response) });
  t.after(() => gateway.stop());
  const proxy = new URL(`http://127.0.0.1:${gateway.port}`);
  let held = 0;
  // Each round is told once, since each is given another reason. The pause between rounds is 200 ms.
  const confined = awaitConfinement({ proxy, canaryPort: gateway.port, timeoutMs: 1000, report: () => held++ });
  for (const [round, lastsMs] of [1000, 0].entries()) {
    const response = await until(() => waiting.shift());
    await pass(lastsMs);
    response.writeHead(403).end(JSON.stringify({ detail: round }));
    await until(() => held > round);
    await pass(200);
  }
  assert.deepEqual([await confined, gateway.requests.length], [false, 2]);
});

test("a condition's message, and one warning", () => {
  const message = (length: number) => describeProblems([{ field: [], message: 'm'.repeat(length) }] as any);
  const room = MAX_MESSAGE_LENGTH - message(0).length;
  assert.deepEqual([message(room).at(-1), message(room + 1)], ['m', `${message(room)}…`]);
  const warnings = ['w'.repeat(380), 'w'.repeat(381)];
  assert.deepEqual((reviewOf('', { warnings }) as any).response.warnings, [warnings[0], `${warnings[0]}…`]);
});
