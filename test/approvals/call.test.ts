import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { userInfo } from 'node:os';
import { Readable } from 'node:stream';
import { after, afterEach, test } from 'node:test';
import { MAX_PENDING_PER_POD } from '../../src/approvals/filing.ts';
import { eventually } from '../support/eventually.ts';
import { type GatewayOptions, startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { ask, grant, HELD, payments, personAt, REFUND, refund, type Send, send, TOKEN, UPLOAD } from './scene.ts';

const ME = userInfo().username;
const upstream = await startUpstream();
const other = await startUpstream({ host: 'eu.example.test' });
const origins = [upstream.origin, other.origin];
const url = `${upstream.origin}/v1/refunds`;
const subjects = [{ serviceAccount: 'default' }, { serviceAccount: 'second' }];

function policy({ rule = {}, credential = {}, sibling = {} } = {}) {
  return [
    ...payments('payments', origins, credential),
    ...payments('sandbox', origins),
    grant(
      'payments',
      origins,
      [
        { ...REFUND, ...rule },
        { ...UPLOAD, ...sibling },
      ],
      { subjects },
    ),
    grant('sandbox', origins, [REFUND]),
  ];
}

/** The upstream's name is given a lifetime, so that a burst of calls does not hang on as many look-ups. */
async function start(options: GatewayOptions = {}) {
  const started = await startGateway({ manifests: policy(), ...options });
  started.dns.set(upstream.host, ['127.0.0.1'], 30);
  return started;
}

let gateway = await start();
const me = personAt(gateway);
after(() => Promise.all([gateway.stop(), upstream.stop(), other.stop()]));
afterEach(() => assert.deepEqual([...upstream.take(), ...other.take()], [], 'something else reached an upstream'));

async function restart(args: string[] = []) {
  await gateway.stop();
  gateway = await start({ stateDir: gateway.stateDir, args });
}

test('a held call goes out on approval, once, as it was shown', async () => {
  const body = refund(101);
  const held = send(gateway, url, { body, ...HELD });
  const name = await me.card('Refund 101 EUR to cus_1');
  assert.deepEqual(upstream.take(), []);
  await me.approve(name);
  const answer = await held;
  assert.equal(answer.status, 200);
  const sent = upstream.take().map((one) => [one.body.toString(), one.headers.authorization]);
  assert.deepEqual(sent, [[body, `Bearer ${TOKEN}`]]);
  const { spec, status } = await me.find(name);
  assert.equal(status.state, 'Used');
  const { outcome, approval, approver, digest } = await gateway.event(status.usedBy!);
  assert.deepEqual([outcome, approval, approver, digest], ['completed', name, ME, spec.digest]);

  const repeat = await ask(gateway, url, { body });
  assert.notEqual(repeat, name);
  assert.match((await me.find(repeat)).spec.card.warnings.join(), /very same call was already approved/);
});

test('a yes covers no call that differs in any part', async () => {
  const call = { body: refund(102), headers: { 'x-account': 'a' } };
  const name = await ask(gateway, `${url}?x=1`, call);
  await me.approve(name);
  const variants: [string, Send][] = [
    [`${other.origin}/v1/refunds?x=1`, call],
    [`${url}?x=1`, { ...call, method: 'PUT' }],
    [`${url}/re_1?x=1`, call],
    [`${url}?x=2`, call],
    [`${url}?x=1`, { ...call, headers: { 'x-account': 'b' } }],
    [`${url}?x=1`, { ...call, headers: { ...call.headers, accept: 'text/csv' } }],
    [`${url}?x=1`, { ...call, body: `${call.body} ` }],
    [`${url}?x=1`, { ...call, headers: { ...call.headers, 'egress-credential': 'sandbox' } }],
  ];
  const names = await Promise.all(variants.map(([target, options]) => ask(gateway, target, options)));
  assert.equal(new Set([name, ...names]).size, variants.length + 1);
  await Promise.all(names.map((one) => me.deny(one)));
  assert.deepEqual(upstream.take(), []);

  const retried = { ...call.headers, 'idempotency-key': 'second-try' };
  assert.equal((await send(gateway, `${url}?x=1`, { ...call, headers: retried, ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
});

test('of fifty racing repeats one goes out, and the others share one new card', async () => {
  const body = refund(103);
  const name = await ask(gateway, url, { body });
  const racing = Array.from({ length: 50 }, () => send(gateway, url, { body, ...HELD }));
  await me.approve(name);
  await me.deny(await me.card('Refund 103'));
  const answers = await Promise.all(racing);
  assert.equal(answers.filter(({ status }) => status === 200).length, 1);
  assert.equal(upstream.take().length, 1);
  for (const loser of answers.filter(({ status }) => status !== 200)) {
    assert.equal(loser.json().approval, `${name}-2`);
    const { approval, approver } = await gateway.event(loser.callId!);
    assert.deepEqual([approval, approver], [`${name}-2`, loser.status === 428 ? undefined : ME]);
  }
});

test('an upload that would be streamed is bound to every byte', async () => {
  const bytes = randomBytes(3 * 1024 * 1024);
  const put = (content: Buffer) => ({
    method: 'PUT',
    headers: { 'content-type': 'application/octet-stream' },
    body: Readable.from([content]),
  });
  const target = `${upstream.origin}/files/report`;
  const name = await ask(gateway, target, put(bytes));
  await me.approve(name);
  const changed = Buffer.from(bytes);
  changed[changed.length - 1] ^= 1;
  assert.notEqual(await ask(gateway, target, put(changed)), name);
  assert.equal((await send(gateway, target, { ...put(bytes), ...HELD })).status, 200);
  assert.deepEqual(
    upstream.take().map(({ body }) => body.equals(bytes)),
    [true],
  );
  await ask(gateway, target, put(bytes));
});

test('pending and denied are different answers and records, and a denial stands', async () => {
  const body = refund(104);
  const waiting = await send(gateway, url, { body });
  const { approval: name, sent } = waiting.json();
  assert.deepEqual([waiting.status, sent], [428, false]);
  const record = await gateway.event(waiting.callId!);
  assert.deepEqual([record.outcome, record.approval, record.approver], ['approval-pending', name, undefined]);
  assert.equal(await ask(gateway, url, { body }), name);

  const held = send(gateway, url, { body, ...HELD });
  await me.deny(name, 'Already refunded by hand');
  for (const answer of [await held, await send(gateway, url, { body })]) {
    assert.deepEqual([answer.status, answer.reason, answer.json().approval], [403, 'approval-denied', name]);
    assert.match(answer.json().detail, /Already refunded by hand/);
    const { outcome, approver } = await gateway.event(answer.callId!);
    assert.deepEqual([outcome, approver], ['human-denied', ME]);
  }
  await assert.rejects(me.approve(name), /already denied by/);
});

test('the address is vetted again after the wait, and a refusal does not spend the yes', async () => {
  const body = refund(105);
  const target = `${other.origin}/v1/refunds`;
  const narrow = policy().map((one: any) =>
    one.spec?.networks ? { ...one, spec: { ...one.spec, networks: ['127.0.0.1/32'] } } : one,
  );
  await gateway.apply(narrow);
  const held = send(gateway, target, { body, ...HELD });
  const name = await me.card('Refund 105');
  gateway.dns.set(other.host, ['127.0.0.9']);
  await eventually(async () => (await send(gateway, target, { body })).reason === 'address-not-allowed');
  await me.approve(name);
  assert.equal((await held).reason, 'address-not-allowed');
  assert.equal((await me.find(name)).status.state, 'Approved');
  await gateway.apply(policy());
});

for (const [what, edit] of Object.entries({ rule: { redirects: 'Reauthorize' }, credential: { account: 'other' } })) {
  test(`a change of the ${what} voids approvals for good, and ends held calls`, async () => {
    const [given, waiting] = [refund(106, what), refund(107, what)];
    const name = await ask(gateway, url, { body: given });
    await me.approve(name);
    const held = send(gateway, url, { body: waiting, ...HELD });
    const heldName = await me.card(`Refund 107 EUR to ${what}`);
    await gateway.apply(policy({ [what]: edit }));
    assert.equal((await held).reason, 'permission-revoked');
    assert.notEqual(await ask(gateway, url, { body: given }), name);
    await eventually(async () => (await me.find(name)).status.state === 'Void');
    await eventually(async () => (await me.find(heldName)).status.state === 'Void');
    await assert.rejects(me.approve(heldName), /is void/);
    await gateway.apply(policy());
    assert.equal(await ask(gateway, url, { body: given }), `${name}-2`);
  });
}

test('a change of another rule leaves an approval standing', async () => {
  const body = refund(108);
  await me.approve(await ask(gateway, url, { body }));
  await gateway.apply(policy({ sibling: { methods: ['PUT'] } }));
  assert.equal((await send(gateway, url, { body, ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
});

test('a call whose client left is not sent, and its yes outlives a restart but serves no other agent', async () => {
  const body = refund(109);
  const client = new AbortController();
  const held = send(gateway, url, { body, signal: client.signal, ...HELD });
  const name = await me.card('Refund 109');
  client.abort();
  await assert.rejects(held, { name: 'AbortError' });
  await gateway.event(({ reason }) => reason === 'client-gone');
  await me.approve(name);

  await restart(['--as', 'default/second']);
  assert.notEqual(await ask(gateway, url, { body }), name);
  await restart();
  assert.deepEqual(upstream.take(), []);
  assert.equal((await send(gateway, url, { body })).status, 200);
  assert.equal(upstream.take().length, 1);
});

test('a pod cannot bury the approver in cards', async () => {
  const own = async () =>
    (await me.store.list()).filter(
      ({ spec, status }) => status.state === 'Pending' && spec.agent.serviceAccount === 'default',
    );
  const room = MAX_PENDING_PER_POD - (await own()).length;
  const answers = await Promise.all(
    Array.from({ length: 60 }, (_, at) => send(gateway, url, { body: refund(1000 + at) })),
  );
  const kinds = Map.groupBy(answers, ({ status, reason }) => `${status} ${reason}`);
  const counts = Object.fromEntries([...kinds].map(([kind, { length }]) => [kind, length]));
  assert.deepEqual(counts, { '428 approval-pending': room, '429 too-many-approvals': 60 - room });
  assert.equal((await own()).length, MAX_PENDING_PER_POD);

  const asked = answers.findIndex(({ status }) => status === 428);
  await me.deny(await ask(gateway, url, { body: refund(1000 + asked) }));
  await eventually(async () => (await send(gateway, url, { body: refund(2000) })).status === 428);
});

test('stopping the gateway answers held calls and keeps their cards', async () => {
  await me.deny(await me.card('Refund'));
  await restart();
  const held = send(gateway, url, { body: refund(110), ...HELD });
  const name = await me.card('Refund 110');
  assert.equal(await gateway.stop('SIGTERM'), 0);
  assert.equal((await held).reason, 'shutting-down');
  assert.equal((await me.find(name)).status.state, 'Pending');
});
