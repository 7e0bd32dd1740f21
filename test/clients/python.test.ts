import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import { clientVariables } from '../../src/clients/settings.ts';
import { bearer, credential, permission } from '../support/manifests.ts';
import { ROOT } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

const python = execFileSync(join(ROOT, 'hack/python'), { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] }).trim();

function wheel(): Buffer {
  const cwd = scratchDir();
  const files = {
    'acme.py': '',
    'acme-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n',
    'acme-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'acme-1.0.dist-info/RECORD': '',
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  execFileSync(python, ['-m', 'zipfile', '--create', 'wheel.zip', 'acme.py', 'acme-1.0.dist-info'], { cwd });
  return readFileSync(join(cwd, 'wheel.zip'));
}

const index = await startUpstream({
  host: 'index.example.test',
  handler({ url }, response) {
    if (url.startsWith('/files/')) return response.end(wheel());
    response.setHeader('content-type', 'text/html').end('<a href="/files/acme-1.0-py3-none-any.whl">acme</a>');
  },
});
const api = await startUpstream({
  protocol: 'h2',
  handler({ url }, response, { body }) {
    if (url === '/test.Items/Echo') {
      response.setHeader('content-type', 'application/grpc');
      response.addTrailers({ 'grpc-status': '0' });
    }
    response.end(body);
  },
});
const post = { methods: ['POST'], paths: ['/items', '/test.Items/Echo'] };
const { succeeds, fails } = await startAgent(
  [
    ...bearer('api', TOKEN, [api.origin]),
    permission('api', {
      credential: 'api',
      origins: [api.origin],
      rules: [{ name: 'post', ...post, body: { contentTypes: ['application/json', 'application/grpc'] } }],
    }),
    credential('index', {
      origins: [index.origin],
      basic: { username: 'ci', password: { name: 'api', key: 'token' } },
    }),
    permission('index', {
      credential: 'index',
      origins: [index.origin],
      rules: [{ name: 'read', methods: ['GET'], paths: ['/simple/acme/', '/files/**'] }],
    }),
  ],
  [api, index],
);
const script = (...lines: string[]) => [python, ['-c', lines.join('\n')]] as [string, string[]];
const HEADERS = `{'Authorization': 'Bearer egress-credential.api', 'Content-Type': 'application/json'}`;

test('this Python checks certificates strictly', async () => {
  await succeeds(...script('import ssl', 'assert ssl.create_default_context().verify_flags & ssl.VERIFY_X509_STRICT'));
});

for (const [name, module, client] of [
  ['requests', 'requests', 'requests'],
  ['httpx', 'httpx', 'httpx'],
  ['httpx over HTTP/2', 'httpx', 'httpx.Client(http2=True)'],
]) {
  test(name, async () => {
    const call = (path: string, ...then: string[]) =>
      script(`import ${module}`, `r = ${client}.post('${api.origin}${path}', json=[1], headers=${HEADERS})`, ...then);
    assert.equal(await succeeds(...call('/items', 'print(r.text)')), '[1]');
    takeAuthorized(api);
    // HTTP/2 has no status line.
    const raise = name.endsWith('/2')
      ? `assert r.http_version == 'HTTP/2'; exit(r.json()['message'])`
      : 'r.raise_for_status()';
    assert.match(await fails(...call('/admin', raise)), PATH_REFUSAL);
  });
}

test("httpx starts with an observed pod's NO_PROXY", async () => {
  const direct = ['.svc', '10.96.0.0/12', 'fd00:10:96::/112', 'fd00:10:96::1'];
  const { NO_PROXY, no_proxy } = clientVariables({ host: '127.0.0.1', port: 1, trustDir: '/', direct });
  await succeeds(...script('import httpx', 'httpx.Client()'), { env: { NO_PROXY, no_proxy } });
});

test('urllib', async () => {
  const call = (path: string) =>
    script(
      'from urllib.request import *',
      `print(urlopen(Request('${api.origin}${path}', b'[1]', ${HEADERS})).read())`,
    );
  assert.equal(await succeeds(...call('/items')), "b'[1]'");
  takeAuthorized(api);
  assert.match(await fails(...call('/admin')), PATH_REFUSAL);
});

test('grpcio', async () => {
  const call = (method: string) =>
    script(
      'import grpc',
      `channel = grpc.secure_channel('${api.host}:${api.port}', grpc.ssl_channel_credentials())`,
      `print(channel.unary_unary('/test.Items/${method}')(b'hi', metadata=[('authorization', 'Bearer egress-credential.api')]))`,
    );
  assert.equal(await succeeds(...call('Echo')), "b'hi'");
  takeAuthorized(api);
  assert.match(await fails(...call('Erase')), PATH_REFUSAL);
});

test('pip installs from a private index, and says why a file or a project is refused', async () => {
  const named = index.origin.replace('//', '//pip:egress-credential.index@');
  const target = scratchDir();
  const options = ['--disable-pip-version-check', '--index-url', `${named}/simple`, '--target', target];
  const install = (...args: string[]) => [python, ['-m', 'pip', 'install', ...options, ...args]] as [string, string[]];
  await succeeds(...install('acme'));
  assert.ok(readdirSync(target).includes('acme.py'));
  takeAuthorized(index, 'authorization', `Basic ${btoa(`ci:${TOKEN}`)}`);
  assert.match(await fails(...install(`${named}/other/other-1.0-py3-none-any.whl`)), PATH_REFUSAL);
  assert.match(await fails(...install('-vv', 'other')), PATH_REFUSAL);
});
