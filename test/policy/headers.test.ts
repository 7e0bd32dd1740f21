import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { localAgent } from '../../src/api/agent.ts';
import { MAX_HEAD_BYTES } from '../../src/policy/canonical.ts';
import { bearer, credential } from '../support/manifests.ts';
import { grant, ORIGIN, policyOf, RUNS } from './judging.ts';

const forwarded = (result) => result.reason ?? result.match.headers;
const value = { name: 'secret', key: 'value' };

test('the baseline passes, telemetry is dropped, and all other headers are refused at once', () => {
  const { judge } = policyOf([grant('p', {})]);
  const headers = {
    Accept: 'a',
    Range: 'bytes=0-1',
    'X-Stainless-OS': 'x',
    'Egress-Wait': '1',
    'Proxy-Connection': 'x',
    TE: 'gzip, trailers',
  };
  assert.deepEqual(forwarded(judge('/', { headers })), ['accept', 'a', 'range', 'bytes=0-1', 'te', 'trailers']);
  const refusal = judge('/', { headers: { 'Stripe-Account': 'a', accept: 'b', 'X-Dry-Run': '1' } });
  assert.match(refusal.detail, /"stripe-account", "x-dry-run"/);
});

test('a rule allows, drops and denies, and the narrower of allow and drop wins', () => {
  const headers = {
    allow: ['X-App-*', 'X-Debug-Keep', 'Referer'],
    drop: ['X-Debug-*', 'X-App-Trace'],
    deny: ['User-Agent', 'X-App-Admin'],
  };
  const { judge, verdict } = policyOf([grant('p', { headers })]);
  const sent = { 'x-app-a': '1', 'x-app-trace': '2', 'x-debug-a': '3', 'x-debug-keep': '4', referer: '5' };
  assert.deepEqual(forwarded(judge('/', { headers: sent })), ['x-app-a', '1', 'x-debug-keep', '4', 'referer', '5']);
  for (const name of ['user-agent', 'x-app-admin', 'x-app_admin', 'x-other'])
    assert.equal(verdict('/', { headers: { [name]: '1' } }), 'header-not-allowed', name);
});

test('"*" opens no override, key or cookie', () => {
  const { verdict } = policyOf([
    grant('p', [
      { paths: ['/any'], headers: { allow: ['*'] } },
      { paths: ['/own'], cookies: true, agentCredentials: true },
    ]),
  ]);
  assert.equal(verdict('/any', { headers: { 'x-anything': '1' } }), 'allow');
  for (const name of [
    'X-HTTP-Method-Override',
    'X_HTTP_METHOD_OVERRIDE',
    'X-Original-URL',
    'Forwarded',
    'X-Forwarded-Host',
    'Cookie',
    'Content_Type',
  ]) {
    assert.equal(verdict('/any', { headers: { [name]: '1' } }), 'header-not-allowed', name);
  }
  assert.equal(verdict('/any', { headers: { authorization: 'Bearer mine' } }), 'agent-credential');
  assert.equal(verdict('/own', { headers: { authorization: 'Bearer mine', cookie: 'a=b' } }), 'allow');
});

test('a head that no parser has seen is trimmed and limited like any other', () => {
  const { judge, verdict } = policyOf([grant('p', {})]);
  assert.deepEqual(forwarded(judge('/', { headers: { accept: ' \ta  b\t ', pragma: ' ' } })), [
    'accept',
    'a  b',
    'pragma',
    '',
  ]);
  const sized = (bytes) => verdict('/', { headers: { accept: `a${' '.repeat(bytes - ORIGIN.length - 9)}a` } });
  assert.deepEqual([sized(MAX_HEAD_BYTES), sized(MAX_HEAD_BYTES + 1)], ['allow', 'malformed-request']);
});

test('repeats are joined, so that one value is judged and sent', () => {
  const { judge } = policyOf([grant('p', { cookies: true })]);
  const headers = ['Accept', 'a', 'cookie', 'x=1', 'accept', 'b', 'Cookie', 'y=2'];
  assert.deepEqual(forwarded(judge('/', { headers })), ['accept', 'a, b', 'cookie', 'x=1; y=2']);
});

test('a body needs one listed type and a size within the limit', () => {
  const { verdict } = policyOf([
    grant('p', { methods: ['PUT'], body: { contentTypes: ['text/*', 'application/JSON'], maxBytes: 4 } }),
  ]);
  const put = (type, body = '1234') =>
    verdict('/', { method: 'PUT', headers: type ? { 'content-type': type } : {}, body });
  assert.deepEqual(
    [put('Text/Plain; a="b,c"'), put('application/json'), put('other/type', '')],
    ['allow', 'allow', 'allow'],
  );
  assert.deepEqual(
    [put('application/jsonx'), put(undefined)],
    ['content-type-not-allowed', 'content-type-not-allowed'],
  );
  assert.deepEqual(
    [put('text/plain, application/xml'), put('text/plain; a=b, x/y')],
    ['malformed-request', 'malformed-request'],
  );
  assert.equal(put('text/plain', '12345'), 'body-too-large');
});

const keyed = policyOf([
  bearer('token', 'x', [ORIGIN]),
  credential('in-header', { origins: [ORIGIN], header: { name: 'X-Api-Key', value } }),
  credential('in-query', { origins: [ORIGIN], query: { name: 'api_key', value } }),
  credential('login', { origins: [ORIGIN], basic: { username: 'u', password: value } }),
  ...['token', 'in-header', 'in-query'].map((name) =>
    grant(name, { paths: ['/a'], query: { allow: ['*'] }, headers: { allow: ['x-*'] } }, { credential: name }),
  ),
  grant('login', { paths: ['/repo.git/**'] }, { credential: 'login' }),
]);

