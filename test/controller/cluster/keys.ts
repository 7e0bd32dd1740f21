import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { Decrypter, Encrypter } from 'age-encryption';
import { certificatesIn } from '../../../src/pki/authority.ts';
import { resourcePath } from '../../../src/kube/cluster.ts';
import { createAuthority } from '../../../src/pki/issue.ts';
import { argsOf } from '../../chart/render.ts';
import { request } from '../../support/client.ts';
import { eventually } from '../../support/eventually.ts';
import { startGateway } from '../../support/gateway.ts';
import { bearer, permission } from '../../support/manifests.ts';
import { startUpstream } from '../../support/upstream.ts';
import { admit, HOME, namespace, ref } from '../install.ts';
import { api, controller, objects } from './installed.ts';

const own = (name: string) => ref('v1', 'Secret', HOME, name);
const rootsOf = async (name: string) => certificatesIn(atob((await api.get(own(name))).data['ca.crt']));
const trusted = async (where: string) =>
  (await api.get(ref('v1', 'ConfigMap', where, 'egress-warden-trust'))).data['ca.crt'];
const annotate = (name: string, annotations: object) =>
  api.cluster.call('PATCH', resourcePath('v1', 'secrets', HOME, name), { body: { metadata: { annotations } } });
const ROTATE = { 'egress-warden.dev/rotate': 'now' };

describe('keys', () => {
  test("the published audit recipient is the Secret's own", async () => {
    const { data } = await api.get(ref('v1', 'ConfigMap', HOME, 'egress-warden-audit-recipient'));
    const [encrypter, decrypter] = [new Encrypter(), new Decrypter()];
    encrypter.addRecipient(data.recipient.trim());
    decrypter.addIdentity(
      /^AGE-.*/m.exec(atob((await api.get(own('egress-warden-audit-identity'))).data.identity))![0],
    );
    assert.equal(await decrypter.decrypt(await encrypter.encrypt('record'), 'text'), 'record');
  });

  test("with the chart's rights and flags, a gateway serves an agent through a rotation of the CA", async (t) => {
    const upstream = await startUpstream();
    t.after(() => upstream.stop());
    const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
    await api.apply(
      namespace('agents', 'enforce'),
      ...bearer('api', 'example-only', [upstream.origin], 'agents'),
      permission('read', { credential: 'api', autoAttach: true, origins: [upstream.origin], rules }, 'agents'),
    );
    const pod = await api.pod({ namespace: 'agents', name: 'agent', ip: '127.0.0.1' });
    const gateway = await startGateway({
      env: { KUBECONFIG: await api.serviceAccount(HOME, 'egress-warden-gateway') },
      args: argsOf(objects, 'StatefulSet')
        .slice(1)
        .filter((flag) => !/^--(\S*listen|state-dir|own-address|audit-recipient-file)=/.test(flag)),
    });
    t.after(() => gateway.stop());
    const call = async (ca: string) => {
      const agent = { proxy: gateway.proxy, password: pod.metadata.uid, ca, caFile: '' };
      return (await request(agent, `${upstream.origin}/a`)).status === 200;
    };
    const first = await eventually(() => trusted('agents'));
    await eventually(() => call(first));
    assert.equal(upstream.take()[0].headers.authorization, 'Bearer example-only');

    await annotate('egress-warden-ca', ROTATE);
    const [second] = await eventually(async () => {
      const roots = await rootsOf('egress-warden-ca');
      return roots.length === 2 && roots;
    });
    // The running agent still has only the first root, and none of its calls may fail meanwhile.
    const failures: unknown[] = [];
    await eventually(async () => {
      await call(first)
        .then(assert.ok)
        .catch((error) => failures.push(error));
      return call(second);
    });
    assert.ok(await call(first));
    assert.deepEqual(failures, []);
    await eventually(async () => (await trusted('agents')) === second + first);

    await annotate('egress-warden-ca', { 'egress-warden.dev/overlap-until': '2020-01-01T00:00:00Z' });
    await eventually(async () => (await trusted('agents')) === second);
    assert.ok(await call(first));
    assert.deepEqual((await api.get(own('egress-warden-ca'))).metadata.annotations, undefined);
  });

  test("the webhooks go on answering through a rotation of their own CA, which is not the gateways'", async () => {
    const bundle = async () => {
      const { webhooks } = await api.get(
        ref('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', undefined, 'egress-warden'),
      );
      return certificatesIn(atob(webhooks[0].clientConfig.caBundle));
    };
    assert.notDeepEqual(await bundle(), await rootsOf('egress-warden-ca'));
    await annotate('egress-warden-webhook-ca', ROTATE);
    await eventually(async () => (await bundle()).length === 2);
    await admit(api, 'probe');
  });

  test("an operator's own CA is published and never written; a broken one changes nothing", async () => {
    const { cert, key } = await createAuthority();
    const path = resourcePath('v1', 'secrets', HOME, 'egress-warden-ca');
    const put = (stringData: object) =>
      api.cluster.call<any>('PUT', path, {
        body: { metadata: { name: 'egress-warden-ca', annotations: ROTATE }, type: 'kubernetes.io/tls', stringData },
      });
    const { metadata } = await put({ 'tls.crt': cert, 'tls.key': key });
    await eventually(async () => (await trusted('probe')) === cert);
    assert.equal((await api.get(own('egress-warden-ca'))).metadata.resourceVersion, metadata.resourceVersion);

    await put({ 'tls.crt': (await createAuthority()).cert, 'tls.key': key });
    await eventually(() =>
      controller.log.some(({ defect }) => defect === 'the key does not belong to the certificate'),
    );
    await api.apply(namespace('later', 'observe'));
    assert.equal(await eventually(() => trusted('later')), cert);
  });

  test('all of that needed no right that the chart does not give', () => {
    assert.deepEqual(
      controller.log.filter(({ error }) => /403/.test(error)),
      [],
    );
  });
});
