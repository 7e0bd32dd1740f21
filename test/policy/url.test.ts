import assert from 'node:assert/strict';
import { posix } from 'node:path';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { maskPath, MAX_ROUTE_LENGTH } from '../../src/policy/mask-path.ts';
import { MAX_QUERY_PARAMETERS } from '../../src/policy/query.ts';
import { assertVerdicts, grant, ORIGIN, policyOf, RUNS } from './judging.ts';

test('an origin is scheme, host and effective port', () => {
  const origins = [
    ORIGIN,
    'https://*.cdn.test',
    'http://bücher.test:8080',
    'https://[2001:db8::1]',
    'https://192.0.2.1',
  ];
  assertVerdicts(policyOf([grant('p', {}, { origins })]), {
    'https://API.Example.test.:443/': 'allow',
    'https://api.example.test': 'allow',
    'https://a.b.cdn.test/': 'allow',
    'http://xn--bcher-kva.test:8080/': 'allow',
    'https://[2001:DB8::1]/': 'allow',
    'https://192.0.2.1/': 'allow',
    'https://cdn.test/': 'origin-not-allowed',
    'https://evilcdn.test/': 'origin-not-allowed',
    'https://a.cdn.test:444/': 'origin-not-allowed',
    'http://api.example.test/': 'origin-not-allowed',
    'http://api.example.test:443/': 'origin-not-allowed',
    'https://user@api.example.test/': 'invalid-url',
    'https://api.example.test\\@evil.test/': 'invalid-url',
    'https://api.example.test/#x': 'invalid-url',
    'https://api.example.test:0443/': 'invalid-url',
    'https://api.example.test:65536/': 'invalid-url',
    'https://api.example.test../': 'invalid-url',
    'https://*.cdn.test/': 'invalid-url',
    'ftp://api.example.test/': 'invalid-url',
    'api.example.test/': 'invalid-url',
    'https://3221225985/': 'invalid-url',
    'https://0xc0.0.2.1/': 'invalid-url',
    'https://192.0.513/': 'invalid-url',
    'https://192.0.2.1./': 'invalid-url',
    'https://[2001:db8:0::1]/': 'invalid-url',
  });
});

test('"*" is any host on that scheme and port, and a rule may narrow its origins', () => {
  const policy = policyOf([
    grant('p', [{ paths: ['/a'] }, { paths: ['/b'], origins: ['https://b.test'] }], { origins: ['https://*'] }),
  ]);
  assertVerdicts(policy, {
    'https://any.test/a': 'allow',
    'https://b.test/a': 'allow',
    'https://b.test/b': 'allow',
    'https://any.test/b': 'path-not-allowed',
    'http://any.test/a': 'origin-not-allowed',
    'https://any.test:8443/a': 'origin-not-allowed',
  });
});

test('paths match by segment, after one decoding', () => {
  const paths = [
    '/',
    '/exact',
    '/users/{id}',
    '/models/{m}:run',
    '/f/{name}.{ext}',
    '/v{n}/x',
    '/tree/**',
    '/caf%C3%A9',
  ];
  const policy = policyOf([grant('p', [{ paths }, { paths: ['/projects/{id}'], encodedSlash: true }])]);
  const allowed = [
    '/',
    '/exact',
    '/ex%61ct',
    '/users/7',
    '/users/a%20b',
    '/models/a:b:run',
    '/f/a.tar.gz',
    '/v2/x',
    '/caf%c3%a9',
  ];
  const tail = ['/tree', '/tree/', '/tree/a//b;c', '/tree/@scope%2Fname', '/tree/.hidden/..a', '/projects/a%2Fb'];
  const refused = [
    '/exact/',
    '/Exact',
    '//exact',
    '/exact;x',
    '/users/',
    '/users/7/keys',
    '/users/a%2Fb',
    '/users/a%252Fb',
    '/users/7;x',
  ];
  const more = [
    '/models/:run',
    '/models/a:runs',
    '/f/a',
    '/f/a.',
    '/v/x',
    '/treex',
    '/tree%2Fa',
    '/projects/a;b',
    '/ex%2561ct',
  ];
  for (const path of [...allowed, ...tail]) assert.equal(policy.verdict(path), 'allow', path);
  for (const path of [...refused, ...more]) assert.equal(policy.verdict(path), 'path-not-allowed', path);
  assert.deepEqual(policy.judge('/f/a%20b.tar.gz').match.params, { name: 'a b', ext: 'tar.gz' });
});

test('a path that servers could resolve differently is refused under any rule', () => {
  const { verdict } = policyOf([grant('p', {})]);
  const dots = [
    '.',
    '..',
    '%2e%2E',
    '.%2e',
    '..;x',
    '%252e%252e',
    '%25252e',
    'a%2f..',
    '..%2fa',
    '..%20',
    '..%3f',
    '%EF%BC%8E%EF%BC%8E',
  ];
  const broken = ['a\\b', 'a%5cb', '..%255c', '%00', '%0a', '%7f', '%', '%zz', '%c0%ae', '%u002e', 'a b', 'é'];
  for (const segment of [...dots, ...broken]) assert.equal(verdict(`/a/${segment}/b`), 'ambiguous-path', segment);
});

