import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import http2 from 'node:http2';
import { buffer } from 'node:stream/consumers';
import { after, test } from 'node:test';
import tls from 'node:tls';
import * as fc from 'fast-check';
import { RUNS } from '../policy/judging.ts';
import { request, tunnel } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream, upstreamAuthority } from '../support/upstream.ts';

const SECRET = 'sk-7Hq2Lm9Xw4Rt6Yb8';
const upstreams = { h1: await startUpstream(), h2: await startUpstream({ protocol: 'h2' }) };
const origins = Object.values(upstreams).map(({ origin }) => origin);
const any = ['*'];
const rules = [
  {
    name: 'any',
    methods: any,
    paths: ['/**'],
    query: { allow: any, repeatable: any },
    headers: { allow: any },
    body: { contentTypes: any },
  },
];
const gateway = await startGateway({
  manifests: [
    ...bearer('key', SECRET, origins),
    permission('open', { origins, rules }),
    permission('keyed', { credential: 'key', origins, rules }),
  ],
});
after(() => Promise.all([gateway.stop(), upstreams.h1.stop(), upstreams.h2.stop()]));

const pieces = (...units) => fc.array(fc.constantFrom(...units), { maxLength: 6 }).map((list) => list.join(''));
const value = pieces('a', 'B', ' b', ',', ';', '"', '=', 'é', 'ÿ').map((text) => `v${text}`);
const fields = fc.dictionary(fc.constantFrom('x-a', 'x-b', 'x_c', 'accept', 'etag', 'link'), value);
const chunks = fc.array(
  fc.tuple(fc.constantFrom(1, 300, 20_000, 70_000), fc.nat(255)).map(([size, byte]) => Buffer.alloc(size, byte)),
  { maxLength: 3 },
);
const calls = fc.record({
  method: fc.constantFrom('GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'PROPFIND'),
  path: pieces('a', '/', '%2F', '%41', '%e2%82%ac', ';', '@', '+', '|', '{', "'").map((text) => `/${text}`),
  query: fc.option(
    pieces('a', '=', '&', '%20', '%2f', '+', '?', '/').map((text) => `?${text}`),
    { nil: '' },
  ),
  headers: fields,
  body: chunks,
  sized: fc.boolean(),
});
const answers = fc.record({
  status: fc.constantFrom(200, 201, 204, 206, 304, 404, 418, 503),
  headers: fields,
  body: chunks,
  sized: fc.boolean(),
  trailer: fc.boolean(),
});

/** Each hop frames a message in its own way. */
const HOP = /^(?::.*|connection|keep-alive|transfer-encoding|content-length|host|date)$/;
const own = (headers) => Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP.test(name)));
const lengthOf = ({ sized, body }) => (sized ? { 'content-length': `${Buffer.concat(body).length}` } : {});

function answerWith(answer) {
  return (_, response) => {
    response.writeHead(answer.status, { ...answer.headers, 'set-cookie': ['a=1', 'b=2'], ...lengthOf(answer) });
    if (answer.trailer && !answer.sized) response.addTrailers({ 'x-sum': '1' });
    if (answer.status !== 204 && answer.status !== 304) for (const chunk of answer.body) response.write(chunk);
    response.end();
  };
}

/** Sends a call on a socket, in whichever version that negotiated. */
async function exchange(socket, { origin }, call) {
  const { method, path, query } = call;
  const body = ['GET', 'HEAD'].includes(method) ? [] : call.body;
  const headers = { ...call.headers, ...(body.length > 0 && lengthOf(call)) };
  let status, fields, source, trailers, outgoing;
  if (socket.alpnProtocol === 'h2') {
    const session = http2.connect(origin, { createConnection: () => socket }).on('error', () => {});
    outgoing = source = session.request(
      { ':method': method, ':path': path + query, ...headers },
      { endStream: body.length === 0 },
    );
    source.on('trailers', (given) => (trailers = given));
  } else {
    const chunked = body.length > 0 && !call.sized && { 'transfer-encoding': 'chunked' };
    outgoing = http.request(origin.replace('https', 'http'), {
      method,
      path: path + query,
      headers: { ...headers, ...chunked },
      createConnection: () => socket,
    });
  }
  for (const chunk of body) outgoing.write(chunk);
  const [head] = await once(outgoing.end(), 'response');
  if (source) [status, fields] = [head[':status'], head];
  else [status, fields, source] = [head.statusCode, head.headers, head];
  const bytes = await buffer(source);
  socket.destroy();
  return {
    status,
    headers: own(fields),
    body: hash('sha256', bytes),
    trailers: own(trailers ?? source.trailers ?? {}),
  };
}

const seenBy = (upstream) =>
  upstream
    .take()
    .map(({ method, url, headers, body }) => ({ method, url, headers: own(headers), body: hash('sha256', body) }));

