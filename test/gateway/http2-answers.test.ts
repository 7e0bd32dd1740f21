// An answer that is whole within one turn of the event loop takes a shorter way to an HTTP/2 client than any other.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { constants } from 'node:http2';
import { text } from 'node:stream/consumers';
import { test, type TestContext } from 'node:test';
import { CONNECTION_BYTES } from '../../src/gateway/budget.ts';
import { http2Session } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

const CHUNKED = 'HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n';

/** The upstream gives each answer in one write. */
async function answering(t: TestContext, bytes: string) {
  const stage = await stageGateway(t);
  stage.upstream.handler = ({ socket }) => socket.end(bytes);
  const session = await http2Session(stage, stage.origin);
  session.on('error', () => {});
  const { account } = stage.gateway.door.connections.of(stage.sockets[0]);
  const call = (method = 'GET') => session.request({ ':path': '/open', ':method': method });
  return { stage, session, call, released: () => until(() => account.held === CONNECTION_BYTES) };
}

test('a whole answer arrives in order, and its stream is let go', async (t) => {
  const { stage, call, released } = await answering(t, `${CHUNKED}0\r\n\r\n`);
  assert.equal(await text(call()), 'abc');
  await released();
  await stage.ended('completed sent');
});

test('an answer without a body ends, and its stream is let go', async (t) => {
  const { stage, call, released } = await answering(
    t,
    'HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 0\r\n\r\n',
  );
  assert.equal(await text(call()), '');
  await released();
  await stage.ended('completed sent');
});

test('trailers that come with the head still arrive', async (t) => {
  const { stage, call } = await answering(t, `${CHUNKED}0\r\nx-sum: 1\r\n\r\n`);
  const stream = call();
  const [body, [trailers]] = await Promise.all([text(stream), once(stream, 'trailers')]);
  assert.deepEqual([body, trailers['x-sum']], ['abc', '1']);
  await stage.ended('completed sent');
});

test('an answer that breaks in the same moment as it starts is reset', async (t) => {
  const { stage, call } = await answering(t, `${CHUNKED}no size\r\n`);
  await assert.rejects(text(call()), /INTERNAL_ERROR/);
  await stage.ended('upstream-failed sent');
});

for (const head of ['HTTP/1.1 600 Odd', 'HTTP/1.1 200 OK\r\na b: c', 'HTTP/1.1 200 OK\r\na : c']) {
  test(`${JSON.stringify(head)}, which HTTP/2 cannot carry, is refused`, async (t) => {
    const { stage, call } = await answering(t, `${head}\r\ncontent-length: 2\r\n\r\na`);
    assert.equal(JSON.parse(await text(call())).reason, 'upstream-failed');
    await stage.ended('upstream-failed sent');
  });
}

for (const code of [constants.NGHTTP2_NO_ERROR, constants.NGHTTP2_CANCEL]) {
  test(`a whole answer that its client gives up with code ${code}, unread, is let go`, async (t) => {
    const { stage, session, call, released } = await answering(t, `${CHUNKED}0\r\n\r\n`);
    await new Promise((resolve) => session.settings({ initialWindowSize: 0 }, resolve));
    const stream = call();
    await once(stream, 'response');
    stream.close(code);
    await released();
    await stage.ended('completed sent');
  });
}
