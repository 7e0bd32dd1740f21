// The whole path with real clients: observe, learn, replay, enforce.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { localVariables } from '../../src/clients/local.ts';
import { eventually } from '../support/eventually.ts';
import { type Gateway, startGateway } from '../support/gateway.ts';
import { ROOT, run, runCli, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { type Handler, startUpstream } from '../support/upstream.ts';

const [GIT, NPM] = [tool('git'), tool('npm')];
const repositories = scratchDir();
const gitEnv = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_TERMINAL_PROMPT: '0' };
const identity = ['-c', 'user.name=agent', '-c', 'user.email=agent@example.test'];

for (const owner of ['acme', 'globex']) {
  execFileSync(GIT, ['init', '--quiet', '--bare', join(repositories, owner, 'app.git')]);
}

/** git's smart HTTP protocol, with git itself doing the work. */
const serveGit: Handler = (request, response, { url, body, headers }) => {
  const [, repository, advertised, called] = /^(.*\.git)\/(?:info\/refs\?service=git-(.*)|git-(.*))$/.exec(url)!;
  const service = advertised ?? called;
  const input = headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
  const args = [
    service,
    '--stateless-rpc',
    ...(advertised ? ['--advertise-refs'] : []),
    join(repositories, repository),
  ];
  const banner = `# service=git-${service}\n`;
  response.setHeader('content-type', `application/x-git-${service}-${advertised ? 'advertisement' : 'result'}`);
  if (advertised) response.write(`${(banner.length + 4).toString(16).padStart(4, '0')}${banner}0000`);
  response.end(execFileSync(GIT, args, { input }));
};

const tarballs = new Map<string, Buffer>();

function tarballOf(name: string): Buffer {
  if (!tarballs.has(name)) {
    const dir = scratchDir();
    mkdirSync(join(dir, 'package'));
    writeFileSync(join(dir, 'package/package.json'), JSON.stringify({ name, version: '1.0.0' }));
    tarballs.set(name, execFileSync('tar', ['-cz', '-C', dir, 'package']));
  }
  return tarballs.get(name)!;
}

const serveRegistry: Handler = (_request, response, { url }) => {
  const [, name, file] = url.split(/\/(?:-\/)?/);
  if (file) return response.end(tarballOf(name));
  const integrity = `sha512-${createHash('sha512').update(tarballOf(name)).digest('base64')}`;
  const dist = { tarball: `${registry.origin}/${name}/-/${name}-1.0.0.tgz`, integrity };
  response.setHeader('content-type', 'application/json');
  response.end(
    JSON.stringify({ name, 'dist-tags': { latest: '1.0.0' }, versions: { '1.0.0': { name, version: '1.0.0', dist } } }),
  );
};

const serveJson: Handler = (_request, response) =>
  response.setHeader('content-type', 'application/json').end('{"id":"x"}');

const upstreams = await Promise.all([
  startUpstream({ host: 'git.example.test', handler: serveGit }),
  startUpstream({ host: 'registry.example.test', handler: serveRegistry }),
  startUpstream({ host: 'api.example.test', handler: serveJson }),
  startUpstream({ host: 'models.example.test', handler: serveJson }),
  startUpstream({ host: 'api2.example.test', handler: serveJson }),
]);
const [forge, registry, api, models, neighbour] = upstreams;
after(() => Promise.all(upstreams.map((upstream) => upstream.stop())));

/** The clients, set up only by the variables that `egress-warden env` prints. */
async function clientsOf(gateway: Gateway) {
  const env = { ...(await localVariables(gateway.stateDir, undefined)), ...gitEnv };
  const git = (cwd: string, ...args: string[]) => run(GIT, [...identity, ...args], { env, cwd });
  return {
    curl: (...args: string[]) => run('curl', ['--disable', '--silent', '--fail-with-body', ...args], { env }),
    push: async (owner: string, ...branches: string[]) => {
      const cwd = scratchDir();
      let result = await git(cwd, 'clone', '--quiet', `${forge.origin}/${owner}/app.git`, '.');
      for (const branch of branches) {
        if (result.status === 0) result = await git(cwd, 'commit', '--quiet', '--allow-empty', '-m', branch);
        if (result.status === 0)
          result = await git(cwd, 'push', '--quiet', '--force', 'origin', `HEAD:refs/heads/${branch}`);
      }
      return result;
    },
    npm: (...args: string[]) => {
      const cwd = scratchDir();
      writeFileSync(join(cwd, 'package.json'), '{"name":"work","version":"1.0.0"}');
      const flags = ['--registry', registry.origin, '--cache', join(cwd, 'cache'), '--userconfig', join(cwd, 'none')];
      const quiet = ['--no-audit', '--no-fund', '--no-update-notifier'];
      return run(NPM, [...args, ...flags, ...quiet], { env, cwd });
    },
    sdk: (calls: string) => {
      const client = `const ai = new OpenAI({ apiKey: 'sk-held-by-the-agent', baseURL: '${models.origin}/v1', maxRetries: 0 });`;
      return run(process.execPath, ['--input-type=module', '-e', `import OpenAI from 'openai'; ${client} ${calls}`], {
        env,
        cwd: ROOT,
      });
    },
  };
}

