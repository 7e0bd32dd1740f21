import assert from 'node:assert/strict';
import { copyFileSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { lint } from '../../src/authoring/lint/lint.ts';
import { loadPresets } from '../../src/authoring/presets/catalogue.ts';
import { presetYaml, renderPreset } from '../../src/authoring/presets/render.ts';
import { judgeTrial, summarize } from '../../src/authoring/trial.ts';
import { compile } from '../../src/policy/compiler.ts';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const presets = loadPresets();
const CASES = join(import.meta.dirname, 'cases');

/** The parameters for which cases/NAME.yaml is written. */
const PARAMETERS: Record<string, Record<string, string[]>> = {
  anthropic: { model: ['small'] },
  github: { repo: ['acme/app'], push: ['agent/*'] },
  npm: { index: ['https://registry.example.test'] },
  openai: { model: ['small'] },
  pypi: { index: ['https://index.example.test/simple/'], files: ['https://files.example.test/packages'] },
  slack: { channel: ['C0123ABCD', 'C0456EFGH'] },
};

function rendered(name: string, parameters = {}, options = {}) {
  const grantee = { serviceAccounts: ['default'], namespace: 'default' };
  return renderPreset(presets.get(name)!, { grantee, parameters: { ...PARAMETERS[name], ...parameters }, ...options });
}

const snapshotOf = ({ credentials, permissions }) => compile([...credentials, ...permissions]);

function judge(objects, method: string, url: string, body?: object) {
  const agent = { namespace: 'default', serviceAccount: 'default', labels: {}, namespaceLabels: {} } as any;
  const trial = {
    method,
    url,
    credential: objects.credentials[0].metadata.name,
    headers: body ? [['Content-Type', 'application/json'] as const] : [],
    body: body && Buffer.from(JSON.stringify(body)),
    addresses: [],
  };
  const verdict = summarize(judgeTrial(snapshotOf(objects), agent, trial, 0));
  return verdict.verdict === 'deny' ? verdict.reason : verdict.verdict;
}

test('`preset` alone lists them, and each has cases', async () => {
  const names = Object.keys(PARAMETERS);
  const { stdout } = await runCli(['preset']);
  assert.deepEqual(stdout.match(/^[a-z]+(?=  )/gm), names);
  assert.deepEqual(
    readdirSync(CASES).sort(),
    names.map((name) => `${name}.yaml`),
  );
});

for (const name of presets.keys()) {
  test(`${name}: lint warns of nothing, and \`test\` finds no surprise`, async () => {
    for (const options of [{}, { secret: 'key' }, { credential: false }]) {
      const objects = rendered(name, {}, options);
      assert.deepEqual(
        lint(snapshotOf(objects), 0).filter(({ severity }) => severity !== 'note'),
        [],
      );
      assert.doesNotMatch(presetYaml(objects), /\$\{|undefined|when:/);
    }
    const dir = scratchDir();
    writeFileSync(join(dir, 'policy.yaml'), presetYaml(rendered(name, {}, { name: 'key' })));
    copyFileSync(join(CASES, `${name}.yaml`), join(dir, 'cases.yaml'));
    const { status, stdout, stderr } = await runCli(['test', join(dir, 'cases.yaml')]);
    assert.equal(status, 0, stdout + stderr);
  });
}

test('no value can widen a rule or add to the YAML', () => {
  const anywhere = ['', '*', '**', '{any}', 'a\nb: c', "a' || true || '", '${repo}', 'a b', '..'];
  const urls = [
    'https://*',
    'https://*.example.test/a',
    'https://a.test/**',
    'https://a.test/{x}',
    'https://a.test/a/..',
    'https://a.test/%2a',
    'https://a.test/a?b',
    'https://u:p@a.test/a',
    'a.test/a',
  ];
  const own = {
    repo: ['acme', 'acme/*', 'acme/**', 'acme/{repo}', 'acme/..', 'acme/app.git', 'acme/app/x', 'acme/app\n'],
    push: ['m*', '*/x', 'a/*/b', 'a/**', 'refs/heads/a', 'a/../main', 'a:main', 'a|.*'],
    files: ['https://files.example.test', 'https://files.example.test/'],
    channel: ['#general', 'general', 'C0123ABCD,C0456EFGH'],
    model: ['gpt-*'],
  };
  for (const [name, { parameters }] of presets) {
    for (const [parameter, { url }] of Object.entries(parameters)) {
      for (const value of [...anywhere, ...(url ? urls : []), ...(own[parameter] ?? [])]) {
        assert.throws(
          () => rendered(name, { [parameter]: [value] }),
          new RegExp(`--${parameter} must be`),
          `${name} ${parameter} ${value}`,
        );
      }
    }
  }
  assert.throws(() => rendered('github', { repo: ['a/b', 'c/d'] }), /--repo may be given only once/);
  assert.throws(
    () => rendered('github', { push: Array.from({ length: 257 }, (_, at) => `b${at}`) }),
    /no valid permission/,
  );
});

test('without --push, GitHub is only read, and a dot in a branch is a dot', () => {
  const advertise = 'https://github.com/acme/app.git/info/refs?service=git-receive-pack';
  const pulls = 'https://api.github.com/repos/acme/app/pulls';
  const reading = rendered('github', { push: undefined });
  assert.equal(judge(reading, 'GET', advertise), 'condition-failed');
  assert.equal(judge(reading, 'POST', pulls, { title: 't', head: 'agent/a', base: 'main' }), 'method-not-allowed');
  const pushing = rendered('github', { push: ['v1.2', 'bot-*'] });
  const from = (head: string) => judge(pushing, 'POST', pulls, { title: 't', head, base: 'main' });
  assert.deepEqual(['v1.2', 'bot-a', 'v1x2', 'bot-a:main'].map(from), [
    'allow',
    'allow',
    'schema-failed',
    'schema-failed',
  ]);
});

test('--tool and --model change only what they name', () => {
  for (const [name, url] of [
    ['openai', 'https://api.openai.com/v1/responses'],
    ['anthropic', 'https://api.anthropic.com/v1/messages'],
  ]) {
    const objects = rendered(name, { model: undefined, tool: ['web_search'] });
    const using = (type: string) => judge(objects, 'POST', url, { model: 'any', tools: [{ type }] });
    assert.deepEqual(['web_search', 'mcp'].map(using), ['allow', 'schema-failed']);
  }
});

test('an inline image of many megabytes passes', () => {
  const sending = (url: string) =>
    judge(rendered('openai'), 'POST', 'https://api.openai.com/v1/responses', {
      model: 'small',
      input: [{ content: [{ image_url: url + 'A'.repeat(10_000_000) }] }],
    });
  assert.deepEqual(['data:image/png;base64,', 'https://outsider.example/data:'].map(sending), [
    'allow',
    'schema-failed',
  ]);
});

test("an index's key goes to the index, and not to files on another host", () => {
  const credentialsOf = (parameters: object, options: object) =>
    rendered('pypi', parameters, options).permissions.map(({ spec }) => spec.credential);
  assert.deepEqual(credentialsOf({}, { secret: 'key' }), ['pypi', undefined]);
  assert.deepEqual(credentialsOf({ files: undefined }, { credential: 'mine' }), ['mine', 'mine']);
  assert.deepEqual(rendered('pypi', {}, { credential: 'mine' }).credentials, []);
});

test('mistakes on the command line print no manifest', async () => {
  for (const [args, message] of [
    [['gitub', '--repo', 'a/b'], /no preset "gitub", only anthropic, github/],
    [['github'], /required option '--repo/],
    [['npm', '--index', 'https://me:hunter2@registry.example.test'], /^(?!.*hunter2).*--index must be a plain URL/],
    [['openai', '--secret', 'a', '--credential', 'b'], /cannot be used with/],
  ] as const) {
    const { status, stdout, stderr } = await runCli(['preset', ...args]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
  }
});
