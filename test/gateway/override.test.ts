// A method override in a body that streams, through each door.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { form, named, part, PARTS } from '../body/overrides.ts';
import { http2Session, request, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const upstreams = await Promise.all(['https', 'h2'].map((protocol) => startUpstream({ protocol })));
const rules = [{ name: 'post', methods: ['POST'], paths: ['/{id}'], body: { contentTypes: ['*'] } }];
const origins = upstreams.map(({ origin }) => origin);
const [gateway, observer] = await Promise.all([
  startGateway({ manifests: [permission('post', { origins, rules })] }),
  startGateway({
    manifests: [...bearer('key', 'stored', origins), permission('post', { origins, rules, credential: 'key' })],
    args: ['--observe', '--observe-networks', '127.0.0.1/32'],
  }),
]);
after(() => Promise.all([gateway, observer, ...upstreams].map((each) => each.stop())));

type Headers = Record<string, string>;

/** Each gives the reason for refusing. */
const DOORS: Record<string, (url: URL, headers: Headers, body: Buffer) => Promise<unknown>> = {
  'HTTP/1.1': async (url, headers, body) =>
    (await request(gateway, url.href, { method: 'POST', headers, body })).reason,
  'HTTP/1.1 in chunks': async (url, headers, body) =>
    (await request(gateway, url.href, { method: 'POST', headers, body: Readable.from([body]) })).reason,
  async 'HTTP/2'(url, headers, body) {
    const session = await http2Session(gateway, url.origin);
    const stream = session.request({ ':method': 'POST', ':path': url.pathname, ...headers });
    const [answer] = await once(stream.end(body), 'response');
    await text(stream);
    session.destroy();
    return answer['egress-reason'];
  },
  async 'the tool door'(url, headers, body) {
    const answer = await fetch(`http://${gateway.proxy}/v1/requests`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ url, method: 'POST', headers, body: String(body) }),
    });
    await answer.text();
    return answer.headers.get('egress-reason') ?? undefined;
  },
};

const JSON_HEADERS = { 'content-type': 'application/json' };
const json = (filler: string, name: string) => Buffer.from(JSON.stringify({ filler, [name]: 'DELETE' }));
const KINDS: [Headers, (filler: string, name: string) => Buffer][] = [
  [JSON_HEADERS, json],
  [{ 'content-type': PARTS }, (filler, name) => Buffer.from(form(part(named('file'), filler), part(named(name))))],
  [{ ...JSON_HEADERS, 'content-encoding': 'gzip' }, (filler, name) => gzipSync(json(filler, name))],
];
const LARGE = randomBytes(300_000).toString('hex');

let calls = 0;

for (const [door, send] of Object.entries(DOORS)) {
  test(`through ${door}, the field never reaches the upstream, and its neighbour arrives whole`, async () => {
    // A tool call carries text only.
    for (const [headers, write] of door === 'the tool door' ? KINDS.slice(0, 2) : KINDS) {
      for (const [at, filler] of ['', LARGE, LARGE].entries()) {
        const upstream = upstreams[at >> 1];
        const seen = (url: URL) => upstream.requests.filter((each) => each.url === url.pathname);
        const [bad, good] = [new URL(`/${calls++}`, upstream.origin), new URL(`/${calls++}`, upstream.origin)];
        const [offending, ordinary] = [write(filler, '_method'), write(filler, 'payment_method')];
        assert.equal(await send(bad, headers, offending), 'method-not-allowed');
        assert.equal(await send(good, headers, ordinary), undefined);
        assert.deepEqual(
          seen(good).map(({ body, complete }) => complete && body.equals(ordinary)),
          [true],
        );
        if (filler === '') assert.deepEqual(seen(bad), []);
        for (const { body, complete } of seen(bad))
          assert.ok(!complete && body.length < offending.length && !body.includes('_method'));
      }
    }
  });
}

test('a small body in chunks that came with its head is refused before anything is sent', async () => {
  const { origin } = upstreams[0];
  const socket = await tunnel(gateway, origin);
  const head = `POST /small HTTP/1.1\r\nHost: ${new URL(origin).host}\r\nContent-Type: application/json\r\n`;
  const chunks = ['{"a":1,', '"_method"', ':"PUT"}', ''].map((each) => `${each.length}\r\n${each}\r\n`);
  socket.write(`${head}Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n${chunks.join('')}`);
  assert.match(await text(socket), /"reason": ?"method-not-allowed".*"sent": ?false/s);
});

test('a body that is searched still streams, compressed or not', async () => {
  const [upstream] = upstreams;
  for (const [headers, write] of KINDS) {
    upstream.take();
    const bytes = write(LARGE, 'a');
    const body = new Readable({ read() {} });
    body.push(bytes.subarray(0, -1));
    const answer = request(gateway, `${upstream.origin}/slow`, { method: 'POST', headers, body });
    await eventually(() => upstream.requests[0]?.body.length === bytes.length - 1);
    body.push(bytes.subarray(-1));
    body.push(null);
    assert.equal((await answer).status, 200);
  }
});

test('while observing, a body that is held for the record gets no secret if it has the field', async () => {
  const [upstream] = upstreams;
  for (const [name, observed, authorization] of [
    ['_method', 'method-not-allowed', undefined],
    ['payment_method', 'allow', 'Bearer stored'],
  ] as const) {
    upstream.take();
    const headers = { ...JSON_HEADERS, 'egress-credential': 'key' };
    const sending = { method: 'POST', headers, body: json(LARGE, name) };
    await request(observer, `${upstream.origin}/observed`, sending);
    assert.equal(upstream.take()[0].headers.authorization, authorization);
    await observer.event((event) => event.observed === observed);
  }
});

test('an upload that began unsearched ends when its rule comes to need a search, and a searched one goes on', async () => {
  const [upstream] = upstreams;
  const any = { ...rules[0], name: 'any', methods: ['*'], paths: ['/any/1'] };
  await gateway.apply([permission('post', { origins, rules: [...rules, any] })]);
  upstream.take();
  const [unsearched, searched] = ['/any/1', '/searched'].map((path) => {
    const body = new Readable({ read() {} });
    body.push('{"a":1,');
    return { body, answer: request(gateway, upstream.origin + path, { method: 'POST', headers: JSON_HEADERS, body }) };
  });
  await eventually(() => upstream.requests.length === 2);
  await gateway.apply([permission('post', { origins, rules: [...rules, { ...any, methods: ['POST'] }] })]);
  assert.equal((await unsearched.answer).reason, 'permission-revoked');
  searched.body.push('"b":2}');
  searched.body.push(null);
  assert.equal((await searched.answer).status, 200);
});
