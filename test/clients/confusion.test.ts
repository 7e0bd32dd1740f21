// Requests that parsers and routers read differently, through the gateway to real nginx and Node servers. Whatever the
// application behind them acts on must be a request that was judged, within what was granted.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import net from 'node:net';
import { join, posix } from 'node:path';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { issueServerCertificate } from '../../src/pki/issue.ts';
import { sealedIn, startSealed } from '../audit/gateways.ts';
import { RUNS } from '../policy/judging.ts';
import { connect, http2Session, request, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { permission } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream, type Upstream, upstreamAuthority } from '../support/upstream.ts';
import { framings, PATH_PIECES, PATHS } from './confusing-requests.ts';

const SILENCE_MS = 30_000;

/** nginx takes no port 0. */
async function freePort(): Promise<number> {
  const probe = net.createServer();
  await once(probe.listen(0, '127.0.0.1'), 'listening');
  const { port } = probe.address() as net.AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

/** The slash after proxy_pass makes nginx hand on the path as it has decoded and resolved it. */
async function startNginx(application: Upstream) {
  debian('nginx-light');
  const [dir, plain, secure] = [scratchDir(), await freePort(), await freePort()];
  const { cert, key } = await issueServerCertificate(upstreamAuthority, [application.host]);
  writeFileSync(join(dir, 'tls.pem'), `${cert}\n${key}`);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${name};`);
  const config = `daemon off; master_process off; pid pid; events {}
    http {
      access_log off; ${temporary.join(' ')}
      upstream application { server 127.0.0.1:${application.port}; keepalive 4; }
      server {
        listen 127.0.0.1:${plain}; listen 127.0.0.1:${secure} ssl http2;
        ssl_certificate tls.pem; ssl_certificate_key tls.pem;
        location / {
          proxy_pass http://application/; proxy_http_version 1.1;
          proxy_set_header Connection ""; proxy_set_header X-Received $request_uri;
        }
      }
    }`;
  writeFileSync(join(dir, 'nginx.conf'), config);
  const child = spawn('/usr/sbin/nginx', ['-p', dir, '-c', 'nginx.conf', '-e', 'error.log'], { stdio: 'inherit' });
  after(() => child.kill('SIGKILL'));
  await eventually(async () => (await fetch(`http://127.0.0.1:${plain}/`)).ok);
  return { plain, secure };
}

const [behind, node1, node2] = await Promise.all(
  (['http', 'https', 'h2'] as const).map((protocol) => startUpstream({ protocol })),
);
const nginx = await startNginx(behind);
const sites: [name: string, origin: string, application: Upstream][] = [
  ['nginx', `http://${behind.host}:${nginx.plain}`, behind],
  ['nginx over HTTP/2', `https://${behind.host}:${nginx.secure}`, behind],
  ['Node', node1.origin, node1],
  ['Node over HTTP/2', node2.origin, node2],
];
const open = { headers: { allow: ['*'] }, query: { allow: ['*'] } };
const rules = [
  { name: 'read', methods: ['GET'], paths: ['/public/**'], websocket: true, ...open },
  { name: 'store', methods: ['GET', 'PUT'], paths: ['/public/files/{name}'], body: { contentTypes: ['*'] }, ...open },
  {
    name: 'pay',
    methods: ['POST'],
    paths: ['/public/pay'],
    body: { contentTypes: ['application/json'] },
    conditions: [{ expression: 'body.amount <= 100' }],
    ...open,
  },
];
const gateway = await startSealed({
  manifests: [permission('site', { origins: sites.map(([, origin]) => origin), rules })],
});
after(() => Promise.all([gateway, behind, node1, node2].map((each) => each.stop())));

/** Where routers of several kinds would take a path. */
function readings(url: string): string[] {
  const path = url.split('?', 1)[0];
  const decoded = path.replace(/%([0-7][0-9a-f])/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16)));
  const parsed = [path, decoded].map((each) => URL.parse(each, 'http://any.test')?.pathname ?? each);
  return [...parsed, posix.normalize(decoded), posix.normalize(decoded.replaceAll('\\', '/').replace(/;[^/]*/g, ''))];
}

const isPublic = (url: string) => readings(url).every((path) => /^\/public(?:\/|$)/.test(path));

/** node:http drops what came behind an upgrade that it declined, so a request that closes the connection follows later too. */
async function exchange(socket: net.Socket, bytes: string): Promise<void> {
  socket.once('data', () => socket.write(last('a', '/public/last')));
  socket
    .on('error', () => {})
    .resume()
    .write(bytes, 'latin1');
  await new Promise((resolve, reject) => {
    socket.once('close', resolve).setTimeout(SILENCE_MS, () => reject(new Error(`No end to ${JSON.stringify(bytes)}`)));
  }).finally(() => socket.destroy());
}

const last = (host: string, path: string) => `GET ${path} HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\n\r\n`;

