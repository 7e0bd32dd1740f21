import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { localAgent } from '../../src/api/agent.ts';
import { describeProblem } from '../../src/api/manifest.ts';
import { compile, Compiler } from '../../src/policy/compiler.ts';
import { parseNetwork } from '../../src/policy/network.ts';
import { parseOriginPattern } from '../../src/policy/origin.ts';
import { unresolvedRefs } from '../../src/policy/snapshot.ts';
import { bearer, credential } from '../support/manifests.ts';
import { assertVerdicts, grant, NOW, ORIGIN, policyOf, RUNS } from './judging.ts';

const key = bearer('key', 'x', [ORIGIN]);
const token = { token: { name: 'key', key: 'token' } };
const headers = { 'egress-credential': 'key' };
const cluster = { namespace: 'warden', tenantNetworks: [parseNetwork('10.1.0.0/16')] };

test('every field of a subject must hold', () => {
  const matchExpressions = [
    { key: 'tier', operator: 'In', values: ['a'] },
    { key: 'stage', operator: 'NotIn', values: ['test'] },
    { key: 'owner', operator: 'Exists' },
    { key: 'constructor', operator: 'DoesNotExist' },
  ];
  const { verdict } = policyOf([
    grant(
      'p',
      {},
      { subjects: [{ serviceAccount: 'bot', podSelector: { matchLabels: { app: 'x' }, matchExpressions } }] },
    ),
  ]);
  const labels = { app: 'x', tier: 'a', owner: '' };
  const as = (name, changes) => verdict('/', { agent: localAgent(name, { labels: { ...labels, ...changes } }) });
  assert.deepEqual([as('default/bot'), as('default/bot', { stage: 'live' })], ['allow', 'allow']);
  const strangers = [as('other/bot'), as('default/other')];
  for (const changes of [{ app: 'y' }, { tier: 'b' }, { stage: 'test' }, { owner: undefined }, { constructor: '' }])
    strangers.push(as('default/bot', changes));
  assert.deepEqual(new Set(strangers), new Set(['origin-not-allowed']));
});

test("only the gateway's namespace grants to others", () => {
  const subjects = [{ namespaceSelector: { matchLabels: { team: 'ml' } } }];
  const agent = localAgent('a/bot', { namespaceLabels: { team: 'ml' } });
  const platform = policyOf([grant('p', {}, { subjects }, 'warden')], { ceilings: cluster });
  assert.deepEqual([platform.verdict('/', { agent }), platform.verdict('/')], ['allow', 'origin-not-allowed']);
  assert.equal(
    policyOf([grant('p', {}, { subjects }, 'b')], { ceilings: cluster, invalid: 1 }).verdict('/', { agent }),
    'origin-not-allowed',
  );
});

test('ceilings bind tenants, and denied hosts everybody', () => {
  const ceilings = {
    ...cluster,
    tenantOrigins: [parseOriginPattern('https://*.example.test')],
    denyOrigins: [parseOriginPattern('https://bad.example.test')],
  };
  const accepted = (more, namespace) => compile([grant('p', {}, more, namespace)], ceilings).invalid.length === 0;
  assert.ok(
    accepted({ networks: ['10.1.2.0/24'] }) && accepted({ networks: ['10.0.0.0/8'], origins: ['https://*'] }, 'warden'),
  );
  for (const more of [
    { networks: ['10.1.0.0/15'] },
    { networks: ['10.2.0.0/16'] },
    { origins: ['https://*.test'] },
    { origins: ['http://a.example.test'] },
  ])
    assert.ok(!accepted(more));
  assert.ok(!accepted({ origins: ['http://bad.example.test:81'] }, 'warden'));
  assertVerdicts(policyOf([grant('p', {}, { origins: ['https://*.example.test'] })], { ceilings }), {
    'https://good.example.test/': 'allow',
    'https://bad.example.test/': 'origin-not-allowed',
  });
});

