import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { filterHeaders, isSafeMethod } from '../../src/policy/action.ts';
import { canonicalize, MAX_HEADERS } from '../../src/policy/canonical.ts';
import { digestOf, EMPTY_BODY_HASH } from '../../src/policy/digest.ts';
import { coversOrigin, parseOrigin, parseOriginPattern } from '../../src/policy/origin.ts';
import { bearer, credential } from '../support/manifests.ts';
import { grant, ORIGIN, policyOf } from './judging.ts';

const open = { methods: ['*'], headers: { allow: ['*'] }, query: { allow: ['*'] }, body: { contentTypes: ['*'] } };
const { judge, verdict, snapshot } = policyOf([grant('p', open)]);
const agent = localAgent('default/default');
const doc = (name) => readFileSync(new URL(`../../docs/${name}`, import.meta.url), 'utf8');
const raw = (more) => {
  const request = {
    method: 'GET',
    scheme: 'https',
    authority: 'api.example.test',
    target: '/',
    headers: [],
    bodyLength: 0,
  };
  return canonicalize({ ...request, ...more }, snapshot.grantsFor(agent));
};

test('a method is an upper-case word other than CONNECT, and three are safe', () => {
  for (const method of ['CONNECT', 'get', 'GET ', ' GET', '-', '', 'A'.repeat(33)])
    assert.equal(verdict('/', { method }), 'malformed-request', method);
  for (const method of ['A', 'M-SEARCH', 'A'.repeat(32)]) assert.equal(verdict('/', { method }), 'allow', method);
  const methods = ['GET', 'HEAD', 'OPTIONS', 'POST', 'PUT', 'PATCH', 'DELETE', 'TRACE'];
  assert.deepEqual(methods.filter(isSafeMethod), ['GET', 'HEAD', 'OPTIONS']);
});

test('a target is a path without a fragment, on http or https', () => {
  for (const target of ['*', 'a', '', '/a#b']) assert.equal(raw({ target }).reason, 'invalid-url', target);
  for (const url of ['api.example.test/', ` ${ORIGIN}/`, 'ftp://api.example.test/'])
    assert.equal(verdict(url), 'invalid-url', url);
  assert.deepEqual([judge(`${ORIGIN}?a`).action.target, judge('HTTPS://api.example.test').action.target], ['/?a', '/']);
  const query = judge('/?a=b=c&d&&e=+%2B').action.query.map(({ name, value }) => [name, value]);
  assert.deepEqual(query, [
    ['a', 'b=c'],
    ['d', ''],
    ['e', ' +'],
  ]);
});

test('a header that no parser has seen is held to what HTTP allows, and trimmed', () => {
  for (const headers of [
    ['a b', 'c'],
    ['a:', 'c'],
    [':a', 'c'],
    ['', 'c'],
    ['a', 'b\r\nc: d'],
    ['a', '\0'],
    ['a', 'ā'],
  ])
    assert.equal(verdict('/', { headers }), 'malformed-request', headers.join());
  assert.deepEqual(judge('/', { headers: ['X-A', ' \t b \té \t '] }).match.headers, ['x-a', 'b \té']);
  const many = (count) => Array.from({ length: count }, (_, at) => [`x-${at}`, 'v']).flat();
  assert.equal(verdict('/', { headers: many(MAX_HEADERS) }), 'allow');
  assert.equal(verdict('/', { headers: many(MAX_HEADERS + 1) }), 'malformed-request');
});

