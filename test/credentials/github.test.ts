import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { Octokit } from '@octokit/core';
import { jwtVerify } from 'jose';
import { fetch, ProxyAgent } from 'undici';
import { proxyUrl } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { credential, secret } from '../support/manifests.ts';
import { run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { type Handler, startUpstream } from '../support/upstream.ts';
import { grant, keyPair, ref } from './kinds.ts';

const root = scratchDir();
const [appKey, otherKey] = [keyPair('rsa'), keyPair('rsa')];
const tokens = ['ghp_personal-access-token'];
const asked: unknown[] = [];

const issueToken: Handler = async ({ headers }, response, { body }) => {
  const options = { issuer: '42', algorithms: ['RS256'], maxTokenAge: 600 };
  const jwt = await jwtVerify(headers.authorization!.slice('Bearer '.length), appKey.publicKey, options).catch(
    () => {},
  );
  if (!jwt || jwt.payload.exp! > Date.now() / 1000 + 600 || !headers['user-agent'])
    return response.writeHead(401).end();
  asked.push(JSON.parse(String(body)));
  tokens.push(`ghs_${randomBytes(18).toString('hex')}`);
  response.writeHead(201).end(JSON.stringify({ token: tokens.at(-1), expires_at: new Date(Date.now() + 3_600_000) }));
};

const serveGit: Handler = async ({ headers, method, url }, response, { body }) => {
  const [PATH_INFO, QUERY_STRING] = url!.split('?');
  const env = { PATH: process.env.PATH, GIT_PROJECT_ROOT: root, GIT_HTTP_EXPORT_ALL: '1', REMOTE_USER: 'app' };
  const cgi = { PATH_INFO, QUERY_STRING, REQUEST_METHOD: method, CONTENT_TYPE: headers['content-type'] };
  const backend = spawn('git', ['http-backend'], { env: { ...env, ...cgi } });
  backend.stdin.on('error', () => {}).end(body);
  const output = await buffer(backend.stdout);
  response.setHeader('content-type', /content-type: (.*)/i.exec(String(output))![1]);
  response.end(output.subarray(output.indexOf('\r\n\r\n') + 4));
};

/** Laid out like GitHub Enterprise Server: Bearer for the API under /api/v3, and Basic for git. */
const server = await startUpstream({
  host: 'git.example.test',
  handler(request, response, recorded) {
    const { url, headers } = request;
    if (url === '/api/v3/app/installations/7/access_tokens') return issueToken(request, response, recorded);
    const api = url!.startsWith('/api/v3/');
    const accepted = tokens.map((token) => (api ? `Bearer ${token}` : `Basic ${btoa(`x-access-token:${token}`)}`));
    if (!accepted.includes(headers.authorization!)) return response.writeHead(401).end();
    if (!api) return serveGit(request, response, recorded);
    response.setHeader('content-type', 'application/json').end(JSON.stringify({ url, sent: String(recorded.body) }));
  },
});
const narrowed = { repositories: ['site'], permissions: { contents: 'write' } };
const specs = {
  app: { app: { id: 42, installationId: 7, privateKey: ref('app'), ...narrowed } },
  token: { token: ref('token') },
  stranger: { app: { id: 42, installationId: 7, privateKey: ref('other') } },
};
const gateway = await startGateway({
  manifests: [
    secret('keys', { app: appKey.pem, other: otherKey.pem, token: tokens[0] }),
    ...Object.entries(specs).flatMap(([name, github]) => [
      credential(name, { origins: [server.origin], github }),
      grant(name, [server.origin]),
    ]),
  ],
});
const dispatcher = new ProxyAgent({ uri: proxyUrl(gateway), requestTls: { ca: gateway.ca } });
after(() => Promise.all([dispatcher.destroy(), gateway.stop(), server.stop()]));

async function git(...args: string[]) {
  const settings = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };
  const env = { ...settings, HTTPS_PROXY: proxyUrl(gateway), GIT_SSL_CAINFO: gateway.caFile };
  const author = ['-c', 'user.name=agent', '-c', 'user.email=agent@example.test'];
  const { status, stdout, stderr } = await run('git', [...author, ...args], { cwd: root, env });
  assert.equal(status, 0, stderr);
  return stdout;
}

function octokit(name: string) {
  const request = { fetch: (url, init) => fetch(url, { ...init, dispatcher }) };
  return new Octokit({ auth: `egress-credential.${name}`, baseUrl: `${server.origin}/api/v3`, request });
}

for (const name of ['app', 'token']) {
  test(`git and Octokit both work from one credential (${name})`, async () => {
    const remote = `${server.origin.replace('//', `//git:egress-credential.${name}@`)}/${name}.git`;
    await git('init', '--bare', '--initial-branch=main', `${name}.git`);
    await git('clone', remote, name);
    // Over git's post buffer, so that the push is streamed.
    writeFileSync(join(root, name, 'data'), randomBytes(1_200_000));
    await git('-C', name, 'add', 'data');
    await git('-C', name, 'commit', '-m', 'Add data');
    await git('-C', name, 'push', 'origin', 'HEAD:main');
    await git('clone', remote, `${name}-again`);
    assert.equal(await git('-C', `${name}-again`, 'rev-parse', 'HEAD'), await git('-C', name, 'rev-parse', 'HEAD'));

    const { data } = await octokit(name).request('POST /repos/acme/site/issues', { title: 'Hello' });
    assert.deepEqual(data, { url: '/api/v3/repos/acme/site/issues', sent: '{"title":"Hello"}' });
    assert.deepEqual(asked.splice(0), name === 'app' ? [narrowed] : []);
  });
}

test("a key that is not the App's gets no token, and the call is not sent", async () => {
  server.take();
  await assert.rejects(octokit('stranger').request('GET /user'), ({ response }: any) => {
    assert.equal(response.headers['egress-reason'], 'token-request-failed');
    return true;
  });
  assert.deepEqual(
    server.take().map(({ url }) => url),
    ['/api/v3/app/installations/7/access_tokens'],
  );
});
