// The ValidatingAdmissionPolicies alone: no controller runs and no webhook is registered.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { z } from 'zod';
import { credentialSpec } from '../../src/api/credential.ts';
import { connect, egressPath, resourcePath } from '../../src/kube/cluster.ts';
import { admit, HOME, installChart, namespace, ref } from '../controller/install.ts';
import { eventually } from '../support/eventually.ts';
import { credential, permission } from '../support/manifests.ts';

const { api } = await installChart({}, { users: { tenant: [] } });
await api.apply(namespace('agents', 'enforce'), namespace('watched', 'observe'), namespace('older'));
const tenant = await connect(api.user('tenant'));
const controller = await connect(await api.serviceAccount(HOME, 'egress-warden-controller'));
after(() => Promise.all([tenant.close(), controller.close(), api.stop()]));

const RBAC = 'rbac.authorization.k8s.io';
const explained = (error) => Promise.reject(new Error(error.explanation()));
const create = (who, path: string, body: object) =>
  who.call('POST', path, { body, query: { dryRun: 'All' } }).catch(explained);
const patch = (path: string, body: object) => api.cluster.call('PATCH', path, { body }).catch(explained);

await api.grant(
  'tenant',
  [
    { apiGroups: ['egress-warden.dev', RBAC], resources: ['*'], verbs: ['create', 'patch'] },
    { apiGroups: [''], resources: ['secrets'], resourceNames: ['mine'], verbs: ['get'] },
    { apiGroups: ['egress-warden.dev'], resources: ['egresscredentials'], resourceNames: ['mine'], verbs: ['use'] },
  ],
  'agents',
);

const origins = ['https://api.example.test'];
const writeCredential = (spec: object) =>
  create(tenant, egressPath('EgressCredential', 'agents'), credential('c', { origins, ...spec }, 'agents'));

test('writing a credential needs `get` on every Secret that the schema lets it name', async () => {
  const covered: string[] = [];
  const kinds = (r: (path: string) => object) => [
    { bearer: { token: r('bearer.token') } },
    { basic: { usernameFrom: r('basic.usernameFrom'), password: r('basic.password') } },
    { header: { name: 'X-Key', value: r('header.value') } },
    { query: { name: 'key', value: r('query.value') } },
    { oauth2: { tokenUrl: origins[0], clientId: 'a', clientSecret: r('oauth2.clientSecret') } },
    { oauth2: { tokenUrl: origins[0], clientId: 'a', privateKey: r('oauth2.privateKey') } },
    { github: { token: r('github.token') } },
    { github: { app: { id: 1, installationId: 1, privateKey: r('github.app.privateKey') } } },
    {
      awsSigV4: {
        region: 'eu-west-1',
        service: 's3',
        accessKeyId: r('awsSigV4.accessKeyId'),
        secretAccessKey: r('awsSigV4.secretAccessKey'),
        sessionToken: r('awsSigV4.sessionToken'),
      },
    },
    {
      clientCertificate: {
        certificate: r('clientCertificate.certificate'),
        privateKey: r('clientCertificate.privateKey'),
      },
    },
  ];
  for (const spec of kinds((path) => (covered.push(path), { name: 'mine', key: 'k' }))) {
    await eventually(() => writeCredential(spec));
  }
  const references = ({ properties = {} }: any, path: string[] = []) =>
    'key' in properties
      ? [path.join('.')]
      : Object.entries(properties).flatMap(([name, schema]) => references(schema, [...path, name]));
  assert.deepEqual(new Set(covered), new Set(references(z.toJSONSchema(credentialSpec))));
  for (const stolen of covered) {
    const specs = kinds((path) => ({ name: path === stolen ? 'theirs' : 'mine', key: 'k' }));
    await assert.rejects(
      writeCredential(specs.find((spec) => JSON.stringify(spec).includes('theirs'))!),
      RegExp(`spec.${stolen}: you need "get" on Secret theirs`),
    );
  }
});

