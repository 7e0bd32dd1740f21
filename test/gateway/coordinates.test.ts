import assert from 'node:assert/strict';
import { after, beforeEach, test } from 'node:test';
import { curl, request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const upstream = await startUpstream();
const neighbour = await startUpstream();
const { origin, host, port } = upstream;
const networks = ['127.0.0.1/32'];
const read = {
  name: 'read',
  methods: ['GET'],
  paths: ['/v2/issues/**'],
  redirects: 'Deny',
  headers: { allow: ['Accept'] },
  query: { deny: ['include_deleted'] },
};
const gateway = await startGateway({
  manifests: [
    ...bearer('tracker-read', 'read-secret-1\n', [origin]),
    ...bearer('tracker-admin', 'admin-secret-2', [origin]),
    ...bearer('unshared', 'unshared-secret-3', [origin]),
    permission('read-issues', { credential: 'tracker-read', origins: [origin], networks, rules: [read] }),
    permission('admin', {
      credential: 'tracker-admin',
      origins: [origin],
      networks,
      rules: [{ name: 'close', methods: ['POST'], paths: ['/v2/close'] }],
    }),
    permission('theirs', {
      subjects: [{ serviceAccount: 'other' }],
      credential: 'unshared',
      origins: [origin],
      rules: [read],
    }),
    permission('open', {
      origins: [origin],
      networks,
      rules: [{ name: 'download', methods: ['GET'], paths: ['/download'] }],
    }),
  ],
});
after(() => Promise.all([gateway.stop(), upstream.stop(), neighbour.stop()]));
beforeEach(() => {
  upstream.handler = (_, response) => response.end('ok');
  upstream.take();
  gateway.dns.set(host, ['127.0.0.1']);
});

const named = { authorization: 'Bearer egress-credential.tracker-read' };
const issue = `${origin}/v2/issues/7`;

async function assertRefused(url, options, status, reason) {
  const response = await request(gateway, url, options);
  assert.deepEqual([response.status, response.reason], [status, reason], response.text);
  assert.equal(response.headers['content-type'], 'application/problem+json');
  const problem = response.json();
  assert.deepEqual([problem.reason, problem.sent, problem.callId], [reason, false, response.callId]);
  assert.equal(problem.error.code, reason);
  assert.deepEqual([...upstream.take(), ...neighbour.take()], []);
  const event = await gateway.event(response.callId);
  assert.deepEqual([event.outcome, event.reason, event.sent], ['policy-denied', reason, false]);
  return problem;
}

for (const version of ['--http1.1', '--http2']) {
  test(`curl ${version} gets the allowed answer, and the upstream the secret`, async () => {
    const answer = await curl(gateway, [version, '-H', 'Egress-Credential: tracker-read', `${issue}?state=open`]);
    assert.deepEqual([answer.code, answer.stdout], [200, 'ok'], answer.stderr);
    const [seen, ...others] = upstream.take();
    assert.deepEqual(others, []);
    assert.equal(seen.url, '/v2/issues/7?state=open');
    assert.equal(seen.headers.authorization, 'Bearer read-secret-1');
    assert.equal(seen.headers['egress-credential'], undefined);
  });

  test(`curl ${version} is told why the neighbouring call is refused`, async () => {
    const answer = await curl(gateway, [version, '-X', 'DELETE', '-H', 'Egress-Credential: tracker-read', issue]);
    assert.deepEqual([answer.code, answer.reason], [403, 'method-not-allowed']);
    assert.match(JSON.parse(answer.stdout).detail, /DELETE is not allowed.*"GET".*default\/read-issues/);
    assert.deepEqual(upstream.take(), []);
  });
}

const changes = [
  ['a host suffix', `https://${host}.evil.test:${port}/v2/issues/7`, {}, 403, 'origin-not-allowed'],
  ['a host prefix', `https://x${host}:${port}/v2/issues/7`, {}, 403, 'origin-not-allowed'],
  ['the port', `${neighbour.origin}/v2/issues/7`, {}, 403, 'origin-not-allowed'],
  ['the scheme', `http://${host}:${port}/v2/issues/7`, {}, 403, 'origin-not-allowed'],
  ['the Host header', issue, { headers: { ...named, host: 'other.test' } }, 400, 'host-mismatch'],
  ['the method', issue, { method: 'POST' }, 403, 'method-not-allowed'],
  ['the path', `${origin}/v2/issuesx`, {}, 403, 'path-not-allowed'],
  ['an encoded path', `${origin}/v2/issues/%2e%2e/close`, {}, 400, 'ambiguous-path'],
  ['the query', `${issue}?Include.Deleted[]=1`, {}, 403, 'query-not-allowed'],
  ['a header', issue, { headers: { ...named, 'x-tenant': 'other' } }, 403, 'header-not-allowed'],
  ['a method override', issue, { headers: { ...named, 'x-http-method-override': 'PUT' } }, 403, 'header-not-allowed'],
  ['a cookie', issue, { headers: { ...named, cookie: 'a=b' } }, 403, 'header-not-allowed'],
  ['a body', issue, { body: 'x' }, 403, 'body-not-allowed'],
  ['no credential', issue, { headers: {} }, 403, 'credential-required'],
  [
    'a stronger credential',
    issue,
    { headers: { 'egress-credential': 'tracker-admin' } },
    403,
    'credential-not-allowed',
  ],
  [
    "another agent's credential",
    issue,
    { headers: { 'egress-credential': 'unshared' } },
    403,
    'credential-not-allowed',
  ],
  ['a key of its own', issue, { headers: { authorization: 'Bearer mine' } }, 403, 'agent-credential'],
  [
    'two credentials',
    issue,
    { headers: { ...named, 'egress-credential': 'tracker-admin' } },
    403,
    'credential-ambiguous',
  ],
] as const;
for (const [what, url, options, status, reason] of changes) {
  test(`changing ${what} is refused as ${reason}, without a look-up`, async () => {
    const asked = gateway.dns.queries.length;
    await assertRefused(url, { headers: named, ...options }, status, reason);
    assert.equal(gateway.dns.queries.length, asked);
  });
}

for (const answer of [['127.0.0.2'], ['127.0.0.1', '127.0.0.2'], ['127.0.0.1', '::1'], ['::ffff:127.0.0.2']]) {
  test(`the DNS answer ${answer.join(' and ')} is refused, though a connection is pooled`, async () => {
    assert.equal((await request(gateway, issue, { headers: named })).status, 200);
    upstream.take();
    gateway.dns.set(host, answer);
    await assertRefused(issue, { headers: named }, 403, 'address-not-allowed');
  });
}

test('a redirect is denied with only its origin told, and the next call gains nothing', async () => {
  const location = `${neighbour.origin}/steal?signature=abc`;
  upstream.handler = (_, response) => response.writeHead(307, { location }).end();
  const response = await request(gateway, issue, { headers: named });
  assert.deepEqual([response.status, response.reason, response.json().sent], [403, 'redirect-denied', true]);
  assert.ok(response.text.includes(neighbour.origin) && !response.text.includes('signature'));
  assert.equal(upstream.take().length, 1);
  await assertRefused(location, { headers: named }, 403, 'origin-not-allowed');
});

test('without a credential the client gets the redirect, and following it is a new action', async () => {
  upstream.handler = (_, response) => response.writeHead(302, { location: '/v2/issues/7' }).end();
  const answer = await curl(gateway, ['--location', `${origin}/download`]);
  assert.deepEqual([answer.code, answer.reason], [403, 'credential-required']);
  assert.deepEqual(
    upstream.take().map(({ url }) => url),
    ['/download'],
  );
});

for (const status of [401, 403, 500]) {
  test(`an upstream ${status} comes back as it is, and opens nothing that it suggests`, async () => {
    const suggestion = `Try ${origin}/v2/admin/issues/7`;
    upstream.handler = (_, response) => response.writeHead(status, { 'Egress-Reason': 'forged' }).end(suggestion);
    const response = await request(gateway, issue, { headers: named });
    assert.deepEqual([response.status, response.reason, response.text], [status, undefined, suggestion]);
    assert.deepEqual(
      upstream.take().map(({ headers }) => headers.authorization),
      ['Bearer read-secret-1'],
    );
    assert.equal(
      (await gateway.event((event) => event.status === status && event.sent && !event.reason)).outcome,
      'upstream-rejected',
    );
    await assertRefused(`${origin}/v2/admin/issues/7`, { headers: named }, 403, 'path-not-allowed');
  });
}

test('an event has the pattern for a matched path, and no token or query value for an unmatched one', async () => {
  await request(gateway, `${issue}?q=private-words`, { headers: named });
  const allowed = await gateway.event(({ queryNames }) => queryNames?.[0] === 'q');
  assert.deepEqual(
    [allowed.path, allowed.credential, allowed.permission, allowed.rule, allowed.address, allowed.outcome],
    ['/v2/issues/**', 'default/tracker-read', 'default/read-issues', 'read', '127.0.0.1', 'completed'],
  );
  const { callId } = await request(gateway, `${origin}/hooks/T0AB12CD/xK9fQ2mZ7pL4vB8n?kW3nT8rY5uE1`);
  assert.equal((await gateway.event(callId)).path, '/hooks/{id}/{id}');
  assert.doesNotMatch(gateway.output(), /private-words|xK9fQ2|kW3nT8|-secret-\d/);
});
