import assert from 'node:assert/strict';
import { test } from 'node:test';
import { isGrpc } from '../../src/policy/action.ts';
import { carriesKey, headerMayCarryKey, parameterMayCarryKey } from '../../src/policy/own-key.ts';
import { parseOrigin, parseOriginPattern } from '../../src/policy/origin.ts';
import { PathIndex } from '../../src/policy/path-index.ts';
import { matchPath, parsePathPattern } from '../../src/policy/path-pattern.ts';
import { foldQueryName } from '../../src/policy/query.ts';
import { decodeAgain } from '../../src/policy/spelling.ts';
import { assertVerdicts, grant, policyOf } from './judging.ts';

const segmentsOf = (path) => path.slice(1).split('/');

test('a host that a resolver would read as an address, or that is no address in brackets, is no origin', () => {
  for (const host of ['0x7f000001', 'a.0x', 'a.0x7f', '[1.2.3.4]', '[:::]', '[abc]'])
    assert.equal(parseOrigin('https', host), undefined, host);
  assert.equal(parseOrigin('https', 'a.0xg').host, 'a.0xg');
  for (const host of ['[::ffff:192.0.2.1]', '[::ffff:c000:201]'])
    assert.equal(parseOrigin('https', host).authority, '[::ffff:c000:201]');
  for (const text of ['https://*.', 'https://*.a..test', 'https://*.*.test'])
    assert.equal(parseOriginPattern(text), undefined, text);
});

test('an authority is limited as it is sent, before the characters that IDNA ignores are taken out', () => {
  const padded = (length) => parseOrigin('https', 'a.test'.padStart(length, '\u00ad'))?.host;
  assert.deepEqual([padded(260), padded(261)], ['a.test', undefined]);
});

test('a path that is nothing but dots or punctuation is checked like any other', () => {
  const { verdict } = policyOf([grant('p', {})]);
  for (const path of ['/.', '/..', '/../..', '/%', '/\\', '/ ']) assert.equal(verdict(path), 'ambiguous-path', path);
  for (const path of ['/...', '/.a', '/~']) assert.equal(verdict(path), 'allow', path);
});

test('a pattern holds a path to its length and to both ends of a template, without the index', () => {
  const cases: [string, string, object?][] = [
    ['/a/{b}', '/a/1', { b: '1' }],
    ['/a/{b}', '/a/1/'],
    ['/a/{b}', '/a'],
    ['/a/{b}/**', '/a/1/c', { b: '1' }],
    ['/a/{b}/**', '/a'],
    ['/v{n}.gz', '/v1.gz', { n: '1' }],
    ['/v{n}.gz', '/w1.gz'],
    ['/v{n}.gz', '/v1.xz'],
    ['/{a}-{b}', '/-x-y', { a: '-x', b: 'y' }],
  ];
  for (const [pattern, path, params] of cases)
    assert.deepEqual(matchPath(parsePathPattern(pattern), segmentsOf(path)), params, `${pattern} ${path}`);
});

test('the index offers only patterns of the right length and ends, and the deepest as the nearest', () => {
  const index = new PathIndex();
  for (const text of ['/a', '/a/b/c', '/a/b/d', '/{x}/e', '/v{n}.gz', '/w{n}.xz'])
    index.add(parsePathPattern(text), text);
  const offered = (path, found = []) => (index.collect(segmentsOf(path), found), found);
  assert.deepEqual(
    ['/a/b/c', '/v1.gz', '/v.gz'].map((path) => offered(path)),
    [['/a/b/c'], ['/v{n}.gz'], []],
  );
  assert.deepEqual([...index.near(segmentsOf('/a/b/z'))], ['/a/b/c', '/a/b/d']);
  assert.deepEqual([...index.near(segmentsOf('/a/z'))], ['/a', '/a/b/c', '/a/b/d']);
});

test('no name for a method override passes, nor a name that cannot be decoded', () => {
  assertVerdicts(policyOf([grant('p', { query: { allow: ['*'] } })]), {
    '/?method=DELETE': 'allow',
    '/?_HttpMethod=DELETE': 'query-not-allowed',
    '/?$httpMethod=DELETE': 'query-not-allowed',
    '/?X-HTTP-Method-Override=DELETE': 'query-not-allowed',
    '/?%ff=1': 'malformed-request',
  });
});

test('a denied name is found before a ";", and in letters that only upper-casing folds', () => {
  assertVerdicts(policyOf([grant('p', { query: { deny: ['admin'] } })]), {
    '/?other;a=1': 'allow',
    '/?admin;a=1': 'query-not-allowed',
    '/?adm%C4%B1n=1': 'query-not-allowed',
  });
});

test('only a final "[]" and a first "[" that is never closed are folded away', () => {
  assert.deepEqual(['a[]', 'a[][b]', 'a[b', 'a[b][c'].map(foldQueryName), ['a', 'a[][b]', 'a_b', 'a[b][c']);
});

