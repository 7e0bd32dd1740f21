import assert from 'node:assert/strict';
import { globSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import * as controller from '../../src/cli/controller.ts';
import * as serve from '../../src/cli/serve.ts';
import { CONFINING_POLICIES } from '../../src/controller/names.ts';
import { createAuthority } from '../../src/pki/issue.ts';
import { run, tool } from '../support/programs.ts';
import { argsOf, CHART, pick, render, template } from './render.ts';

const EVERYTHING = {
  image: { repository: 'registry.example.test/warden', digest: `sha256:${'a'.repeat(64)}`, pullSecrets: ['registry'] },
  tenantNetworks: ['10.0.0.0/8', 'fd00::/8'],
  tenantOrigins: ['https://*.example.test'],
  denyOrigins: ['https://paste.example.test'],
  observe: { networks: ['192.168.0.0/16'], direct: ['10.96.0.0/12'] },
  upstream: {
    dns: ['192.0.2.53:53'],
    ca: (await createAuthority()).cert,
    proxy: { url: 'http://proxy.example.test:3128', bypass: ['*.example.test'], resolves: true },
  },
  audit: { recipient: 'age1example', retention: '90d', persistence: { enabled: false } },
  approvals: { notifyUrlSecret: { name: 'slack' } },
  cluster: { listenAddress: '::' },
  gateway: { memoryBudgetMiB: 1_048_576, nodeSelector: { pool: 'edge' }, podLabels: { team: 'a' } },
};

const [defaults, everything] = await Promise.all([render(), render(EVERYTHING, 'platform')]);

/** What the real command line makes of a container's arguments. */
function parse({ define }, [, ...args]: string[]) {
  const command = new Command().exitOverride();
  define(command);
  return command
    .action(() => {})
    .parse(args, { from: 'user' })
    .opts();
}

test('the chart lints, carries the version of the package, and renders the same every time', async () => {
  const { status, stdout } = await run(tool('helm'), ['lint', '--strict', CHART]);
  assert.equal(status, 0, stdout);
  assert.equal(
    pick(defaults, 'Deployment').spec.template.spec.containers[0].image,
    `egress-warden:${manifest.version}`,
  );
  assert.deepEqual(await render(), defaults);
  for (const file of globSync(join(CHART, 'templates/**/*.*'))) {
    assert.doesNotMatch(readFileSync(file, 'utf8'), /\{\{[^}]*\b(lookup|rand\w+|uuidv4|now|gen[A-Z]\w+)\b/, file);
  }
});

test('every value reaches a flag that the command line takes, and both programs get the same ceilings', () => {
  const gateway = parse(serve, argsOf(everything, 'StatefulSet'));
  const control = parse(controller, argsOf(everything, 'Deployment'));
  const texts = (list: any[]) => list.map(({ text }) => text);
  for (const options of [gateway, control]) {
    assert.equal(options.namespace, 'platform');
    assert.equal(options.listen.host, '::');
    for (const name of ['tenantNetworks', 'tenantOrigins', 'denyOrigins']) {
      assert.deepEqual(texts(options[name]), EVERYTHING[name]);
    }
  }
  assert.deepEqual(texts(gateway.observeNetworks), ['192.168.0.0/16']);
  assert.deepEqual(
    [gateway.dns, gateway.upstreamProxy, gateway.upstreamProxyResolves, gateway.upstreamProxyBypass.length],
    [['192.0.2.53:53'], 'http://proxy.example.test:3128', true, 1],
  );
  assert.deepEqual(
    [gateway.auditRecipient, gateway.auditRecipientFile, gateway.auditRetention, gateway.memoryBudget],
    [['age1example'], undefined, 90 * 86_400_000, 1_048_576],
  );
  assert.deepEqual(
    [control.auditKey, control.gateImage, control.gatePullSecret, control.observeDirect],
    [false, `registry.example.test/warden@${EVERYTHING.image.digest}`, ['registry'], ['10.96.0.0/12']],
  );
  const { spec, metadata } = pick(everything, 'StatefulSet').spec.template;
  assert.deepEqual(spec.containers[0].env, [
    { name: 'EGRESS_WARDEN_NOTIFY_URL', valueFrom: { secretKeyRef: { name: 'slack', key: 'url' } } },
  ]);
  assert.deepEqual([spec.nodeSelector, metadata.labels.team], [{ pool: 'edge' }, 'a']);
  assert.deepEqual(
    new Set(spec.containers[0].volumeMounts.map(({ name }) => name)),
    new Set(spec.volumes.map(({ name }) => name)),
  );
  assert.equal(pick(everything, 'ConfigMap', 'egress-warden-upstream-ca').data['ca.crt'], EVERYTHING.upstream.ca);
});

test('a misspelt or malformed value is refused before anything is installed', async () => {
  const cases: [object, RegExp][] = [
    [{ tenantNetwork: [] }, /tenantNetwork/],
    [{ tenantNetworks: ['10/8'] }, /tenantNetworks/],
    [{ denyOrigins: ['example.test'] }, /denyOrigins/],
    [{ audit: { retention: '3 months' } }, /retention/],
    [{ audit: { recipient: 'AGE-SECRET-KEY-1' } }, /recipient/],
    [{ upstream: { proxy: { url: 'http://user:password@proxy.test' } } }, /proxy.url/],
    [{ upstream: { proxy: { resolves: true } } }, /need upstream.proxy.url/],
  ];
  for (const [values, message] of cases) {
    const { status, stderr } = await template(values);
    assert.equal(status, 1);
    assert.match(stderr, message);
  }
});

test('a stopping gateway has time to drain, and its log, the Service and the CRDs outlive the release', () => {
  const { spec } = pick(defaults, 'StatefulSet');
  const { drainDelay, drainTimeout } = parse(serve, argsOf(defaults, 'StatefulSet'));
  assert.ok(drainDelay > 0 && spec.template.spec.terminationGracePeriodSeconds * 1000 > drainDelay + drainTimeout);
  assert.deepEqual(spec.persistentVolumeClaimRetentionPolicy, { whenDeleted: 'Retain', whenScaled: 'Retain' });
  const kept = defaults.filter(({ metadata }) => metadata.annotations?.['helm.sh/resource-policy'] === 'keep');
  assert.deepEqual(new Set(kept.map(({ kind }) => kind)), new Set(['Service', 'CustomResourceDefinition']));
  assert.equal(pick(kept, 'Service', 'egress-warden').spec.sessionAffinity, 'ClientIP');
});

test('our NetworkPolicies let in the API server, and the canary exactly where they let in the proxy', () => {
  const ingress = (name: string) => pick(defaults, 'NetworkPolicy', `egress-warden-${name}`).spec.ingress;
  assert.deepEqual(ingress('controller'), [{ ports: [{ port: 9443, protocol: 'TCP' }] }]);
  assert.deepEqual(
    ingress('gateway').map(({ ports }) => ports.map(({ port }) => port)),
    [[3128, 3129], [9090]],
  );
  const [{ namespaceSelector }, ...others] = ingress('gateway')[1].from;
  assert.deepEqual([namespaceSelector.matchExpressions[0].values, others], [['monitoring'], []]);
});

test('the pod webhook fails closed when enforcing, and never covers our own namespace', () => {
  const { webhooks } = pick(everything, 'MutatingWebhookConfiguration');
  assert.deepEqual(
    webhooks.map(({ failurePolicy }) => failurePolicy),
    ['Fail', 'Ignore'],
  );
  for (const { namespaceSelector } of webhooks) {
    const own = { key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: ['platform'] };
    assert.deepEqual(namespaceSelector.matchExpressions.at(-1), own);
  }
  for (const name of CONFINING_POLICIES) assert.ok(pick(defaults, 'ValidatingAdmissionPolicyBinding', name));
});

test('no role is aggregated, or has a wildcard, `escalate` or `bind`', () => {
  const roles = defaults.filter(({ kind }) => kind.endsWith('Role'));
  assert.ok(roles.length > 0);
  assert.doesNotMatch(JSON.stringify(roles), /aggregate-to|"\*"|"escalate"|"bind"|"impersonate"/);
});
