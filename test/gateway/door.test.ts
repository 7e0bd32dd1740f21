import assert from 'node:assert/strict';
import { once } from 'node:events';
import { connect as dial } from 'node:net';
import { text } from 'node:stream/consumers';
import { after, beforeEach, test } from 'node:test';
import { connect as connectTls } from 'node:tls';
import { MAX_HEAD_BYTES, MAX_HEADERS } from '../../src/policy/canonical.ts';
import { connect, curl, request, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { run, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

const secure = await startUpstream({ tls: { maxHeaderSize: 2 * MAX_HEAD_BYTES } });
const plain = await startUpstream({ protocol: 'http' });
const rules = [
  { name: 'read', methods: ['GET', 'HEAD'], paths: ['/a/**'], headers: { allow: ['x-*'] } },
  { name: 'write', methods: ['POST'], paths: ['/a'], body: { contentTypes: ['*'] } },
];
const gateway = await startGateway({
  manifests: [permission('all', { origins: [secure.origin, plain.origin], rules })],
  password: 'open sesame',
});
after(() => Promise.all([gateway.stop(), secure.stop(), plain.stop()]));
beforeEach(() => [secure, plain].forEach((upstream) => upstream.take()));

const authority = `${secure.host}:${secure.port}`;
const proof = `Proxy-Authorization: Basic ${btoa('pod:open sesame')}\r\n`;
const reasons = (answer) =>
  [...answer.matchAll(/^HTTP\/1\.1 (\d+)|^egress-reason: (\S+)/gm)].map((match) => match[1] ?? match[2]);

async function exchange(bytes, socket = dial(Number(gateway.proxy.split(':')[1]), '127.0.0.1')) {
  socket.write(bytes, 'latin1');
  return text(socket);
}

test('all four ways to ask are served: TLS and plain in a tunnel, and both schemes in absolute form', async () => {
  assert.equal((await curl(gateway, [`${secure.origin}/a/1`])).code, 200);
  assert.equal((await curl(gateway, ['--proxytunnel', `${plain.origin}/a/2`])).code, 200);
  assert.equal((await curl(gateway, [`${plain.origin}/a/3`])).code, 200);
  assert.deepEqual(reasons(await exchange(`GET ${secure.origin}/a/4 HTTP/1.1\r\n${proof}Connection: close\r\n\r\n`)), [
    '200',
  ]);
  const seen = [...secure.take(), ...plain.take()];
  assert.deepEqual(
    seen.map(({ url }) => url),
    ['/a/1', '/a/4', '/a/2', '/a/3'],
  );
  assert.ok(seen.every(({ headers }) => headers['proxy-authorization'] === undefined));
});

test('a CONNECT without the password is challenged, and may be sent again on the same socket', async () => {
  const { status, headers, socket } = await connect({ ...gateway, password: undefined }, authority);
  assert.deepEqual([status, headers['proxy-authenticate']], [407, 'Basic realm="egress-warden"']);
  let answer = '';
  socket.on('data', (chunk) => (answer += chunk)).write(`CONNECT ${authority} HTTP/1.1\r\n${proof}\r\n`);
  await eventually(() => answer.includes('HTTP/1.1 200'));
  socket.destroy();
  assert.equal((await curl(gateway, ['--proxy-anyauth', `${secure.origin}/a`])).code, 200);
  assert.equal((await request({ ...gateway, password: 'wrong' }, `${plain.origin}/a`)).reason, 'proxy-auth-required');
  assert.deepEqual(plain.take(), []);
});

for (const target of [
  'api.example.test',
  '0x7f.1:443',
  '127.1:443',
  'user@api.example.test:443',
  '[::ffff:7f00:0001]:443',
]) {
  test(`CONNECT ${target} is refused`, async () => {
    assert.equal(reasons(await exchange(`CONNECT ${target} HTTP/1.1\r\n${proof}\r\n`))[0], '400');
  });
}

test('git is offered HTTP/1.1 only, and other clients HTTP/2 too', async () => {
  const offered = async (agent) => {
    const { socket } = await connect(gateway, authority, { 'user-agent': agent });
    const tls = connectTls({ socket, servername: secure.host, ca: gateway.ca, ALPNProtocols: ['h2', 'http/1.1'] });
    await once(tls, 'secureConnect');
    return tls.destroy().alpnProtocol;
  };
  assert.deepEqual([await offered('git/2.39.5'), await offered('curl/8')], ['http/1.1', 'h2']);
});

test('CONNECT, the server name and the URL must agree', async () => {
  const stray = await tunnel(gateway, secure.origin, {
    servername: 'other.test',
    checkServerIdentity: () => undefined,
  });
  const close = `HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\n\r\n`;
  assert.deepEqual(reasons(await exchange(`GET /a ${close}`, stray)), ['400', 'host-mismatch']);
  const other = await tunnel(gateway, 'https://other.test');
  assert.deepEqual(reasons(await exchange(`GET ${secure.origin}/a ${close}`, other)), ['400', 'host-mismatch']);
  assert.deepEqual(secure.take(), []);
});

const post = `POST /a HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\n`;
const malformed = {
  'two framings': `${post}Content-Length: 4\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n`,
  'two lengths': `${post}Content-Length: 1\r\nContent-Length: 2\r\n\r\nab`,
  'another transfer coding': `${post}Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n`,
  'a broken chunk': `${post}Transfer-Encoding: chunked\r\n\r\nzz\r\n`,
  'a folded header': `${post}X-A: b\r\n c\r\n\r\n`,
  'a space before the colon': `${post}X-A : b\r\n\r\n`,
  'two content types': `${post}Content-Type: a/b\r\nContent-Type: c/d\r\nContent-Length: 1\r\n\r\nx`,
  'no HTTP at all': 'SSH-2.0-OpenSSH\r\n',
  'a tunnel in a tunnel': `CONNECT ${authority} HTTP/1.1\r\n\r\n`,
};
for (const [what, bytes] of Object.entries(malformed)) {
  test(`a request with ${what} is refused, and recorded once`, async () => {
    const answer = await exchange(bytes, await tunnel(gateway, secure.origin));
    assert.deepEqual(reasons(answer), ['400', 'malformed-request']);
    const callId = /egress-call-id: (\S+)/.exec(answer)[1];
    await gateway.event(callId);
    assert.equal(gateway.events.filter((event) => event.callId === callId).length, 1);
    assert.deepEqual(
      secure.take().filter(({ complete }) => complete),
      [],
    );
  });
}

test('pipelined requests are each judged, and answered in order', async () => {
  const get = (path, more = '') => `GET ${path} HTTP/1.1\r\nHost: ${authority}\r\n${more}\r\n`;
  secure.handler = (_, response) => response.end('ok\n');
  const answer = await exchange(
    get('/a/1') + get('/b') + get('/a/2', 'Connection: close\r\n'),
    await tunnel(gateway, secure.origin),
  );
  assert.deepEqual(reasons(answer), ['200', '403', 'path-not-allowed', '200']);
  assert.deepEqual(
    secure
      .take()
      .map(({ url }) => url)
      .sort(),
    ['/a/1', '/a/2'],
  );
});

test('Connection removes no header, and an offer of h2c is declined', async () => {
  const headers = {
    connection: 'Upgrade, HTTP2-Settings, x-dry-run',
    upgrade: 'h2c',
    'http2-settings': 'AA',
    'x-dry-run': '1',
  };
  assert.equal((await request(gateway, `${plain.origin}/a`, { method: 'GET', headers })).status, 200);
  const [seen] = plain.take();
  assert.deepEqual([seen.headers['x-dry-run'], seen.headers.upgrade], ['1', undefined]);
});

test('a body is asked for only once the head is allowed', async () => {
  const expect = ['--http1.1', '--include', '-H', 'Expect: 100-continue', '--expect100-timeout', '60', '-d', 'x'];
  assert.match((await curl(gateway, [...expect, `${secure.origin}/a`])).stdout, /100 Continue[^]*200 OK/);
  assert.doesNotMatch((await curl(gateway, [...expect, `${secure.origin}/b`])).stdout, /100 Continue/);
});

test('a client that sends all of a large body before it reads, and asks to close, can read the refusal', async () => {
  const body = Buffer.alloc(32 << 20);
  const upload = async (path) => {
    const socket = (await tunnel(gateway, secure.origin)).pause();
    socket.write(`POST ${path} HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\n`);
    socket.write(`Content-Length: ${body.length}\r\n\r\n`);
    await new Promise((resolve, reject) => socket.on('error', reject).write(body, resolve));
    return reasons(await text(socket));
  };
  assert.deepEqual(await upload('/b'), ['403', 'path-not-allowed']);
  assert.deepEqual(await upload('/a/../b'), ['400', 'ambiguous-path']);
});

test('an empty chunked body counts as none', async () => {
  const get = `GET /a HTTP/1.1\r\nHost: ${authority}\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n`;
  assert.deepEqual(reasons(await exchange(`${get}0\r\n\r\n`, await tunnel(gateway, secure.origin))), ['200']);
  assert.deepEqual(reasons(await exchange(`${get}1\r\nx\r\n0\r\n\r\n`, await tunnel(gateway, secure.origin))), [
    '403',
    'body-not-allowed',
  ]);
  assert.equal(secure.take().length, 1);
});

test('the limits on a head hold just under and just over', async () => {
  const many = (count) => Array.from({ length: count }, (_, at) => [`x-${at}`, 'v']).flat();
  // The client adds Host and Connection.
  assert.equal((await request(gateway, `${secure.origin}/a`, { headers: many(MAX_HEADERS - 2) })).status, 200);
  assert.equal(
    (await request(gateway, `${secure.origin}/a`, { headers: many(MAX_HEADERS - 1) })).reason,
    'malformed-request',
  );
  assert.equal((await request(gateway, `${secure.origin}/a/${'x'.repeat(MAX_HEAD_BYTES - 100)}`)).status, 200);
  assert.equal(
    (await request(gateway, `${secure.origin}/a/${'x'.repeat(MAX_HEAD_BYTES)}`)).reason,
    'malformed-request',
  );
  assert.equal(secure.take().length, 2);
});

test('a client that does not trust the CA is named in the log and recorded', async () => {
  const { status } = await run('curl', [
    '--disable',
    '--silent',
    '--proxy',
    `http://pod:open%20sesame@${gateway.proxy}`,
    secure.origin,
  ]);
  assert.equal(status, 60);
  assert.equal(
    (await gateway.event(({ reason, origin }) => reason === 'client-tls-failed' && origin === secure.origin)).pod,
    'local',
  );
  await eventually(() =>
    gateway.log.some(({ msg, pod }) => msg.startsWith('client rejected our CA') && pod === 'local'),
  );
});

test('clients that reset at any stage leave the gateway serving', async () => {
  const stages = [
    '',
    'CONNECT ',
    `CONNECT ${authority} HTTP/1.1\r\n${proof}\r\n`,
    `CONNECT ${authority} HTTP/1.1\r\n${proof}\r\n\x16\x03\x01garbage`,
    `CONNECT ${authority} HTTP/1.1\r\n${proof}\r\nPRI * HTTP/2.0\r\n\r\nSM\r\n\r\ngarbage garbage`,
    `CONNECT ${authority} HTTP/1.1\r\n\r\n`,
    `POST ${plain.origin}/a HTTP/1.1\r\n${proof}Content-Length: 9\r\n\r\nhalf`,
    `GET ${plain.origin}/a HTTP/1.1\r\n${proof}Connection: upgrade\r\nUpgrade: websocket\r\n\r\n`,
    `GET ${plain.origin}/a HTTP/1.1\r\n${proof}\r\nCONNECT ${authority} HTTP/1.1\r\n\r\n`,
  ];
  for (const delay of [0, 20]) {
    const visits = stages.map(async (bytes) => {
      const socket = dial(Number(gateway.proxy.split(':')[1]), '127.0.0.1').on('error', () => {});
      await once(socket, 'connect');
      socket.write(bytes, 'latin1', () => setTimeout(() => socket.resetAndDestroy(), delay));
      await new Promise((resolve) => socket.on('close', resolve));
    });
    await Promise.all(visits);
  }
  assert.equal((await request(gateway, `${secure.origin}/a`)).status, 200);
});

test('with files, listening beyond loopback needs a password', async () => {
  const { status, stderr } = await runCli([
    'serve',
    '-f',
    gateway.policyFile,
    '--listen',
    '0.0.0.0:0',
    '--state-dir',
    scratchDir(),
  ]);
  assert.equal(status, 2);
  assert.match(stderr, /needs EGRESS_WARDEN_PROXY_PASSWORD/);
});