test('rules add up but never combine, and the nearest is the one explained', () => {
  const policy = policyOf([grant('a', { query: { allow: ['q'] } }), grant('b', { headers: { allow: ['x-h'] } })]);
  assert.deepEqual([policy.verdict('/?q'), policy.verdict('/', { headers: { 'x-h': '1' } })], ['allow', 'allow']);
  const { reason, notes } = policy.judge('/?q', { headers: { 'x-h': '1' } });
  assert.deepEqual([reason, notes.permission], ['header-not-allowed', 'default/a']);
});

test('permissions and credentials end at their time', () => {
  const expiresAt = new Date(NOW).toISOString();
  const policy = policyOf([
    credential('key', { origins: [ORIGIN], expiresAt, bearer: token }),
    grant('a', {}, { credential: 'key' }),
    grant('b', {}, { expiresAt }),
  ]);
  assert.deepEqual(
    [policy.verdict('/', { now: NOW - 1 }), policy.verdict('/', { headers, now: NOW - 1 })],
    ['allow', 'allow'],
  );
  assert.deepEqual(
    [policy.verdict('/'), policy.verdict('/', { headers })],
    ['permission-expired', 'credential-expired'],
  );
});

test('a credential goes only to its own origins, whatever a permission says', () => {
  const policy = policyOf([
    key,
    grant('p', {}, { credential: 'key', origins: [ORIGIN, 'https://evil.test'] }),
    grant('q', {}, { credential: 'gone' }),
  ]);
  assertVerdicts(policy, { '/': 'allow', 'https://evil.test/': 'credential-not-allowed' }, { headers });
  assert.equal(policy.verdict('/', { headers: { 'egress-credential': 'gone' } }), 'credential-unavailable');
  const { permissions, credentials } = policy.snapshot;
  assert.deepEqual(
    unresolvedRefs(permissions.get('default/p'), credentials.get('default/key')).map(({ field }) => field),
    [['spec', 'origins', 1]],
  );
  assert.deepEqual(
    unresolvedRefs(permissions.get('default/q'), undefined).map(({ field }) => field),
    [['spec', 'credential']],
  );
});

test('autoAttach is flagged, and two candidates for it are refused', () => {
  const { judge } = policyOf([
    key,
    bearer('other', 'x', [ORIGIN]),
    grant('open', {}),
    grant('a', { paths: ['/a', '/both'] }, { credential: 'key', autoAttach: true }),
    grant('b', { paths: ['/both'] }, { credential: 'other', autoAttach: true }),
  ]);
  const seen = (result) => result.reason ?? [result.match.credential?.name, result.match.autoAttached];
  assert.deepEqual([judge('/a'), judge('/x'), judge('/both'), judge('/both', { headers })].map(seen), [
    ['key', true],
    [undefined, false],
    'credential-ambiguous',
    ['key', false],
  ]);
});

test('an approval and a rate limit bind whichever rule allows, in the spellings that servers route alike', () => {
  const guard = { paths: ['/refunds/{id}'], approval: {}, rateLimit: { requests: 1, per: '1m' } };
  const { judge } = policyOf([
    key,
    grant('narrow', guard, { credential: 'key' }),
    grant('broad', { methods: ['*'], query: { allow: ['*'] } }, { credential: 'key' }),
    grant('open', {}),
  ]);
  const bound = (url, options) => [
    judge(url, { headers, ...options }).needs.length,
    judge(url, { headers, ...options }).charges.length,
  ];
  for (const url of [
    '/refunds/1',
    '/refunds/1?x',
    '/Refunds/1',
    '//refunds/1/',
    '/refunds;x/1',
    '/refunds%2F1',
    '/refunds/a%2Fb',
  ])
    assert.deepEqual(bound(url), [1, 1], url);
  assert.deepEqual(bound('/refunds/1', { method: 'HEAD' }), [1, 1]);
  assert.deepEqual(
    [bound('/refunds'), bound('/refunds/1', { method: 'PUT' }), bound('/refunds/1', { headers: {} })].flat(),
    [0, 0, 0, 0, 0, 0],
  );
});

