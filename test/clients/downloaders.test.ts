import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { SYSTEM_PATHS } from '../../src/clients/settings.ts';
import { bearer, permission } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

debian('curl', 'wget');
const FILE = randomBytes(8 << 20);
const cdn = await startUpstream({
  host: 'cdn.example.test',
  handler({ headers }, response) {
    const from = Number(/\d+/.exec(headers.range ?? '0'));
    if (from) response.writeHead(206, { 'content-range': `bytes ${from}-${FILE.length - 1}/${FILE.length}` });
    response.end(FILE.subarray(from));
  },
});
const api = await startUpstream({
  protocol: 'h2',
  handler({ url }, response) {
    if (url === '/release') response.writeHead(302, { location: `${cdn.origin}/file` });
    response.end('ok');
  },
});
const plain = await startUpstream({ protocol: 'http', host: 'plain.example.test' });
const read = { name: 'read', methods: ['GET'], paths: ['/items', '/release', '/file'], redirects: 'Reauthorize' };
const upload = {
  name: 'upload',
  methods: ['POST'],
  paths: ['/items'],
  body: { contentTypes: ['multipart/form-data'] },
};
const { home, variables, succeeds, fails } = await startAgent(
  [
    ...bearer('api', TOKEN, [api.origin]),
    permission('api', { credential: 'api', origins: [api.origin], rules: [read, upload] }),
    permission('open', { origins: [cdn.origin, plain.origin], rules: [read] }),
  ],
  [api, cdn, plain],
);
const NAMED = 'Authorization: Bearer egress-credential.api';
const saved = join(home, 'saved');

for (const version of ['1.1', '2']) {
  const options = ['--silent', '--show-error', '--fail-with-body', '--compressed', `--http${version}`];
  const curl = (...args: string[]) => ['curl', [...options, '--header', NAMED, ...args]] as [string, string[]];

  test(`curl over HTTP/${version} reads, uploads and is told why not`, async () => {
    assert.equal(await succeeds(...curl('--write-out', ' %{http_version}', `${api.origin}/items`)), `ok ${version}`);
    writeFileSync(saved, FILE);
    await succeeds(...curl('--form', `file=@${saved}`, `${api.origin}/items`));
    assert.ok(takeAuthorized(api)[1].body.includes(FILE));
    assert.match(await fails(...curl(`${api.origin}/admin`)), PATH_REFUSAL);
    assert.match(await fails(...curl('--form', `file=@${saved}`, `${api.origin}/admin`)), PATH_REFUSAL);
  });

  test(`curl over HTTP/${version} follows a download to a CDN, which gets no credential`, async () => {
    await succeeds(...curl('--location', '--output', saved, `${api.origin}/release`));
    assert.ok(readFileSync(saved).equals(FILE));
    takeAuthorized(api);
    assert.equal(cdn.take()[0].headers.authorization, undefined);
  });
}

test('wget reads with a credential, resumes a download, and is told why not', async () => {
  const wget = (...args: string[]) =>
    ['wget', [`--ca-certificate=${variables.SSL_CERT_FILE}`, ...args]] as [string, string[]];
  assert.equal(await succeeds(...wget('-O-', '--header', NAMED, `${api.origin}/items`)), 'ok');
  takeAuthorized(api);
  writeFileSync(saved, FILE.subarray(0, 1000));
  await succeeds(...wget('--continue', '-O', saved, `${cdn.origin}/file`));
  assert.ok(readFileSync(saved).equals(FILE));
  assert.equal(cdn.take()[0].headers.range, 'bytes=1000-');
  assert.match(await fails(...wget('-O-', `${cdn.origin}/admin`)), PATH_REFUSAL);
});

test('both reach a plain http origin', async () => {
  assert.equal(await succeeds('curl', ['--http2', `${plain.origin}/items`]), 'ok');
  assert.equal(await succeeds('wget', ['-O-', `${plain.origin}/items`]), 'ok');
});

test("with the bundle at the system's path, as in a pod, both need no variable but the proxy's", async () => {
  const [path] = Object.keys(SYSTEM_PATHS);
  // A mount namespace of its own stands for the pod, and leaves the machine's /etc alone.
  const script = `mount --bind "$SSL_CERT_FILE" ${path} && exec env -i https_proxy="$https_proxy" "$@"`;
  for (const client of [['curl'], ['wget', '-O-']]) {
    const args = ['--map-root-user', '--mount', 'sh', '-c', script, 'sh', ...client, '--header', NAMED];
    assert.equal(await succeeds('unshare', [...args, `${api.origin}/items`]), 'ok');
  }
});