test("a tenant cannot point somebody else's credential elsewhere, but can label it", async () => {
  await api.apply(credential('theirs', { origins, bearer: { token: { name: 'theirs', key: 'k' } } }, 'agents'));
  const edit = (body: object) =>
    tenant.call('PATCH', egressPath('EgressCredential', 'agents', 'theirs'), { body }).catch(explained);
  await edit({ metadata: { labels: { seen: 'yes' } } });
  await assert.rejects(edit({ spec: { origins: ['https://elsewhere.test'] } }), /you need "get" on Secret theirs/);
});

test('naming a credential in a permission needs `use` on it', async () => {
  const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
  const write = (name?: string) =>
    create(
      tenant,
      egressPath('EgressPermission', 'agents'),
      permission('p', { credential: name, origins, rules }, 'agents'),
    );
  await write();
  await write('mine');
  await assert.rejects(write('theirs'), /you need the verb "use" on EgressCredential theirs/);
});

test('kubectl apply is refused a field without a value, which it would otherwise drop', async () => {
  const apply = (object: any) => {
    const metadata = { ...object.metadata, creationTimestamp: null };
    return api.kubectl(['apply', '-f-'], { input: JSON.stringify({ ...object, metadata, status: null }) });
  };
  const rule = { name: 'read', methods: ['GET'], paths: ['/a'] };
  const withRule = (fields: object) => permission('bare', { origins, rules: [{ ...rule, ...fields }] }, 'agents');
  const bare = withRule({ approval: null });
  assert.match((await apply(bare)).stderr, /the field "approval" has no value/);
  const sound = withRule({ approval: { summary: 'Send {"a":null}' }, body: { schema: { enum: ['a', null] } } });
  assert.equal((await apply(sound)).stderr, '');
  assert.match((await apply(bare)).stderr, /the field "approval" has no value/);
  assert.match((await apply(withRule({ body: { schema: { const: null } } }))).stderr, /"const" has no value/);
  assert.ok((await api.get(sound)).spec.rules[0].approval);
  const lasting = credential(
    'bare',
    { origins, bearer: { token: { name: 'a', key: 'k' } }, expiresAt: null },
    'agents',
  );
  assert.match((await apply(lasting)).stderr, /the field "expiresAt" has no value/);

  const paths = Array.from({ length: 4 }, (_, at) => `/v2/projects/{project}/things-${at}/**`);
  const rules = Array.from({ length: 1000 }, (_, at) => ({ ...rule, name: `r${at}`, paths }));
  assert.equal((await apply(permission('large', { origins, rules }, 'agents'))).stderr, '');
});

test("nobody but the controller makes or binds the gateway's Role", async () => {
  const path = (plural: string) => resourcePath(`${RBAC}/v1`, plural, 'agents');
  const binding = (name: string) => ({
    metadata: { name: 'early' },
    roleRef: { apiGroup: RBAC, kind: 'Role', name },
    subjects: [{ kind: 'User', name: 'tenant' }],
  });
  await create(tenant, path('roles'), { metadata: { name: 'another' } });
  await create(api.cluster, path('rolebindings'), binding('another'));
  const refusal = /only egress-warden's controller writes or binds/;
  await assert.rejects(create(tenant, path('roles'), { metadata: { name: 'egress-warden-secrets' } }), refusal);
  await assert.rejects(create(api.cluster, path('rolebindings'), binding('egress-warden-secrets')), refusal);
});

const policy = (where: string, name: string, spec: object) => ({
  ...ref('networking.k8s.io/v1', 'NetworkPolicy', where, name),
  spec: { podSelector: {}, ...spec },
});

test('no other NetworkPolicy may allow egress in an enforced namespace', async () => {
  const refusal = /no other NetworkPolicy may allow egress/;
  await api.apply(
    policy('agents', 'ingress', { ingress: [{}] }),
    policy('agents', 'none', { policyTypes: ['Egress'] }),
  );
  await api.apply(policy('watched', 'out', { egress: [{}] }));
  await assert.rejects(api.apply(policy('agents', 'out', { egress: [{}] })), refusal);
  await assert.rejects(api.apply(policy('agents', 'none', { policyTypes: ['Egress'], egress: [{}] })), refusal);
});