test('a session covers only what its own rule allows, on a named account', () => {
  const scopes = (account, url) => {
    const rules = [{ paths: ['/a'], approval: { scope: 'Session' } }, { query: { allow: ['*'] } }];
    const { judge } = policyOf([
      credential('key', { origins: [ORIGIN], account, bearer: token }),
      grant('p', rules, { credential: 'key' }),
    ]);
    return judge(url, { headers }).needs.map(({ scope }) => scope);
  };
  assert.deepEqual(
    [scopes('acme', '/a'), scopes('acme', '/a?x'), scopes(undefined, '/a')],
    [['Session'], ['Call'], ['Call']],
  );
});

test('an exception is consulted only when nothing else allows, and always asks', () => {
  const { judge } = policyOf([
    grant('a', { paths: ['/a', '/b'], approval: { when: 'false' } }, { exception: true }),
    grant('z', { paths: ['/a'] }),
  ]);
  assert.deepEqual([judge('/a').match.rule.key, judge('/a').needs], ['default/z/r0', []]);
  assert.deepEqual(
    judge('/b').needs.map(({ rule, scope }) => [rule.key, scope]),
    [['default/a/r0', 'Call']],
  );
});

test('an invalid permission widens nothing, and stops no other tenant', () => {
  const broad = [key, grant('keyed', {}, { credential: 'key' }), grant('open', {}), grant('open', {}, {}, 'other')];
  const withBroken = (rule, more) =>
    policyOf([...broad, grant('broken', rule, more)], { ceilings: cluster, invalid: 1 });
  const both = ({ verdict }) => [
    verdict('/', { headers }),
    verdict('/'),
    verdict('/', { agent: localAgent('other/default') }),
  ];
  assert.deepEqual(both(withBroken({ typo: 1 }, { credential: 'key' })), ['allow', 'allow', 'allow']);
  assert.deepEqual(both(withBroken({ aproval: {} }, { credential: 'key' })), [
    'credential-suspended',
    'allow',
    'allow',
  ]);
  assert.deepEqual(both(withBroken({ rateLimit: {} })), ['allow', 'credential-suspended', 'allow']);
});

test('what a permission guarded stays suspended through edits that cannot be read, until it is mended', () => {
  const compiler = new Compiler({});
  const suspended = () =>
    compiler.snapshot().grantsFor(localAgent('default/default')).suspendedBy('default/key', parseOriginPattern(ORIGIN));
  const guard = grant('p', { approval: {} }, { credential: 'key' });
  for (const spec of [guard.spec, undefined, 'nonsense']) compiler.put({ ...guard, spec });
  assert.equal(suspended(), 'default/p');
  compiler.put(guard);
  assert.equal(suspended(), undefined);
});

test('an unchanged object is not compiled again', () => {
  const compiler = new Compiler({});
  compiler.replace([grant('a', {}), grant('b', {})]);
  const first = compiler.snapshot();
  compiler.replace([grant('b', {}), grant('a', {})]);
  assert.equal(compiler.snapshot(), first);
  compiler.replace([grant('a', {})]);
  assert.deepEqual([...compiler.snapshot().permissions.values()], [first.permissions.get('default/a')]);
  assert.notEqual(compiler.snapshot().version, first.version);
});

test('the order of resources changes nothing, and the index agrees with judging each rule alone', async () => {
  const path = (parts) => fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 });
  const pattern = fc
    .tuple(path(['a', 'b', '{}', 'a{}', '{}b']), fc.boolean())
    .map(
      ([parts, tail]) => `/${parts.map((part, at) => part.replace('{}', `{p${at}}`)).join('/')}${tail ? '/**' : ''}`,
    );
  const rule = fc.record({
    paths: fc.array(pattern, { minLength: 1, maxLength: 2 }),
    methods: fc.subarray(['GET', 'PUT'], { minLength: 1 }),
  });
  const property = fc.property(
    fc.array(rule, { minLength: 1, maxLength: 5 }),
    path(['a', 'b', 'ab', 'x']),
    (rules, parts) => {
      const manifests = rules.map((each, at) => grant(`p${at}`, each));
      const url = `/${parts.join('/')}`;
      const [one, other] = [manifests, manifests.toReversed()].map((list) => policyOf(list));
      assert.equal(one.snapshot.version, other.snapshot.version);
      assert.deepEqual(
        one.judge(url).match?.rule.key ?? one.judge(url),
        other.judge(url).match?.rule.key ?? other.judge(url),
      );
      const fits = (text) => new RegExp(`^${text.replace(/\{\w+\}/g, '[^/]+').replace('/**', '(/.*)?')}$`).test(url);
      assert.equal(
        one.verdict(url) === 'allow',
        rules.some(({ paths, methods }) => methods.includes('GET') && paths.some(fits)),
      );
    },
  );
  await fc.assert(property, RUNS);
});

