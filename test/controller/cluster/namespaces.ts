import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { describe, test } from 'node:test';
import { rootCertificates } from 'node:tls';
import { certificatesIn } from '../../../src/pki/authority.ts';
import { eventually } from '../../support/eventually.ts';
import { admit, HOME, namespace, ref } from '../install.ts';
import { api } from './installed.ts';

const policyIn = (where: string) => api.get(ref('networking.k8s.io/v1', 'NetworkPolicy', where, 'egress-warden'));
const trustOf = (where: string) => ref('v1', 'ConfigMap', where, 'egress-warden-trust');
const inNamespace = (name: string) => ({ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } });
const tcp = (port: number) => ({ port, protocol: 'TCP' });

const TO_GATEWAY = {
  to: [
    {
      ...inNamespace(HOME),
      podSelector: {
        matchLabels: { 'app.kubernetes.io/name': 'egress-warden', 'app.kubernetes.io/component': 'gateway' },
      },
    },
  ],
  ports: [tcp(3128)],
};

describe('namespaces', () => {
  test('an enforced namespace reaches the proxy port and nothing else, until its label changes', async () => {
    await api.apply(namespace('label', 'enforce'));
    const { spec } = await eventually(() => policyIn('label'));
    assert.deepEqual(spec, { podSelector: {}, policyTypes: ['Egress'], egress: [TO_GATEWAY] });

    await api.apply(namespace('label', 'observe'));
    await eventually(async () => !(await policyIn('label')));
    await eventually(() => api.get(trustOf('label')));

    await api.apply(namespace('label'));
    await eventually(async () => !(await api.get(trustOf('label'))));
  });

  test('annotations open DNS, peers and a CIDR with its port, and removing them closes those again', async () => {
    await api.apply(
      namespace('open', 'enforce', {
        'egress-warden.dev/allow-dns': 'true',
        'egress-warden.dev/allow-peers': 'open, data/app.kubernetes.io/name=postgres:5432',
        'egress-warden.dev/allow-cidrs': '192.0.2.0/24:22,\n2001:db8::/64:123/UDP',
      }),
    );
    const { spec } = await eventually(() => policyIn('open'));
    assert.deepEqual(spec.egress, [
      TO_GATEWAY,
      {
        to: [{ ...inNamespace('kube-system'), podSelector: { matchLabels: { 'k8s-app': 'kube-dns' } } }],
        ports: [{ port: 53, protocol: 'UDP' }, tcp(53)],
      },
      { to: [inNamespace('open')] },
      {
        to: [{ ...inNamespace('data'), podSelector: { matchLabels: { 'app.kubernetes.io/name': 'postgres' } } }],
        ports: [tcp(5432)],
      },
      { to: [{ ipBlock: { cidr: '192.0.2.0/24' } }], ports: [tcp(22)] },
      { to: [{ ipBlock: { cidr: '2001:db8::/64' } }], ports: [{ port: 123, protocol: 'UDP' }] },
    ]);
    const { env } = (await admit(api, 'open')).spec.containers[0];
    assert.match(env.find(({ name }) => name === 'NO_PROXY').value, /,\.data\.svc,\.data\.svc\.cluster\.local$/);

    await api.apply(namespace('open', 'enforce'));
    await eventually(async () => (await policyIn('open')).spec.egress.length === 1);
  });

  test('an annotation that cannot be read is refused, with the form that it should have', async () => {
    await assert.rejects(
      api.apply(namespace('typo', 'enforce', { 'egress-warden.dev/allow-cidrs': '192.0.2.0/24' })),
      /allow-cidrs: "192.0.2.0\/24" must be CIDR:PORT/,
    );
  });

  test('the trust bundle has our CA and the public roots, and is put back when edited or deleted', async () => {
    await api.apply(namespace('trust', 'observe'));
    const { data, binaryData } = await eventually(() => api.get(trustOf('trust')));
    const ca = await api.get(ref('v1', 'Secret', HOME, 'egress-warden-ca'));
    assert.equal(data['ca.crt'], atob(ca.data['ca.crt']));
    assert.ok(data['bundle.crt'].startsWith(data['ca.crt']));
    assert.equal(certificatesIn(data['bundle.crt']).length, rootCertificates.length + 1);
    assert.ok(Buffer.from(binaryData['truststore.p12'], 'base64').includes(new X509Certificate(data['ca.crt']).raw));

    await api.apply({ ...trustOf('trust'), data: { 'ca.crt': 'something else' } });
    await eventually(async () => (await api.get(trustOf('trust'))).data['ca.crt'] === data['ca.crt']);
    await api.delete(trustOf('trust'));
    await eventually(() => api.get(trustOf('trust')));
  });

  test('an egress policy from before the label draws a warning, and holds new pods back until it is gone', async () => {
    const older = {
      ...ref('networking.k8s.io/v1', 'NetworkPolicy', 'older', 'allow-all'),
      spec: { podSelector: {}, policyTypes: ['Egress'], egress: [{}] },
    };
    await api.apply(namespace('older'), older);
    const { stderr } = await api.kubectl(['label', 'namespace', 'older', 'egress-warden.dev/mode=enforce']);
    assert.match(stderr, /Warning: NetworkPolicy "allow-all" allows egress here/);
    await eventually(() => policyIn('older'));
    await assert.rejects(admit(api, 'older'), /would not be confined: NetworkPolicy "allow-all" allows egress/);
    await api.delete(older);
    await admit(api, 'older');
  });

  test('a policy that took our name before the label is overwritten, selector and all', async () => {
    const spec = { podSelector: { matchLabels: { nobody: 'x' } }, policyTypes: ['Egress'], egress: [{}] };
    await api.apply(namespace('squat'), {
      ...ref('networking.k8s.io/v1', 'NetworkPolicy', 'squat', 'egress-warden'),
      spec,
    });
    await api.apply(namespace('squat', 'enforce'));
    await eventually(async () => (await policyIn('squat')).metadata.labels);
    assert.deepEqual((await policyIn('squat')).spec, {
      podSelector: {},
      policyTypes: ['Egress'],
      egress: [TO_GATEWAY],
    });
    await eventually(() => api.get(trustOf('squat')));
  });

  test('what is already right is not written again', async () => {
    const writes = async () => {
      const text = Buffer.concat(await Array.fromAsync(await api.cluster.stream('/metrics'))).toString();
      return text.match(/^apiserver_request_total.*resource="(networkpolicies|configmaps)".*verb="APPLY".*/gm);
    };
    // Each change of a namespace makes the controller look at all of them. This one needs only a deletion.
    const passOverAll = async (name: string) => {
      await api.apply(namespace(name));
      await eventually(async () => !(await policyIn(name)) && !(await api.get(trustOf(name))));
      await eventually(async () => !(await api.get(ref('v1', 'ConfigMap', name, 'egress-warden-defaults'))));
    };
    await passOverAll('trust');
    const before = await writes();
    assert.ok(before?.length);
    await passOverAll('open');
    assert.deepEqual(await writes(), before);
  });
});