test('Host must mean the origin, and what frames one hop is not forwarded', () => {
  for (const host of ['api.example.test', 'API.example.test.:443'])
    assert.deepEqual(raw({ headers: ['Host', host] }).headers, []);
  for (const host of ['other.test', 'api.example.test:80', ''])
    assert.equal(raw({ headers: ['Host', host] }).reason, 'host-mismatch');
  const hop = [
    'connection',
    'http2-settings',
    'keep-alive',
    'proxy-authenticate',
    'proxy-authorization',
    'proxy-connection',
  ];
  const framing = [...hop, 'upgrade', 'content-length', 'expect', 'te', 'egress-wait'].flatMap((name) => [name, '1']);
  assert.deepEqual(raw({ headers: [...framing, 'Transfer-Encoding', 'Chunked'] }).headers, []);
  assert.equal(raw({ headers: ['Transfer-Encoding', 'gzip, chunked'] }).reason, 'malformed-request');
  assert.deepEqual(raw({ headers: ['TE', 'gzip, Trailers', 'TE', 'trailers'] }).headers, ['te', 'trailers']);
  assert.deepEqual(
    filterHeaders(['a', '1', 'b', '2', 'c', '1'], (name, value) => name === 'b' || value !== '1'),
    ['b', '2'],
  );
});

test('the headers that say how to read a body come once, in one spelling, and always pass', () => {
  const dropping = policyOf([grant('p', { ...open, headers: { drop: ['*'] } })]);
  for (const name of ['content-type', 'content-encoding']) {
    assert.equal(verdict('/', { headers: [name, 'a/b', name, 'a/b'] }), 'malformed-request');
    for (const mark of '_.')
      assert.equal(verdict('/', { headers: [name.replace('-', mark), 'a/b'] }), 'header-not-allowed');
    assert.deepEqual(dropping.judge('/', { headers: [name, 'a/b'] }).match.headers, [name, 'a/b']);
  }
  const typed = (type) => judge('/', { body: 'x', headers: ['content-type', type] });
  assert.equal(typed('Text/Plain ; a="b,\\"c"').action.contentType, 'text/plain');
  for (const type of ['a/b, c/d', 'a/b; c=d, e/f', 'a b/c', 'a/b c', 'a/b; c="'])
    assert.equal(typed(type).reason, 'malformed-request', type);
});

test('a WebSocket is a bodiless GET with that one upgrade, where a rule says so', () => {
  const headers = { Upgrade: 'WebSocket' };
  const sockets = policyOf([grant('p', { ...open, websocket: true })]);
  assert.deepEqual([verdict('/', { headers }), sockets.verdict('/', { headers })], ['upgrade-not-allowed', 'allow']);
  for (const more of [{ method: 'POST' }, { body: 'x' }])
    assert.equal(sockets.verdict('/', { headers, ...more }), 'malformed-request');
  for (const other of [{ upgrade: 'h2c' }, { 'x-a': 'websocket' }])
    assert.equal(verdict('/', { headers: other }), 'allow');
});

test('a request may name one credential twice, and never two', () => {
  const keyed = policyOf(
    ['a', 'b'].map((name) => [...bearer(name, 'x', [ORIGIN]), grant(name, {}, { credential: name })]),
  );
  const naming = (other) =>
    keyed.verdict('/', { headers: { 'egress-credential': 'a', authorization: `Bearer egress-credential.${other}` } });
  assert.deepEqual([naming('a'), naming('b')], ['allow', 'credential-ambiguous']);
});

test('an origin has one text, and a pattern covers only its own scheme and port', () => {
  const texts = ['a.test:443', 'a.test:80', 'a.test:65535', '[::1]:443', '1a.0xz'].map(
    (authority) => parseOrigin('https', authority).text,
  );
  assert.deepEqual(texts, [
    'https://a.test',
    'https://a.test:80',
    'https://a.test:65535',
    'https://[::1]',
    'https://1a.0xz',
  ]);
  for (const text of [
    'ftp://a.test',
    'https://*.127.0.0.1',
    'https://a.test:65536',
    'https://u@a.test',
    ' https://a.test',
  ])
    assert.equal(parseOriginPattern(text), undefined, text);
  const covered = [
    'https://b.a.test',
    'https://b.a.test:444',
    'http://b.a.test:443',
    'https://ba.test',
    'https://a.test',
  ].filter((text) => coversOrigin(parseOriginPattern('https://*.a.test'), parseOriginPattern(text)));
  assert.deepEqual(covered, ['https://b.a.test']);
  const name = (length) => `${'a'.repeat(63)}.`.repeat(3) + 'a'.repeat(length - 192);
  assert.equal(parseOrigin('https', `${name(253)}.:65535`).host, name(253));
  for (const host of [name(254), 'a'.repeat(64)]) assert.equal(parseOrigin('https', host), undefined);
});