test("a network plugin's own kind of policy may not either", async () => {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await api.apply({
    ...ref('apiextensions.k8s.io/v1', 'CustomResourceDefinition', undefined, 'ciliumnetworkpolicies.cilium.io'),
    spec: {
      group: 'cilium.io',
      scope: 'Namespaced',
      names: { kind: 'CiliumNetworkPolicy', plural: 'ciliumnetworkpolicies' },
      versions: [{ name: 'v2', served: true, storage: true, schema }],
    },
  });
  const write = (fields: object) =>
    api.apply({ ...ref('cilium.io/v2', 'CiliumNetworkPolicy', 'agents', 'p'), ...fields });
  await eventually(() => write({ spec: { ingress: [{}] } }));
  await assert.rejects(write({ spec: { egress: [{}] } }), /no other network policy may have egress rules/);
  await assert.rejects(write({ specs: [{}, { egress: [{}] }] }), /no other network policy may have egress rules/);
});

test('only the controller writes ours, until the namespace itself is deleted', async () => {
  const refusal = /the NetworkPolicy egress-warden is kept by the controller/;
  const ours = policy('agents', 'egress-warden', { policyTypes: ['Egress'] });
  const collection = (where: string) => resourcePath('networking.k8s.io/v1', 'networkpolicies', where);
  await assert.rejects(api.apply(ours), refusal);
  await api.apply(namespace('doomed', 'enforce'));
  for (const where of ['agents', 'doomed']) {
    await controller.call('PATCH', `${collection(where)}/egress-warden`, {
      body: policy(where, 'egress-warden', ours.spec),
      query: { fieldManager: 'egress-warden' },
      contentType: 'application/apply-patch+yaml',
    });
  }
  const path = `${collection('agents')}/egress-warden`;
  await assert.rejects(patch(path, { spec: { podSelector: { matchLabels: { nobody: 'x' } } } }), refusal);
  await assert.rejects(api.cluster.call('DELETE', path).catch(explained), refusal);
  await assert.rejects(api.cluster.call('DELETE', collection('agents')).catch(explained), refusal);
  await api.delete(namespace('doomed'));
  await eventually(() => api.cluster.call('DELETE', collection('doomed')));
});

const confined = (more: object = {}) => ({ capabilities: { drop: ['NET_RAW'] }, ...more });
const adding = (name: string) => ({ capabilities: { drop: ['ALL'], add: [name] } });
const container = (name: string, securityContext: object = confined()) => ({ name, image: name, securityContext });
const gated = { initContainers: [container('egress-warden-gate')], containers: [container('agent')] };
const SLIPPERY: [object, RegExp][] = [
  [confined({ privileged: true }), /a privileged container could slip past/],
  ...['NET_ADMIN', 'net_admin', 'CAP_NET_ADMIN', 'NET_RAW', 'SYS_ADMIN', 'ALL'].map((name): [object, RegExp] => [
    adding(name),
    /adds a capability such as NET_ADMIN/,
  ]),
  [{}, /keeps NET_RAW/],
];

