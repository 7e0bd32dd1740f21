import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { personAt, TOKEN } from '../approvals/scene.ts';
import { proxyUrl } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { credential, permission, secret } from '../support/manifests.ts';
import { debian, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

debian('git');
const root = scratchDir();
const [bare, work] = [join(root, 'site.git'), join(root, 'work')];
const PROBE_BYTES = 4;

const host = await startUpstream({
  host: 'git.example.test',
  handler({ method }, response, { body }) {
    const advertise = method === 'GET';
    const args = ['receive-pack', '--stateless-rpc', ...(advertise ? ['--advertise-refs'] : []), bare];
    response.setHeader('content-type', `application/x-git-receive-pack-${advertise ? 'advertisement' : 'result'}`);
    if (advertise) response.write('001f# service=git-receive-pack\n0000');
    response.end(spawnSync('git', args, { input: body }).stdout);
  },
});
const origins = [host.origin];
const rules = [
  { name: 'refs', methods: ['GET'], paths: ['/site.git/info/refs'], query: { allow: ['service'] } },
  {
    name: 'push',
    methods: ['POST'],
    paths: ['/site.git/git-receive-pack'],
    body: { git: { refs: ['refs/heads/*'] } },
    approval: {},
  },
];
const gateway = await startGateway({
  manifests: [
    secret('git', { token: TOKEN }),
    credential('git', { origins, basic: { username: 'agent', password: { name: 'git', key: 'token' } } }),
    permission('git', { credential: 'git', autoAttach: true, origins, rules }),
  ],
});
const me = personAt(gateway);
after(() => Promise.all([gateway.stop(), host.stop()]));

const env = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_SSL_CAINFO: gateway.caFile };
const settings = ['user.name=agent', 'user.email=agent@example.test', `http.proxy=${proxyUrl(gateway)}`];
const git = (...args: string[]) => run('git', [...settings.flatMap((one) => ['-c', one]), ...args], { env, cwd: root });
const push = (branch: string, wait: number, commit = 'HEAD') =>
  git(
    '-C',
    work,
    '-c',
    `http.extraHeader=Egress-Wait: ${wait}`,
    'push',
    `${host.origin}/site.git`,
    `${commit}:refs/heads/${branch}`,
  );
const pushes = () => host.take().filter(({ body }) => body.length > PROBE_BYTES).length;
const tip = async (repository: string, ref: string) =>
  (await git('-C', repository, 'rev-parse', '-q', '--verify', ref)).stdout.trim();

async function commit(bytes: number) {
  writeFileSync(join(work, 'data'), randomBytes(bytes));
  await git('-C', work, 'add', 'data');
  await git('-C', work, 'commit', '-m', 'Change the data');
  return tip(work, 'HEAD');
}

await git('init', '--bare', bare);
await git('init', work);

for (const [size, bytes] of Object.entries({ small: 100, large: 3 * 1024 * 1024 })) {
  test(`a ${size} push takes one yes, which covers no other commit or branch`, async () => {
    const approved = await commit(bytes);
    const first = await push(size, 0);
    assert.notEqual(first.status, 0);
    assert.match(first.stderr, /push-[0-9a-f]{20}/);
    const [name] = /push-[0-9a-f]{20}/.exec(first.stderr)!;
    const { spec } = await me.approve(name);
    assert.deepEqual(
      spec.card.fields.map(({ value }) => value),
      [`"refs/heads/${size}"`],
    );

    await commit(100);
    for (const other of [await push(size, 0), await push(`${size}-too`, 0, approved)]) {
      assert.match(other.stderr, /waits for a person/);
      await me.deny(/push-[0-9a-f]{20}/.exec(other.stderr)![0]);
    }
    assert.deepEqual([pushes(), await tip(bare, size)], [0, '']);

    const again = await push(size, 5, approved);
    assert.equal(again.status, 0, again.stderr);
    assert.deepEqual([pushes(), await tip(bare, size)], [1, approved]);
  });
}

test('a held push ends with the reason of whoever denies it', async () => {
  const pushing = push('unwanted', 120);
  await me.deny(await me.card('git-receive-pack'), 'Open a pull request');
  assert.match((await pushing).stderr, /remote rejected.*Open a pull request/);
  assert.equal(pushes(), 0);
});
