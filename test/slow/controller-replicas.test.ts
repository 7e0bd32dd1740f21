import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { MAX_MESSAGE_LENGTH } from '../../src/controller/status.ts';
import { admit, HOME, installChart, namespace, ref, startController } from '../controller/install.ts';
import { eventually } from '../support/eventually.ts';
import { bearer, permission } from '../support/manifests.ts';

const { api, objects } = await installChart();
// As in an upgrade, the two want different things: only the second lets tenants open 127.0.0.0/8.
const replicas = await Promise.all([
  startController(api, objects),
  startController(api, objects, ['--tenant-networks=127.0.0.0/8']),
]);
after(() => Promise.all(replicas.map((replica) => replica.stop('SIGKILL'))).then(() => api.stop()));

const origins = ['https://api.example.test'];
const grant = (name: string, paths = ['/a']) =>
  permission(name, { origins, rules: [{ name: 'read', methods: ['GET'], paths }] }, 'agents');
const accepted = async (object: object) => (await api.get(object)).status?.conditions[0];
const policyIn = (where: string) => api.get(ref('networking.k8s.io/v1', 'NetworkPolicy', where, 'egress-warden'));
const caOf = async () => (await api.get(ref('v1', 'Secret', HOME, 'egress-warden-ca')))?.data;
const logged = (message: string) => replicas.filter(({ log }) => log.some(({ msg }) => msg === message));
const slowly = { timeoutMs: 90_000, intervalMs: 200 };

test('two that start together make one CA; only one writes, and the other serves the webhooks too', async () => {
  await api.apply(namespace('agents', 'enforce'), grant('loopback'));
  await eventually(() => accepted(grant('loopback')));
  const [leader] = logged('leading');
  const follower = replicas.find((replica) => replica !== leader)!;
  const { metadata } = await api.get(grant('loopback'));
  await follower.serveWebhooks();
  assert.deepEqual([logged('leading'), logged('made a CA')], [[leader], [leader]]);
  assert.equal((await api.get(grant('loopback'))).metadata.resourceVersion, metadata.resourceVersion);

  const [ca, verdict] = [await caOf(), (await accepted(grant('loopback'))).status];
  assert.equal(await leader.stop(), 0);
  await eventually(async () => (await accepted(grant('loopback'))).status !== verdict);
  assert.deepEqual(await caOf(), ca);
});

test('with none up, enforced pods are refused and observed ones start; the next one catches up', async () => {
  const ca = await caOf();
  await Promise.all(replicas.map((replica) => replica.stop('SIGKILL')));
  const longPaths = Array.from({ length: 64 }, (_, at) => `/${at}/*/${'a'.repeat(100)}`);
  await api.apply(namespace('new', 'enforce'), namespace('probe', 'observe'), grant('broken', longPaths));
  await api.apply(namespace('typo', 'enforce', { 'egress-warden.dev/allow-cidrs': '0.0.0.0/0' }));
  await assert.rejects(admit(api, 'agents'), /failed calling webhook "enforce.egress-warden.dev"/);
  await eventually(() => admit(api, 'probe'));

  replicas.push(await startController(api, objects));
  await eventually(async () => (await policyIn('new')) && !(await policyIn('probe')), slowly);
  assert.deepEqual((await eventually(() => policyIn('typo'))).spec, (await policyIn('new')).spec);
  const { status, reason, message } = await eventually(() => accepted(grant('broken')));
  assert.deepEqual([status, reason, message.length], ['False', 'Invalid', MAX_MESSAGE_LENGTH + 1]);
  assert.match(message, /spec\.rules\[0\]\.paths\[0\]: /);
  assert.deepEqual(await caOf(), ca);
});

test('it carries on after the API server has been away, and takes nothing down meanwhile', async () => {
  const { metadata } = await policyIn('agents');
  await api.restart();
  await api.apply(namespace('after', 'enforce'), ...bearer('api', 'example-only', origins, 'after'));
  await eventually(() => policyIn('after'), slowly);
  await eventually(
    () => api.get(ref('rbac.authorization.k8s.io/v1', 'RoleBinding', 'after', 'egress-warden-secrets')),
    slowly,
  );
  assert.equal((await policyIn('agents')).metadata.resourceVersion, metadata.resourceVersion);
});
