// How long each side may say nothing, through a whole gateway. The head's limit runs on node:http's own clock, which
// no test can move: test/slow/audit-timeouts.test.ts waits for it.
import assert from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { test, type TestContext } from 'node:test';
import { BODY_PAUSE_LIMIT_MS } from '../../src/gateway/intake.ts';
import { HEAD_LIMIT_MS } from '../../src/gateway/proxy/connections.ts';
import { IDLE_LIMIT_MS } from '../../src/upstream/pools.ts';
import { connect, http2Session, openRequest, request, tunnel } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

/** Connections are looked at every five seconds: once to see that they moved, and once to see that they have not. */
const SWEEPS_MS = 10_000;
/** undici keeps its time to the second. */
const COARSE_MS = 1000;
const CLIENT_IDLE_MS = IDLE_LIMIT_MS + 15_000;

const post = (origin: string, length: number) =>
  `POST /open HTTP/1.1\r\nhost: ${new URL(origin).host}\r\ncontent-type: a/b\r\ncontent-length: ${length}\r\n`;

test("node:http is given the limit on a request's head, and looks every five seconds", async (t) => {
  const { server } = (await stageGateway(t)).gateway.door;
  assert.deepEqual([server.headersTimeout, server.connectionsCheckingInterval], [60_000, 5000]);
});

test("silence in a tunnel's handshake", async (t) => {
  const stage = await stageGateway(t);
  const open = async () => (await connect(stage, new URL(stage.origin).host)).socket.resume();
  const [, begun] = [await open(), await open()];
  const read = stage.sockets[1].bytesRead;
  begun.write(Buffer.from([0x16, 3, 1]));
  await until(() => stage.sockets[1].bytesRead > read);
  const closed = () => stage.sockets.map(({ destroyed }) => destroyed);
  await stage.pass(HEAD_LIMIT_MS);
  assert.deepEqual(closed(), [false, false]);
  await stage.pass(SWEEPS_MS);
  assert.deepEqual(closed(), [true, true]);
  // Browsers open tunnels that they never use, and such a one is no call.
  await stage.ended('client-timeout');
});

test('a pause in a body that is held, which each byte begins anew', async (t) => {
  const stage = await stageGateway(t);
  const socket = await tunnel(stage, stage.origin);
  socket.write(`${post(stage.origin, 9)}expect: 100-continue\r\n\r\n`);
  await once(socket, 'data');
  const { account } = stage.gateway.door.connections.of(stage.sockets[0]);
  for (const byte of 'ab') {
    await stage.pass(BODY_PAUSE_LIMIT_MS - 1);
    const { held } = account;
    socket.write(byte);
    await until(() => account.held !== held);
  }
  assert.match(await stage.endAt(BODY_PAUSE_LIMIT_MS, text(socket)), /^HTTP\/1.1 408/);
  await stage.ended('client-timeout');
});

test('a pause in an upload that has been refused', async (t) => {
  const stage = await stageGateway(t);
  const socket = await tunnel(stage, stage.origin);
  socket.write(`${post(stage.origin, 9).replace('/open', '/closed')}connection: close\r\n\r\n`);
  await until(() => stage.calls().length > 0);
  assert.match(await stage.endAt(5000, text(socket)), /^HTTP\/1.1 403/);
  await stage.ended('path-not-allowed');
});

test('a client that keeps a connection and says nothing, or stops reading an answer', async (t) => {
  const stage = await stageGateway(t);
  stage.upstream.handler = (_, response) => response.write(Buffer.alloc(2 ** 20));
  const session = (await http2Session(stage, stage.origin)).on('error', () => {});
  await new Promise((resolve) => session.settings({ initialWindowSize: 0 }, resolve));
  const { account } = stage.gateway.door.connections.of(stage.sockets[0]);
  session.request({ ':path': '/open' }).on('error', () => {});
  await until(() => account.held > 256 * 1024);
  (await tunnel(stage, stage.origin))
    .on('error', () => {})
    .write(`${post(stage.origin, 0).replace('/open', '/closed')}\r\n`);
  await until(() => stage.calls().length === 1);
  const open = () => stage.gateway.door.connections.size;
  await stage.pass(CLIENT_IDLE_MS);
  assert.deepEqual([open(), stage.calls().length], [2, 1]);
  await stage.pass(SWEEPS_MS);
  await until(() => open() === 0);
  await stage.ended('path-not-allowed', 'client-timeout sent');
});

/** node:http2 times a stream with timers of its own, so the streams are given the test's. */
function timeStreams(t: TestContext) {
  function replace({ stream }) {
    let timer;
    stream.setTimeout = (ms: number) => {
      clearTimeout(timer);
      if (ms > 0) timer = setTimeout(() => stream.emit('timeout'), ms);
    };
  }
  subscribe('http2.client.stream.created', replace);
  t.after(() => unsubscribe('http2.client.stream.created', replace));
}

for (const protocol of ['https', 'h2'] as const) {
  test(`an upstream's silence over ${protocol}, before its answer and within it`, async (t) => {
    const stage = await stageGateway(t, { protocol });
    timeStreams(t);
    stage.upstream.handler = ({ url }, response) => url === '/open/within' && response.write('a');
    const before = request(stage, `${stage.origin}/open/before`);
    const within = await openRequest(stage, `${stage.origin}/open/within`);
    await Promise.all([once(within, 'readable'), until(() => stage.upstream.requests.length === 2)]);
    const broken = assert.rejects(text(within));
    await stage.pass(IDLE_LIMIT_MS - COARSE_MS);
    assert.deepEqual(stage.calls(), []);
    await stage.pass(2 * COARSE_MS);
    assert.equal((await before).status, 504);
    await broken;
    assert.equal(stage.upstream.requests[0].httpVersion, protocol === 'h2' ? '2.0' : '1.1');
    await stage.ended('upstream-timeout sent', 'upstream-timeout sent');
  });
}

test('an answer that keeps moving outlasts every limit', async (t) => {
  const stage = await stageGateway(t);
  let answering;
  stage.upstream.handler = (_, response) => (answering = response).write('a');
  let heard = '';
  const answer = (await openRequest(stage, `${stage.origin}/open`)).on('data', (chunk) => (heard += chunk));
  for (const sent of ['a', 'aa']) {
    await until(() => heard === sent);
    await stage.pass(IDLE_LIMIT_MS - COARSE_MS);
    answering.write('a');
  }
  answering.end();
  await once(answer, 'end');
  await stage.ended('completed sent');
});
