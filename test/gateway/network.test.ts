import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { PassThrough, Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { createAuthority, issueServerCertificate } from '../../src/pki/issue.ts';
import { curl, http2Session, openRequest, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const h1 = await startUpstream({ early: true });
const h2 = await startUpstream({ protocol: 'h2', early: true });
const plain = await startUpstream({ protocol: 'http', host: 'many.test', address: '127.0.0.3' });
const stranger = await startUpstream({
  tls: await issueServerCertificate(await createAuthority(), ['api.example.test']),
});
let rawAnswer = (socket) => socket.end();
const raw = createServer((socket) => socket.on('error', () => {}).once('data', () => rawAnswer(socket)));
await once(raw.listen(0, '127.0.0.1'), 'listening');
const rawOrigin = `http://raw.test:${raw.address().port}`;
const misnamed = `https://other.test:${h1.port}`;
const rules = [{ name: 'all', methods: ['*'], paths: ['/**'], body: { contentTypes: ['*'], maxBytes: 200_000 } }];
const origins = [h1.origin, h2.origin, plain.origin, stranger.origin, misnamed, rawOrigin];
const gateway = await startGateway({ manifests: [permission('all', { origins, rules })] });
after(() => Promise.all([gateway, h1, h2, plain, stranger].map((each) => each.stop()).concat(raw.close())));

const summary = (response) => [response.status, response.reason, response.json().sent];

test('a dead address is passed over for a live one, and the event names the one that was used', async () => {
  gateway.dns.set('many.test', ['127.0.0.2', '127.0.0.3']);
  const body = Readable.from([Buffer.from('first '), Buffer.from('second')]);
  assert.equal((await request(gateway, `${plain.origin}/once`, { method: 'POST', body })).status, 200);
  assert.deepEqual(
    plain.take().map((seen) => seen.body.toString()),
    ['first second'],
  );
  assert.equal((await gateway.event(({ origin }) => origin === plain.origin)).address, '127.0.0.3');
});

test('failures to resolve, connect and verify each have their reason, and send nothing', async () => {
  gateway.dns.set('many.test', 'SERVFAIL');
  assert.deepEqual(summary(await request(gateway, plain.origin)), [502, 'dns-failed', false]);
  gateway.dns.set('many.test', ['127.0.0.4']);
  assert.deepEqual(summary(await request(gateway, plain.origin)), [502, 'connect-failed', false]);
  assert.deepEqual(summary(await request(gateway, stranger.origin)), [502, 'upstream-tls-failed', false]);
  assert.deepEqual(summary(await request(gateway, misnamed)), [502, 'upstream-tls-failed', false]);
  assert.deepEqual([...plain.take(), ...stranger.take(), ...h1.take()], []);
});

/** The next request on a connection that has served one is met with a close. */
async function warmThenDie(options) {
  const used = new WeakSet();
  h1.handler = ({ socket }, response) => (used.has(socket) ? socket.destroy() : response.end(used.add(socket) && 'ok'));
  assert.equal((await request(gateway, h1.origin, options)).status, 200);
  h1.take();
}

test('a GET that meets a dead pooled connection is sent once more, and a POST never', async () => {
  await warmThenDie({ method: 'POST', body: 'warm' });
  const post = await request(gateway, h1.origin, { method: 'POST', body: 'pay' });
  assert.deepEqual(summary(post), [502, 'upstream-failed', true]);
  assert.match(post.json().detail, /effect of this POST is unknown/);
  assert.equal(h1.take().length, 1);
  await warmThenDie();
  assert.equal((await request(gateway, h1.origin)).status, 200);
  assert.equal(h1.take().length, 2);
});

test('a GET that fails on a new connection is not repeated', async () => {
  let seen = 0;
  rawAnswer = (socket) => {
    seen++;
    socket.destroy();
  };
  assert.deepEqual(summary(await request(gateway, rawOrigin)), [502, 'upstream-failed', true]);
  assert.equal(seen, 1);
});

test('header bytes beyond ASCII arrive as they were sent, with or without a body at hand', async () => {
  const name = Buffer.from('attachment; filename="résumé €.txt"').toString('latin1');
  const head = `HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\ncontent-disposition: ${name}\r\n\r\n`;
  for (const delay of [0, 30]) {
    rawAnswer = (socket) => socket.write(head, 'latin1', () => setTimeout(() => socket.end('ok'), delay));
    assert.equal((await request(gateway, rawOrigin)).headers['content-disposition'], name);
  }
});

test('a 100 Continue that nobody asked for is passed over', async () => {
  rawAnswer = (socket) =>
    socket.end('HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Created\r\nconnection: close\r\n\r\nmade');
  const { status, text } = await request(gateway, rawOrigin, { method: 'POST', body: 'x' });
  assert.deepEqual([status, text], [201, 'made']);
});

test('an answer in a transfer coding that is not undone is refused', async () => {
  rawAnswer = (socket) => socket.end('HTTP/1.1 200 OK\r\ntransfer-encoding: gzip, chunked\r\n\r\n0\r\n\r\n');
  assert.deepEqual(summary(await request(gateway, rawOrigin)), [502, 'upstream-failed', true]);
});

const truncations = {
  'a short length': (socket) => socket.end('HTTP/1.1 200 OK\r\ncontent-length: 10\r\n\r\nhalf'),
  'a missing last chunk': (socket) => socket.end('HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n4\r\nhalf\r\n'),
  'a reset without a length': (socket) =>
    socket.write('HTTP/1.1 200 OK\r\n\r\nhalf', () => setTimeout(() => socket.resetAndDestroy(), 50)),
};
for (const [what, answer] of Object.entries(truncations)) {
  test(`${what} aborts the client's response`, async () => {
    rawAnswer = answer;
    await assert.rejects(request(gateway, rawOrigin), /aborted/);
  });
}

for (const [name, upstream] of Object.entries({ h1, h2 })) {
  for (const version of ['--http1.1', '--http2']) {
    test(`an ${name} answer that breaks off fails curl ${version}`, async () => {
      upstream.handler = (_, response) =>
        response.write('half', () => setTimeout(() => response.destroy(new Error('x')), 50));
      const answer = await curl(gateway, [version, upstream.origin]);
      assert.deepEqual([answer.code, answer.stdout], [200, 'half']);
      assert.notEqual(answer.status, 0);
      upstream.take();
    });
  }

  test(`a streamed body passes to ${name} at its limit, and never arrives whole past it`, async () => {
    upstream.handler = (incoming, response) => incoming.on('end', () => response.end('ok'));
    const send = (size) =>
      request(gateway, upstream.origin, {
        method: 'PUT',
        body: Readable.from([Buffer.alloc(100_000), Buffer.alloc(size - 100_000)]),
      });
    assert.equal((await send(200_000)).status, 200);
    assert.deepEqual(
      upstream.take().map(({ body, complete }) => [body.length, complete]),
      [[200_000, true]],
    );
    assert.deepEqual(summary(await send(200_001)).slice(0, 2), [413, 'body-too-large']);
    assert.deepEqual(summary(await request(gateway, upstream.origin, { method: 'PUT', body: Buffer.alloc(200_001) })), [
      413,
      'body-too-large',
      false,
    ]);
    assert.equal((await send(150_000)).status, 200);
    assert.deepEqual(
      upstream
        .take()
        .filter(({ complete }) => complete)
        .map(({ body }) => body.length),
      [150_000],
    );
  });

  test(`an upload that its HTTP/2 client cancels never ends cleanly at ${name}`, async () => {
    let closed = false;
    upstream.handler = (incoming) => incoming.on('close', () => (closed = true));
    const session = await http2Session(gateway, upstream.origin);
    const stream = session.request({ ':method': 'POST', ':path': '/' }).on('error', () => {});
    stream.write('part');
    await eventually(() => upstream.requests[0]?.body.length);
    stream.destroy(new Error('gone'));
    await eventually(() => closed);
    assert.equal(upstream.take()[0].complete, false);
    session.destroy();
  });

  test(`the head and each event from ${name} arrive before the next is sent, and leaving ends the upstream's call`, async () => {
    const answering = new Promise(
      (resolve) =>
        (upstream.handler = (_, response) => resolve(response.writeHead(200, { 'content-type': 'text/event-stream' }))),
    );
    const opening = openRequest(gateway, `${upstream.origin}/events`);
    const source = await answering;
    source.flushHeaders();
    const response = await opening;
    for (const event of ['data: 1\n\n', 'data: 2\n\n']) {
      source.write(event);
      assert.equal(String((await once(response, 'data'))[0]), event);
    }
    response.destroy();
    await once(source, 'close');
    const { outcome } = await gateway.event((event) => event.origin === upstream.origin && event.responseBytes === 18);
    assert.equal(outcome, 'cancelled');
    upstream.take();
  });
}

for (const code of [0, 8]) {
  test(`an HTTP/2 answer that is reset with code ${code} before its end aborts the client's`, async () => {
    h2.handler = ({ stream }, response) => {
      // Waiting for trailers keeps node:http2 from ending the stream before it resets it.
      response.write('half', () => setTimeout(() => stream.removeAllListeners('wantTrailers').close(code), 30));
    };
    for (const options of [{}, { method: 'POST', body: 'x' }])
      await assert.rejects(request(gateway, h2.origin, options), /aborted/);
    h2.take();
  });
}

test('an HTTP/2 request whose body turns out empty is answered', async () => {
  h1.handler = (incoming, response) => incoming.on('end', () => response.end('ok'));
  const session = await http2Session(gateway, h1.origin);
  assert.equal(String(await buffer(session.request({ ':method': 'POST', ':path': '/' }).end())), 'ok');
  session.destroy();
  h1.take();
});

test('a body of its declared length has its digest recorded, even if the agent never ends it', async () => {
  h1.handler = (incoming, response) => incoming.on('end', () => response.end('ok'));
  const session = await http2Session(gateway, h1.origin);
  const stream = session.request({ ':method': 'PUT', ':path': '/', 'content-length': 70_001 }).on('error', () => {});
  stream.write(Buffer.alloc(70_001));
  assert.match((await gateway.event(({ requestBytes }) => requestBytes === 70_001)).digest, /^sha256:/);
  session.destroy();
  h1.take();
});

test('an answer that comes before the upload has ended reaches the client', async () => {
  h1.handler = (_, response) => response.writeHead(507).end('full');
  const body = new PassThrough();
  body.write('begun');
  const response = await openRequest(gateway, h1.origin, { method: 'PUT', body });
  assert.deepEqual([response.statusCode, String(await buffer(response))], [507, 'full']);
  body.end();
});

test("no permission opens the gateway's own ports", async () => {
  const own = [`http://own.test:${gateway.admin.split(':')[1]}`, `http://own.test:${gateway.proxy.split(':')[1]}`];
  await gateway.apply([permission('all', { origins: own, rules })]);
  for (const origin of own)
    assert.deepEqual(summary(await request(gateway, `${origin}/metrics`)), [403, 'address-not-allowed', false]);
});