test('a credential is named wherever its client would put the key, and the placeholder is removed', () => {
  const ways = [
    ['token', '/a', { 'Egress-Credential': 'token' }],
    ['token', '/a', { 'Egress-Credential': 'default_token' }],
    ['token', '/a', { authorization: 'Bearer egress-credential.token' }],
    ['token', '/a', { authorization: 'token xoxb-egress-credential.token' }],
    ['token', '/a', { authorization: `Basic ${btoa('egress-credential.token:')}` }],
    ['token', '/a', { authorization: `basic ${btoa('git:egress-credential.token')}` }],
    ['token', '/a', { authorization: 'AWS4-HMAC-SHA256 Credential=egress-credential.token/2030/x, Signature=0' }],
    ['in-header', '/a', { 'x-api-key': 'sk-egress-credential.in-header' }],
    ['in-query', '/a?api_key=egress-credential.in-query', {}],
  ];
  for (const [name, url, headers] of ways) {
    const { match, action } = keyed.judge(url, { headers });
    assert.deepEqual([match.credential.name, match.headers, action.target], [name, [], '/a']);
  }
  assert.equal(keyed.judge('/a?b=%41&api_key=egress-credential.in-query&c').action.target, '/a?b=%41&c');
});

test('anywhere else a placeholder is inert text', () => {
  const headers = {
    'egress-credential': 'token',
    'x-note': 'egress-credential.in-header',
    'x-api-key': 'egress-credential.token',
  };
  const { match, action } = keyed.judge('/a?q=egress-credential.in-query', { headers });
  assert.equal(match.credential.name, 'token');
  assert.deepEqual([match.headers.length, action.target], [4, '/a?q=egress-credential.in-query']);
  assert.equal(keyed.verdict('/a', { headers: { 'x-api-key': 'egress-credential.typo' } }), 'credential-not-allowed');
});

test("an agent's own key is refused in the place of the credential", () => {
  assert.equal(
    keyed.verdict('/a', { headers: { 'egress-credential': 'in-header', X_API_KEY: 'mine' } }),
    'agent-credential',
  );
  for (const query of ['api_key=mine', 'API.KEY[]=mine', 'api_key[a]=mine', 'a=1;api_key=mine']) {
    assert.equal(
      keyed.verdict(`/a?${query}`, { headers: { 'egress-credential': 'in-query' } }),
      'agent-credential',
      query,
    );
  }
});

test('with a credential, nothing is asked for that could hide an echo of it', () => {
  const headers = {
    'egress-credential': 'token',
    'accept-encoding': 'gzip, dcb, br;q=0.5, *',
    'sec-websocket-extensions': 'x',
  };
  assert.deepEqual(forwarded(keyed.judge('/a', { headers })), ['accept-encoding', 'gzip, br;q=0.5']);
  assert.equal(
    keyed.verdict('/a', { headers: { 'egress-credential': 'token', range: 'bytes=0-1' } }),
    'header-not-allowed',
  );
});

test('only a call that a basic credential would allow is challenged', () => {
  const challenged = (url, options) => [keyed.verdict(url, options), keyed.judge(url, options).notes.challenge];
  assert.deepEqual(challenged('/repo.git/HEAD'), ['credential-required', true]);
  assert.deepEqual(challenged('/a'), ['credential-required', undefined]);
  assert.deepEqual(challenged('/repo.git/HEAD', { method: 'PUT' }), ['method-not-allowed', undefined]);
  assert.deepEqual(challenged('/repo.git/HEAD', { headers: { authorization: 'Basic eDp5' } }), [
    'agent-credential',
    undefined,
  ]);
});

test('a name that means two credentials must say whose', () => {
  const { judge } = policyOf([
    bearer('key', 'x', [ORIGIN]),
    bearer('key', 'x', [ORIGIN], 'platform'),
    grant('own', {}, { credential: 'key' }),
    grant('shared', {}, { credential: 'key', subjects: [{ namespace: 'default' }] }, 'platform'),
  ]);
  const named = (name, agent) => judge('/', { headers: { 'egress-credential': name }, agent });
  assert.match(named('key').detail, /"default_key", "platform_key"/);
  assert.equal(named('platform_key').match.credential.key, 'platform/key');
  assert.equal(named('key', localAgent('default/other')).match.credential.key, 'platform/key');
});

test('whatever is in Authorization, it is never forwarded beside a credential', async () => {
  const piece = fc.oneof(
    fc.constantFrom('Bearer ', 'Basic ', 'egress-credential.', 'token', ':', ' ', '/'),
    fc.string({ maxLength: 3 }),
  );
  const property = fc.property(fc.array(piece), fc.boolean(), (pieces, encode) => {
    const authorization = encode ? `Basic ${btoa(pieces.join(''))}` : pieces.join('');
    const result = keyed.judge('/a', { headers: { 'egress-credential': 'token', authorization } });
    if (result.reason) assert.match(result.reason, /^(agent-credential|credential-ambiguous)$/);
    else assert.deepEqual([result.match.credential.name, result.match.headers], ['token', []]);
  });
  await fc.assert(property, RUNS);
});
