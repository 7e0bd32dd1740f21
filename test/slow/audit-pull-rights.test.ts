// The API server here has no kubelet behind it. test/e2e pulls from real pods.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

test("audit pull runs under the caller's RBAC, names the right that is missing, and tries every replica", async (t) => {
  const api = await startApiServer({ users: { auditor: [] }, crds: false });
  t.after(() => api.stop());
  const labels = { 'app.kubernetes.io/name': 'egress-warden', 'app.kubernetes.io/component': 'gateway' };
  for (const namespace of ['egress-warden', 'tenant']) await api.namespace(namespace);
  for (const name of ['gateway-0', 'gateway-1']) await api.pod({ namespace: 'egress-warden', name, labels });
  await api.pod({ namespace: 'tenant', name: 'impostor', labels });
  const fails = (pattern: RegExp) =>
    eventually(async () => {
      const { status, stderr } = await runCli(['audit', 'pull', scratchDir()], {
        env: { KUBECONFIG: api.user('auditor') },
      });
      assert.match(stderr, pattern);
      assert.doesNotMatch(stderr, /impostor/);
      return status === 2;
    });

  await fails(/"auditor" cannot list resource "pods"/);
  await api.grant('auditor', [{ apiGroups: [''], resources: ['pods'], verbs: ['list'] }]);
  await fails(/gateway-0.*pods\/portforward in egress-warden.*gateway-1.*pods\/portforward/s);
});
