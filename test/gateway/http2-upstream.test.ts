// One malformed answer ends a whole HTTP/2 connection. What becomes of the other calls on it?
import assert from 'node:assert/strict';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { test, type TestContext } from 'node:test';
import { type Dialler, dialDirectly } from '../../src/upstream/dialler.ts';
import { Transfer } from '../../src/upstream/transfer.ts';
import { person } from '../approvals/scene.ts';
import { request } from '../support/client.ts';
import { until } from '../support/clock.ts';
import { stageGateway } from '../support/staged-gateway.ts';

const noLength = (stream) => stream.respond({ 'content-length': 'many' }, { endStream: true });
const cutShort = (stream) => (stream.respond({ 'content-length': 5 }), stream.end('a'));

/** A first call is waiting for its answer. Nothing is answered on its connection, and it is never answered well. */
async function sharing(t: TestContext) {
  const stage = await stageGateway(t, { protocol: 'h2' });
  const streams = [];
  stage.upstream.handler = ({ url, stream }: any, response) => {
    streams.push(Object.assign(stream, { url, connection: stream.session.on('error', () => {}) }));
    if (stream.session === streams[0].connection) return;
    if (url === '/open/first') noLength(stream);
    else response.end('ok');
  };
  const call = (path: string, method = 'GET') =>
    request(stage, stage.origin + path, { method }).then(({ reason, text }) => reason ?? text);
  const first = call('/open/first').catch(() => 'upstream-failed');
  await until(() => streams.length > 0);
  const seen = (path: string) => streams.filter(({ url }) => url === path);
  return { stage, streams, call, first, seen };
}

test('of the calls that had no answer yet, only safe ones that needed no approval are sent again', async (t) => {
  const { stage, streams, call, first, seen } = await sharing(t);
  const paths = ['/open/safe', '/open/unsafe', '/ask/approved'];
  const others = [call(paths[0]), call(paths[1], 'POST'), call(paths[2])];
  const approver = person(stage.approvals);
  const { metadata } = await until(async () => (await stage.approvals.list())[0]);
  await approver.approve(metadata.name);
  await until(() => streams.length === 4);
  assert.equal(stage.upstream.connections, 1);
  noLength(streams[0]);
  assert.deepEqual(await Promise.all([...others, first]), ['ok', ...Array(3).fill('upstream-failed')]);
  assert.deepEqual(
    [...paths, '/open/first'].map((path) => seen(path).length),
    [2, 1, 1, 2],
  );
});

for (const [moment, channel, breakWith] of [
  ['before their heads are written', 'http2.client.stream.finish', cutShort],
  ['before they are put on it', 'http2.client.stream.error', noLength],
] as const) {
  test(`safe calls whose connection breaks ${moment} arrive, and a POST is not tried again`, async (t) => {
    const { streams, call, first, seen } = await sharing(t);
    // They leave just as node:http2 reads the malformed answer.
    const { mock } = t.mock.method(Transfer.prototype, 'start', () => {});
    const paths = ['/open/a', '/open/b', '/open/c', '/open/unsafe'];
    const others = paths.map((path) => call(path, path === '/open/unsafe' ? 'POST' : 'GET'));
    await until(() => mock.callCount() === paths.length);
    mock.restore();
    subscribe(channel, function leave() {
      unsubscribe(channel, leave);
      for (const held of mock.calls) held.this.start();
    });
    breakWith(streams[0]);
    assert.deepEqual(await Promise.all([...others, first]), ['ok', 'ok', 'ok', 'upstream-failed', 'upstream-failed']);
    assert.deepEqual(
      paths.map((path) => seen(path).length),
      [1, 1, 1, 0],
    );
  });
}

test('calls that each need a connection of their own do not wait for one another to connect', async (t) => {
  const calls = 3;
  let dialled = 0;
  const dial: Dialler = async (...where) => {
    dialled++;
    await until(() => dialled >= calls);
    return dialDirectly(...where);
  };
  const stage = await stageGateway(t, { protocol: 'h2', out: { dial } });
  const post = () =>
    request(stage, `${stage.origin}/open`, { method: 'POST', headers: { 'content-type': 'a/b' }, body: 'a' });
  await Promise.all(Array.from({ length: calls }, post));
  await stage.ended(...Array(calls).fill('completed sent'));
});