for (const [client, alpn] of [
  ['h1', 'http/1.1'],
  ['h2', 'h2'],
]) {
  for (const [name, upstream] of Object.entries(upstreams)) {
    test(`from ${client} to ${name}, both ends see what they would without the gateway`, async () => {
      const property = fc.asyncProperty(calls, answers, async (call, answer) => {
        upstream.handler = answerWith(answer);
        upstream.take();
        // HTTP/2 forbids a length on a 204, which HTTP/1.1 servers do send.
        fc.pre(name === 'h1' || answer.status !== 204 || !answer.sized);
        const direct = tls.connect({
          host: '127.0.0.1',
          port: upstream.port,
          servername: upstream.host,
          ca: upstreamAuthority.cert,
          ALPNProtocols: [name === 'h2' ? 'h2' : 'http/1.1'],
        });
        await once(direct, 'secureConnect');
        const expected = [await exchange(direct, upstream, call), seenBy(upstream)];
        const through = await tunnel(gateway, upstream.origin, { ALPNProtocols: [alpn] });
        assert.equal(through.alpnProtocol, alpn);
        const got = await exchange(through, upstream, call);
        assert.equal(upstream.requests[0].httpVersion, name === 'h2' ? '2.0' : '1.1');
        assert.deepEqual([got, seenBy(upstream)], expected);
      });
      await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 10) });
    });
  }
}

/** As docs/agents.md describes it, from what the upstream received alone. */
function digestOf({ method, url, headers, body }, origin) {
  const { authorization, traceparent: _, ...forwarded } = own(headers);
  const pairs = Object.entries(forwarded).sort(([a], [b]) => (a < b ? -1 : 1));
  const parts = [
    'v1',
    'default',
    'default',
    'local',
    authorization ? 'default/key' : '',
    origin,
    method,
    url,
    pairs,
    hash('sha256', body),
  ];
  return `sha256:${hash('sha256', JSON.stringify(parts))}`;
}

test("an event's digest is that of what the upstream received, and the secret shows nowhere", async () => {
  const extras = fc.constantFrom({}, { traceparent: '00-1-2-01' }, { 'x-forwarded-for': 'x' });
  const shown = [];
  let count = 0;
  const property = fc.asyncProperty(
    calls,
    extras,
    fc.constantFrom('h1', 'h2'),
    fc.boolean(),
    fc.boolean(),
    async (call, extra, name, keyed, failing) => {
      const upstream = upstreams[name];
      upstream.handler = ({ headers }, response) =>
        failing
          ? response.destroy(new Error('failing'))
          : response.writeHead(500, { 'x-echo': `${headers.authorization}` }).end(headers.authorization);
      const mark = `x-call-${++count}`;
      const headers = {
        ...call.headers,
        [mark]: '1',
        ...extra,
        ...(keyed && { authorization: 'Bearer egress-credential.key' }),
      };
      const through = await tunnel(gateway, upstream.origin, { ALPNProtocols: ['http/1.1'] });
      shown.push(JSON.stringify(await exchange(through, upstream, { ...call, headers })));
      const event = await gateway.event(({ headerNames }) => headerNames?.includes(mark));
      const seen = upstream.take();
      assert.equal(seen.length > 0, event.sent);
      for (const each of seen) assert.equal(event.digest, digestOf(each, upstream.origin));
    },
  );
  await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 5) });
  upstreams.h1.handler = ({ headers }, response) =>
    response.writeHead(302, { location: `https://${headers.authorization.slice(7)}.test/` }).end();
  shown.push((await request(gateway, upstreams.h1.origin, { headers: { 'egress-credential': 'key' } })).text);
  assert.doesNotMatch([...shown, gateway.output(), await gateway.metrics()].join('\n'), new RegExp(SECRET, 'i'));
});

test('early hints reach both kinds of client, and are not taken for the answer', async () => {
  const link = '</style.css>; rel=preload; as=style';
  for (const upstream of Object.values(upstreams)) {
    upstream.handler = (_, response) => {
      response.writeEarlyHints({ link });
      response.end('done');
    };
    const socket = await tunnel(gateway, upstream.origin);
    const first = http.get(upstream.origin.replace('https', 'http'), { createConnection: () => socket });
    const [[hint], [final]] = await Promise.all([once(first, 'information'), once(first, 'response')]);
    assert.deepEqual([hint.statusCode, hint.headers.link, String(await buffer(final))], [103, link, 'done']);
    const secure = await tunnel(gateway, upstream.origin, { ALPNProtocols: ['h2'] });
    const second = http2.connect(upstream.origin, { createConnection: () => secure }).request({ ':path': '/' });
    assert.deepEqual([(await once(second, 'headers'))[0].link, String(await buffer(second))], [link, 'done']);
    secure.destroy();
  }
});
