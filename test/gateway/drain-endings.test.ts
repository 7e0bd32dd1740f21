// The last moments of a gateway that stops, on a clock that the test moves.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { buffer } from 'node:stream/consumers';
import { test } from 'node:test';
import { http2Session, openRequest, request } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

const DELAY_MS = 5000;
/** How often a draining gateway looks at its connections. */
const POLL_MS = 20;

for (const [timeoutMs, closesAt] of [
  [600_000, 3 * DELAY_MS],
  [4000, DELAY_MS + 2000],
]) {
  test(`connections that keep coming are accepted for ${closesAt} ms, if open calls get ${timeoutMs} ms`, async (t) => {
    const { gateway, pass, ...stage } = await stageGateway(t);
    void gateway.drain(DELAY_MS, timeoutMs);
    for (let now = 500; now < closesAt; now += 500) {
      await pass(500);
      if (now >= DELAY_MS - 500) assert.equal((await request(stage, `${stage.origin}/open`)).text, 'ok');
    }
    await pass(500);
    assert.equal(gateway.door.server.listening, false);
  });
}

test('past the delay, a second without a new connection closes the port', async (t) => {
  const { gateway, pass, ...stage } = await stageGateway(t);
  void gateway.drain(DELAY_MS, 600_000);
  await pass(DELAY_MS - POLL_MS);
  await request(stage, `${stage.origin}/open`);
  await pass(999);
  assert.equal(gateway.door.server.listening, true);
  await pass(1);
  assert.equal(gateway.door.server.listening, false);
});

test('an HTTP/2 client that is slow to take the end of its answer still gets it', async (t) => {
  const stage = await stageGateway(t);
  const session = await http2Session(stage, stage.origin);
  await new Promise((resolve) => session.settings({ initialWindowSize: 1000 }, resolve));
  stage.upstream.handler = (_, response) => response.end(Buffer.alloc(8000));
  const stream = session.request({ ':path': '/open' }).pause();
  await until(() => stage.calls().length === 1);
  void stage.gateway.drain(0, 30_000);
  await stage.pass(10_000);
  assert.equal(stage.sockets[0].destroyed, false);
  assert.equal((await buffer(stream)).length, 8000);
});

test('an HTTP/1.1 client that is slow to take the end of its answer still gets it', async (t) => {
  const stage = await stageGateway(t);
  let answering;
  stage.upstream.handler = (_, response) => (answering = response).write('a');
  const answer = await openRequest(stage, `${stage.origin}/open`);
  // Small pieces, until the system's buffers are full and one stays in the gateway's.
  const { inner } = stage.gateway.door.connections.of(stage.sockets[0]);
  let sent = 1;
  for (; inner.writableLength < 64 * 1024; sent += 16_000) {
    const written = inner.bytesWritten;
    answering.write(Buffer.alloc(16_000));
    await until(() => inner.bytesWritten >= written + 16_000);
  }
  answering.end();
  await until(() => stage.calls().length === 1);
  void stage.gateway.drain(0, 30_000);
  await stage.pass(10_000);
  assert.equal((await buffer(answer)).length, sent);
});

test('a call that is still held for a lull when time runs out has its outcome', async (t) => {
  const stage = await stageGateway(t);
  const session = (await http2Session(stage, stage.origin)).on('error', () => {});
  const { connections } = stage.gateway.door;
  connections.discourage();
  const answer = once(session.request({ ':path': '/open' }).resume(), 'response');
  await until(() => connections.of(stage.sockets[0]).replies.size === 1);
  await stage.gateway.drain(0, 0);
  assert.equal(stage.calls()[0]?.serviceAccount, 'default');
  assert.equal((await answer)[0]['egress-reason'], 'shutting-down');
  await stage.ended('shutting-down');
});
