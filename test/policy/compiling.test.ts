import assert from 'node:assert/strict';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { describeProblem } from '../../src/api/manifest.ts';
import { DEFAULT_STREAMED_BYTES } from '../../src/policy/body-limits.ts';
import { DEFAULT_INSPECTED_BYTES } from '../../src/policy/body/limits.ts';
import { compile } from '../../src/policy/compiler.ts';
import { NameList } from '../../src/policy/name-list.ts';
import { coversNetwork, parseNetwork } from '../../src/policy/network.ts';
import { parseOrigin, parseOriginPattern } from '../../src/policy/origin.ts';
import { credential } from '../support/manifests.ts';
import { assertVerdicts, grant, headOf, ORIGIN, policyOf } from './judging.ts';

const problems = (manifest, ceilings = {}) =>
  compile([manifest], ceilings).invalid.flatMap((each) => each.problems.map(describeProblem));
const fields = (manifest, ceilings?) =>
  problems(manifest, ceilings).map((text) => text.split(': ', 1)[0].replace('spec.', ''));

test('each problem names its field', () => {
  const selector = { matchExpressions: [{ key: 'a', operator: 'Exists', values: ['b'] }] };
  const subjects = [{ podSelector: selector }, { namespaceSelector: selector }];
  assert.deepEqual(
    fields(grant('p', [{ name: 'a' }, { name: 'a' }], { subjects, networks: ['::/0', 'x'], autoAttach: true })),
    [
      'networks[1]',
      'subjects[0].podSelector.matchExpressions[0].values',
      'subjects[1].namespaceSelector.matchExpressions[0].values',
      'autoAttach',
      'rules[1].name',
    ],
  );
  const rules: [object, string][] = [
    [{ paths: ['/a', '/%'] }, 'paths[1]'],
    [{ headers: { allow: ['a', 'Authorization'] } }, 'headers.allow[1]'],
    [{ headers: { drop: ['content_type'] } }, 'headers.drop[0]'],
    [{ body: {} }, 'body.contentTypes'],
    [{ response: { contentTypes: ['*/json'] } }, 'response.contentTypes[0]'],
    [{ methods: ['*'], paths: ['/a'], approval: { scope: 'Session' } }, 'approval.scope'],
    [{ methods: ['PUT'], paths: ['/a', '/b/**'], approval: { scope: 'Session' } }, 'approval.scope'],
    [{ methods: ['CONNECT'] }, 'methods'],
    [{ agentCredentials: true }, 'agentCredentials'],
  ];
  for (const [rule, field] of rules)
    assert.deepEqual(fields(grant('p', rule, { credential: 'key' })), [`rules[0].${field}`]);
  assert.match(problems(grant('p', { approval: null }))[0], /approval: has no value/);
  assert.doesNotMatch(problems(grant('p', { approval: 1 }))[0], /has no value|required/);
});

test('what only looks like a mistake compiles', () => {
  const rules = [
    { origins: ['https://b.test'] },
    { headers: { deny: ['X-Forwarded-For', 'content-encoding'], drop: ['cookie', 'x-content-type', 'content-types'] } },
    { headers: { allow: ['Authorization', 'Cookie', 'content-type'] }, cookies: true, agentCredentials: true },
    { methods: ['GET', 'HEAD', 'OPTIONS'], approval: { scope: 'Session' } },
    { methods: ['DELETE'], approval: { scope: 'Call' } },
    { body: { contentTypes: ['*/*', 'text/*', 'application/vnd.a*'] } },
  ];
  assert.deepEqual(problems(grant('p', rules, { origins: [ORIGIN, 'https://b.test'] })), []);
});

test('any one subject is enough, and it needs all of its labels', () => {
  const { verdict } = policyOf([
    grant('p', {}, { subjects: [{ serviceAccount: 'x' }, { podSelector: { matchLabels: { a: '1', b: '2' } } }] }),
  ]);
  const as = (name, labels) => verdict('/', { agent: localAgent(`default/${name}`, { labels }) });
  assert.deepEqual(
    [as('x', {}), as('y', { a: '1', b: '2' }), as('y', { a: '1' })],
    ['allow', 'allow', 'origin-not-allowed'],
  );
});

test('a ceiling takes in its own network and no wider one, and any one denied host is denied', () => {
  const covers = (inner) => coversNetwork(parseNetwork('10.0.0.0/16'), parseNetwork(inner));
  assert.deepEqual(['10.0.0.0/16', '10.0.9.0/24', '10.0.0.0/15', '10.1.0.0/24', '::/16'].map(covers), [
    true,
    true,
    false,
    false,
    false,
  ]);
  const ceilings = {
    namespace: 'warden',
    tenantNetworks: ['10.0.0.0/16', '10.9.0.0/16'].map(parseNetwork),
    tenantOrigins: ['https://*.a.test', 'https://b.test'].map(parseOriginPattern),
    denyOrigins: ['https://x.a.test', 'https://y.a.test'].map(parseOriginPattern),
  };
  const origins = ['https://b.test', 'https://y.a.test', 'https://c.test'];
  const flags = problems(grant('p', {}, { origins, networks: ['10.9.0.0/16', '10.8.0.0/16'] }), ceilings).map((text) =>
    /\[\d\]|--[\w-]+/g[Symbol.match](text).join(),
  );
  assert.deepEqual(flags, ['[1],--deny-origins', '[2],--tenant-origins', '[1],--tenant-networks']);
});

