// Each preset, as the command prints it, with its real client in front of a local server.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, type TestContext, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { localVariables } from '../../src/clients/local.ts';
import { writeYaml } from '../../src/files/yaml-writer.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { secret } from '../support/manifests.ts';
import { debian, ROOT, run, runCli, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { type Handler, startUpstream } from '../support/upstream.ts';

const TOKEN = 'the-real-key-0123456789';
const PLACEHOLDER = 'egress-credential.key';

const [service, other] = await Promise.all([startUpstream(), startUpstream({ host: 'files.example.test' })]);
after(() => Promise.all([service.stop(), other.stop()]));

const answering =
  (value: object): Handler =>
  (_request, response) =>
    response.setHeader('content-type', 'application/json').end(JSON.stringify(value));

const seen = (upstream = service) => upstream.take().map(({ method, url }) => `${method} ${url}`);

/** A gateway with the preset, and clients that are set up only by the variables that `egress-warden env` prints. */
async function withPreset(t: TestContext, ...args: string[]) {
  const printed = await runCli(['preset', ...args, '--name', 'key', '--secret', 'key', '--network', '127.0.0.0/8']);
  assert.equal(printed.status, 0, printed.stderr);
  const gateway = await startGateway({ manifests: printed.stdout + writeYaml(secret('key', { token: TOKEN })) });
  t.after(() => gateway.stop());
  const env = {
    ...(await localVariables(gateway.stateDir, undefined)),
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_TERMINAL_PROMPT: '0',
    PIP_CONFIG_FILE: '/dev/null',
  };
  for (const upstream of [service, other]) upstream.take();
  const client = (program: string, args: string[], cwd = ROOT) => run(program, args, { env, cwd });
  const refusals = () => gateway.events.filter(({ outcome }) => outcome === 'policy-denied');
  return {
    client,
    script: (code: string) => client(process.execPath, ['--input-type=module', '-e', code]),
    passes: async (running: ReturnType<typeof run>) => {
      const { status, stdout, stderr } = await running;
      assert.equal(status, 0, stdout + stderr);
    },
    /** The client fails, for this reason, and the upstream sees nothing like `unseen`. */
    isRefused: async (start: () => ReturnType<typeof run>, reason: string, unseen = /./) => {
      const before = refusals().length;
      service.take();
      assert.notEqual((await start()).status, 0);
      await eventually(() =>
        refusals()
          .slice(before)
          .some((event) => event.reason === reason),
      );
      for (const call of seen()) assert.doesNotMatch(call, unseen);
    },
  };
}

function assertKey(header: string, value: string, count: number) {
  assert.deepEqual(
    service.take().map(({ headers }) => headers[header]),
    Array(count).fill(value),
  );
}

test('github: git and Octokit', async (t) => {
  const GIT = tool('git');
  const [bare, work] = [scratchDir(), scratchDir()];
  execFileSync(GIT, ['init', '--quiet', '--bare', bare]);
  other.handler = ({ method }, response, { url, body, headers }) => {
    const command = /git-((?:upload|receive)-pack)$/.exec(url)![1];
    const banner = `# service=git-${command}\n`;
    response.setHeader('content-type', `application/x-git-${command}-${method === 'GET' ? 'advertisement' : 'result'}`);
    if (method === 'GET') response.write(`${(banner.length + 4).toString(16).padStart(4, '0')}${banner}0000`);
    const args = [command, '--stateless-rpc', ...(method === 'GET' ? ['--advertise-refs'] : []), bare];
    const input = headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body;
    response.end(execFileSync(GIT, args, { input, maxBuffer: 2 ** 24 }));
  };
  service.handler = answering({});
  const urls = ['--git-url', other.origin, '--api-url', `${service.origin}/api/v3`];
  const { client, script, passes, isRefused } = await withPreset(
    t,
    'github',
    '--repo',
    'acme/app',
    '--push',
    'agent/*',
    ...urls,
  );
  const git = (...args: string[]) =>
    client(GIT, ['-c', 'user.name=agent', '-c', 'user.email=agent@example.test', ...args], work);
  const remote = other.origin.replace('//', `//git:${PLACEHOLDER}@`);

  await passes(git('clone', `${remote}/acme/app`, '.'));
  writeFileSync(join(work, 'large'), randomBytes(2 * 1024 * 1024));
  await passes(git('add', '.'));
  await passes(git('commit', '-m', 'Add a large file'));
  await passes(git('push', 'origin', 'HEAD:refs/heads/agent/fix'));
  await passes(git('clone', '--branch', 'agent/fix', `${remote}/acme/app.git`, scratchDir()));
  for (const { headers } of other.take()) assert.match(atob(headers.authorization!.slice(6)), new RegExp(`:${TOKEN}$`));
  await isRefused(() => git('push', 'origin', 'HEAD:refs/heads/main'), 'git-not-allowed');
  await isRefused(() => git('push', 'origin', ':agent/fix'), 'git-not-allowed');
  await isRefused(() => git('ls-remote', `${remote}/acme/private.git`), 'path-not-allowed');
  assert.doesNotMatch(seen(other).join('\n'), /^POST|private/m);
  assert.equal(
    execFileSync(GIT, ['-C', bare, 'for-each-ref', '--format=%(refname)']).toString(),
    'refs/heads/agent/fix\n',
  );

  const octokit = (calls: string) =>
    script(`import { Octokit } from '@octokit/core';
      const { request } = new Octokit({ auth: '${PLACEHOLDER}', baseUrl: '${service.origin}/api/v3' });
      const call = (route, more) => request(route.replace(' ', ' /repos/{owner}/{repo}'), { owner: 'acme', repo: 'app', ...more });
      ${calls}`);
  await passes(
    octokit(`await call('GET ');
      await call('GET /contents/{path}', { path: 'src/a b.ts', ref: 'agent/fix' });
      await call('GET /branches/{branch}', { branch: 'agent/fix' });
      await call('GET /compare/{basehead}', { basehead: 'main...agent/fix' });
      await call('GET /issues', { state: 'open', per_page: 100 });
      await call('POST /pulls', { title: 'Fix', head: 'agent/fix', base: 'main', draft: true });`),
  );
  assertKey('authorization', `Bearer ${TOKEN}`, 6);
  await isRefused(() => octokit("await call('PUT /pulls/1/merge')"), 'method-not-allowed');
});

test("openai: OpenAI's SDK", async (t) => {
  service.handler = answering({ data: [], output: [] });
  const { script, passes, isRefused } = await withPreset(t, 'openai', '--url', `${service.origin}/v1`);
  const sdk = (calls: string) =>
    script(`import OpenAI from 'openai';
      const ai = new OpenAI({ apiKey: '${PLACEHOLDER}', baseURL: '${service.origin}/v1', maxRetries: 0 }); ${calls}`);
  await passes(
    sdk(`await ai.chat.completions.create({ model: 'm', messages: [{ role: 'assistant', content: null }], tools: [{ type: 'function', function: { name: 'f' } }] });
      for await (const _ of await ai.chat.completions.create({ model: 'm', messages: [], stream: true }));
      await ai.responses.create({ model: 'm', input: 'hi' });
      await ai.embeddings.create({ model: 'm', input: 'hi' });
      await ai.models.list();`),
  );
  assertKey('authorization', `Bearer ${TOKEN}`, 5);
  await isRefused(
    () => sdk("await ai.responses.create({ model: 'm', tools: [{ type: 'web_search' }] })"),
    'schema-failed',
  );
  await isRefused(() => sdk('await ai.files.list()'), 'path-not-allowed');
});

test("anthropic: Anthropic's SDK", async (t) => {
  service.handler = answering({ data: [] });
  const { script, passes, isRefused } = await withPreset(t, 'anthropic', '--url', service.origin);
  const sdk = (calls: string) =>
    script(`import Anthropic from '@anthropic-ai/sdk';
      const ai = new Anthropic({ apiKey: '${PLACEHOLDER}', authToken: null, baseURL: '${service.origin}', maxRetries: 0 });
      const asking = { model: 'm', max_tokens: 1, messages: [{ role: 'user', content: 'hi' }] }; ${calls}`);
  await passes(
    sdk(`await ai.messages.create({ ...asking, system: 'Be brief', tools: [{ name: 'f', input_schema: { type: 'object' } }] });
      for await (const _ of await ai.messages.create({ ...asking, stream: true }));
      await ai.beta.messages.create({ ...asking, betas: ['new'] });
      await ai.messages.countTokens(asking);
      await ai.models.list({ limit: 5 });`),
  );
  assertKey('x-api-key', TOKEN, 5);
  await isRefused(
    () => sdk("await ai.messages.create({ ...asking, tools: [{ type: 'web_fetch_20250910' }] })"),
    'schema-failed',
  );
});

test("slack: Slack's Web API client", async (t) => {
  service.handler = answering({ ok: true });
  const { script, passes, isRefused } = await withPreset(
    t,
    'slack',
    '--channel',
    'C0123ABCD',
    '--url',
    `${service.origin}/api`,
  );
  const sdk = (calls: string) =>
    script(`import { WebClient } from '@slack/web-api';
      const slack = new WebClient('xoxb-${PLACEHOLDER}', { slackApiUrl: '${service.origin}/api/', retryConfig: { retries: 0 } });
      const channel = 'C0123ABCD'; ${calls}`);
  await passes(
    sdk(`await slack.auth.test();
      await slack.conversations.history({ channel, limit: 5 });
      await slack.conversations.replies({ channel, ts: '1.2' });
      await slack.chat.postMessage({ channel, text: 'Done; 100% & more', thread_ts: '1.2', blocks: [{ type: 'divider' }] });
      await slack.reactions.add({ channel, name: 'eyes', timestamp: '1.2' });`),
  );
  assertKey('authorization', `Bearer ${TOKEN}`, 5);
  await isRefused(() => sdk("await slack.chat.postMessage({ channel: 'C0999ZZZZ', text: 'hi' })"), 'schema-failed');
});

test('npm: npm', async (t) => {
  const registry = `${service.origin}/npm/`;
  const tarballOf = (name: string) => {
    const dir = scratchDir();
    mkdirSync(join(dir, 'package'));
    writeFileSync(join(dir, 'package/package.json'), JSON.stringify({ name, version: '1.0.0' }));
    return execFileSync('tar', ['-cz', '-C', dir, 'package']);
  };
  const tarballs = { plain: tarballOf('plain'), '@acme/ui': tarballOf('@acme/ui') };
  service.handler = (request, response, recorded) => {
    const [name, file] = decodeURIComponent(recorded.url).slice('/npm/'.length).split('/-/');
    if (request.method === 'POST') return answering({})(request, response, recorded);
    if (file) return response.end(tarballs[name]);
    const integrity = `sha512-${createHash('sha512').update(tarballs[name]).digest('base64')}`;
    const dist = { tarball: `${registry}${name}/-/${name.split('/').at(-1)}-1.0.0.tgz`, integrity };
    const versions = { '1.0.0': { name, version: '1.0.0', dist } };
    return answering({ name, 'dist-tags': { latest: '1.0.0' }, versions })(request, response, recorded);
  };
  const { client, passes, isRefused } = await withPreset(t, 'npm', '--index', registry);
  const work = scratchDir();
  writeFileSync(join(work, 'package.json'), '{"name":"plain","version":"2.0.0"}');
  writeFileSync(join(work, 'npmrc'), `${registry.slice('https:'.length)}:_authToken=${PLACEHOLDER}\n`);
  const flags = [
    '--registry',
    registry,
    '--cache',
    scratchDir(),
    '--userconfig',
    'npmrc',
    '--audit',
    '--no-update-notifier',
  ];
  const npm = (...args: string[]) => client(tool('npm'), [...args, ...flags], work);

  await passes(npm('install', 'alias@npm:plain', '@acme/ui'));
  assert.ok(existsSync(join(work, 'node_modules/@acme/ui/package.json')));
  assert.ok(service.requests.some(({ url }) => url.endsWith('/advisories/bulk')));
  assertKey('authorization', `Bearer ${TOKEN}`, service.requests.length);
  await isRefused(() => npm('publish'), 'method-not-allowed', /^PUT/);
  await isRefused(() => npm('whoami'), 'condition-failed');
});

test('pypi: pip, with the files on another host', async (t) => {
  debian('python3-pip');
  const PYTHON = '/usr/bin/python3';
  const [source, target] = [scratchDir(), scratchDir()];
  const wheel = 'demo-1.0-py3-none-any.whl';
  mkdirSync(join(source, 'demo-1.0.dist-info'));
  for (const [file, text] of Object.entries({
    'demo.py': '',
    'demo-1.0.dist-info/METADATA': 'Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n',
    'demo-1.0.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
    'demo-1.0.dist-info/RECORD': '',
  })) {
    writeFileSync(join(source, file), text);
  }
  execFileSync(PYTHON, ['-m', 'zipfile', '-c', wheel, 'demo.py', 'demo-1.0.dist-info'], { cwd: source });
  const link = `<a href="${other.origin}/packages/ab/cd/${wheel}">${wheel}</a>`;
  service.handler = (_request, response) =>
    response.setHeader('content-type', 'text/html').end(`<!DOCTYPE html>${link}`);
  other.handler = (_request, response) => response.end(readFileSync(join(source, wheel)));
  const { client, passes, isRefused } = await withPreset(
    t,
    'pypi',
    '--index',
    `${service.origin}/simple`,
    '--files',
    `${other.origin}/packages`,
  );
  const origin = service.origin.replace('//', `//__token__:${PLACEHOLDER}@`);
  const flags = ['--no-cache-dir', '--disable-pip-version-check', '--no-input', '--retries', '0', '--target', target];
  const pip = (index: string) =>
    client(PYTHON, ['-m', 'pip', '--isolated', 'install', 'demo', '--index-url', origin + index, ...flags]);

  await passes(pip('/simple'));
  assert.ok(existsSync(join(target, 'demo.py')));
  assertKey('authorization', `Basic ${btoa(`__token__:${TOKEN}`)}`, 1);
  assert.deepEqual(
    other.take().map(({ headers }) => headers.authorization),
    [undefined],
  );
  await isRefused(() => pip('/private/simple'), 'path-not-allowed');
});