test('no allowed path leaves its prefix, however a server decodes and normalizes it', async () => {
  const { verdict } = policyOf([grant('p', { paths: ['/public/**'] })]);
  const piece = fc.constantFrom(
    '/',
    '.',
    '..',
    '%2e',
    '%2f',
    '%25',
    '2e',
    '2f',
    '%5c',
    '5c',
    ';',
    'a',
    '%20',
    '%3b',
    'public',
    '%',
    '%00',
  );
  const decode = (text) => text.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const property = fc.property(fc.array(piece, { maxLength: 9 }), (pieces) => {
    let path = `/public/${pieces.join('')}`;
    if (verdict(path) !== 'allow') return;
    for (let round = 0; round < 4; round++, path = decode(path)) {
      assert.match(posix.normalize(path.replaceAll('\\', '/').replace(/;[^/]*/g, '')), /^\/public\//);
    }
  });
  await fc.assert(property, { ...RUNS, numRuns: 10 * RUNS.numRuns });
});

test('any target at all gets a verdict, and an allowed one is kept byte for byte', async () => {
  const { judge } = policyOf([grant('p', { query: { allow: ['*'] } })]);
  const unit = fc.oneof(fc.constantFrom(...'/?&=;%+[].#a0'.split('')), fc.string({ unit: 'binary', maxLength: 1 }));
  const property = fc.property(fc.string({ unit }), (rest) => {
    const result = judge(`/${rest}`);
    if (result.reason)
      assert.match(result.reason, /^(ambiguous-path|malformed-request|invalid-url|query-not-allowed)$/);
    else assert.equal(result.action.target, `/${rest}`);
  });
  await fc.assert(property, RUNS);
});

test('a query needs its names allowed, once each', () => {
  const policy = policyOf([
    grant('p', [
      { paths: ['/none'] },
      { paths: ['/some'], query: { allow: ['page', 'tag', 'f[*'], repeatable: ['tag'] } },
      { paths: ['/any'], query: { allow: ['*'] } },
    ]),
  ]);
  assertVerdicts(policy, {
    '/none?': 'allow',
    '/none?a': 'query-not-allowed',
    '/some?page=1&tag=a&tag=b&f[x]=1': 'allow',
    '/some?p%61ge=a;b': 'allow',
    '/some?Page=1': 'query-not-allowed',
    '/some?page=1&page=2': 'query-not-allowed',
    '/some?page=1;admin=1': 'query-not-allowed',
    '/any?a=1&b=2': 'allow',
    '/any?a=1&A=2': 'query-not-allowed',
    '/any?a=1&a[0]=2': 'query-not-allowed',
    '/any?_method=DELETE': 'query-not-allowed',
    '/any?.method=DELETE': 'query-not-allowed',
    '/any?a%=100': 'malformed-request',
  });
  const many = (count) => `/any?${Array.from({ length: count }, (_, at) => `p${at}=1`).join('&')}`;
  assert.equal(policy.verdict(many(MAX_QUERY_PARAMETERS)), 'allow');
  assert.equal(policy.verdict(many(MAX_QUERY_PARAMETERS + 1)), 'malformed-request');
});

test('a denied name is denied in each spelling that servers fold together', () => {
  const { verdict } = policyOf([grant('p', { query: { deny: ['include_deleted'] } })]);
  const spellings = [
    'include_deleted',
    'INCLUDE_DELETED',
    'include%5Fdeleted',
    'include%255Fdeleted',
    'include.deleted',
    'include+deleted',
  ];
  const shapes = [
    'include_deleted[]',
    'include_deleted[a][b]',
    '[include_deleted]',
    'include[deleted',
    '+include_deleted',
    'include_deleted%00x',
  ];
  for (const name of [...spellings, ...shapes]) {
    for (const query of [`${name}=1`, name, `a=1;${name}=1`, `a=1;${name}`, `a;${name}`])
      assert.equal(verdict(`/?${query}`), 'query-not-allowed', query);
  }
  assert.equal(verdict('/?include_deleted_at=1&q=include_deleted'), 'allow');
});

test('masking keeps words and hides what could be a key', () => {
  assert.equal(maskPath('/v1beta1/@types%2fnode/getUser/42/a-b.json'), '/v1beta1/@types%2fnode/getUser/42/a-b.json');
  assert.equal(maskPath('/bot123456789:AAHk3x/deadbeefdeadbeef/B04XYZ12/123456789'), '/{id}/{id}/{id}/{id}');
  assert.equal(maskPath('/a'.repeat(MAX_ROUTE_LENGTH / 2)).length, MAX_ROUTE_LENGTH);
  assert.equal(maskPath('/a'.repeat(MAX_ROUTE_LENGTH)), `${'/a'.repeat(MAX_ROUTE_LENGTH / 2)}…`);
});
