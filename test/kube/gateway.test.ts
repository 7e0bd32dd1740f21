import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, beforeEach, test, type TestContext } from 'node:test';
import { API_VERSION } from '../../src/api/group.ts';
import { http2Session, openRequest } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startExample } from './example.ts';

const { api, upstream, gateway, apply, call, stop } = await startExample(['--max-policy-age', '1s']);
after(stop);

const named = { 'egress-credential': 'tracker-read' };
const object = (kind: string, name: string) => ({
  apiVersion: kind === 'Secret' ? 'v1' : API_VERSION,
  kind,
  metadata: { namespace: 'agents', name },
});
const answer = upstream.handler;

beforeEach(async () => {
  upstream.handler = answer;
  await apply();
  await eventually(
    async () => (await call()).code === 200 && upstream.take().at(-1)?.headers.authorization === 'Bearer example-only',
  );
});

/** One tunnel for the whole test. Each call on it gives the refusal's reason, or the key that the upstream saw. */
async function openTunnel(t: TestContext) {
  const session = await http2Session(gateway, upstream.origin);
  t.after(() => session.destroy());
  return async (path = '/v2/issues/7') => {
    const [headers] = await once(session.request({ ':path': path, ...named }).resume(), 'response');
    const seen = upstream.take();
    assert.equal(seen.length, headers['egress-reason'] ? 0 : 1);
    return headers['egress-reason'] ?? seen[0].headers.authorization;
  };
}

test('the allowed call arrives with a secret that the agent never held', async () => {
  const { code, stdout } = await call('/v2/issues/8?state=open');
  assert.deepEqual([code, stdout], [200, 'ok']);
  const [{ url, headers }] = upstream.take();
  assert.deepEqual([url, headers.authorization], ['/v2/issues/8?state=open', 'Bearer example-only']);
  const event = await gateway.event(({ queryNames }) => queryNames?.[0] === 'state');
  assert.deepEqual([event.namespace, event.serviceAccount, event.pod], ['agents', 'triage', 'triage']);
  assert.equal(event.podUid, gateway.password);
  assert.doesNotMatch(gateway.output(), /example-only/);
});

test('its neighbours are refused', async () => {
  assert.equal((await call('/v2/users')).reason, 'path-not-allowed');
  assert.equal((await call('/v2/issues?include_deleted=1')).reason, 'query-not-allowed');
  assert.equal((await call('/v2/issues/7', { args: ['--request', 'DELETE'] })).reason, 'method-not-allowed');
  assert.deepEqual(upstream.take(), []);
});

test('other pods gain nothing, with their own UID or with a stolen one', async () => {
  await api.namespace('others');
  const pods = [
    await api.pod({ namespace: 'agents', name: 'neighbour', serviceAccount: 'other', ip: '127.0.0.2' }),
    await api.pod({ namespace: 'others', name: 'namesake', serviceAccount: 'triage', ip: '127.0.0.3' }),
  ];
  for (const { metadata, status } of pods) {
    assert.equal((await call(undefined, { from: status.podIP, password: metadata.uid })).reason, 'origin-not-allowed');
    assert.match((await call(undefined, { from: status.podIP })).stderr, /407/);
  }
  assert.match((await call(undefined, { from: '127.0.0.4' })).stderr, /403/);
  await gateway.event(({ client, reason }) => client === '127.0.0.4' && reason === 'unknown-agent');
  assert.deepEqual(upstream.take(), []);
});

test('the address alone does not earn a credential', async () => {
  assert.match((await call(undefined, { password: '' })).stderr, /407/);
  assert.deepEqual(upstream.take(), []);
});

test('an edit and a rotated Secret apply to an open tunnel', async (t) => {
  const get = await openTunnel(t);
  assert.deepEqual([await get(), await get('/v2/users')], ['Bearer example-only', 'path-not-allowed']);
  await apply('/v2/issues/**', '/v2/users');
  await eventually(async () => (await get()) === 'path-not-allowed');
  assert.equal(await get('/v2/users'), 'Bearer example-only');
  await apply('example-only', 'rotated-key');
  await eventually(async () => (await get()) === 'Bearer rotated-key');
});

const WITHDRAWALS: [name: string, change: () => Promise<void>, reason: string][] = [
  ['an invalid edit', () => apply('/v2/issues/**', '/v2/*/x'), 'origin-not-allowed'],
  ["a network over the operator's ceiling", () => apply('127.0.0.1/32', '127.0.0.0/8'), 'origin-not-allowed'],
  ['deleting the permission', () => api.delete(object('EgressPermission', 'read-issues')), 'origin-not-allowed'],
  ['deleting the credential', () => api.delete(object('EgressCredential', 'tracker-read')), 'credential-unavailable'],
  ['deleting the Secret', () => api.delete(object('Secret', 'tracker')), 'credential-unavailable'],
  ['a Secret opting out', () => apply('"true"', '"false"'), 'credential-unavailable'],
];

for (const [name, change, reason] of WITHDRAWALS) {
  test(`${name} withdraws the grant from an open tunnel, and cuts an open stream`, async (t) => {
    const get = await openTunnel(t);
    upstream.handler = (_request, response) => response.write('data: first\n\n');
    const stream = await openRequest(gateway, `${upstream.origin}/v2/issues/events`, { headers: named });
    const cut = once(stream.resume(), 'error');
    assert.equal(upstream.take().length, 1);
    await change();
    await cut;
    assert.equal(await get(), reason);
  });
}

test('without the API server it stops attaching credentials, and afterwards it catches up', async (t) => {
  const get = await openTunnel(t);
  await api.kill();
  await eventually(async () => (await get()) === 'policy-stale');
  assert.equal(await get('/v2/users'), 'path-not-allowed');
  assert.equal((await fetch(`http://${gateway.admin}/readyz`)).status, 200);
  // Frozen, so that the edits are made before it can watch again.
  gateway.process.kill('SIGSTOP');
  await api.restart();
  await eventually(() => apply('/v2/issues/**', '/v2/users').then(() => true));
  await api.apply({ ...object('Secret', 'tracker'), stringData: { token: 'rotated-meanwhile' } });
  gateway.process.kill('SIGCONT');
  await eventually(async () => (await get('/v2/users')) === 'Bearer rotated-meanwhile');
  assert.equal(await get(), 'path-not-allowed');
});
