import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { exposeMetrics } from '../../src/audit/metrics/exposition.ts';
import { CallTallies, MAX_SERIES, OVERFLOW, SERIES_IDLE_MS } from '../../src/audit/metrics/tallies.ts';
import { compile } from '../../src/policy/compiler.ts';
import { credential, permission } from '../support/manifests.ts';
import { ROOT, run } from '../support/programs.ts';
import { upstreamAuthority } from '../support/upstream.ts';
import { COMPLETED, facts, openTestAudit, REFUSED } from './logs.ts';
import { prometheusProgram } from './prometheus.ts';

test("the metrics count what happened, pass promtool's lint, and are all in the manual", async () => {
  const { audit, call } = await openTestAudit();
  await call();
  await call({ observed: 'path-not-allowed' });
  audit.finished(facts({ credential: undefined }), REFUSED);
  const bearer = { token: { name: 'key', key: 'token' } };
  const snapshot = compile([
    credential('key', { origins: ['https://api.example.test'], expiresAt: '2030-01-01T00:00:00Z', bearer }),
    permission('broken', {}),
  ]);
  const { text } = await exposeMetrics(audit, {
    source: { current: () => snapshot, ageMs: () => 1500, onChange() {} },
    authority: { current: () => upstreamAuthority },
    openConnections: () => 7,
  });
  await audit.close();

  const lines = text.split('\n');
  for (const line of [
    'calls_total{outcome="completed",reason="",namespace="agents",permission="agents/read-issues",credential="agents/tracker"} 2',
    'refusals_total{reason="path-not-allowed",namespace="agents",service_account="triage"} 1',
    'observed_calls_total{verdict="path-not-allowed",namespace="agents"} 1',
    'decision_duration_seconds_bucket{le="0.00001"} 0',
    'decision_duration_seconds_bucket{le="0.000025"} 3',
    'upstream_duration_seconds_bucket{le="+Inf"} 2',
    'upstream_duration_seconds_sum 0.002',
    'response_bytes_total 2048',
    'open_connections 7',
    `policy_info{version="${snapshot.version}"} 1`,
    'policy_age_seconds 1.5',
    'policy_invalid_objects{kind="EgressPermission"} 1',
    'credential_expiry_timestamp_seconds{namespace="default",credential="default/key"} 1893456000',
    'audit_up 1',
  ]) {
    assert.ok(lines.includes(`egress_warden_${line}`), line);
  }
  const lint = await run(prometheusProgram('promtool'), ['check', 'metrics'], { input: text });
  assert.equal(lint.status, 0, lint.stderr);
  const manual = readFileSync(join(ROOT, 'docs/metrics.md'), 'utf8');
  for (const [, name] of text.matchAll(/^# TYPE (?:egress_warden_)?(\w+)/gm))
    assert.ok(manual.includes(`\`${name}\``), name);
});

test('past the limit new series share one, the total stays right, and idle series make room again', () => {
  const tallies = new CallTallies();
  const add = (namespace: string) => tallies.add(facts({ namespace }), COMPLETED);
  for (let made = 0; made < MAX_SERIES; made++) add(`team-${made}`);
  assert.ok(tallies.calls.collect(0).every(([labels]) => !labels.includes(OVERFLOW)));
  for (const namespace of ['late', 'later', 'team-0']) add(namespace);
  assert.deepEqual([...tallies.calls.collect(0)].slice(MAX_SERIES), [
    [['completed', '', OVERFLOW, OVERFLOW, OVERFLOW], 2],
  ]);
  add('team-1');
  assert.deepEqual(
    Array.from(tallies.calls.collect(SERIES_IDLE_MS + 1), ([labels, value]) => [labels[2], value]),
    [['team-1', 2]],
  );
});
