import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { MAX_DIRECT_SERVICES } from '../../../src/controller/admission/pods.ts';
import { resourcePath } from '../../../src/kube/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { admit, HOME, namespace, ref } from '../install.ts';
import { api } from './installed.ts';

const agent = (more: object = {}) => ({ containers: [{ name: 'agent', image: 'agent', ...more }] });
const variables = ({ env }) => Object.fromEntries(env.map(({ name, value }) => [name, value]));
const names = (list: any[] = []) => list.map(({ name }) => name);
const mountPaths = ({ volumeMounts }) => volumeMounts.map(({ mountPath }) => mountPath);

const service = (where: string, name: string) => ({
  ...ref('v1', 'Service', where, name),
  spec: { type: 'ExternalName', externalName: 'example.test' },
});

async function create(where: string, spec: object) {
  const input = JSON.stringify({ ...ref('v1', 'Pod', where, 'own'), spec });
  const { stdout, stderr } = await api.kubectl(['create', '--dry-run=server', '-o=json', '-f-'], { input });
  return { container: JSON.parse(stdout).spec.containers[0], stderr };
}

/** What a kubelet makes of an admitted container, if the ConfigMap `own` holds `data`. test/e2e asks a real one. */
async function environmentOf(container: object, data: Record<string, string>) {
  const [{ envFrom = [], env }] = (await admit(api, 'pods', agent(container))).spec.containers;
  const result: Record<string, string> = {};
  for (const { prefix = '', configMapRef } of envFrom) {
    const stored = () => api.get(ref('v1', 'ConfigMap', 'pods', configMapRef.name));
    const source = configMapRef.name === 'own' ? data : (await eventually(stored)).data;
    for (const key of Object.keys(source)) result[prefix + key] = source[key];
  }
  for (const { name, value, valueFrom } of env) {
    const expanded = value?.replaceAll(/\$\((\w+)\)/g, (whole, other) => result[other] ?? whole);
    result[name] = expanded ?? data[valueFrom.configMapKeyRef?.key] ?? result[name];
  }
  return result;
}

const LOOPBACK = 'localhost,127.0.0.1,::1';
const envFrom = [{ configMapRef: { name: 'own' } }];
const optional = {
  name: 'JAVA_TOOL_OPTIONS',
  valueFrom: { configMapKeyRef: { name: 'own', key: 'jvm', optional: true } },
};