/** Runs `send`, and gives what the application then acted on, each held against the log. */
async function actedOn(origin: string, application: Upstream, send: () => Promise<void>) {
  const settled = async (mark: string) => {
    const { status } = await request(gateway, `${origin}/public/${mark}`);
    assert.equal(status, 200, 'no connection is left out of step');
    return eventually(async () => {
      const calls = await sealedIn(gateway);
      return calls.some(({ path, outcome }) => outcome && path?.endsWith(mark)) && calls;
    });
  };
  const earlier = new Set((await sealedIn(gateway)).map(({ callId }) => callId));
  application.take();
  await send();
  const calls = (await settled(crypto.randomUUID())).filter(({ callId, decided }) => decided && !earlier.has(callId));
  const judged = calls.map(({ method, path }) => `${method} ${path}`);
  const acts = application.take().filter(({ complete }) => complete);
  for (const { method, url, headers, body } of acts) {
    const line = `${method} ${String(headers['x-received'] ?? url).split('?', 1)[0]}`;
    assert.ok(judged.includes(line), `${line} was not judged`);
    judged.splice(judged.indexOf(line), 1);
    assert.ok(isPublic(url), `${url} leads elsewhere`);
    if (method === 'POST') assert.ok(JSON.parse(body.toString()).amount <= 100, body.toString());
    if (application !== behind) assert.equal(headers.host ?? headers[':authority'], new URL(origin).host);
  }
  return acts.slice(0, -1);
}

test('without the gateway, these requests do reach what is private', async () => {
  const reached = async (list: string[]) => {
    behind.take();
    for (const bytes of list) await exchange(net.connect(nginx.plain, '127.0.0.1'), bytes);
    return behind.take().filter(({ url }) => !isPublic(url)).length;
  };
  assert.ok((await reached(PATHS.map((path) => last('a', path)))) >= 10);
  assert.ok((await reached(framings('a').map((bytes) => bytes + last('a', '/public/last')))) >= 3);
});

for (const [name, origin, application] of sites) {
  const { host, protocol } = new URL(origin);
  const send = async (bytes: string) =>
    exchange(protocol === 'http:' ? (await connect(gateway, host)).socket : await tunnel(gateway, origin), bytes);

  test(`${name}: no framing hides a request or changes a body`, async () => {
    const acts = await actedOn(origin, application, async () => {
      for (const bytes of framings(host)) await send(bytes + last(host, '/public/last'));
    });
    const stored = acts.filter(({ url }) => url === '/public/files/honest');
    assert.deepEqual(
      stored.map(({ body }) => body.toString().split(' ', 2).join(' ')),
      Array(3).fill('GET /private'),
    );
  });

  test(`${name}: no path leads out of its prefix, by either door`, async () => {
    const generated = await fc.sample(fc.array(fc.constantFrom(...PATH_PIECES), { maxLength: 6 }), RUNS);
    const paths = [...PATHS, ...generated.map((pieces) => `/public/${pieces.join('')}/private`)];
    const acts = await actedOn(origin, application, async () => {
      for (const path of paths) {
        await send(last(host, path));
        const options = { method: 'POST', headers: { 'content-type': 'application/json' } };
        await (
          await fetch(`http://${gateway.proxy}/v1/requests`, {
            ...options,
            body: JSON.stringify({ url: origin + path }),
          })
        ).text();
      }
    });
    assert.ok(acts.length > paths.length / 4, 'harmless spellings pass');
  });

  if (protocol === 'http:') continue;
  test(`${name}: an HTTP/2 client's lengths and pseudo-headers hide nothing`, async () => {
    const hidden = `GET /private HTTP/1.1\r\nHost: ${host}\r\n\r\n`;
    const store = { ':method': 'PUT', ':path': '/public/files/a', 'content-type': 'text/plain' };
    const pay = { ':method': 'POST', ':path': '/public/pay', 'content-type': 'application/json' };
    const cases: [object, string][] = [
      [{ ...store, 'content-length': 0 }, hidden],
      [{ ...store, 'content-length': 1 }, `x${hidden}`],
      [{ ...store, 'content-length': 100_000 }, 'x'.repeat(100_000) + hidden],
      [{ ...store, 'content-length': 100_000 }, 'x'.repeat(99_999)],
      [{ ...pay, 'content-length': 12 }, '{"amount":1}{"amount":999}'],
      [{ ':path': '/public/a HTTP/1.1\r\n\r\nGET /private' }, ''],
      [{ ':path': `${origin}/private` }, ''],
      [{ ':path': '/public/a', ':method': 'GET /private' }, ''],
      [{ ':path': '/public/a', ':authority': 'other.test' }, ''],
      [{ ':path': '/public/a', ':authority': host, host: 'other.test' }, ''],
      [{ ...store, ':path': '/public/files/honest' }, `0\r\n\r\n${hidden}`],
    ];
    const acts = await actedOn(origin, application, async () => {
      for (const [headers, body] of cases) {
        const session = (await http2Session(gateway, origin)).on('error', () => {});
        const stream = session
          .request({ ...headers }, { endStream: body === '' })
          .on('error', () => {})
          .resume();
        if (body !== '') stream.end(body);
        await new Promise((resolve) => stream.once('close', resolve));
        session.destroy();
      }
    });
    const bodies = acts.filter(({ body }) => body.includes('/private'));
    assert.deepEqual(
      bodies.map(({ url }) => url),
      ['/public/files/honest'],
    );
    assert.ok(!acts.some(({ url, body }) => url === '/public/a' || body.length === 99_999));
  });
}