test('a pod that could slip past is refused when enforcing, and admitted when observing', async () => {
  await admit(api, 'agents', { ...gated, containers: [container('agent', adding('CHOWN'))] });
  const calling = (where: object) =>
    [
      { livenessProbe: { httpGet: { port: 80, ...where } } },
      { startupProbe: { tcpSocket: { port: 80, ...where } } },
      { lifecycle: { preStop: { httpGet: { port: 80, ...where } } } },
    ].map((handler) => ({ containers: [{ ...container('agent'), ...handler }] }));
  const volumes = [
    { name: 'scratch', emptyDir: {} },
    { name: 'data', persistentVolumeClaim: { claimName: 'data' } },
  ];
  for (const spec of calling({})) await admit(api, 'agents', { ...gated, ...spec, volumes });
  const cases: [object, RegExp, object?][] = [
    ...['hostNetwork', 'hostPID', 'hostIPC'].map((field): [object, RegExp] => [{ [field]: true }, RegExp(field)]),
    [{ volumes: [{ name: 'node', hostPath: { path: '/run' } }] }, /hostPath/],
    [{ volumes: [{ name: 'far', nfs: { server: 'files.example.test', path: '/' } }] }, /names its own server/],
    ...calling({ host: 'far.example.test' }).map((spec): [object, RegExp] => [spec, /hook with a host/]),
    [{}, /any of the annotations/, { annotations: { 'k8s.v1.cni.cncf.io/networks': 'second' } }],
    [{ initContainers: [] }, /the first init container must be egress-warden-gate/],
    [{ initContainers: [container('early'), ...gated.initContainers] }, /the first init container must be/],
    ...SLIPPERY.flatMap(([context, message]): [object, RegExp][] => [
      [{ containers: [container('agent'), container('other', context)] }, message],
      [{ initContainers: [...gated.initContainers, container('other', context)] }, message],
    ]),
  ];
  for (const [spec, message, metadata] of cases) {
    await assert.rejects(admit(api, 'agents', { ...gated, ...spec }, metadata), message);
    await admit(api, 'watched', { ...gated, ...spec }, metadata);
  }
});

test('nor can a stored pod be made into one', async () => {
  await api.pod({ namespace: 'agents', name: 'stored', spec: gated });
  const path = resourcePath('v1', 'pods', 'agents', 'stored');
  const debug = (context?: object) =>
    patch(`${path}/ephemeralcontainers`, { spec: { ephemeralContainers: [container('shell', context)] } });
  await assert.rejects(debug(), /must wait until egress-warden-gate has found the pod confined/);
  const passed = { name: 'egress-warden-gate', state: { terminated: { exitCode: 0 } } };
  await patch(`${path}/status`, { status: { initContainerStatuses: [passed] } });
  for (const [context, message] of SLIPPERY) await assert.rejects(debug(context), message);
  await debug();

  const setImage = (list: string, name: string) =>
    api.cluster
      .call('PATCH', path, {
        contentType: 'application/strategic-merge-patch+json',
        body: { spec: { [list]: [{ name, image: 'other' }] } },
      })
      .catch(explained);
  await setImage('containers', 'agent');
  await assert.rejects(setImage('initContainers', 'egress-warden-gate'), /cannot be changed/);
});

test('a pod from before the label can still be edited and removed', async () => {
  const pod = await api.pod({ namespace: 'older', name: 'old', spec: { hostNetwork: true } });
  await api.apply(namespace('older', 'enforce'));
  await eventually(() => admit(api, 'older').then(() => false, Boolean));
  await patch(resourcePath('v1', 'pods', 'older', 'old'), { metadata: { labels: { seen: 'yes' } } });
  await api.delete(pod);
});

test('the mode label takes two values, and not on the namespaces that the gateway needs', async () => {
  await assert.rejects(api.apply(namespace('agents', 'enforced')), /must be "enforce" or "observe"/);
  for (const name of [HOME, 'kube-system'])
    await assert.rejects(api.apply(namespace(name, 'observe')), /cannot govern/);
});

test("the chart's own pods fit Pod Security restricted", async () => {
  await assert.rejects(admit(api, HOME), /violates PodSecurity "restricted/);
  for (const [kind, name] of [
    ['StatefulSet', 'egress-warden-gateway'],
    ['Deployment', 'egress-warden-controller'],
  ]) {
    const { spec } = (await api.get(ref('apps/v1', kind, HOME, name))).spec.template;
    await admit(api, HOME, { ...spec, volumes: [...(spec.volumes ?? []), { name: 'state', emptyDir: {} }] });
  }
});