test('a repeatable name repeats only in its listed spelling', () => {
  assertVerdicts(policyOf([grant('p', { query: { allow: ['*'], repeatable: ['tag'] } })]), {
    '/?tag=a&tag=b': 'allow',
    '/?tag=a&Tag=b': 'query-not-allowed',
    '/?Tag=a&tag=b': 'query-not-allowed',
  });
});

test('escapes are undone eight deep, and no further', () => {
  const nested = (depth) => decodeAgain(`%${'25'.repeat(depth - 1)}2e`);
  assert.deepEqual([nested(8), nested(9)], ['.', '%2e']);
});

test('"_method" in a body is refused only where a server would read a posted form', () => {
  const { verdict } = policyOf([grant('p', { methods: ['POST', 'PUT'], body: { contentTypes: ['*'] } })]);
  const sent = (method, type?) =>
    verdict('/', { method, body: '_method=DELETE', headers: type ? { 'content-type': type } : {} });
  const form = 'application/x-www-form-urlencoded';
  assert.deepEqual([sent('POST', form), sent('POST')], ['method-not-allowed', 'method-not-allowed']);
  assert.deepEqual([sent('PUT', form), sent('POST', 'text/plain')], ['allow', 'allow']);
});

test('a header that a rule allows and drops alike is dropped, and Expect never travels', () => {
  const { judge } = policyOf([grant('p', { headers: { allow: ['x-a', 'x-b'], drop: ['x-a'] } })]);
  assert.deepEqual(judge('/', { headers: { 'x-a': '1', 'x-b': '2', expect: 'trailers' } }).match.headers, ['x-b', '2']);
});

test('a denied name is found composed from its parts, and with brackets after the longest that folding makes', () => {
  // The ligature folds to 18 characters.
  const long = '\ufdfa'.repeat(56) + 'a'.repeat(16);
  const { verdict } = policyOf([grant('p', { query: { deny: ['\u304c', long] } })]);
  assert.deepEqual(
    ['\u304b', '\u304b\u3099', `${long}[x]`].map((name) => verdict(`/?${encodeURIComponent(name)}=1`)),
    ['allow', 'query-not-allowed', 'query-not-allowed'],
  );
});

test('spaces do not hide an upgrade', () => {
  const { verdict } = policyOf([grant('p', {})]);
  assert.deepEqual(
    [' h2c ', ' websocket '].map((upgrade) => verdict('/', { headers: { upgrade } })),
    ['allow', 'upgrade-not-allowed'],
  );
});

test('gRPC is told by the whole of its media type', () => {
  const types = ['application/grpc', 'application/grpc+proto', 'Application/GRPC;a=1'];
  assert.deepEqual([...types, 'application/grpc-web', 'x-application/grpc', undefined].filter(isGrpc), types);
});

test("an agent's own key is told by the last words of its name", () => {
  const keys = ['token', 'X-Token', 'apikey', 'x-goog-api-key', 'auth_token', 'accessToken', 'Private-Token'];
  const others = ['page_token', 'token_type', 'api-key-id', 'rapikey', 'api.key'];
  assert.deepEqual([...keys, ...others].filter(carriesKey), keys);
});

test('observing guesses more widely, and most widely among headers', () => {
  const [both, headers] = [
    ['key', 'x-authtoken'],
    ['authorization', 'x-vault-token', 'client_secret', 'sort_key'],
  ];
  const names = [...both, ...headers, 'idempotency-key', 'sec-websocket-key', 'monkey'];
  assert.deepEqual(
    [names.filter(headerMayCarryKey), names.filter(parameterMayCarryKey)],
    [[...both, ...headers], both],
  );
});

test('escapes too deep to undo are refused wherever a server could find a segment or a name', () => {
  const { verdict } = policyOf([grant('p', { query: { deny: ['admin'] } })]);
  // The first decoding is the parser's own.
  const nested = (depth, hex) => `%${'25'.repeat(depth)}${hex}`;
  assert.deepEqual(
    [8, 9].map((depth) => verdict(`/${nested(depth, '61')}`)),
    ['allow', 'ambiguous-path'],
  );
  for (const start of ['/?', '/?a=1;'])
    assert.deepEqual(
      [8, 9].map((depth) => verdict(`${start}${nested(depth, '61')}dmin=1`)),
      ['query-not-allowed', 'malformed-request'],
      start,
    );
  assert.equal(verdict(`/?a=${nested(9, '61')}`), 'allow');
  const fullWidth = encodeURIComponent(`％${'２５'.repeat(8)}６１`);
  assert.equal(verdict(`/${fullWidth}`), 'ambiguous-path');
});

test('the index keeps apart templates that share one end, and a bare parameter takes no empty segment', () => {
  const index = new PathIndex();
  for (const text of ['/{n}.gz', '/v{n}.gz', '/v{n}', '/{n}']) index.add(parsePathPattern(text), text);
  const offered = (path, found = []) => (index.collect(segmentsOf(path), found), found.join(' '));
  assert.deepEqual(
    ['/v1.gz', '/x', '/'].map((path) => offered(path)),
    ['/{n} /{n}.gz /v{n}.gz /v{n}', '/{n}', ''],
  );
});
