// Limits on the heads of requests and answers, over both versions of HTTP, just under and just over.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import http2 from 'node:http2';
import { buffer, text } from 'node:stream/consumers';
import { test, type TestContext } from 'node:test';
import { MAX_HEAD_BYTES, MAX_HEADERS } from '../../src/policy/canonical.ts';
import { MAX_RESPONSE_HEAD_BYTES } from '../../src/upstream/pools.ts';
import { tunnel } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

const ROOMY = { tls: { maxHeaderSize: 2 * MAX_HEAD_BYTES } };
/** What HTTP/2 adds to the size of each field (RFC 9113 section 6.5.2). */
const FIELD_BYTES = 32;

/** This many fields, whose names and values make `bytes` if that is more than they need. */
function filler(count: number, bytes = 0): Record<string, string> {
  const names = Array.from({ length: count }, (_, at) => `x-${at}`);
  const room = Math.max(count, bytes - names.join('').length);
  return Object.fromEntries(names.map((name, at) => [name, 'v'.repeat(Math.floor((room + at) / count))]));
}

async function statusOver1(stage, fields: object): Promise<string> {
  const socket = await tunnel(stage, stage.origin);
  const lines = Object.entries({ host: new URL(stage.origin).host, connection: 'close', ...fields });
  socket.write(`GET /open HTTP/1.1\r\n${lines.map(([name, value]) => `${name}: ${value}\r\n`).join('')}\r\n`);
  return (await text(socket)).slice(9, 12);
}

async function stageHttp2(t: TestContext) {
  const stage = await stageGateway(t, ROOMY);
  const socket = await tunnel(stage, stage.origin, { ALPNProtocols: ['h2'] });
  const session = http2.connect(stage.origin, { createConnection: () => socket, maxSendHeaderBlockLength: 2 ** 20 });
  // The gateway's limit on size binds once the client has acknowledged it.
  await once(session, 'remoteSettings');
  const send = (fields = {}) => buffer(session.request({ ':path': '/open', ...fields }));
  async function leave(how: () => void = () => session.destroy()) {
    how();
    await until(() => stage.gateway.door.connections.size === 0);
  }
  return { stage, socket, session, send, leave, host: new URL(stage.origin).host };
}

test("the size of a request's head over HTTP/1.1", async (t) => {
  const stage = await stageGateway(t, ROOMY);
  const room = MAX_HEAD_BYTES - `/openhost${new URL(stage.origin).host}connectionclose`.length;
  const statuses = [await statusOver1(stage, filler(1, room - 1)), await statusOver1(stage, filler(1, room))];
  assert.deepEqual(statuses, ['200', '400']);
  await stage.ended('completed sent', 'malformed-request');
});

test("the size of a request's head over HTTP/2, and the number of its headers", async (t) => {
  const { stage, send, leave, host } = await stageHttp2(t);
  const room = MAX_HEAD_BYTES - `/openhost${host}`.length;
  // One of the headers is Host.
  await send(filler(MAX_HEADERS - 1, room));
  await send(filler(MAX_HEADERS - 1, room + 1));
  await send(filler(MAX_HEADERS));
  await leave();
  await stage.ended('completed sent', 'malformed-request', 'malformed-request');
});

const pseudoBytes = (host: string) => `:methodGET:schemehttps:path/open:authority${host}`.length + 4 * FIELD_BYTES;
const TWICE = {
  size: (over: number, host: string) => filler(8, 2 * MAX_HEAD_BYTES - pseudoBytes(host) - 8 * FIELD_BYTES + over),
  // Four of them are pseudo-headers.
  headers: (over: number) => filler(2 * MAX_HEADERS - 4 + over),
};

for (const [what, fields] of Object.entries(TWICE)) {
  test(`past twice the ${what}, an HTTP/2 stream is reset, and recorded when its client leaves`, async (t) => {
    const { stage, socket, session, send, leave, host } = await stageHttp2(t);
    assert.equal(JSON.parse(String(await send(fields(0, host)))).reason, 'malformed-request');
    await assert.rejects(send(fields(1, host)), /ENHANCE_YOUR_CALM/);
    // One leaves with GOAWAY, and the other without.
    await leave(() => (what === 'size' ? session.close() : socket.destroy()));
    const [, { detail, serviceAccount }] = await stage.ended('malformed-request', 'malformed-request');
    assert.deepEqual(
      [detail, serviceAccount],
      ["A request's head was far too large, or was never finished.", 'default'],
    );
  });
}

test('stream numbers that a client skips are no calls', async (t) => {
  const { stage, session, send, leave } = await stageHttp2(t);
  for (const id of [13, 99]) {
    session.setNextStreamID(id);
    await send();
  }
  await leave();
  await stage.ended('completed sent', 'completed sent');
});

test('a head that HTTP/2 forbids ends its connection, and is recorded once', async (t) => {
  const { stage, session, send, leave } = await stageHttp2(t);
  session.on('error', () => {});
  await assert.rejects(send({ 'content-length': 5 }));
  await leave();
  await stage.ended('malformed-request');
});

test('over HTTP/2 too, blanks around a value are taken off, and the header is kept', async (t) => {
  const { stage, send, leave } = await stageHttp2(t);
  await send({ 'dry-run': ' \ttrue ' });
  assert.equal(stage.upstream.requests[0].headers['dry-run'], 'true');
  await leave();
  await stage.ended('completed sent');
});

test("the size of an answer's head over HTTP/1.1", async (t) => {
  const stage = await stageGateway(t);
  const statuses = [];
  for (const bytes of [MAX_RESPONSE_HEAD_BYTES - 1, MAX_RESPONSE_HEAD_BYTES]) {
    stage.upstream.handler = ({ socket }) => socket.end(`HTTP/1.1 204\r\nx: ${'v'.repeat(bytes - 1)}\r\n\r\n`);
    statuses.push(await statusOver1(stage, {}));
  }
  assert.deepEqual(statuses, ['204', '502']);
  await stage.ended('completed sent', 'upstream-failed sent');
});

test('the largest of those reaches an HTTP/2 client', async (t) => {
  const { stage, session, leave } = await stageHttp2(t);
  const value = 'v'.repeat(MAX_RESPONSE_HEAD_BYTES - 2);
  stage.upstream.handler = ({ socket }) => socket.end(`HTTP/1.1 204\r\nx: ${value}\r\n\r\n`);
  const [{ x }] = await once(session.request({ ':path': '/open' }), 'response');
  assert.equal(x, value);
  await leave();
  await stage.ended('completed sent');
});

test("an answer's head over HTTP/2, where the limits are node:http2's own", async (t) => {
  const stage = await stageGateway(t, { protocol: 'h2', tls: { maxSendHeaderBlockLength: 2 ** 20 } as object });
  // HPACK cannot shorten these. Names and lengths take some dozens of bytes more.
  const sized = (bytes: number) => Object.fromEntries(['a', 'b', 'c'].map((name) => [name, '~'.repeat(bytes / 3)]));
  const statuses = [];
  for (const fields of [filler(127), filler(128), sized(144 * 1024 - 60), sized(144 * 1024)]) {
    stage.upstream.handler = ({ stream }: any) => stream.respond(fields, { endStream: true, sendDate: false });
    statuses.push(await statusOver1(stage, {}));
  }
  assert.deepEqual(statuses, ['200', '502', '200', '502']);
});
