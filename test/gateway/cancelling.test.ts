import assert from 'node:assert/strict';
import { PassThrough } from 'node:stream';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { http2Session, openRequest, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const ROUNDS = Number(process.env.FUZZ_RUNS ?? 40);
const SIZES = [100, 16_384, 70_000, 300_000, 1_000_000];
const upstream = await startUpstream({ protocol: 'h2', early: true, tls: { maxSessionMemory: 4096 } });
const rules = [
  { name: 'streamed', methods: ['*'], paths: ['/**'], body: { contentTypes: ['*'], maxBytes: 200_000 } },
  { name: 'capped', methods: ['GET'], paths: ['/'], query: { allow: ['capped'] }, response: { maxBytes: 250_000 } },
];
const gateway = await startGateway({ manifests: [permission('all', { origins: [upstream.origin], rules })] });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const ignore = () => {};
const closed = (stream) => new Promise((resolve) => stream.on('error', ignore).on('close', resolve));

/** Runs `round` many times, four at once, and then expects one outcome for each and a gateway that still serves. */
async function storm(round) {
  const calls = () => gateway.events.filter(({ event }) => event === 'call').length;
  const before = calls();
  const lane = async (first) => {
    for (let at = first; at < ROUNDS; at += 4) await round(at);
  };
  await Promise.all([0, 1, 2, 3].map(lane));
  const seen = upstream.take();
  upstream.handler = (_, response) => response.end('ok');
  assert.equal((await request(gateway, upstream.origin)).text, 'ok');
  await eventually(() => calls() === before + ROUNDS + 1);
  upstream.take();
  return seen;
}

test('uploads to an HTTP/2 upstream that are cut at any moment never look whole there', async () => {
  upstream.handler = (incoming) => incoming.on('error', ignore);
  const seen = await storm(async (at) => {
    const body = new PassThrough();
    const leaving = new AbortController();
    const size = SIZES[at % SIZES.length];
    body.write(Buffer.alloc(size));
    const opening = openRequest(gateway, `${upstream.origin}/${at}`, { method: 'PUT', body, signal: leaving.signal });
    if (size > 200_000) assert.equal((await opening).statusCode, 413);
    else await eventually(() => upstream.requests.some(({ url }) => url === `/${at}`), { intervalMs: 1 + (at % 3) });
    leaving.abort();
    await opening.catch(ignore);
  });
  assert.deepEqual(
    seen.filter(({ complete }) => complete).map(({ url }) => url),
    [],
  );
});

test('uploads that an HTTP/2 upstream answers or resets early leave the gateway serving', async () => {
  upstream.handler = ({ url, stream }, response) =>
    url === '/0' ? response.end() : stream.destroy(new Error('reset'));
  await storm(async (at) => {
    const body = new PassThrough();
    body.write(Buffer.alloc(150_000));
    const response = await openRequest(gateway, `${upstream.origin}/${at % 2}`, { method: 'PUT', body });
    assert.equal(response.statusCode, at % 2 ? 502 : 200);
    response.destroy();
  });
});

test('HTTP/2 downloads that are cut by either side or by a limit never look whole', async () => {
  upstream.handler = ({ url }, response) => {
    response.on('error', ignore).write(Buffer.alloc(url === '/?capped' ? 1_000_000 : SIZES[url.length % SIZES.length]));
    if (url.startsWith('/reset')) setTimeout(() => response.destroy(new Error('reset')), url.length % 4);
  };
  const session = await http2Session(gateway, upstream.origin);
  await storm(async (at) => {
    const path = ['/?capped', `/reset${'x'.repeat(at % 20)}`, `/leave${'x'.repeat(at % 20)}`][at % 3];
    const stream = session.request({ ':path': path });
    let status;
    stream.on('response', (headers) => (status = headers[':status']));
    if (at % 2) stream.resume();
    else void sleep(at % 7).then(() => stream.resume());
    if (at % 3 === 2) stream.on('response', () => stream.close(8));
    await closed(stream);
    assert.ok(stream.rstCode !== 0 || status === 502, path);
  });
  session.destroy();
});
