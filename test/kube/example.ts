// The smallest real use, in a cluster: a Secret, a credential and a permission, applied with kubectl.
import assert from 'node:assert/strict';
import { startApiServer } from '../support/api-server.ts';
import { curl } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { gatewayAccount, grantSecrets } from './rights.ts';

const example = (origin: string) => `
apiVersion: v1
kind: Secret
metadata:
  name: tracker
  namespace: agents
  labels: {egress-warden.dev/credential: "true"}
stringData: {token: example-only}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: {name: tracker-read, namespace: agents}
spec:
  label: Issue tracker, read only
  account: acme-production
  owner: platform-team
  expiresAt: "2999-01-01T00:00:00Z"
  origins: [${origin}]
  bearer:
    token: {name: tracker, key: token}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: {name: read-issues, namespace: agents}
spec:
  subjects:
    - serviceAccount: triage
  credential: tracker-read
  origins: [${origin}]
  networks: [127.0.0.1/32]
  rules:
    - name: read
      methods: [GET]
      paths: ["/v2/issues/**"]
      redirects: Deny
      headers: {allow: [Accept]}
      query: {deny: [include_deleted]}
`;

/** Starts everything, and resolves once the pod `triage` at 127.0.0.1 can make the allowed call. */
export async function startExample(args: string[] = []) {
  const [api, upstream] = await Promise.all([startApiServer(), startUpstream()]);
  await api.namespace('agents');
  const pod = await api.pod({ namespace: 'agents', name: 'triage', serviceAccount: 'triage', ip: '127.0.0.1' });
  const gateway = await startGateway({
    args: ['--tenant-networks', '127.0.0.1/32', ...args],
    env: { KUBECONFIG: await gatewayAccount(api) },
    password: pod.metadata.uid,
  });

  /** Applies the example, with one piece of its text replaced. */
  async function apply(text = '', replacement = '') {
    const input = example(upstream.origin).replace(text, replacement);
    const { code, stderr } = await api.kubectl(['apply', '-f', '-'], { input });
    assert.equal(code, 0, stderr);
  }

  /** curl as the pod at `from`, naming the credential. */
  function call(
    path = '/v2/issues/7',
    { from = '127.0.0.1', password = gateway.password, args = [] as string[] } = {},
  ) {
    const naming = ['--header', 'Authorization: Bearer egress-credential.tracker-read'];
    const proxy = { ...gateway, password: password || undefined };
    return curl(proxy, ['--interface', from, ...naming, ...args, upstream.origin + path]);
  }

  await apply();
  await grantSecrets(api, 'agents', ['tracker']);
  await eventually(async () => (await call()).code === 200);
  upstream.take();
  return {
    api,
    upstream,
    gateway,
    pod,
    apply,
    call,
    stop: () => Promise.all([gateway.stop(), upstream.stop(), api.stop()]),
  };
}
