// Helm itself, against a real API server. The webhooks' Service has no endpoints here, so it is never called.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { CHART, render } from '../chart/render.ts';
import { admit, HOME, namespace, postReview, ref, startController, webhookPaths } from '../controller/install.ts';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import { permission } from '../support/manifests.ts';
import { run, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const api = await startApiServer({ crds: false });
after(() => api.stop());

async function helm(...args: string[]): Promise<string> {
  const env = { KUBECONFIG: api.kubeconfig, HOME: scratchDir() };
  const { status, stdout, stderr } = await run(tool('helm'), [...args, `--namespace=${HOME}`], { env });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /warning/i);
  return stdout;
}

const WEBHOOKS = ref('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', undefined, 'egress-warden');
const POLICY = ref('networking.k8s.io/v1', 'NetworkPolicy', 'agents', 'egress-warden');
const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
const GRANT = permission('read', { networks: undefined, origins: ['https://api.example.test'], rules }, 'agents');

/** What running agents, the API server and auditors depend on. */
async function lasting() {
  return {
    ca: (await api.get(ref('v1', 'Secret', HOME, 'egress-warden-ca'))).data,
    audit: (await api.get(ref('v1', 'Secret', HOME, 'egress-warden-audit-identity'))).data,
    address: (await api.get(ref('v1', 'Service', HOME, 'egress-warden'))).spec.clusterIP,
    caBundle: (await api.get(WEBHOOKS)).webhooks[0].clientConfig.caBundle,
    policy: (await api.get(POLICY)).metadata.uid,
    grant: (await api.get(GRANT)).metadata.uid,
  };
}

async function runController() {
  const controller = await startController(api, await render());
  try {
    return await eventually(async () => {
      const state = await lasting();
      for (const path of Object.values(await webhookPaths(api))) {
        assert.match(path, /^\/[0-9a-f]{32}$/);
        assert.equal((await postReview(api, controller.port, path, '{}')).text, 'not an AdmissionReview\n');
      }
      return state.caBundle && state;
    });
  } finally {
    await controller.stop();
  }
}

test('upgrade and reinstall keep the keys and the address; uninstall leaves agents closed in and pods creatable', async () => {
  const notes = await helm('install', 'egress-warden', CHART, '--create-namespace');
  assert.match(notes, /kubectl label namespace NAMESPACE egress-warden.dev\/mode=enforce/);
  await api.apply(namespace('agents', 'enforce'));
  await eventually(() => api.apply(GRANT));
  const installed = await runController();
  const paths = await webhookPaths(api);
  assert.equal(new Set(Object.values(paths)).size, 4);

  await helm('upgrade', 'egress-warden', CHART, '--set=gateway.replicas=3,tenantNetworks={10.0.0.0/8}');
  assert.deepEqual(await lasting(), installed);
  assert.deepEqual(await webhookPaths(api), paths);
  await assert.rejects(admit(api, 'agents'), /failed calling webhook/);

  // As docs/install.md has it.
  const forget = '[{"op": "remove", "path": "/webhooks/0/clientConfig/service/path"}]';
  await api.kubectl(['patch', 'mutatingwebhookconfiguration', 'egress-warden', '--type=json', '--patch', forget]);
  await runController();
  const { enforce, ...others } = await webhookPaths(api);
  assert.notEqual(enforce, paths.enforce);
  assert.deepEqual({ ...paths, ...others }, paths);

  await helm('uninstall', 'egress-warden');
  await eventually(() => admit(api, 'agents'));
  assert.ok(await api.get(POLICY));

  await helm('install', 'egress-warden', CHART);
  assert.deepEqual(await runController(), installed);
});
