import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Refusal } from '../../src/api/refusal.ts';
import { explain } from '../../src/policy/nearest.ts';
import { bearer, credential } from '../support/manifests.ts';
import { grant, ORIGIN, policyOf } from './judging.ts';

const key = bearer('key', 'x', [ORIGIN]);
const named = { headers: { 'egress-credential': 'key' } };
const said = ({ reason, detail }) => `${reason}: ${detail}`;

test('an unknown origin is answered with a few of those that are granted', () => {
  const detail = (count) =>
    policyOf(Array.from({ length: count }, (_, at) => grant(`p${at}`, {}, { origins: [`https://h${at}.test`] }))).judge(
      '/',
    ).detail;
  assert.match(detail(0), /reach https:\/\/api.example.test\. It has no permissions at all/);
  assert.match(detail(5), /rules for "https:\/\/h0.test", .*"https:\/\/h4.test"\.$/);
  assert.match(detail(6), /"https:\/\/h4.test" and others\.$/);
});

test("an unknown path is answered with the nearest five, of the request's own credential first", () => {
  const many = Array.from({ length: 7 }, (_, at) => `/a/b/n${at}`);
  const { judge } = policyOf([
    key,
    grant('a', { paths: ['/z', '/a/z', ...many] }),
    grant('b', { paths: ['/a/b/{id}/keyed', '/k/**'] }, { credential: 'key' }),
  ]);
  const near = (path, options?) =>
    /near it are (.*?)\. The/.exec(judge(path, options).detail)[1].replaceAll('"', '').split(', ');
  assert.deepEqual(near('/a/b'), many.slice(0, 5));
  assert.deepEqual(near('/a/b', named), ['/a/b/{id}/keyed']);
  assert.deepEqual(near('/a/b/7/other'), ['/a/b/{id}/keyed']);
  assert.deepEqual(near('/q', named), ['/a/b/{id}/keyed', '/k/**']);
  assert.deepEqual(judge('/a/b').notes, { permission: 'default/a', rule: 'r0', route: undefined });
});

test('a call with the wrong credential or method is told which would do', () => {
  const elsewhere = 'https://other.test';
  const { judge } = policyOf([
    key,
    bearer('far', 'x', [elsewhere]),
    grant('far', {}, { credential: 'far', origins: [elsewhere] }),
    grant('keyed', { paths: ['/keyed', '/both'], methods: ['PUT'] }, { credential: 'key' }),
    grant('plain', { paths: ['/plain', '/both'] }),
  ]);
  const put = { method: 'PUT' };
  const cases: [string, object, RegExp][] = [
    ['/plain', named, /^credential-not-allowed: .*with no credential, not with "key".*"r0" of default\/plain/],
    ['/keyed', put, /^credential-required: This call needs the credential "key"/],
    ['/keyed', { ...put, headers: { authorization: 'mine' } }, /^agent-credential: The header "authorization"/],
    ['/keyed', {}, /^method-not-allowed: GET .* only "PUT"/],
    ['/both', put, /^method-not-allowed: PUT .* only "GET"\./],
    ['/plain', { ...named, ...put }, /^path-not-allowed: No rule allows the path "\/plain"/],
    [
      '/none',
      { headers: { 'egress-credential': 'far' } },
      /^credential-not-allowed: .*"far" is not granted for https:\/\/api/,
    ],
    [
      '/plain',
      { headers: { 'egress-credential': 'nil' } },
      /^credential-not-allowed: No credential "nil".* you have .*"key"/,
    ],
  ];
  for (const [path, options, expected] of cases) assert.match(said(judge(path, options)), expected);
});

test('a client that has sent a password is not challenged for another', () => {
  const ref = { name: 's', key: 'k' };
  for (const kind of [{ basic: { username: 'u', password: ref } }, { github: { token: ref } }]) {
    const { judge } = policyOf([credential('c', { origins: [ORIGIN], ...kind }), grant('p', {}, { credential: 'c' })]);
    assert.deepEqual([judge('/').notes.challenge, judge('/', { method: 'PUT' }).notes.challenge], [true, undefined]);
    assert.equal(judge('/', { headers: { authorization: 'Basic bWU6' } }).reason, 'agent-credential');
  }
});

