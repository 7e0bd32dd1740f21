import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const upstream = await startUpstream();
const { origin, port } = upstream;
const get = (name, more) => ({ name, methods: ['GET'], paths: [`/${name}`], ...more });
const gateway = await startGateway({
  manifests: [
    ...bearer('key', 'stored-secret', [origin]),
    permission('keyed', {
      credential: 'key',
      origins: [origin],
      rules: [get('granted'), get('guarded', { approval: {} })],
    }),
    permission('open', {
      origins: [origin],
      rules: [get('public'), get('asked', { approval: {} }), get('scarce', { rateLimit: { requests: 1, per: '1h' } })],
    }),
  ],
  args: ['--observe', '--observe-networks', '127.0.0.1/32', '--deny-origins', 'https://denied.test'],
});
after(() => Promise.all([gateway.stop(), upstream.stop()]));

async function observe(url, options) {
  const before = gateway.events.length;
  const { status } = await request(gateway, url.startsWith('/') ? origin + url : url, options);
  const event = await gateway.event((each, at) => at >= before && each.event === 'call');
  const [seen] = upstream.take();
  return { event, seen, summary: [status, event.observed, seen?.headers.authorization] };
}

test("what enforcement would refuse passes unchanged, and an agent's own key leaves only a fingerprint", async () => {
  const headers = { authorization: 'Bearer my-own-key', 'x-stainless-os': 'x', 'x-tenant': 'a' };
  const { event, seen, summary } = await observe('/new/%2e%2e/x?q=1', { method: 'POST', headers, body: 'text' });
  assert.deepEqual(summary, [200, 'ambiguous-path', 'Bearer my-own-key']);
  assert.deepEqual(
    [seen.url, seen.headers['x-stainless-os'], String(seen.body), event.outcome],
    ['/new/%2e%2e/x?q=1', 'x', 'text', 'completed'],
  );
  assert.equal((await observe('/other', { headers })).event.agentKey, event.agentKey);
  assert.notEqual(
    (await observe('/other', { headers: { 'x-api-key': 'another' } })).event.agentKey ?? event.agentKey,
    event.agentKey,
  );
  assert.doesNotMatch(gateway.output(), /my-own-key/);
});

test('a stored secret is attached only on a real allow', async () => {
  const headers = { 'egress-credential': 'key', 'egress-wait': '0' };
  assert.deepEqual((await observe('/granted', { headers })).summary, [200, 'allow', 'Bearer stored-secret']);
  assert.deepEqual((await observe('/granted?more', { headers })).summary, [200, 'query-not-allowed', undefined]);
  assert.deepEqual((await observe('/guarded', { headers })).summary, [428, 'ask', undefined]);
});

test('without a secret at stake, approvals and limits are only noted', async () => {
  assert.deepEqual((await observe('/asked')).summary, [200, 'ask', undefined]);
  assert.deepEqual(
    [(await observe('/scarce')).summary[1], (await observe('/scarce')).summary],
    ['allow', [200, 'rate-limited', undefined]],
  );
  assert.equal((await observe('/public', { headers: { referer: 'r' } })).seen.headers.referer, 'r');
});

test('the record says what an unmatched body does', async () => {
  const body = JSON.stringify({ query: 'mutation { a: addStar(id: 1) { id } }' });
  const { event } = await observe('/graphql', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body,
  });
  assert.deepEqual([event.observed, event.operations], ['path-not-allowed', ['mutation:addStar']]);
});

test('the address guard and denied origins still hold', async () => {
  gateway.dns.set('inside.test', ['127.0.0.2']);
  for (const [host, reason] of [
    ['inside.test', 'address-not-allowed'],
    ['denied.test', 'origin-not-allowed'],
  ]) {
    const { event, seen } = await observe(`https://${host}:${port}/`);
    assert.deepEqual([event.status, event.reason, seen], [403, reason, undefined]);
  }
});
