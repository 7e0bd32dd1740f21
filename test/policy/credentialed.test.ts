import assert from 'node:assert/strict';
import { test } from 'node:test';
import { compileCredential } from '../../src/policy/compile-credential.ts';
import { githubApiUrl } from '../../src/policy/credential-kinds.ts';
import { bodyReaders } from '../../src/policy/matcher.ts';
import { unresolvedRefs } from '../../src/policy/snapshot.ts';
import { bearer, credential } from '../support/manifests.ts';
import { grant, headOf, ORIGIN, policyOf } from './judging.ts';

const OTHER = 'https://other.test';
const ref = { name: 's', key: 'k' };
const key = bearer('key', 'x', [ORIGIN, OTHER]);
const keyed = (rule = {}, more = {}) => grant('keyed', rule, { credential: 'key', ...more });
const named = (headers = {}) => ({ headers: { 'egress-credential': 'key', ...headers } });

test('a credential goes to a public address over https, and is led nowhere else by a redirect', () => {
  const { match } = policyOf([key, keyed()]).judge('/', { ...named(), addresses: ['1.1.1.1'] });
  assert.deepEqual([match.credential.name, match.rule.redirects], ['key', 'Deny']);
});

test('a name must mean exactly one credential, and a permission without one has no name', () => {
  const shared = grant('shared', {}, { credential: 'key', subjects: [{ namespace: 'default' }] }, 'platform');
  const { verdict } = policyOf([key, keyed(), shared, grant('plain', {})]);
  assert.deepEqual(
    ['default_key', 'key', 'undefined'].map((name) => verdict('/', { headers: { 'egress-credential': name } })),
    ['allow', 'credential-ambiguous', 'credential-not-allowed'],
  );
});

test('a placeholder names where any credential of that name would go, and is text where none would', () => {
  const policy = policyOf([
    key,
    credential('key', { origins: [ORIGIN], header: { name: 'x-key', value: ref } }, 'platform'),
    grant('shared', {}, { credential: 'key', subjects: [{ namespace: 'default' }] }, 'platform'),
    keyed(),
    grant('missing', {}, { credential: 'missing' }),
    grant('plain', { headers: { allow: ['*'] }, query: { allow: ['*'] } }),
  ]);
  assert.equal(policy.verdict('/', { headers: { 'x-key': 'egress-credential.key' } }), 'credential-ambiguous');
  assert.equal(policy.verdict('/', { headers: { 'x-note': 'egress-credential.unknown' } }), 'allow');
  assert.equal(policy.judge('/?q=egress-credential.key').action.target, '/?q=egress-credential.key');
  const authorization = 'Bearer basic egress-credential.default_key';
  assert.equal(policy.judge('/', { headers: { authorization } }).match.credential.key, 'default/key');
});

test('with a credential, an upstream is always left a coding that the guard reads', () => {
  const policy = policyOf([key, keyed(), grant('plain', {})]);
  const headers = { 'grpc-accept-encoding': 'gzip', 'accept-encoding': 'dcb' };
  assert.deepEqual(policy.judge('/', { headers }).match.headers, Object.entries(headers).flat());
  assert.deepEqual(
    policy.judge('/', named(headers)).match.headers,
    Object.keys(headers).flatMap((name) => [name, 'identity']),
  );
});

test("a signature's headers pass only with an AWS credential, and an agent's own key only where a rule says so", () => {
  const awsSigV4 = { accessKeyId: ref, secretAccessKey: ref, region: 'r', service: 's3' };
  const signed = (held) => policyOf([held, keyed()]).judge('/', named({ 'x-amz-date': '1' }));
  assert.deepEqual(signed(credential('key', { origins: [ORIGIN], awsSigV4 })).match.headers, ['x-amz-date', '1']);
  assert.equal(signed(key).reason, 'header-not-allowed');
  const own = (rule) => policyOf([grant('p', rule)]).judge('/', { headers: { authorization: 'mine' } });
  assert.deepEqual(own({ agentCredentials: true }).match.headers, ['authorization', 'mine']);
  assert.equal(own({}).reason, 'agent-credential');
});

test('an invalid permission suspends its credential on every origin, and an invalid credential suspends nothing', () => {
  const broken = grant('broken', { approval: 1 }, { credential: 'key', origins: [OTHER] });
  assert.equal(policyOf([key, keyed(), broken], { invalid: 1 }).verdict('/', named()), 'credential-suspended');
  const misfiled = credential('c', { origins: [ORIGIN], approval: {} });
  assert.equal(policyOf([misfiled, grant('plain', {})], { invalid: 1 }).verdict('/'), 'allow');
});

