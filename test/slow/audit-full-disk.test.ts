import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { ROOT, run } from '../support/programs.ts';

test('a gateway on a disk that really fills', async () => {
  // Mounting a small file system takes a mount namespace of its own.
  const scenario = join(ROOT, 'test/audit/full-disk.scenario.ts');
  const { status, stdout, stderr } = await run('unshare', ['--map-root-user', '--mount', process.execPath, scenario]);
  assert.equal(status, 0, stdout + stderr);
});
