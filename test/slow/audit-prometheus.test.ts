import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { NAMED, startSealed, trackerPolicy } from '../audit/gateways.ts';
import { prometheusProgram } from '../audit/prometheus.ts';
import { pick, render } from '../chart/render.ts';
import { request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { credential, permission } from '../support/manifests.ts';
import { cleanEnv } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';

test("a real Prometheus that scrapes gateways answers each of the dashboard's queries, and raises alerts", async (t) => {
  const objects = await render({
    monitoring: { dashboard: { enabled: true }, alerts: { enabled: true, refusalsInFiveMinutes: 3 } },
  });
  const upstream = await startUpstream();
  t.after(() => upstream.stop());
  const { origin } = upstream;
  const manifests = [
    ...trackerPolicy(origin),
    credential('ending', {
      origins: [origin],
      expiresAt: new Date().toISOString(),
      bearer: { token: { name: 'tracker', key: 'token' } },
    }),
    permission('closed', {
      origins: [origin],
      networks: [],
      rules: [{ name: 'get', methods: ['GET'], paths: ['/closed'] }],
    }),
  ];
  const gateways = await Promise.all(
    [[], ['--observe', '--observe-networks', '127.0.0.0/8']].map((args) => startSealed({ manifests, args })),
  );

  const cwd = scratchDir();
  writeFileSync(join(cwd, 'rules.yaml'), stringify(pick(objects, 'PrometheusRule').spec));
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ['rules.yaml'],
    scrape_configs: [{ job_name: 'gateway', static_configs: [{ targets: gateways.map(({ admin }) => admin) }] }],
  };
  writeFileSync(join(cwd, 'prometheus.yml'), stringify(config));
  const prometheus = spawn(
    prometheusProgram('prometheus'),
    ['--web.listen-address=127.0.0.1:0', '--config.file=prometheus.yml', '--storage.tsdb.path=data'],
    { cwd, env: cleanEnv() },
  );
  t.after(() =>
    Promise.all([prometheus.kill() && once(prometheus, 'close'), ...gateways.map((gateway) => gateway.stop())]),
  );
  let log = '';
  prometheus.stderr.on('data', (text) => (log += text));
  const address = await eventually(() => /Listening on.*address=(\S+)/.exec(log)?.[1]);

  /** Calls are made anew for each try, since a rate needs a counter that moves. */
  async function values(query: string): Promise<number[]> {
    for (const gateway of gateways) {
      await request(gateway, `${origin}/ok`, { headers: NAMED });
      await request(gateway, `${origin}/closed`);
    }
    const answer: any = await (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    assert.equal(answer.status, 'success', answer.error);
    return answer.data.result.map(({ value }: any) => Number(value[1]));
  }

  const { panels } = JSON.parse(pick(objects, 'ConfigMap', 'egress-warden-dashboard').data['egress-warden.json']);
  const queries = [
    ...panels.flatMap(({ targets }: any) => targets.map(({ expr }: any) => expr)),
    ...['RefusalBurst', 'PrivateAddress', 'CredentialExpiring'].map(
      (name) => `ALERTS{alertname="EgressWarden${name}"}`,
    ),
  ];
  assert.ok(queries.length > 25);
  for (const query of queries) {
    const filled = query.replaceAll('$namespace', 'default').replaceAll('$__rate_interval', '1m');
    await eventually(async () => (assert.ok((await values(filled)).some(Number.isFinite), filled), true), {
      intervalMs: 200,
    });
  }
  assert.deepEqual(await values('ALERTS{alertname=~"EgressWarden(Audit|Policy|Events|CA).*"}'), []);
});
