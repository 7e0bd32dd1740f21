import assert from 'node:assert/strict';
import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { judgeTrial, summarize } from '../../src/authoring/trial.ts';
import { openFileSource } from '../../src/files/source.ts';
import { eventually } from '../support/eventually.ts';
import { bearer, permission, secret } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';

const agent = localAgent('default/default')!;
const origins = ['https://api.example.test'];
const keyed = bearer('key', 'one', origins);
const grant = (name: string, path: string, extra = {}) =>
  permission(name, { credential: 'key', origins, rules: [{ name, methods: ['GET'], paths: [path], ...extra }] });
const guard = grant('guard', '/danger', { approval: {} });

function save(file: string, content: object[] | string): void {
  writeFileSync(`${file}.tmp`, typeof content === 'string' ? content : JSON.stringify(content));
  renameSync(`${file}.tmp`, file);
}

async function open(t: TestContext, paths: string[], options = {}) {
  const problems: string[] = [];
  const note = ({ problem }) => problems.push(problem);
  const source = await openFileSource({ paths, agent, log: { info() {}, warn: note, error: note }, ...options });
  t.after(() => source.close());
  const verdict = (path: string) => {
    const trial = { method: 'GET', url: origins[0] + path, credential: 'key', headers: [], addresses: [] };
    const result = summarize(judgeTrial(source.current()!, agent, trial, Date.now()));
    return result.verdict === 'deny' ? result.reason : result.verdict;
  };
  return {
    source,
    problems,
    verdict,
    becomes: (path: string, wanted: string) => eventually(() => verdict(path) === wanted),
  };
}

async function guardedFolder(t: TestContext, named = false) {
  const dir = scratchDir();
  const [broad, file] = [join(dir, 'broad.yaml'), join(dir, 'guard.yaml')];
  save(broad, [...keyed, grant('broad', '/**')]);
  save(file, [guard]);
  const opened = await open(t, named ? [broad, file] : [dir]);
  assert.equal(opened.verdict('/danger'), 'ask');
  return { dir, file, ...opened };
}

test('refuses to start on anything invalid, and warns of what cannot work', async (t) => {
  const file = join(scratchDir(), 'p.yaml');
  await assert.rejects(open(t, [file]), /p.yaml: no such file/);
  save(file, [grant('bad', '/a/*/b')]);
  await assert.rejects(open(t, [file]), /p.yaml:1: spec.rules\[0\].paths\[0\]/);
  save(file, [{ ...keyed[0], metadata: { name: 'key' } }, keyed[1]]);
  const { source, problems } = await open(t, [file]);
  assert.equal(source.read('default', 'key'), undefined);
  assert.match(problems.join(), /the Secret "key" lacks the label/);
});

test('a broken file suspends what it guarded until it is mended', async (t) => {
  const { file, becomes, problems } = await guardedFolder(t);
  save(file, 'a: [');
  await becomes('/danger', 'credential-suspended');
  assert.match(problems.join(), /guard.yaml:1: /);
  save(file, '\tb: [');
  await eventually(() => problems.length > 1);
  await becomes('/other', 'credential-suspended');
  save(file, [guard]);
  await becomes('/danger', 'ask');
  rmSync(file);
  await becomes('/danger', 'allow');
});

test('a named file that vanishes is broken, not empty', async (t) => {
  const { file, becomes, problems } = await guardedFolder(t, true);
  rmSync(file);
  await becomes('/danger', 'credential-suspended');
  assert.match(problems.join(), /guard.yaml: no such file/);
});

test('an object that is written twice is withdrawn, whichever copy is wider', async (t) => {
  const { dir, becomes, problems } = await guardedFolder(t);
  save(join(dir, 'z.yaml'), [grant('guard', '/danger')]);
  await becomes('/danger', 'credential-suspended');
  assert.match(problems.join(), /z.yaml:1: EgressPermission default\/guard is also written at/);
});

test('renaming the object while making it invalid does not lift its approval', async (t) => {
  const { file, becomes } = await guardedFolder(t);
  save(file, [grant('renamed', '/a/*/b', { approval: {} })]);
  await becomes('/danger', 'credential-suspended');
});

test("follows a ConfigMap's swapped link, and hands out the same Secret until it changes", async (t) => {
  const dir = scratchDir();
  const project = (version: string, token: string, path: string) => {
    mkdirSync(join(dir, version));
    save(join(dir, version, 'p.yaml'), [secret('key', { token }), keyed[1], grant('read', path)]);
    symlinkSync(version, join(dir, '..data_tmp'));
    renameSync(join(dir, '..data_tmp'), join(dir, '..data'));
  };
  project('..1', 'one', '/a');
  symlinkSync('..data/p.yaml', join(dir, 'p.yaml'));
  const { source, becomes, verdict } = await open(t, [dir]);
  const before = source.read('default', 'key');
  project('..2', 'one', '/b');
  await becomes('/b', 'allow');
  assert.equal(verdict('/a'), 'path-not-allowed');
  assert.equal(source.read('default', 'key'), before);

  const snapshot = source.current();
  let changes = 0;
  source.onChange(() => changes++);
  project('..3', 'two', '/b');
  await eventually(() => changes > 0);
  assert.deepEqual(source.read('default', 'key'), new Map([['token', 'two']]));
  assert.equal(source.current(), snapshot);
});

test('with a password, only a caller who gives it is the agent', async (t) => {
  const { source } = await open(t, [scratchDir()], { password: 'open-sesame' });
  const identify = (password?: string) => source.identify({ address: '127.0.0.1', password }) as any;
  assert.deepEqual(identify('open-sesame'), { agent, proven: true });
  for (const wrong of [undefined, '', 'open-sesam']) assert.equal(identify(wrong).reason, 'proxy-auth-required');
});