test("digests are the manual's test vectors, in any order of headers and with any of those that a repeat changes", () => {
  const vectors = [...doc('agents.md').matchAll(/^(\["v1","agents".*)\n(sha256:\w+)$/gm)];
  assert.equal(vectors.length, 2);
  const unstable =
    'traceparent tracestate idempotency-key grpc-timeout grpc-previous-rpc-attempts sec-websocket-key x-amz-date';
  for (const [, json, digest] of vectors) {
    const [, namespace, serviceAccount, uid, credential, text, method, target, pairs, bodyHash] = JSON.parse(json);
    const of = (headers) =>
      digestOf(
        { namespace, serviceAccount, uid },
        credential || undefined,
        { origin: { text }, method, target },
        headers.flat(),
        bodyHash,
      );
    assert.deepEqual(
      [of(pairs), of([...pairs.toReversed(), ...unstable.split(' ').map((name) => [name, '1'])])],
      [digest, digest],
    );
    assert.equal(bodyHash === EMPTY_BODY_HASH, method === 'GET');
  }
});

test('every header that the manual lists meets the fate that it gives', () => {
  const listed = (list) => {
    const names = new RegExp(`^\\| ${list} \\|.*\\| (.*) \\|$`, 'm').exec(doc('headers.md'))[1].split(', ');
    return names.map((name) => name.replaceAll('`', '').replace('*', 'x'));
  };
  const plain = policyOf([grant('p', {})]);
  for (const name of [...listed('Baseline'), ...listed('Ranges')])
    assert.deepEqual(plain.judge('/', { headers: [name, 'trailers'] }).match.headers, [name, 'trailers']);
  for (const name of listed('Telemetry'))
    assert.deepEqual(plain.judge('/', { headers: [name, '1'] }).match.headers, []);
  for (const name of listed('Overrides'))
    assert.equal(verdict('/', { headers: [name, '1'] }), 'header-not-allowed', name);
  const origins = [ORIGIN];
  const ref = { name: 's', key: 'k' };
  const awsSigV4 = { region: 'us-east-1', service: 's3', accessKeyId: ref, secretAccessKey: ref };
  const keyed = policyOf([
    credential('aws', { origins, awsSigV4 }),
    bearer('key', 'x', origins),
    ...['aws', 'key'].map((name) => grant(name, {}, { credential: name })),
  ]);
  for (const name of listed('Signing')) {
    const verdicts = ['aws', 'key'].map((named) =>
      keyed.verdict('/', { headers: [name, '1', 'egress-credential', named] }),
    );
    assert.deepEqual(verdicts, ['allow', 'header-not-allowed'], name);
  }
});

test('a tab or line break, which URL parsers drop, hides no dot segment from a second decoding', () => {
  for (const segment of ['.%2509.', '..%250a', '%250d..'])
    assert.equal(verdict(`/a/${segment}/b`), 'ambiguous-path', segment);
  assert.equal(verdict('/a/x%2509./b'), 'allow');
});

test('with a credential, only codings that are readable by their whole name are asked for', () => {
  const keyed = policyOf([bearer('key', 'x', [ORIGIN]), grant('p', {}, { credential: 'key', autoAttach: true })]);
  const { headers } = keyed.judge('/', {
    headers: ['accept-encoding', 'xgzip, gzipx, br ;q=1', 'accept', 'a/b'],
  }).match;
  assert.deepEqual(headers, ['accept-encoding', 'br ;q=1', 'accept', 'a/b']);
});

test('a denied query name is denied whatever follows a NUL', () => {
  assert.equal(policyOf([grant('p', { query: { deny: ['admin'] } })]).verdict('/?admin%00more=1'), 'query-not-allowed');
});
