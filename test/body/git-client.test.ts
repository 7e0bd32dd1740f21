import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, it } from 'node:test';
import { gitBackend } from '../clients/git-backend.ts';
import { proxyUrl } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { debian, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { example } from './example.ts';

debian('git', 'openssh-client');
const root = scratchDir();
const [bare, clone] = [join(root, 'acme/website.git'), join(root, 'clone')];
const isolated = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };

const upstream = await startUpstream({ host: 'git.example.test', handler: gitBackend(root) });
const gateway = await startGateway({ manifests: example('git-push', { 'https://git.example.test': upstream.origin }) });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const env = { ...isolated, https_proxy: proxyUrl(gateway), GIT_SSL_CAINFO: gateway.caFile };
const attempt = (cwd: string, ...args: string[]) =>
  run('git', ['-c', 'user.name=agent', '-c', 'user.email=agent@example.test', ...args], { cwd, env });

async function git(cwd: string, ...args: string[]) {
  const { status, stdout, stderr } = await attempt(cwd, ...args);
  assert.equal(status, 0, stderr);
  return stdout.trim();
}

const refs = () => git(bare, 'for-each-ref');

async function commit(cwd: string, bytes = 10) {
  writeFileSync(join(cwd, 'file'), randomBytes(bytes));
  await git(cwd, 'add', 'file');
  await git(cwd, 'commit', '--message', 'Change');
}

async function pushes(cwd: string, branch: string, ...options: string[]) {
  await git(cwd, 'push', ...options, 'origin', `HEAD:refs/heads/${branch}`);
  assert.equal(await git(bare, 'rev-parse', branch), await git(cwd, 'rev-parse', 'HEAD'));
}

async function isRefused(cwd: string, message: RegExp, ...args: string[]) {
  const before = await refs();
  upstream.take();
  const { status, stderr } = await attempt(cwd, 'push', ...args);
  assert.equal(status, 1, stderr);
  assert.match(stderr, /\[remote rejected\]/);
  assert.match(stderr, message);
  // Only git's probe, which has no commands, may have arrived.
  assert.deepEqual(
    upstream.take().filter(({ body }) => body.length > 4),
    [],
  );
  assert.equal(await refs(), before);
}

/** git hangs, and does not fail, when it is answered at the wrong moment. */
const PATIENCE = { timeout: 60_000 };

const url = `${upstream.origin.replace('//', '//git:egress-credential.forge@')}/acme/website.git`;
await git(root, 'init', '--bare', '--initial-branch', 'main', bare);
await git(bare, 'config', 'receive.advertisePushOptions', 'true');
await git(bare, 'config', 'receive.certNonceSeed', 'seed');
await git(root, 'clone', url, clone);
await commit(clone);
await commit(clone);
await git(clone, 'push', bare, 'HEAD:refs/heads/main');

it('git pushes under refs/heads/agent/ only, and deletes nothing', PATIENCE, async () => {
  await commit(clone);
  await pushes(clone, 'agent/fix/login');
  await isRefused(clone, /not "refs\/heads\/main"/, 'origin', 'HEAD:main');
  await isRefused(clone, /not "refs\/tags\/v1"/, 'origin', 'HEAD:refs/heads/agent/b', 'HEAD:refs/tags/v1');
  await isRefused(clone, /may not delete/, 'origin', ':agent/fix/login');
  await isRefused(clone, /option "ci.skip"/, '-o', 'ci.skip', 'origin', 'HEAD:refs/heads/agent/c');
});

it('a large push, which git probes and then sends in chunks, is judged alike', PATIENCE, async () => {
  await commit(clone, 3 << 20);
  await isRefused(clone, /not "refs\/heads\/main"/, 'origin', 'HEAD:main');
  await pushes(clone, 'agent/large');
  assert.ok(upstream.take().some(({ body }) => body.toString() === '0000'));
});

it('so is a signed push', PATIENCE, async () => {
  const key = join(root, 'key');
  assert.equal((await run('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key])).status, 0);
  await git(clone, 'config', 'gpg.format', 'ssh');
  await git(clone, 'config', 'user.signingKey', key);
  await isRefused(clone, /not "refs\/heads\/main"/, '--signed', 'origin', 'HEAD:main');
  await pushes(clone, 'agent/signed', '--signed');
  assert.ok(upstream.take().some(({ body }) => body.includes('push-cert-end')));
});

it('and a push from a shallow clone', PATIENCE, async () => {
  const shallow = join(root, 'shallow');
  await git(root, 'clone', '--depth', '1', url, shallow);
  await commit(shallow);
  await isRefused(shallow, /not "refs\/heads\/main"/, 'origin', 'HEAD:main');
  await pushes(shallow, 'agent/shallow');
  assert.ok(upstream.take().some(({ body }) => body.includes('shallow ')));
});