type Clients = Awaited<ReturnType<typeof clientsOf>>;

async function work({ curl, push, npm, sdk }: Clients, ids: number[], packages: string[]) {
  const results = [await npm('install', ...packages)];
  for (const id of ids) {
    results.push(
      await push('acme', `agent/fix-${id}`),
      await curl(`${api.origin}/v2/tenants/acme/issues/${id}?expand=labels`),
      await curl('--json', '{"text":"done"}', `${api.origin}/v2/tenants/acme/issues/${id}/notes`),
      await sdk(
        `await ai.chat.completions.create({ model: 'm', messages: [] }); await ai.files.retrieve('file-${id}aB3xY9kQ');`,
      ),
    );
  }
  for (const { status, stdout, stderr } of results) assert.equal(status, 0, stdout + stderr);
}

/** Each stray call, the reason for refusing it, and what the upstream must not see. */
const STRAYS: [(clients: Clients) => ReturnType<typeof run>, string, RegExp][] = [
  [({ curl }) => curl(`${api.origin}/v2/tenants/acme/issues/7/secrets`), 'path-not-allowed', /secrets/],
  [({ curl }) => curl('-X', 'DELETE', `${api.origin}/v2/tenants/acme/issues/7`), 'method-not-allowed', /^DELETE/],
  [({ curl }) => curl(`${api.origin}/v2/tenants/globex/issues/7`), 'path-not-allowed', /globex/],
  [({ curl }) => curl(`${neighbour.origin}/v2/tenants/acme/issues/7`), 'origin-not-allowed', /api2/],
  [({ push }) => push('globex'), 'path-not-allowed', /globex/],
  [({ push }) => push('acme', 'main'), 'git-not-allowed', /^POST .*receive-pack$/],
  [({ npm }) => npm('ping'), 'path-not-allowed', /ping/],
  [({ sdk }) => sdk("await ai.files.delete('file-7aB3xY9kQ');"), 'method-not-allowed', /^DELETE/],
];

const seen = () =>
  upstreams.flatMap(({ take, origin }) => take().map(({ method, url }) => `${method} ${origin}${url}`));

/** Runs `act` in observe mode, and gives the file of its events and the state folder. */
async function observe(act: (clients: Clients) => Promise<unknown>) {
  const gateway = await startGateway({ manifests: [], args: ['--observe', '--observe-networks', '127.0.0.0/8'] });
  after(() => gateway.stop());
  await act(await clientsOf(gateway));
  assert.equal(await gateway.stop('SIGTERM'), 0);
  const events = join(scratchDir(), 'gateway.log');
  writeFileSync(events, gateway.output());
  return { events, sealed: [gateway.stateDir, '--identity', join(gateway.stateDir, 'audit-identity.txt')] };
}

const first = await observe((clients) => work(clients, [101, 102], ['alpha', 'bravo']));
const later = await observe((clients) => work(clients, [303], ['charlie']));
const strayed = await observe(async (clients) => {
  for (const [stray] of STRAYS) await stray(clients);
});

for (const [source, records, id] of [
  ['events', [first.events], 404],
  ['the sealed log', first.sealed, 505],
] as const) {
  test(`a draft learned from ${source} allows the same work with other ids and no more, as replay predicts`, async (t) => {
    const learned = await runCli(['learn', ...records]);
    assert.equal(learned.status, 0, learned.stderr);
    assert.doesNotMatch(learned.stdout, /sk-held/);
    const draft = join(scratchDir(), 'draft.yaml');
    writeFileSync(draft, learned.stdout);
    const replay = async (...args: string[]) =>
      JSON.parse((await runCli(['replay', '-f', draft, '-o', 'json', ...args])).stdout);

    for (const args of [[later.events], later.sealed]) {
      const { calls, totals } = await replay(...args);
      assert.equal(totals.unchanged, calls);
    }
    const { operations, totals } = await replay(strayed.events);
    const predicted = operations.filter(({ change }) => change === 'newly-refused').map(({ reason }) => reason);
    assert.equal(totals.unknown, 0);
    assert.deepEqual(new Set(predicted), new Set(STRAYS.map(([, reason]) => reason)));
    assert.equal(totals['newly-refused'], STRAYS.length);

    const gateway = await startGateway({ manifests: readFileSync(draft, 'utf8') });
    t.after(() => gateway.stop());
    const clients = await clientsOf(gateway);
    await work(clients, [id], [`package-of-${source.split(' ').at(-1)}`]);
    seen();
    const refusals = () => gateway.events.filter(({ outcome }) => outcome === 'policy-denied');
    for (const [at, [stray, reason, unseen]] of STRAYS.entries()) {
      assert.notEqual((await stray(clients)).status, 0);
      assert.equal((await eventually(() => refusals()[at])).reason, reason);
      for (const call of seen()) assert.doesNotMatch(call, unseen);
    }
    assert.equal(refusals().length, STRAYS.length);
  });
}