test('of rules that all refuse, the one that got furthest is explained, whatever their names', () => {
  const head = { methods: ['POST'], query: { allow: ['q'] }, headers: { allow: ['x-a'] } };
  const typed = (body) => ({ ...head, body: { contentTypes: ['application/json'], ...body } });
  const ladder: [string, object, object?][] = [
    ['permission-expired', head, { expiresAt: '2020-01-01T00:00:00Z' }],
    ['credential-unavailable', head, { credential: 'missing', autoAttach: true }],
    ['path-not-allowed', { ...head, paths: ['/{name}'] }],
    ['query-not-allowed', { ...head, query: undefined }],
    ['header-not-allowed', { ...head, headers: undefined }],
    ['body-not-allowed', head],
    ['content-type-not-allowed', typed({ contentTypes: ['text/*'] })],
    ['body-too-large', typed({ maxBytes: 1 })],
    ['schema-failed', typed({ schema: { type: 'array' } })],
    ['condition-failed', { ...typed({}), conditions: [{ expression: 'body.n > 1' }] }],
  ];
  const call = { method: 'POST', body: '{"n":1}', headers: { 'content-type': 'application/json', 'x-a': '1' } };
  const refusal = (a, b) => policyOf([grant('a', a[1], a[2]), grant('b', b[1], b[2])]).judge('/a%2Fb?q', call);
  for (const [at, step] of ladder.entries()) {
    const below = ladder[at - 1] ?? step;
    assert.deepEqual([refusal(below, step).reason, refusal(step, below).reason], [step[0], step[0]]);
    assert.equal(refusal(step, step).notes.permission, 'default/a');
  }
});

test('a refusal says which address, segment or limit is at fault', () => {
  const http = 'http://api.example.test';
  const origins = [ORIGIN, http];
  const rule = { paths: ['/p/{id}', '/a/**'], body: { contentTypes: ['text/*'], maxBytes: 2 } };
  const { judge } = policyOf([
    bearer('key', 'x', origins),
    grant('p', rule, { origins, credential: 'key', autoAttach: true }),
  ]);
  const cases: [string, object, RegExp][] = [
    ['/a', { addresses: ['0.0.0.0'] }, /0\.0\.0\.0 is a metadata or reserved address/],
    ['/a', { addresses: ['127.0.0.1'] }, /127\.0\.0\.1, which is not public and not in networks/],
    [`${http}/a`, { addresses: ['1.1.1.1'] }, /1\.1\.1\.1 is public/],
    ['/a/%', {}, /"%" has a broken percent-escape/],
    ['/a/%00', {}, /"%00" has a backslash or a control character/],
    ['/a/é', {}, /must be percent-encoded/],
    ['/p/a;b', {}, /\{id\} in \/p\/\{id\} may not hold/],
    ['/a', { body: 'x' }, /has no Content-Type, and must be "text\/\*"/],
    ['/a', { body: 'x', headers: { 'content-type': 'a/b' } }, /is "a\/b", and must be/],
    ['/a', { body: 'xyz', headers: { 'content-type': 'text/plain' } }, /limit of 2 bytes/],
  ];
  for (const [url, options, expected] of cases) assert.match(judge(url, options).detail, expected);
  assert.deepEqual(judge('/a', { addresses: ['127.0.0.1'] }).notes, {
    permission: 'default/p',
    rule: 'r0',
    route: '/a/**',
  });
});

test('every reason has its place in the order of the checks', () => {
  const { snapshot } = policyOf([grant('a', {}), grant('b', {})]);
  const [a, b] = [...snapshot.permissions.values()].map(({ rules: [rule] }) => ({ rule, pattern: rule.paths[0] }));
  const explained = (...misses) =>
    explain(
      { named: 'default/key', hits: [] },
      misses.map(([route, reason]) => ({ ...route, refusal: new Refusal(reason, '') })),
    );
  const order =
    `permission-expired credential-suspended credential-unavailable credential-expired credential-not-allowed
    path-not-allowed upgrade-not-allowed query-not-allowed agent-credential header-not-allowed body-not-allowed
    content-type-not-allowed body-too-large body-malformed graphql-not-allowed mcp-not-allowed git-not-allowed
    schema-failed condition-failed`.split(/\s+/);
  for (const [at, reason] of order.slice(1).entries())
    assert.equal(explained([a, order[at]], [b, reason]).reason, reason);
  for (const routes of [
    [a, b],
    [b, a],
  ])
    assert.equal(explained(...routes.map((route) => [route, 'schema-failed'])).notes.permission, 'default/a');
});