const mistakes = [
  [grant('p', { aproval: {} }), /^spec\.rules\[0\]\.aproval: is not a known field/],
  [grant('p', { methods: undefined }), /^spec\.rules\[0\]\.methods: is required/],
  [{ ...grant('p', {}), apiVersion: 'egress-warden.dev/v1' }, /^apiVersion: must be/],
  [grant('p', {}, { origins: ['https://a.test/v1'] }), /^spec\.origins\[0\]: .*no path/],
  [grant('p', {}, { origins: ['https://*'], credential: 'key' }), /never sent to any host/],
  [grant('p', { origins: ['https://b.test'] }), /not within spec\.origins/],
  [grant('p', {}, { networks: ['10/8'] }), /must be a CIDR/],
  [grant('p', {}, { subjects: [{}] }), /must have serviceAccount or podSelector/],
  [
    grant('p', {}, { subjects: [{ podSelector: { matchExpressions: [{ key: 'a', operator: 'NotIn' }] } }] }),
    /must not be empty with NotIn/,
  ],
  [grant('p', {}, { autoAttach: true }), /needs a credential/],
  [grant('p', { agentCredentials: true }, { credential: 'key' }), /only for rules without a credential/],
  [grant('p', [{ name: 'a' }, { name: 'a' }]), /names another rule too/],
  [grant('p', { methods: ['CONNECT'] }), /cannot list CONNECT/],
  [grant('p', { paths: ['a'] }), /must start with/],
  [grant('p', { paths: ['/a/*'] }), /only as a final/],
  [grant('p', { paths: ['/a//b'] }), /empty segment/],
  [grant('p', { paths: ['/a/../b'] }), /dot segment/],
  [grant('p', { paths: ['/a?b=c'] }), /cannot have a query/],
  [grant('p', { paths: ['/{a'] }), /has a brace/],
  [grant('p', { paths: ['/{a}{b}'] }), /text between/],
  [grant('p', { paths: ['/{a}/{a}'] }), /twice/],
  [grant('p', { headers: { allow: ['X-Forwarded-For'] } }), /never forwarded/],
  [grant('p', { headers: { allow: ['Cookie'] } }), /cookies: true/],
  [grant('p', { headers: { drop: ['Content-Encoding'] } }), /so it stays/],
  [grant('p', { headers: { deny: ['x-*-y'] } }), /must be a header name/],
  [grant('p', { body: {} }), /must list the types/],
  [grant('p', { body: { contentTypes: ['text/plain; charset=utf-8'] } }), /without parameters/],
  [grant('p', { methods: ['DELETE'], paths: ['/a'], approval: { scope: 'Session' } }), /allows DELETE/],
  [grant('p', { methods: ['GET', 'PUT'], approval: { scope: 'Session' } }), /writes under/],
  [credential('c', { origins: [ORIGIN] }), /exactly one of/],
  [credential('c', { origins: [ORIGIN], bearer: token, github: token }), /exactly one of/],
  [credential('c', { origins: ['https://*'], bearer: token }), /never sent to any host/],
];
for (const [manifest, expected] of mistakes) {
  test(`the compiler says ${expected.source}`, () => {
    const { invalid, permissions, credentials } = compile([manifest]);
    assert.match(invalid[0].problems.map(describeProblem).join('\n'), expected);
    assert.equal(permissions.size + credentials.size, 0);
  });
}
