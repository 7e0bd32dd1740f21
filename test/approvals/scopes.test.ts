import assert from 'node:assert/strict';
import { after, afterEach, test } from 'node:test';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { ask, grant, HELD, payments, personAt, READ, REFUND, refund, send } from './scene.ts';

const upstream = await startUpstream();
const other = await startUpstream({ host: 'eu.example.test' });
const origins = [upstream.origin, other.origin];
const at = (path: string) => upstream.origin + path;
const large = { ...REFUND, approval: { ...REFUND.approval, when: 'body.amount > 100' } };
const invoices = { ...READ, name: 'invoices', paths: ['/v1/invoices/{id}'] };
const payout = { name: 'payout', methods: ['POST'], paths: ['/v1/payouts'], approval: { summary: 'Pay out.' } };
const anything = { name: 'anything', methods: ['*'], paths: ['/**'] };
const manifests = [
  ...payments('payments', origins),
  ...payments('sandbox', origins),
  ...payments('nameless', origins, { account: undefined }),
  grant('payments', origins, [READ, invoices, large, payout, { name: 'status', methods: ['GET'], paths: ['/status'] }]),
  grant('sandbox', origins, [READ]),
  grant('nameless', origins, [READ]),
  permission('treasury', {
    credential: 'payments',
    origins,
    rules: [{ ...payout, approval: { summary: 'Tell treasury.' } }],
  }),
  permission('break-glass', { credential: 'payments', origins, exception: true, rules: [anything] }),
];
const [gateway, hasty] = await Promise.all([
  startGateway({ manifests }),
  startGateway({ manifests, args: ['--approval-ttl', '1s'] }),
]);
const me = personAt(gateway);
after(() => Promise.all([gateway.stop(), hasty.stop(), upstream.stop(), other.stop()]));
afterEach(() => assert.deepEqual([...upstream.take(), ...other.take()], [], 'something else reached an upstream'));

test('a session covers repeated reads, and nothing on another coordinate', async () => {
  const name = await ask(gateway, at('/v1/customers/1'));
  assert.equal(await ask(gateway, at('/v1/customers/2')), name);
  await me.approve(name);
  for (const id of [1, 1, 2, 3]) assert.equal((await send(gateway, at(`/v1/customers/${id}`), HELD)).status, 200);
  await eventually(() => gateway.events.filter(({ approval, approver }) => approval === name && approver).length === 4);
  assert.equal(upstream.take().length, 4);

  const names = [
    await ask(gateway, `${other.origin}/v1/customers/1`),
    await ask(gateway, at('/v1/customers/1'), { method: 'POST' }),
    await ask(gateway, at('/v1/customers/1'), { headers: { 'egress-credential': 'sandbox' } }),
    await ask(gateway, at('/v1/invoices/1')),
  ];
  assert.equal(new Set([name, ...names]).size, 5);

  await me.store.remove(await me.find(name));
  await eventually(async () => (await send(gateway, at('/v1/customers/1'))).status === 428);
  upstream.take();
});

test('a credential without an account gets no session', async () => {
  const headers = { 'egress-credential': 'nameless' };
  assert.equal((await me.approve(await ask(gateway, at('/v1/customers/1'), { headers }))).spec.scope, 'Call');
  assert.equal((await send(gateway, at('/v1/customers/1'), { headers, ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
  await ask(gateway, at('/v1/customers/1'), { headers });
});

test('`when` spares the calls for which it is false, and only those', async () => {
  assert.equal((await send(gateway, at('/v1/refunds'), { body: refund(100) })).status, 200);
  assert.equal(upstream.take().length, 1);
  await ask(gateway, at('/v1/refunds'), { body: refund(101) });
  await ask(gateway, at('/v1/refunds'), { body: '{"customer":"cus_1"}' });
});

test('rules that ask about the same call share one card', async () => {
  const { spec } = await me.approve(await ask(gateway, at('/v1/payouts'), { method: 'POST' }));
  assert.equal(spec.card.summary, 'Pay out. Tell treasury.');
  assert.equal((await send(gateway, at('/v1/payouts'), { method: 'POST', ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
});

test('an exception is consulted last, asks for every call, and is flagged', async () => {
  await send(gateway, at('/status'));
  assert.equal((await gateway.event(({ path }) => path === '/status')).exception, undefined);
  assert.equal(upstream.take().length, 1);

  const { spec } = await me.approve(await ask(gateway, at('/v1/plans/1'), { method: 'DELETE' }));
  assert.deepEqual([spec.permission, spec.scope], ['break-glass', 'Call']);
  assert.equal(spec.card.summary, `default wants to DELETE ${at('/v1/plans/1')}`);
  assert.match(spec.card.warnings.join(), /This is an exception/);
  await send(gateway, at('/v1/plans/1'), { method: 'DELETE', ...HELD });
  const { exception, outcome } = await gateway.event(({ method, sent }) => method === 'DELETE' && sent);
  assert.deepEqual([exception, outcome, upstream.take().length], [true, 'completed', 1]);
  await ask(gateway, at('/v1/plans/1'), { method: 'DELETE' });
});

test('a card that nobody decides expires, which is no denial, and the next try asks anew', async () => {
  const body = refund(500);
  const answer = await send(hasty, at('/v1/refunds'), { body, ...HELD });
  const name = answer.json().approval;
  assert.deepEqual([answer.status, answer.reason], [403, 'approval-expired']);
  const { outcome, approval, approver } = await hasty.event(answer.callId!);
  assert.deepEqual([outcome, approval, approver], ['approval-expired', name, undefined]);
  await assert.rejects(personAt(hasty).approve(name), /is expired/);
  assert.equal((await send(hasty, at('/v1/refunds'), { body })).json().approval, `${name}-2`);
});
