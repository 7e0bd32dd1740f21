import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import manifest from '../../package.json' with { type: 'json' };
import { ROOT, run, tool } from '../support/programs.ts';

const workflows = globSync(join(ROOT, '.github/workflows/*.yaml'));
const read = (name: string) => readFileSync(join(ROOT, '.github/workflows', name), 'utf8');
const actionlint = (args: string[], input?: string) =>
  run(tool('actionlint'), [`-shellcheck=${tool('shellcheck')}`, ...args], { cwd: ROOT, input });

test('actionlint accepts the workflows and their shell scripts, and would notice a slip', async () => {
  assert.equal(workflows.length, 2);
  assert.deepEqual(await actionlint(workflows), { status: 0, stdout: '', stderr: '' });
  const slipped = await actionlint(['-'], read('release.yaml').replace('needs.names.outputs.version', 'needs.name'));
  assert.match(slipped.stdout, /property "name" is not defined/);
});

test('every script that CI names is in the package', () => {
  const { script } = parse(read('ci.yaml')).jobs.test.strategy.matrix;
  assert.ok(script.includes('test'));
  for (const name of script) assert.ok(name in manifest.scripts, name);
});
