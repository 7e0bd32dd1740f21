import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { startDns } from '../support/dns.ts';
import { eventually } from '../support/eventually.ts';
import { bearer, permission } from '../support/manifests.ts';
import { cleanEnv, ROOT, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream, upstreamCaFile } from '../support/upstream.ts';

const [upstream, dns] = await Promise.all([startUpstream(), startDns()]);
after(() => Promise.all([upstream.stop(), dns.stop()]));
const { origin } = upstream;

/** With the machine's own settings, since npm needs its registry. */
async function npm(cwd, ...args) {
  const { status, stderr } = await run('npm', [...args, '--no-audit', '--no-fund'], {
    cwd,
    env: process.env,
    timeoutMs: 600_000,
  });
  assert.equal(status, 0, stderr);
}

async function packed() {
  const dir = scratchDir();
  await npm(ROOT, 'pack', '--pack-destination', dir);
  return join(dir, readdirSync(dir)[0]);
}

for (const [source, locate] of Object.entries({ 'npm pack': packed, 'a git URL': () => `git+file://${ROOT}` })) {
  test(`installed from ${source}, the command serves an allowed call and refuses its neighbour`, async (t) => {
    const cwd = scratchDir();
    writeFileSync(join(cwd, 'package.json'), '{}');
    await npm(cwd, 'install', await locate());
    const command = join(cwd, 'node_modules/.bin/egress-warden');
    const rules = [
      { name: 'read', methods: ['GET'], paths: ['/a'], conditions: [{ expression: 'request.host != ""' }] },
    ];
    const items = [
      ...bearer('key', 'the-secret', [origin]),
      permission('read', { credential: 'key', origins: [origin], rules }),
    ];
    writeFileSync(join(cwd, 'policy.json'), JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    const flags = [
      '--listen',
      '127.0.0.1:0',
      '--admin-listen',
      '127.0.0.1:0',
      '--dns',
      dns.address,
      '--upstream-ca',
      upstreamCaFile,
    ];
    const gateway = spawn(command, ['serve', '-f', 'policy.json', ...flags], { cwd, env: cleanEnv(), stdio: 'ignore' });
    t.after(() => gateway.kill() && once(gateway, 'exit'));
    await eventually(() => existsSync(join(cwd, '.egress-warden/gateway.json')));

    const script = `eval "$(${command} env)"; for path in a b; do curl -sS -H 'Egress-Credential: key' ${origin}/$path; done`;
    assert.match((await run('sh', ['-c', script], { cwd })).stdout, /^ok\{.*"reason":"path-not-allowed"/);
    assert.deepEqual(
      upstream.take().map(({ headers }) => headers.authorization),
      ['Bearer the-secret'],
    );

    const check = (path) =>
      run(command, ['check', '-f', 'policy.json', '--credential', 'key', 'GET', origin + path], { cwd });
    assert.match((await check('/a')).stdout, /^allowed/);
    assert.match((await check('/b')).stdout, /^refused: path-not-allowed/);

    const { stdout } = await run(join(cwd, 'node_modules/.bin/kubectl-egress'), ['--help']);
    for (const [, name] of stdout.matchAll(/^ {2}([a-z]+) /gm)) {
      assert.equal((await run(command, name === 'help' ? [name] : [name, '--help'])).status, 0, name);
    }
  });
}

test('under an older Node the command says so in one line', async () => {
  const older = "data:text/javascript,Object.defineProperty(process.versions,'node',{value:'20.0.0'})";
  const { status, stderr } = await run(process.execPath, ['--import', older, join(ROOT, 'bin/egress-warden.js')]);
  assert.equal(status, 2);
  assert.match(stderr, /^egress-warden needs Node\.js 24.*\n$/);
});
