import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { NEW_HOST_BURST } from '../../src/gateway/budget.ts';
import { sealedIn } from '../audit/gateways.ts';
import { eventually } from '../support/eventually.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { type Pod, startFleet } from '../reliability/fleet.ts';

const MIB = 1024 * 1024;
const [fleet, upstream] = await Promise.all([startFleet(), startUpstream()]);
after(() => Promise.all([fleet.stop(), upstream.stop()]));
const { origin, port } = upstream;
const json = { methods: ['POST'], body: { contentTypes: ['application/json'] } };
const budget = { requests: 100, per: '1d', cost: 'body.amount' };
const rules = [
  { name: 'refund', ...json, paths: ['/refunds'], rateLimit: budget },
  { name: 'shared', ...json, paths: ['/shared'], rateLimit: { ...budget, scope: 'Rule' } },
  { name: 'note', ...json, paths: ['/notes'], conditions: [{ expression: 'has(body.text)' }] },
  { name: 'read', methods: ['GET'], paths: ['/items'] },
];
const origins = [origin, `https://*.slow.test:${port}`];
await fleet.api.apply(permission('shop', { origins, networks: ['127.0.0.1/32'], rules }));
const args = ['--memory-budget', '32'];
const [first, second] = await Promise.all([fleet.replica({ args }), fleet.replica({ args })]);

const post = (pod: Pod, path: string, value: object) =>
  pod.call(origin + path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(value),
  });

/** Ten refunds of 20 at once, each on its own connection. Gives how many were paid. */
async function tenRefunds(pod: Pod, path = '/refunds') {
  const answers = await Promise.all(Array.from({ length: 10 }, () => post(pod, path, { amount: 20 })));
  const refused = answers.filter(({ status }) => status !== 200);
  for (const { status, reason, headers } of refused) {
    assert.deepEqual([status, reason], [429, 'rate-limited']);
    assert.ok(headers['retry-after'] > 86_000 && headers['retry-after'] <= 86_400, headers['retry-after']);
  }
  return answers.length - refused.length;
}

test('ten refunds of 20 stop at a budget of 100, for each pod that stays on its replica', async () => {
  const pods = await Promise.all(
    [first, first, second].map((replica, at) => fleet.pod(`p${at}`, `127.0.0.1${at}`, replica)),
  );
  assert.deepEqual(await Promise.all(pods.map((pod) => tenRefunds(pod))), [5, 5, 5]);
  assert.equal((await post(pods[0], '/refunds', { amount: 1 })).reason, 'rate-limited');
  assert.equal(upstream.take().length, 15);
});

test('a budget is counted on each replica: a pod that is moved starts afresh, and a wider scope is not shared', async () => {
  const [one, other] = [await fleet.pod('one', '127.0.0.20', first), await fleet.pod('other', '127.0.0.21', first)];
  const spend = async () => [
    await tenRefunds(one),
    await tenRefunds(one, '/shared'),
    await tenRefunds(other, '/shared'),
  ];
  assert.deepEqual(await spend(), [5, 5, 0]);
  one.gateway = other.gateway = second;
  assert.deepEqual(await spend(), [5, 5, 0]);
  one.gateway = other.gateway = first;
  assert.deepEqual(await spend(), [0, 0, 0]);
  assert.equal(upstream.take().length, 20);
});

test("while one pod floods connections, host names, look-ups and large bodies, another's calls all succeed", async (t) => {
  const [loud, quiet] = [await fleet.pod('loud', '127.0.0.30', first), await fleet.pod('quiet', '127.0.0.31', first)];
  const held = [];
  const release = () => held.splice(0).forEach((socket) => socket.destroy());
  t.after(release);
  const statuses = [];
  async function quietCalls() {
    const fresh = `fresh${statuses.length}.example.test`;
    statuses.push((await quiet.call(`${origin}/items`)).status);
    statuses.push((await post(quiet, '/notes', { text: 'x'.repeat(MIB / 2) })).status);
    (await quiet.tunnel(`https://${fresh}:${port}`)).destroy();
  }
  /** The quiet pod calls throughout the flood, and once more while the loud one holds all that it may. */
  async function during(flood: () => Promise<unknown>) {
    let flooding = true;
    const calling = async () => {
      for (let turn = 0; flooding && turn < 200; turn++) await quietCalls();
    };
    await Promise.all([flood().finally(() => (flooding = false)), calling()]);
    await quietCalls();
  }
  const refused = (words: RegExp) =>
    eventually(async () =>
      (await sealedIn(first)).some(
        ({ pod, reason, detail }) => pod === 'loud' && reason === 'agent-limit' && words.test(detail),
      ),
    );

  await during(async () => {
    const name = async (at: number) => (await loud.connect(`h${at}.example.test:${port}`)).destroy();
    await Promise.allSettled(Array.from({ length: NEW_HOST_BURST + 200 }, (_, at) => name(at)));
    await refused(/new hosts/);
  });

  await during(async () => {
    for (let at = 0; at < 100; at++) {
      first.dns.set(`h${at}.slow.test`, 'SILENCE');
      const host = `h${at}.slow.test:${port}`;
      const proof = loud.proof['proxy-authorization'];
      held.push(loud.socket());
      held.at(-1).write(`GET https://${host}/items HTTP/1.1\r\nhost: ${host}\r\nproxy-authorization: ${proof}\r\n\r\n`);
    }
    await eventually(() => first.dns.queries.some(({ name }) => name.endsWith('.slow.test')));
  });

  const head = `POST /notes HTTP/1.1\r\nhost: ${upstream.host}:${port}\r\ncontent-type: application/json\r\n`;
  await during(async () => {
    const uploads = await Promise.all(Array.from({ length: 24 }, () => loud.tunnel(origin)));
    held.push(...uploads);
    for (const socket of uploads) socket.write(`${head}content-length: ${MIB}\r\n\r\n${' '.repeat(MIB - 1)}`);
    assert.match(String(await Promise.any(uploads.map((socket) => once(socket, 'data')))), /agent-limit/);
  });

  await during(async () => {
    const sockets = Array.from({ length: 900 }, () => loud.socket());
    held.push(...sockets);
    assert.match(String(await Promise.any(sockets.map((socket) => once(socket, 'data')))), /agent-limit/);
  });

  assert.deepEqual([...new Set(statuses)], [200]);
  assert.equal(upstream.take().length, statuses.length);
  release();
  await eventually(async () => (await loud.call(`${origin}/items`)).status === 200);
  t.diagnostic(`${statuses.length} calls of the quiet pod`);
});