test('an invalid permission without a credential suspends each of its origins, and no other', () => {
  const origins = ['https://a.test', 'https://b.test', 'https://c.test'];
  const broken = grant('broken', { approval: 1 }, { origins: [origins[0], 7, origins[1]] });
  assertVerdicts(policyOf([grant('p', {}, { origins }), broken], { invalid: 1 }), {
    'https://a.test/': 'credential-suspended',
    'https://b.test/': 'credential-suspended',
    'https://c.test/': 'allow',
  });
});

test("a credential's Secrets are found at any depth, and not among a GitHub App's permissions", () => {
  const ref = { name: 's', key: 'k' };
  const app = { id: 1, installationId: 2, privateKey: ref, repositories: ['a'], permissions: { key: 'read' } };
  const { credentials } = compile([credential('c', { origins: [ORIGIN], github: { app } })]);
  assert.deepEqual(credentials.get('default/c').secretRefs, [ref]);
});

test('an address alone identifies a caller only where no credential, network or approval is at stake', () => {
  const needsProof = ([rule, more]) =>
    compile([grant('p', rule, more), grant('web', {}, { origins: ['https://*'] })])
      .grantsFor(localAgent('default/default'))
      .needsProof(parseOrigin('https', 'api.example.test'));
  const stakes = [
    [{}, { credential: 'key' }],
    [{}, { networks: ['10.0.0.0/8'] }],
    [{}, { exception: true }],
    [{ approval: {} }, {}],
  ];
  assert.deepEqual([...stakes, [{}, {}]].map(needsProof), [true, true, true, true, false]);
});

test('a body has its default limit by whether it is read', () => {
  const body = { contentTypes: ['*/*'] };
  const rules = [
    [{ body }, DEFAULT_STREAMED_BYTES],
    [{ body, conditions: [{ expression: 'body.a' }] }, DEFAULT_INSPECTED_BYTES],
  ];
  for (const [rule, limit] of rules) {
    const reason = (length) =>
      headOf(policyOf([grant('p', rule)]), '/', { length, headers: { 'content-type': 'a/b' } }).reason;
    assert.deepEqual([reason(limit), reason(Number(limit) + 1)], [undefined, 'body-too-large']);
  }
});

test('a name is a prefix only with a final "*", and the longest prefix counts', () => {
  const list = new NameList(['a*', 'abc*', 'ab*', 'xy', '*z']);
  assert.deepEqual(
    ['a', 'abcd', 'xy', 'x', 'xyz', 'z', '*z'].map((name) => list.fit(name)),
    [2, 4, Infinity, 0, 0, 0, Infinity],
  );
});

test('templates with different ends share a place in the index', () => {
  const paths = ['/{a}.json', '/{a}.gz', '/v{a}', '/v{a}.gz', '/ab{a}c', '/a{a}bc'];
  const { judge } = policyOf([grant('p', { paths })]);
  const found = ['/x.json', '/x.gz', '/v1', '/abxc', '/axbc', '/abc', '/.gz'].map(
    (path) => judge(path).match?.pattern.text,
  );
  assert.deepEqual(found, ['/{a}.json', '/{a}.gz', '/v{a}', '/ab{a}c', '/a{a}bc', undefined, undefined]);
});

test('a parameter stops where its literal text begins, and of two paths that tie the first in order counts', () => {
  for (const paths of [
    ['/v{a}.gz', '/v{b}.gz'],
    ['/v{b}.gz', '/v{a}.gz'],
  ])
    assert.deepEqual(policyOf([grant('p', { paths })]).judge('/v1.gz').match.params, { a: '1' });
});

test("a credential's problems name their fields, and its sound forms have none", () => {
  const ref = { name: 's', key: 'k' };
  const oauth2 = (more) => ({ oauth2: { tokenUrl: 'http://login.test/t', clientId: 'id', ...more } });
  const app = (more) => ({ github: { app: { id: 1, installationId: 2, privateKey: ref, ...more } } });
  const cases: [object, string[]][] = [
    [oauth2({ clientSecret: ref, clientSecretIn: 'Body' }), []],
    [oauth2({ privateKey: ref, grant: 'JWTBearer', assertion: { subject: 'a' } }), []],
    [oauth2({ privateKey: ref, clientSecretIn: 'Body' }), ['oauth2.clientSecretIn']],
    [oauth2({ privateKey: ref, assertion: { subject: 'a' } }), ['oauth2.assertion.subject']],
    [oauth2({ clientSecret: ref, assertion: {} }), ['oauth2.assertion']],
    [oauth2({ clientSecret: ref, resource: 'a', scopes: ['a b'] }), ['oauth2.resource', 'oauth2.scopes[0]']],
    [
      app({ apiUrl: 'a', repositories: [], permissions: {} }),
      ['apiUrl', 'repositories', 'permissions'].map((name) => `github.app.${name}`),
    ],
    [app({ repositories: ['a', 'o/a'] }), ['github.app.repositories[1]']],
    [{ ...app({}), origins: ['https://*.a.test'] }, ['github.app.apiUrl']],
  ];
  for (const [kind, expected] of cases)
    assert.deepEqual(fields(credential('c', { origins: [ORIGIN], ...kind })), expected);
  assert.deepEqual(fields(grant('p', { body: { contentTypes: ['a b/c'] } })), ['rules[0].body.contentTypes[0]']);
});
