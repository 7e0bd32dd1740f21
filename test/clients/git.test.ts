import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { credential, permission, secret } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';
import { gitBackend } from './git-backend.ts';

debian('git');
const root = scratchDir();
const host = await startUpstream({ protocol: 'h2', host: 'git.example.test', handler: gitBackend(root) });
const origins = [host.origin];
const post = (name: string, body: object) => ({ name, methods: ['POST'], paths: [`/acme/{repo}/git-${name}`], body });
const rules = [
  { name: 'refs', methods: ['GET'], paths: ['/acme/{repo}/info/refs'], query: { allow: ['service'] } },
  post('upload-pack', { contentTypes: ['application/x-git-upload-pack-request'] }),
  post('receive-pack', { git: { refs: ['refs/heads/agent/*'] } }),
];
const { gateway, home, attempt, succeeds, fails } = await startAgent(
  [
    secret('forge', { token: TOKEN }),
    credential('forge', { origins, github: { token: { name: 'forge', key: 'token' } } }),
    permission('forge', { credential: 'forge', origins, rules }),
  ],
  [host],
);
writeFileSync(join(home, '.gitconfig'), '[user]\nname = agent\nemail = agent@example.test\n[core]\ncompression = 0\n');
const named = host.origin.replace('//', '//git:egress-credential.forge@');
const takeCalls = () => takeAuthorized(host, 'authorization', `Basic ${btoa(`x-access-token:${TOKEN}`)}`);

for (const version of ['HTTP/1.1', 'HTTP/2']) {
  describe(`git that asks for ${version}`, () => {
    const repo = `acme/site-${version.at(-1)}.git`;
    const [bare, work, copy] = [join(root, repo), scratchDir(), scratchDir()];
    const settings = ['-c', `http.version=${version}`];
    // Should git stall, `timeout` ends its helpers too, which would otherwise hold this test open for ever.
    const inside = (cwd: string, args: string[]) => ['100', 'git', ...settings, '-C', cwd, ...args];
    const git = (cwd: string, ...args: string[]) => succeeds('timeout', inside(cwd, args));

    test('it clones once challenged for the placeholder, and its gzipped request arrives as it is', async () => {
      await git(root, 'init', '--bare', '--initial-branch=main', bare);
      const branches = ['main', ...Array.from({ length: 60 }, (_, index) => `topic-${index}`)];
      const commits = branches.map(
        (name) => `commit refs/heads/${name}\ncommitter a <a@example.test> 0 +0000\ndata ${name.length}\n${name}\n`,
      );
      await succeeds('timeout', inside(bare, ['fast-import', '--quiet']), { input: commits.join('') });
      for (const clone of [work, copy]) await git(clone, 'clone', `${named}/${repo}`, '.');
      assert.equal(await git(work, 'rev-parse', 'origin/topic-59'), await git(bare, 'rev-parse', 'topic-59'));
      assert.ok(takeCalls().some(({ headers }) => headers['content-encoding'] === 'gzip'));
      await gateway.event(({ reason, status }) => reason === 'credential-required' && status === 401);
    });

    test('it pushes 50 MiB to a granted branch only, and fetches them', async () => {
      writeFileSync(join(work, 'large'), randomBytes(50 << 20));
      await git(work, 'add', 'large');
      await git(work, 'commit', '--message', 'Add a large file');
      const refused = await attempt('timeout', inside(work, ['push', 'origin', 'HEAD:main']));
      assert.match(refused.stderr, /\[remote rejected\] +HEAD -> main \(egress-warden: git-not-allowed: /);
      assert.ok(takeCalls().every(({ body }) => body.length <= '0000'.length));
      await git(work, 'push', 'origin', 'HEAD:refs/heads/agent/large');
      assert.ok(takeCalls().some(({ body }) => body.length > 50 << 20));
      await git(copy, 'fetch');
      assert.equal(await git(copy, 'rev-parse', 'origin/agent/large'), await git(work, 'rev-parse', 'HEAD'));
      takeCalls();
    });

    test('it answers a 407, if set to wait for one', async () => {
      const env = { GIT_HTTP_PROXY_AUTHMETHOD: 'anyauth' };
      gateway.events.length = 0;
      assert.match(await succeeds('timeout', inside(work, ['ls-remote']), { env }), /refs\/heads\/main/);
      await gateway.event(({ reason }) => reason === 'proxy-auth-required');
    });

    test('it says why another repository is refused', async () => {
      assert.match(await fails('timeout', inside(home, ['clone', `${named}/other/site.git`])), PATH_REFUSAL);
    });
  });
}
