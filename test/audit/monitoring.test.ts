import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { pick, render } from '../chart/render.ts';
import { run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { prometheusProgram } from './prometheus.ts';

const on = { enabled: true };
const objects = await render({
  monitoring: {
    labels: { release: 'prom' },
    serviceMonitor: on,
    dashboard: on,
    alerts: { ...on, refusalsInFiveMinutes: 50 },
  },
});

test('nothing of monitoring is installed unless it is asked for', async () => {
  assert.doesNotMatch(JSON.stringify(await render()), /monitoring\.coreos\.com|grafana_dashboard/);
});

test("the ServiceMonitor finds the admin port once, and keeps the agents' namespaces", () => {
  const { metadata, spec } = pick(objects, 'ServiceMonitor');
  const ports = objects
    .filter(({ kind }) => kind === 'Service')
    .filter((service) =>
      Object.entries(spec.selector.matchLabels).every(([name, value]) => service.metadata.labels[name] === value),
    )
    .flatMap((service) => service.spec.ports.filter(({ name }: any) => name === spec.endpoints[0].port));
  assert.deepEqual([ports.length, spec.endpoints[0].honorLabels, metadata.labels.release], [1, true, 'prom']);
  const dashboard = pick(objects, 'ConfigMap', 'egress-warden-dashboard');
  assert.deepEqual(
    [dashboard.metadata.labels.grafana_dashboard, JSON.parse(dashboard.data['egress-warden.json']).uid],
    ['1', 'egress-warden'],
  );
});

const DAY = 86_400;
const refusals = (reason: string, account = 'triage') =>
  `refusals_total{reason="${reason}",namespace="agents",service_account="${account}"}`;
const PRIVATE = refusals('address-not-allowed');
const PATH = refusals('path-not-allowed');

/** An alert, the minute at which it is looked at, series (a sample a minute) that fire it, and the nearest that do not. */
const CASES: [string, number, Record<string, string>, Record<string, string>][] = [
  ['RefusalBurst', 20, { [PATH]: '0+11x20' }, { [PATH]: '0+9x20' }],
  [
    'RefusalBurst',
    20,
    { [PATH]: '_x18 51x2' },
    { [PATH]: '_x18 30x2', [refusals('path-not-allowed', 'other')]: '_x18 30x2' },
  ],
  ['PrivateAddress', 20, { [PRIVATE]: '_x18 1x2' }, { [PATH]: '_x18 1x2' }],
  ['PrivateAddress', 20, { [PRIVATE]: '1x17 2x2' }, { [PRIVATE]: '1x20' }],
  ['PolicyStale', 20, { policy_age_seconds: '301x20' }, { policy_age_seconds: '300x20' }],
  ['PolicyInvalid', 20, { policy_invalid_objects: '1x20' }, { policy_invalid_objects: '0x10 1x10' }],
  ['AuditFailing', 20, { audit_up: '1x18 0x2' }, { audit_up: '1x20', audit_failures_total: '3x20' }],
  ['AuditFailing', 20, { audit_up: '1x20', audit_failures_total: '0x17 1x2' }, { audit_up: '0x5 1x15' }],
  ['AuditDiskFilling', 90, { audit_free_bytes: '4000-1x90' }, { audit_free_bytes: '5000-1x90' }],
  ['EventsDropped', 20, { events_dropped_total: '0x17 9x2' }, { events_dropped_total: '9x20' }],
  [
    'CredentialExpiring',
    1,
    { credential_expiry_timestamp_seconds: `${14 * DAY}x2` },
    { credential_expiry_timestamp_seconds: `${15 * DAY}x2` },
  ],
  ['CAExpiring', 1, { ca_expiry_timestamp_seconds: `${14 * DAY}x2` }, { ca_expiry_timestamp_seconds: `${15 * DAY}x2` }],
];

test('promtool: each alert fires on its trouble, and not on the nearest thing to it', async () => {
  const { spec } = pick(objects, 'PrometheusRule');
  assert.deepEqual(
    spec.groups[0].rules.map(({ alert }: any) => alert),
    [...new Set(CASES.map(([name]) => `EgressWarden${name}`))],
  );
  const tests = CASES.flatMap(([name, minute, firing, quiet]) =>
    [firing, quiet].map((input) => ({
      name: `${name} on ${JSON.stringify(input)}`,
      interval: '1m',
      input_series: Object.entries(input).map(([series, values]) => ({ series: `egress_warden_${series}`, values })),
      promql_expr_test: [
        {
          expr: `count(ALERTS{alertname="EgressWarden${name}",alertstate="firing"})`,
          eval_time: `${minute}m`,
          exp_samples: input === firing ? [{ labels: '{}', value: 1 }] : [],
        },
      ],
    })),
  );
  const cwd = scratchDir();
  writeFileSync(join(cwd, 'rules.yaml'), stringify(spec));
  writeFileSync(join(cwd, 'tests.yaml'), stringify({ rule_files: ['rules.yaml'], tests }));
  for (const args of [
    ['check', 'rules', 'rules.yaml'],
    ['test', 'rules', 'tests.yaml'],
  ]) {
    const { status, stdout, stderr } = await run(prometheusProgram('promtool'), args, { cwd });
    assert.equal(status, 0, stdout + stderr);
  }
});
