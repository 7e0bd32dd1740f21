import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { http2Session } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { run } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';

const streams = [];
const upstream = await startUpstream({
  handler: ({ url }, response) =>
    url === '/stream' ? streams.push(response) && response.write('first ') : response.end('ok'),
});
after(() => upstream.stop());
const { origin } = upstream;
const rules = [{ name: 'any', methods: ['GET', 'POST'], paths: ['/a', '/stream'], body: { contentTypes: ['*'] } }];
const manifests = [permission('any', { origins: [origin], rules })];

const post = (session) => text(session.request({ ':method': 'POST', ':path': '/a', 'content-type': 'a/b' }).end('x'));

async function draining(t, delay: string) {
  const gateway = await startGateway({ manifests, args: ['--drain-delay', delay] });
  t.after(() => gateway.stop('SIGKILL'));
  // The kill may reset it. A stream that is lost reports that by itself.
  const session = (await http2Session(gateway, origin)).on('error', () => {});
  const stop = async () => {
    void gateway.stop('SIGTERM');
    await eventually(async () => (await fetch(`http://${gateway.admin}/readyz`)).status === 503);
  };
  upstream.take();
  return { gateway, session, stop };
}

test('busy HTTP/2 clients are sent away between calls, so none is refused', async (t) => {
  const { session, stop } = await draining(t, '60s');
  let answers = 0;
  const lane = async () => {
    for (let calls = 0; calls < 10_000 && !session.closed; calls++, answers++) assert.equal(await post(session), 'ok');
  };
  const lanes = Promise.all(Array.from({ length: 8 }, lane));
  await eventually(() => answers > 16);
  await Promise.all([stop(), lanes]);
  assert.equal(session.closed, true);
  assert.equal(upstream.take().length, answers);
});

test('a client that pauses is told with its next calls, and one that leaves meanwhile is recorded', async (t) => {
  const { gateway, session, stop } = await draining(t, '60s');
  await stop();
  await new Promise((resolve) => session.ping(resolve));
  assert.equal(session.closed, false);
  const left = session.request({ ':path': '/stream' }).on('error', () => {});
  const answers = Promise.all(Array.from({ length: 20 }, () => post(session)));
  session.ping(() => left.close(8));
  assert.deepEqual(await answers, Array(20).fill('ok'));
  assert.equal(session.closed, true);
  assert.equal((await gateway.event(({ method }) => method === 'GET')).reason, 'client-gone');
  streams.length = 0;
});

test('a connection with only a long answer on it is sent away too, and the answer goes on', async (t) => {
  const { session, stop } = await draining(t, '0s');
  const stream = session.request({ ':path': '/stream' });
  await once(stream, 'response');
  await Promise.all([stop(), once(session, 'goaway')]);
  streams.pop().end('last');
  assert.equal(await text(stream), 'first last');
});

test('a call that finds no lull, beside a long answer, is held only so long', async (t) => {
  const { session, stop } = await draining(t, '60s');
  const stream = session.request({ ':path': '/stream' });
  await once(stream, 'response');
  await stop();
  assert.equal(await post(session), 'ok');
  assert.equal(session.closed, true);
  streams.pop().end('last');
  assert.equal(await text(stream), 'first last');
});

test("Node's fetch, which repeats no POST, loses none however often it is sent away", async (t) => {
  const { gateway, stop } = await draining(t, '60s');
  await stop();
  // In rounds: a call that an answer on another connection sets off could cross a GOAWAY, which no server can prevent.
  const script = `
    const post = async () => console.log(await (await fetch('${origin}/a', { method: 'POST', body: 'x' })).text());
    for (const length of [1, 1, 1, 3, 3, 3, 3]) await Promise.all(Array.from({ length }, post));`;
  const env = { NODE_USE_ENV_PROXY: '1', HTTPS_PROXY: `http://${gateway.proxy}`, NODE_EXTRA_CA_CERTS: gateway.caFile };
  const { stdout } = await run(process.execPath, ['--input-type=module', '--eval', script], { env });
  assert.equal(stdout, 'ok\n'.repeat(15));
});