test("a body is held for a rule that binds any one of the call's candidates", () => {
  const json = { methods: ['POST'], body: { contentTypes: ['*'] }, query: { allow: ['*'] } };
  const policy = policyOf([
    key,
    keyed(json, { autoAttach: true }),
    grant('plain', json),
    grant('binds', { ...json, query: undefined, approval: { when: 'body.n > 5' } }, { credential: 'key' }),
  ]);
  const readers = bodyReaders(headOf(policy, '/?a', { method: 'POST', body: '{}' }));
  assert.deepEqual(
    readers.map(({ permission }) => permission.name),
    ['binds'],
  );
});

test("a permission's references are resolved by any one of its credential's origins, or by having none", () => {
  const far = grant('far', {}, { credential: 'key', origins: [OTHER, 'https://far.test'] });
  const { permissions, credentials } = policyOf([key, keyed(), far, grant('plain', {})]).snapshot;
  const fields = (name) => {
    const permission = permissions.get(`default/${name}`);
    return unresolvedRefs(permission, credentials.get(permission.credentialKey)).map(({ field }) => field.join('.'));
  };
  assert.deepEqual(['plain', 'keyed', 'far'].map(fields), [[], [], ['spec.origins.1']]);
});

test('autoAttach never stands in for another credential that the request names', () => {
  const { judge } = policyOf([
    key,
    keyed({ paths: ['/a'] }),
    bearer('auto', 'x', [ORIGIN]),
    grant('auto', { paths: ['/b'] }, { credential: 'auto', autoAttach: true }),
  ]);
  assert.deepEqual(
    [judge('/b').match.credential.name, judge('/b', named()).reason],
    ['auto', 'credential-not-allowed'],
  );
});

test('a client is challenged only while it has offered no credential at all', () => {
  const { judge } = policyOf([
    key,
    keyed({ paths: ['/other'] }),
    credential('git', { origins: [ORIGIN], basic: { username: 'u', password: ref } }),
    grant('git', { headers: { drop: ['authorization'] } }, { credential: 'git' }),
  ]);
  assert.deepEqual(
    [{}, named(), { headers: { authorization: 'mine' } }].map((options) => judge('/', options).reason),
    ['credential-required', 'credential-not-allowed', 'agent-credential'],
  );
});

test('a refusal blames the path where the origin has the credential, or where the request names none', () => {
  const wide = grant('wide', { paths: ['/a'] }, { origins: ['https://*'] });
  assert.equal(policyOf([key, keyed({ paths: ['/a'] }), wide]).verdict('/b', named()), 'path-not-allowed');
  assert.equal(policyOf([key, keyed({ paths: ['/a'] })]).verdict('/b'), 'path-not-allowed');
  assert.equal(policyOf([keyed()]).verdict('/'), 'credential-required');
});

test("a GitHub App's tokens come from github.com only for origins that are within it", () => {
  const apiOf = (origin) => githubApiUrl({ origins: [origin] });
  assert.equal(apiOf('https://uploads.github.com'), 'https://api.github.com');
  assert.equal(apiOf('https://github.com.example.test'), 'https://github.com.example.test/api/v3');
});

test('a kind is refused for the whole of a name or URL, and told which field is wrong', () => {
  const header = (name) => ({ header: { name, value: ref } });
  const oauth2 = (more) => ({ oauth2: { tokenUrl: OTHER, clientId: 'id', clientSecret: ref, ...more } });
  const clientCertificate = { certificate: ref, privateKey: ref };
  const cases: [object, string?][] = [
    [header('x-certificate')],
    [header('tenant-key')],
    [header('te'), 'header.name'],
    [header('a b'), 'header.name'],
    [{ query: { name: '\ud800', value: ref } }, 'query.name'],
    [oauth2({ tokenUrl: `x${OTHER}` }), 'oauth2.tokenUrl'],
    [oauth2({ grant: 'JWTBearer' }), 'oauth2.grant'],
    [{ awsSigV4: { accessKeyId: ref, secretAccessKey: ref, region: 'a/b', service: 's3' } }, 'awsSigV4.region'],
    [{ clientCertificate, origins: ['https://http:8443', 'http://a.test'] }, 'origins.1'],
  ];
  for (const [kind, field] of cases) {
    const { problems = [] } = compileCredential(credential('c', { origins: [ORIGIN], ...kind }));
    assert.deepEqual(
      problems.map((problem) => problem.field.slice(1).join('.')),
      field ? [field] : [],
    );
  }
});