describe('the pod webhook', () => {
  before(async () => {
    await api.apply(namespace('pods', 'enforce'), namespace('watched', 'observe'), namespace('free'));
    await api.namespace('strict', {
      'egress-warden.dev/mode': 'enforce',
      'pod-security.kubernetes.io/enforce': 'restricted',
    });
  });

  test('every container gets the proxy and the trust bundle, after a gate that runs first', async () => {
    const { spec } = await admit(api, 'pods', { initContainers: [{ name: 'clone', image: 'git' }] });
    const { clusterIP } = (await api.get(ref('v1', 'Service', HOME, 'egress-warden'))).spec;
    const proxy = `http://pod:$(EGRESS_WARDEN_POD_UID)@${clusterIP}:3128`;
    const [gate, clone] = spec.initContainers;
    assert.deepEqual([gate.name, gate.image], ['egress-warden-gate', 'registry.example.test/egress-warden:0.2.0']);
    assert.deepEqual(gate.args, ['gate', `--proxy=${proxy}`, '--canary-port=3129', '--timeout=120']);
    assert.deepEqual(names(spec.imagePullSecrets), ['registry']);
    for (const container of [clone, spec.containers[0]]) {
      assert.equal(container.env[0].valueFrom.fieldRef.fieldPath, 'metadata.uid');
      assert.equal(variables(container).https_proxy, proxy);
      assert.equal(variables(container).SSL_CERT_FILE, '/etc/egress-warden/bundle.crt');
      assert.ok(mountPaths(container).includes('/etc/egress-warden'));
      assert.ok(mountPaths(container).includes('/etc/ssl/certs/ca-certificates.crt'));
      assert.deepEqual(container.securityContext.capabilities.drop, ['NET_RAW']);
    }
  });

  test('a pod outside governed namespaces is left alone', async () => {
    const { spec } = await admit(api, 'free');
    assert.deepEqual([spec.initContainers, spec.volumes, spec.containers[0].env], [undefined, undefined, undefined]);
  });

  test('admitting the result again changes nothing', async () => {
    const env = [
      { name: 'NO_PROXY', value: 'sidecar' },
      { name: 'JAVA_TOOL_OPTIONS', valueFrom: { configMapKeyRef: { name: 'jvm', key: 'options' } } },
    ];
    for (const where of ['pods', 'watched']) {
      for (const container of [{ env }, { envFrom }, { envFrom, env: [env[0], optional] }]) {
        const once = await admit(api, where, agent(container));
        assert.deepEqual((await admit(api, where, once.spec)).spec, once.spec);
      }
    }
  });

  test("a pod's own lists are extended, and its own proxy is replaced with a warning", async () => {
    const env = [
      { name: 'HTTPS_PROXY', value: 'http://elsewhere.test' },
      { name: 'NO_PROXY', value: 'sidecar' },
      { name: 'JAVA_TOOL_OPTIONS', valueFrom: { configMapKeyRef: { name: 'jvm', key: 'options' } } },
    ];
    const { container, stderr } = await create('pods', agent({ env }));
    assert.match(stderr, /Warning: egress-warden replaced "HTTPS_PROXY" in container agent/);
    const { HTTPS_PROXY, NO_PROXY, no_proxy, JAVA_TOOL_OPTIONS } = variables(container);
    assert.match(HTTPS_PROXY, /^http:\/\/pod:/);
    assert.deepEqual([NO_PROXY, no_proxy], ['sidecar,localhost,127.0.0.1,::1', 'sidecar,localhost,127.0.0.1,::1']);
    assert.match(JAVA_TOOL_OPTIONS, /^\$\(EGRESS_WARDEN_OWN_JAVA_TOOL_OPTIONS\) -Dhttp.proxyHost=/);
    const order = names(container.env);
    assert.equal(order.indexOf('EGRESS_WARDEN_OWN_JAVA_TOOL_OPTIONS'), order.indexOf('JAVA_TOOL_OPTIONS') - 1);
  });

  test('lists from envFrom are extended too, and `env` still wins over them', async () => {
    const data = { NO_PROXY: 'sidecar', JAVA_TOOL_OPTIONS: '-Xmx1g' };
    const { NO_PROXY, no_proxy, JAVA_TOOL_OPTIONS } = await environmentOf({ envFrom }, data);
    assert.deepEqual([NO_PROXY, no_proxy], Array(2).fill(`sidecar,localhost,${LOOPBACK}`));
    assert.match(JAVA_TOOL_OPTIONS, /^-Xmx1g -Dhttp.proxyHost=/);

    const env = [{ name: 'NO_PROXY', value: 'first' }];
    const both = await environmentOf({ envFrom, env }, { NO_PROXY: 'hidden', no_proxy: 'lower' });
    assert.deepEqual([both.NO_PROXY, both.no_proxy], [`first,${LOOPBACK}`, `lower,first,${LOOPBACK}`]);
  });

  test('a list that its source lacks leaves no reference behind, which would stop a JVM', async () => {
    for (const container of [{ envFrom }, { env: [optional] }]) {
      const { NO_PROXY, no_proxy, JAVA_TOOL_OPTIONS } = await environmentOf(container, {});
      assert.deepEqual(new Set(`${NO_PROXY},${no_proxy}`.split(',')), new Set(LOOPBACK.split(',')));
      assert.match(JAVA_TOOL_OPTIONS, /^ -Dhttp.proxyHost=/);
    }
    assert.match((await environmentOf({ env: [optional] }, { jvm: '-Xmx1g' })).JAVA_TOOL_OPTIONS, /^-Xmx1g -Dhttp/);
    assert.equal((await admit(api, 'pods')).spec.containers[0].envFrom, undefined);
  });

  test('a forged gate or trust volume does not survive', async () => {
    const { spec } = await admit(api, 'pods', {
      initContainers: [
        { name: 'early', image: 'agent' },
        { name: 'egress-warden-gate', image: 'agent', command: ['true'] },
      ],
      volumes: [{ name: 'egress-warden-trust', emptyDir: {} }],
    });
    assert.deepEqual(names(spec.initContainers), ['egress-warden-gate', 'early']);
    assert.equal(spec.initContainers[0].command, undefined);
    assert.equal(spec.volumes[0].configMap.name, 'egress-warden-trust');
  });

  test("system paths give way to the pod's own mounts, and to its annotation", async () => {
    const own = await admit(api, 'pods', {
      ...agent({ volumeMounts: [{ name: 'certs', mountPath: '/etc/ssl/certs/' }] }),
      volumes: [{ name: 'certs', emptyDir: {} }],
    });
    assert.ok(!mountPaths(own.spec.containers[0]).includes('/etc/ssl/certs/ca-certificates.crt'));
    assert.ok(mountPaths(own.spec.containers[0]).includes('/etc/pki/tls/certs/ca-bundle.crt'));
    const out = await admit(api, 'pods', {}, { annotations: { 'egress-warden.dev/system-trust': 'false' } });
    assert.deepEqual(mountPaths(out.spec.containers[0]), ['/etc/egress-warden']);
  });

  test('a restricted pod stays restricted and Guaranteed', async () => {
    const securityContext = {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    };
    const resources = { limits: { cpu: '100m', memory: '64Mi', 'example.test/gpu': 1 } };
    const { spec, status } = await admit(api, 'strict', agent({ securityContext, resources }));
    assert.equal(status.qosClass, 'Guaranteed');
    assert.deepEqual(spec.initContainers[0].resources.limits, { cpu: '100m', memory: '64Mi' });
    await assert.rejects(admit(api, 'strict'), /violates PodSecurity "restricted/);
  });

  test('the gate can start in a pod that runs as root, or with too little memory for it', async () => {
    const small = agent({ resources: { limits: { memory: '63Mi' } } });
    const [gate] = (await admit(api, 'pods', { ...small, securityContext: { runAsUser: 0 } })).spec.initContainers;
    assert.deepEqual([gate.securityContext.runAsUser, gate.resources.limits.memory], [65_532, '64Mi']);
  });

  test('an ephemeral container gets the settings too', async () => {
    await api.pod({ namespace: 'pods', name: 'debugged' });
    const path = resourcePath('v1', 'pods', 'pods', 'debugged');
    const passed = { name: 'egress-warden-gate', state: { terminated: { exitCode: 0 } } };
    await api.cluster.call('PATCH', `${path}/status`, { body: { status: { initContainerStatuses: [passed] } } });
    for (const name of ['first', 'second']) {
      const { spec } = await api.cluster.call<any>('PATCH', `${path}/ephemeralcontainers`, {
        contentType: 'application/strategic-merge-patch+json',
        body: { spec: { ephemeralContainers: [{ name, image: 'shell' }] } },
      });
      const added = spec.ephemeralContainers.find((container) => container.name === name);
      assert.match(variables(added).HTTPS_PROXY, /^http:\/\/pod:/);
      assert.deepEqual(mountPaths(added), ['/etc/egress-warden']);
      assert.deepEqual(added.securityContext.capabilities.drop, ['NET_RAW']);
    }
  });

  test('observing adds no gate, refuses no pod, and leaves cluster destinations direct', async () => {
    await api.apply(service('watched', 'backend'));
    const { spec } = await admit(api, 'watched', agent({ securityContext: { privileged: true } }));
    assert.equal(spec.initContainers, undefined);
    assert.deepEqual(spec.containers[0].securityContext, { privileged: true });
    assert.equal(
      variables(spec.containers[0]).NO_PROXY,
      'localhost,127.0.0.1,::1,.svc,.cluster.local,kubernetes.default,$(KUBERNETES_SERVICE_HOST),backend,backend.watched,10.96.0.0/12',
    );
  });

  test('NO_PROXY has every Service up to the limit, and one more is left out with a warning', async () => {
    await api.apply(namespace('crowded', 'observe'));
    const all = Array.from({ length: MAX_DIRECT_SERVICES }, (_, at) => `many-${at}`).sort();
    await Promise.all(all.map((name) => api.apply(service('crowded', name))));
    const listed = async () => {
      const { container, stderr } = await create('crowded', agent());
      return [variables(container).NO_PROXY.match(/[-\w]+(?=\.crowded)/g), stderr];
    };
    assert.deepEqual(await listed(), [all, '']);
    await api.apply(service('crowded', 'one-more'));
    assert.deepEqual(await listed(), [
      all,
      'Warning: NO_PROXY has the short names of only 250 Services. Call one-more and those after it as NAME.crowded.svc\n',
    ]);
  });

  test('a host-network pod is left alone when observed, since no gateway can tell who it is', async () => {
    assert.equal((await admit(api, 'watched', { hostNetwork: true })).spec.containers[0].env, undefined);
    await assert.rejects(admit(api, 'pods', { hostNetwork: true }), /hostNetwork.* could slip past/);
  });
});
