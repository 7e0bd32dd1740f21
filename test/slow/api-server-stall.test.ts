// Slow because a stall shows only when a watch outlives its deadline.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startExample } from '../kube/example.ts';
import { eventually } from '../support/eventually.ts';

test('a stalled API server: the last policy serves until it is too old, and the gateway recovers', async (t) => {
  const { api, upstream, gateway, apply, call, stop } = await startExample(['--max-policy-age', '70s']);
  t.after(stop);
  const patiently = { timeoutMs: 120_000, intervalMs: 500 };
  api.pause();
  await eventually(() => gateway.log.some(({ msg }) => msg === 'cannot watch; retrying'), patiently);
  assert.equal((await call()).code, 200);
  await eventually(async () => (await call()).reason === 'policy-stale', patiently);
  upstream.take();
  assert.equal((await call()).code, 503);
  assert.deepEqual(upstream.take(), []);
  api.resume();
  await apply('/v2/issues/**', '/v2/users');
  await eventually(async () => (await call('/v2/users')).code === 200, patiently);
});
