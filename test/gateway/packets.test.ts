// What arrives does not depend on how the bytes were cut into packets, or on an interim answer before it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const upstream = await startUpstream({
  protocol: 'http',
  handler: (_request, response, { body }) => response.end(body),
});
const body = { schema: { type: 'object', properties: { name: { const: 'café' } } } };
const rules = [{ name: 'post', methods: ['POST'], paths: ['/a'], body }];
const gateway = await startGateway({ manifests: [permission('post', { origins: [upstream.origin], rules })] });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const authority = `${upstream.host}:${upstream.port}`;

function conversation(name: string): Buffer {
  const json = JSON.stringify({ name });
  return Buffer.from(
    `CONNECT ${authority} HTTP/1.1\r\nHost: ${authority}\r\n\r\n` +
      `POST /a HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\nContent-Type: application/json\r\n` +
      `Transfer-Encoding: chunked\r\n\r\n${Buffer.byteLength(json).toString(16)}\r\n${json}\r\n0\r\n\r\n`,
  );
}

async function send(bytes: Buffer, size: number): Promise<string> {
  const socket: Socket = connect({ host: '127.0.0.1', port: Number(gateway.proxy.split(':')[1]), noDelay: true });
  await once(socket, 'connect');
  const answer = text(socket);
  for (let at = 0; at < bytes.length; at += size) {
    socket.write(bytes.subarray(at, at + size));
    await delay(1);
  }
  return answer;
}

for (const [how, size] of [
  ['a byte at a time', 1],
  ['in one packet with its CONNECT', 4096],
] as const) {
  test(`a request that comes ${how} is judged whole`, async () => {
    assert.match(await send(conversation('café'), size), /HTTP\/1.1 200 OK\r\n.*\{"name":"café"\}$/s);
    assert.equal(upstream.take().length, 1);
    assert.match(await send(conversation('cafè'), size), /egress-reason: schema-failed/);
    assert.deepEqual(upstream.take(), []);
  });
}

async function answerAfter(interim: 'writeContinue' | 'writeProcessing') {
  upstream.handler = (_request, response) => {
    response[interim]();
    response.end('final');
  };
  const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{}' };
  return request(gateway, `${upstream.origin}/a`, options);
}

test('a 102 is not taken for the answer', async () => {
  const { status, text: answer } = await answerAfter('writeProcessing');
  assert.deepEqual([status, answer], [200, 'final']);
});

test('nor is a 100 that nobody asked for', async () => {
  const { status, text: answer } = await answerAfter('writeContinue');
  assert.deepEqual([status, answer], [200, 'final']);
});
