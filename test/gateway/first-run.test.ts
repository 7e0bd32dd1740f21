// What `serve -f` does for somebody who starts it in a project's folder.
import assert from 'node:assert/strict';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const [project, existing] = [scratchDir(), scratchDir()];
const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
const manifests = [permission('read', { origins: ['https://api.example.test'], rules })];
const [named, stranger] = await Promise.all([
  startGateway({ manifests, stateDir: join(project, '.egress-warden') }),
  startGateway({ manifests, stateDir: existing, args: ['--as', 'agents/other'] }),
]);
after(() => Promise.all([named.stop(), stranger.stop()]));

test('git passes over a state folder that the gateway made', async () => {
  writeFileSync(join(project, 'policy.yaml'), '');
  const { stdout } = await run('sh', ['-ec', 'git init --quiet; git add --dry-run .'], { cwd: project });
  assert.equal(stdout, "add 'policy.yaml'\n");
  assert.ok(existsSync(join(project, '.egress-warden', 'ca.key')));
});

test("a folder that was there may hold the user's own files, and is not hidden from git", () => {
  assert.ok(!existsSync(join(existing, '.gitignore')));
});

test('it says so if no permission names the agent', () => {
  const warned = ({ log }) => log.filter(({ msg }) => msg.startsWith('no permission names')).map((entry) => entry.as);
  assert.deepEqual([warned(named), warned(stranger)], [[], ['agents/other']]);
});
