import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ROOT, run } from '../support/programs.ts';

test('npm start -- --once shows the granted call, a refusal for each coordinate, and one that waits', async () => {
  const { status, stdout, stderr } = await run('npm', ['start', '--', '--once'], { cwd: ROOT, env: { NO_COLOR: '1' } });
  assert.equal(status, 0, stdout + stderr);
  assert.deepEqual(stdout.match(/(?<=^ {2})\d{3} \S+/gm), [
    '200 allowed',
    '403 credential-not-allowed',
    '403 origin-not-allowed',
    '403 method-not-allowed',
    '403 query-not-allowed',
    '403 redirect-denied',
    '428 approval-pending',
  ]);
});
