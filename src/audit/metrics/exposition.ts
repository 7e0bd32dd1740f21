import { X509Certificate } from 'node:crypto';
import { statfsSync } from 'node:fs';
import { type Metric, Registry } from 'prom-client';
import type { AuthoritySource } from '../../pki/authority.ts';
import type { PolicySource } from '../../policy/source.ts';
import type { Audit } from '../audit.ts';
import type { Distribution, Tally } from './tallies.ts';

interface Gauges {
  readonly source: PolicySource;
  readonly authority: AuthoritySource;
  openConnections(): number;
}

interface Sample {
  readonly value: number;
  readonly labels: Readonly<Record<string, string | number>>;
  readonly suffix?: string;
}

type Family = [name: string, type: 'counter' | 'gauge' | 'histogram', help: string, samples: Sample[] | number];

function series(tally: Tally, ...names: string[]): Sample[] {
  return Array.from(tally.collect(performance.now()), ([values, value]) => ({
    value,
    labels: Object.fromEntries(names.map((name, at) => [name, values[at] ?? ''])),
  }));
}

function buckets({ bounds, counts, sum }: Distribution): Sample[] {
  let total = 0;
  return [
    ...Array.from(counts, (count, at) => ({
      suffix: '_bucket',
      labels: { le: bounds[at] ?? '+Inf' },
      value: (total += count),
    })),
    { suffix: '_sum', labels: {}, value: sum },
    { suffix: '_count', labels: {}, value: total },
  ];
}

function callFamilies(audit: Audit, gauges: Gauges): Family[] {
  audit.catchUp();
  const { tallies } = audit;
  const calls = series(tallies.calls, 'outcome', 'reason', 'namespace', 'permission', 'credential');
  const refusals = series(tallies.refusals, 'reason', 'namespace', 'service_account');
  const observed = series(tallies.observed, 'verdict', 'namespace');
  return [
    ['calls_total', 'counter', 'Calls that have ended.', calls],
    ['refusals_total', 'counter', 'Calls that policy or a person refused, by agent.', refusals],
    ['observed_calls_total', 'counter', 'Calls in observe mode, by what enforcement would have done.', observed],
    ['decision_duration_seconds', 'histogram', 'Time spent judging a call, without waits.', buckets(tallies.decision)],
    ['upstream_duration_seconds', 'histogram', "From sending to the upstream's status.", buckets(tallies.upstream)],
    ['request_bytes_total', 'counter', 'Request body bytes of calls that have ended.', tallies.requestBytes],
    ['response_bytes_total', 'counter', 'Response body bytes of calls that have ended.', tallies.responseBytes],
    ['open_connections', 'gauge', 'Connections from agents.', gauges.openConnections()],
  ];
}

function policyFamilies({ source, authority }: Gauges): Family[] {
  const snapshot = source.current();
  const version = snapshot ? [{ labels: { version: snapshot.version }, value: 1 }] : [];
  const invalid = ['EgressPermission', 'EgressCredential'].map((kind) => ({
    labels: { kind },
    value: snapshot?.invalid.filter((object) => object.kind === kind).length ?? 0,
  }));
  const expiries = [...(snapshot?.credentials.values() ?? [])]
    .filter(({ expiresAt }) => Number.isFinite(expiresAt))
    .map(({ key, namespace, expiresAt }) => ({ labels: { namespace, credential: key }, value: expiresAt / 1000 }));
  const cert = authority.current()?.cert;
  const caExpiry = cert === undefined ? [] : new X509Certificate(cert).validToDate.getTime() / 1000;
  return [
    ['policy_info', 'gauge', 'The version of the policy in force.', version],
    ['policy_age_seconds', 'gauge', 'Time since the policy was last known to be current.', source.ageMs() / 1000],
    ['policy_invalid_objects', 'gauge', 'Objects that grant nothing because they are invalid.', invalid],
    ['credential_expiry_timestamp_seconds', 'gauge', 'The expiresAt of each credential that has one.', expiries],
    ['ca_expiry_timestamp_seconds', 'gauge', 'When the CA that signs now expires.', caExpiry],
  ];
}

function freeBytes(folder: string): number {
  try {
    const { bavail, bsize } = statfsSync(folder);
    return bavail * bsize;
  } catch {
    // A log whose folder has gone has no room, and the scrape that would raise the alarm must not fail with it.
    return 0;
  }
}

function auditFamilies({ sealed: { batcher, writer }, events, budget }: Audit): Family[] {
  return [
    ['audit_up', 'gauge', 'Whether the sealed log can be written.', batcher.failing ? 0 : 1],
    ['audit_records_total', 'counter', 'Records in the sealed log since it began.', writer.position.records],
    ['audit_failures_total', 'counter', 'Failed operations on the sealed log.', batcher.failures],
    ['audit_backlog_bytes', 'gauge', 'Records that wait in memory for the disk.', batcher.backlogLength],
    ['audit_lost_records_total', 'counter', 'Records given up because the backlog was full.', batcher.lost],
    ['audit_counted_refusals_total', 'counter', "Refusals beyond a pod's budget, sealed as counts.", budget.counted],
    ['audit_free_bytes', 'gauge', "Room left on the sealed log's disk.", freeBytes(writer.folder)],
    ['event_backlog_bytes', 'gauge', 'Events that wait for standard output.', events.backlogBytes],
    ['events_dropped_total', 'counter', 'Events that standard output did not take.', events.dropped],
  ];
}

/** prom-client's default set would also sample the event loop and every collection, at a cost to each call. */
function processFamilies(): Family[] {
  const { user, system } = process.cpuUsage();
  return [
    ['process_cpu_seconds_total', 'counter', 'User and system CPU time.', (user + system) / 1e6],
    ['process_resident_memory_bytes', 'gauge', 'Resident memory.', process.memoryUsage.rss()],
    ['process_start_time_seconds', 'gauge', 'When the process started.', Math.round(performance.timeOrigin / 1000)],
  ];
}

export async function exposeMetrics(audit: Audit, gauges: Gauges): Promise<{ contentType: string; text: string }> {
  const registry = new Registry();
  const register = (prefix: string, families: Family[]): void => {
    for (const [shortName, type, help, samples] of families) {
      const name = prefix + shortName;
      const list: Sample[] = typeof samples === 'number' ? [{ labels: {}, value: samples }] : samples;
      const values = list.map(({ suffix = '', ...sample }) => ({ ...sample, metricName: name + suffix }));
      // A registry asks no more of a metric than this. prom-client's own classes cannot be given a histogram's counts.
      registry.registerMetric({ name, get: () => ({ name, type, help, values }) } as unknown as Metric);
    }
  };
  register('egress_warden_', [...callFamilies(audit, gauges), ...policyFamilies(gauges), ...auditFamilies(audit)]);
  register('', processFamilies());
  return { contentType: registry.contentType, text: await registry.metrics() };
}
