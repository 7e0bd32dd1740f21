import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { after, test, type TestContext } from 'node:test';
import { localReplica } from '../../src/operator/client.ts';
import { http2Session, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { type GatewayOptions, startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { folderOf, keptAlive, metric, NAMED, sealedIn, SECRET, startSealed, trackerPolicy } from './gateways.ts';
import { dissect, entriesIn } from './logs.ts';

const upstream = await startUpstream({
  handler({ url, socket }, response) {
    if (url!.endsWith('/reset')) socket.destroy();
    else if (!url!.endsWith('/hang')) response.writeHead(url!.endsWith('/missing') ? 404 : 200).end('ok');
  },
});
after(() => upstream.stop());
const { origin } = upstream;
const manifests = trackerPolicy(origin);

async function start(t: TestContext, options: GatewayOptions = {}, starter = startSealed) {
  const gateway = await starter({ manifests, ...options });
  t.after(() => gateway.stop());
  upstream.take();
  return gateway;
}

test("under mixed load, the clients' calls, the upstream's, the events, the log and the metrics agree", async (t) => {
  const gateway = await start(t);
  const KINDS = [
    ['GET', '/ok/N', 200, 'completed'],
    ['POST', '/ok/N', 200, 'completed'],
    ['GET', '/ok/N/missing', 404, 'upstream-rejected'],
    ['GET', '/no/N', 403, 'policy-denied'],
    ['POST', '/ok/N/reset', 502, 'network-error'],
  ] as const;
  const made = new Map<string, string>();
  const note = (pattern: string, outcome: string) => {
    const path = pattern.replace('N', `${made.size}`);
    made.set(path, outcome);
    return path;
  };
  async function overHttp1(lane: number) {
    const connection = await keptAlive(gateway, origin);
    for (let turn = lane; turn < lane + 40; turn++) {
      const [method, path, status, outcome] = KINDS[turn % KINDS.length];
      assert.equal(await connection.send(method, note(path, outcome)), status);
    }
    await connection.close();
  }
  async function overHttp2() {
    const session = await http2Session(gateway, origin);
    const send = (path: string) => session.request({ ':path': path, ...NAMED }).resume();
    await Promise.all(Array.from({ length: 40 }, () => once(send(note('/ok/N', 'completed')), 'end')));
    const paths = Array.from({ length: 10 }, () => note('/ok/N/hang', 'cancelled'));
    for (const path of paths) send(path).on('error', () => {});
    await eventually(() => paths.every((path) => upstream.requests.some(({ url }) => url === path)));
    session.destroy();
  }
  await Promise.all([overHttp2(), ...[0, 1, 2, 3, 4, 5].map(overHttp1)]);
  await eventually(() => gateway.events.filter(({ event }) => event === 'call').length === made.size);
  const counted = (await gateway.metrics()).matchAll(/^egress_warden_calls_total\{.* (\d+)$/gm);
  assert.equal(
    counted.reduce((sum, [, count]) => sum + Number(count), 0),
    made.size,
  );
  await gateway.stop('SIGTERM');

  const sealed = await sealedIn(gateway);
  assert.deepEqual(
    sealed.map(({ path, outcome }) => `${path} ${outcome}`).sort(),
    [...made].map((pair) => pair.join(' ')).sort(),
  );
  const sent = sealed.filter(({ sent, decided }) => sent && decided).map(({ path }): string => path);
  assert.deepEqual(
    sent.sort(),
    upstream
      .take()
      .map(({ url }) => url)
      .sort(),
  );
  assert.deepEqual(
    gateway.events.flatMap(({ callId }) => callId ?? []),
    sealed.map(({ callId }) => callId),
  );
});

test('what an agent sent stays out of events, metrics and the files; watchers get the detail and the log the evidence', async (t) => {
  const gateway = await start(t);
  const live = createInterface(await localReplica(gateway.stateDir).stream('/calls'))
    .on('error', () => {})
    [Symbol.asyncIterator]();
  await request(gateway, `${origin}/hooks/T4x9Qz7Lm2Kp8Vw3Rj?q=query-value`, { headers: NAMED });
  const { path, sentPath, detail } = JSON.parse((await live.next()).value);
  assert.deepEqual([path, sentPath, typeof detail], ['/hooks/{id}', '/hooks/T4x9Qz7Lm2Kp8Vw3Rj', 'string']);
  await request(gateway, `${origin}/ok/private-name?q=query-value`, { headers: NAMED });
  const body = '{"amount":"evidence-value","note":"body-value"}';
  await request(gateway, `${origin}/ok/pay`, {
    method: 'POST',
    body,
    headers: { ...NAMED, 'content-type': 'application/json' },
  });
  const metrics = await gateway.metrics();
  await gateway.stop('SIGTERM');

  assert.doesNotMatch(gateway.output() + metrics, new RegExp(`${SECRET}|-value|private-name|T4x9|"detail"`));
  assert.doesNotMatch(metrics, /example\.test|hooks/);
  const files = dissect(folderOf(gateway)).map(({ bytes }) => bytes.toString('latin1'));
  assert.doesNotMatch(files.join(), /example|hooks|private|default|tracker/);
  const sealed = await sealedIn(gateway);
  assert.doesNotMatch(JSON.stringify(sealed), new RegExp(`${SECRET}|query-value|body-value`));
  const { credential, permission, rule, address, serviceAccount, evidence, digest, requestBytes } = sealed[2];
  assert.deepEqual(
    [credential, permission, rule, address, serviceAccount, evidence, requestBytes],
    [
      'default/tracker',
      'default/issues',
      'write',
      '127.0.0.1',
      'default',
      { '/amount': 'evidence-value' },
      body.length,
    ],
  );
  assert.match(digest, /^sha256:/);
});

test('with no recipient the gateway makes a key pair, says where, and does without the identity from then on', async (t) => {
  const first = await start(t, {}, startGateway);
  const { identityFile } = first.log.find((line) => line.identityFile);
  assert.equal(statSync(identityFile).mode & 0o777, 0o600);
  await assert.rejects(startGateway({ manifests, stateDir: first.stateDir }), /Another gateway is running/);
  await first.stop();
  const kept = join(scratchDir(), 'identity');
  renameSync(identityFile, kept);

  const second = await start(t, { stateDir: first.stateDir }, startGateway);
  await request(second, `${origin}/ok`, { headers: NAMED });
  await second.stop('SIGTERM');
  assert.equal((await entriesIn(folderOf(second), kept)).length, 1);
  assert.ok(!existsSync(identityFile));
  assert.ok(!first.output().includes(readFileSync(kept, 'utf8').trim().split('\n').at(-1)!));
});

test('a closed standard output is logged and counted, and calls are still served and sealed', async (t) => {
  const gateway = await start(t);
  await once(gateway.process.stdout.destroy(), 'close');
  for (const dropped of [1, 2]) {
    assert.equal((await request(gateway, `${origin}/ok`, { headers: NAMED })).status, 200);
    await eventually(async () => (await metric(gateway, 'egress_warden_events_dropped_total')) >= dropped);
  }
  assert.equal(await gateway.stop('SIGTERM'), 0);
  assert.equal(gateway.log.filter(({ msg }) => msg.startsWith('standard output takes no events')).length, 1);
  assert.equal((await sealedIn(gateway)).length, 2);
});

test('a blocked standard output holds a bounded backlog, and its reader then learns what it missed', async (t) => {
  const gateway = await start(t);
  gateway.process.stdout.pause();
  const connection = await keptAlive(gateway, origin);
  const query = Array.from({ length: 100 }, (_, at) => `${'name-'.repeat(20)}${at}=`).join('&');
  const CALLS = 1200;
  for (let made = 0; made < CALLS; made++) assert.equal(await connection.send('GET', `/ok?${query}`), 403);
  assert.equal(await connection.send('GET', '/ok'), 200);
  await connection.close();
  await eventually(() => gateway.log.some(({ cause }) => cause === 'it is blocked'));
  assert.ok((await metric(gateway, 'egress_warden_event_backlog_bytes')) < 9 * 2 ** 20);
  gateway.process.stdout.resume();
  await eventually(async () => (await metric(gateway, 'egress_warden_event_backlog_bytes')) === 0);
  await gateway.stop('SIGTERM');
  const { events: missed } = await gateway.event(({ event }) => event === 'dropped');
  const arrived = gateway.events.filter(({ event }) => event === 'call').length;
  assert.ok(arrived < CALLS && arrived + missed > CALLS);
});

test('an approval that nobody answers in time is not recorded as a denial', async (t) => {
  const rules = [{ name: 'ask', methods: ['GET'], paths: ['/ask'], approval: { scope: 'Call' } }];
  const gateway = await start(t, {
    manifests: [permission('ask', { origins: [origin], rules })],
    args: ['--approval-ttl', '1s'],
  });
  await request(gateway, `${origin}/ask`);
  await gateway.stop('SIGTERM');
  assert.deepEqual(
    (await sealedIn(gateway)).map(({ outcome, sent }) => [outcome, sent]),
    [['approval-expired', false]],
  );
  assert.deepEqual(upstream.take(), []);
});
