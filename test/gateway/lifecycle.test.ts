import assert from 'node:assert/strict';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import WebSocket, { WebSocketServer } from 'ws';
import { http2Session, openRequest, request, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const streams = [];
const upstream = await startUpstream({
  handler: ({ url }, response) =>
    url === '/stream' ? streams.push(response) && response.write('first ') : response.end('ok'),
});
const sockets = new WebSocketServer({ server: upstream.server });
sockets.on('headers', (lines) => lines.push('x-city: Zürich'));
sockets.on('connection', (socket, { headers }) => {
  socket.on('error', () => {}).on('message', (data) => socket.send(`echo ${data}`));
  socket.send(`hello ${headers.authorization === 'Bearer secret-one'}`);
});
const { origin } = upstream;
const rule = { name: 'read', methods: ['GET'], paths: ['/a', '/stream', '/socket'], websocket: true };
const policy = (secret, more = {}) => [
  ...bearer('key', secret, [origin]),
  permission('read', { credential: 'key', autoAttach: true, origins: [origin], rules: [rule], ...more }),
];
const gateway = await startGateway({ manifests: policy('secret-one') });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

async function webSocket(path) {
  const socket = await tunnel(gateway, origin);
  return new WebSocket(`${origin}${path}`, { createConnection: () => socket });
}

test('a WebSocket carries frames both ways, the first included, and closing it completes the call', async () => {
  const socket = await webSocket('/socket');
  assert.equal(String((await once(socket, 'message'))[0]), 'hello true');
  socket.send('ping');
  assert.equal(String((await once(socket, 'message'))[0]), 'echo ping');
  socket.close(4000);
  assert.equal((await once(socket, 'close'))[0], 4000);
  const event = await gateway.event(({ websocket }) => websocket);
  assert.deepEqual(
    [event.outcome, event.status, event.requestBytes > 0, event.responseBytes > 0],
    ['completed', 101, true, true],
  );
});

test("the bytes of an upgrade's headers arrive as they were sent", async () => {
  const socket = await webSocket('/socket');
  const [[{ headers }]] = await Promise.all([once(socket, 'upgrade'), once(socket, 'open')]);
  assert.equal(Buffer.from(headers['x-city'], 'latin1').toString(), 'Zürich');
  socket.close();
  await once(socket, 'close');
});

test('a rotated Secret and an edit apply to a tunnel that is already open', async () => {
  const session = await http2Session(gateway, origin);
  const get = async () => (await once(session.request({ ':path': '/a' }).resume(), 'response'))[0]['egress-reason'];
  assert.equal(await get(), undefined);
  await gateway.apply(policy('secret-two'));
  assert.equal(await get(), undefined);
  await gateway.apply(policy('secret-two', { rules: [{ ...rule, paths: ['/b'] }] }));
  assert.equal(await get(), 'path-not-allowed');
  assert.deepEqual(
    upstream.take().map(({ headers }) => headers.authorization),
    ['Bearer secret-one', 'Bearer secret-two'],
  );
  session.destroy();
});

test('a WebSocket needs its rule to say so', async () => {
  await gateway.apply(policy('secret-one', { rules: [{ ...rule, websocket: false }] }));
  const [, response] = await once(await webSocket('/socket'), 'unexpected-response');
  assert.equal(JSON.parse(await text(response)).reason, 'upgrade-not-allowed');
});

test('an edit that still allows a stream leaves it open', async () => {
  const response = await openRequest(gateway, `${origin}/stream`);
  await gateway.apply(policy('secret-three', { rules: [{ ...rule, name: 'renamed' }] }));
  assert.equal((await request(gateway, `${origin}/a`)).status, 200);
  streams.pop().end('last');
  assert.equal(await text(response), 'first last');
});

const revocations = {
  'deleting the permission': () => policy('secret-one').slice(0, 2),
  'deleting the credential': () => policy('secret-one').toSpliced(1, 1),
  'deleting the Secret': () => policy('secret-one').slice(1),
  'an invalid edit': () => policy('secret-one', { rules: [{ ...rule, typo: true }] }),
  expiry: () => policy('secret-one', { expiresAt: new Date(Date.now() + 1000).toISOString() }),
};
for (const [what, next] of Object.entries(revocations)) {
  test(`${what} ends open streams and WebSockets`, async () => {
    await gateway.apply(policy('secret-one'));
    const before = gateway.events.length;
    const reading = text(await openRequest(gateway, `${origin}/stream`));
    const socket = await webSocket('/socket');
    await once(socket, 'message');
    const ends = [assert.rejects(reading), once(socket, 'close'), once(streams.pop(), 'close')];
    await gateway.apply(next());
    await Promise.all(ends);
    await eventually(
      () => gateway.events.slice(before).filter(({ reason }) => reason === 'permission-revoked').length === 2,
    );
  });
}

test('SIGTERM fails readiness, lets an open call end, and exits cleanly', async () => {
  const draining = await startGateway({ manifests: policy('secret-one') });
  const probe = async (path) => (await fetch(`http://${draining.admin}${path}`)).status;
  assert.equal(await probe('/readyz'), 200);
  const idle = (await tunnel(draining, origin)).on('error', () => {});
  const response = await openRequest(draining, `${origin}/stream`);
  const exited = draining.stop('SIGTERM');
  await eventually(async () => (await probe('/readyz')) === 503);
  assert.equal(await probe('/healthz'), 200);
  await new Promise((resolve) => idle.resume().on('close', resolve));
  streams.pop().end('last');
  assert.equal(await text(response), 'first last');
  assert.equal(await exited, 0);
  assert.equal(draining.events.find(({ event }) => event === 'call').outcome, 'completed');
});

test('a call that outlasts the drain is aborted and recorded', async () => {
  const draining = await startGateway({ manifests: policy('secret-one'), args: ['--drain-timeout', '1s'] });
  const cut = assert.rejects(text(await openRequest(draining, `${origin}/stream`)));
  assert.equal(await draining.stop('SIGTERM'), 0);
  await cut;
  assert.equal(draining.events.find(({ event }) => event === 'call').reason, 'shutting-down');
});
