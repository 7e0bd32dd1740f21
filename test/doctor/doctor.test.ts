// A real API server, chart and controller. There is no kubelet, so the tests write pods' status; test/e2e has real pods.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { UNCONFINED } from '../../src/controller/gate.ts';
import { GATE_CONTAINER } from '../../src/controller/names.ts';
import { describeDiagnosis } from '../../src/doctor/describe.ts';
import { diagnose } from '../../src/doctor/diagnose.ts';
import { connect, resourcePath } from '../../src/kube/cluster.ts';
import { HOME, installChart, namespace, ref, startController } from '../controller/install.ts';
import { eventually } from '../support/eventually.ts';
import { permission } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';

const { api, objects } = await installChart({}, { users: { tenant: [] } });
const controller = await startController(api, objects);
await controller.serveWebhooks();
after(async () => {
  await controller.stop('SIGKILL');
  await api.stop();
});

const STRICT = { 'egress-warden.dev/mode': 'enforce', 'pod-security.kubernetes.io/enforce': 'restricted' };
const PASSED = { state: { terminated: { exitCode: 0 } } };
const gaveUp = (message) => ({ state: { terminated: { exitCode: 1, message: `An earlier line\n${message}\n` } } });
const policyIn = (where, name = 'egress-warden') => ref('networking.k8s.io/v1', 'NetworkPolicy', where, name);
const podsIn = async (where) => (await api.cluster.call<any>('GET', resourcePath('v1', 'pods', where))).items;

async function enforce(name: string, annotations?: Record<string, string>): Promise<void> {
  await api.apply(namespace(name, 'enforce', annotations));
  await eventually(() => api.get(policyIn(name)));
}

function setStatus(where: string, name: string, status: object) {
  return api.cluster.call('PATCH', `${resourcePath('v1', 'pods', where, name)}/status`, { body: { status } });
}

function setGate(where: string, name: string, gate: object) {
  const initContainerStatuses = [
    { name: GATE_CONTAINER, image: 'gate', imageID: '', ready: false, restartCount: 0, ...gate },
  ];
  return setStatus(where, name, { initContainerStatuses });
}

async function gatedPod(where: string, name: string, gate: object, options = {}): Promise<void> {
  await api.pod({ namespace: where, name, phase: gate === PASSED ? 'Running' : 'Pending', ...options });
  await setGate(where, name, gate);
}

function examine(where: string, { cluster = api.cluster, pod, probe }: any = {}) {
  return diagnose({ cluster, namespace: where, home: HOME }, { pod, probe });
}

/** What stands between the namespace and being confined, as `status check: message`. */
async function obstacles(where: string, options?): Promise<string> {
  const { confined, findings } = await examine(where, options);
  const bad = findings.filter(({ status }) => status === 'failed' || status === 'unknown');
  assert.equal(confined, bad.length === 0);
  return bad.map(({ status, check, message }) => `${status} ${check}: ${message}`).join('\n');
}

await enforce('sound');
await gatedPod('sound', 'agent', PASSED, { serviceAccount: 'triage', labels: { team: 'red' } });

test('the command exits 0 when confined, 1 when not, and 2 when it cannot look', async () => {
  const doctor = (...args) => runCli(['doctor', '--no-probe', ...args], { env: { KUBECONFIG: api.kubeconfig } });
  const [sound, open, absent] = await Promise.all([doctor('-n', 'sound'), doctor('-o', 'json'), doctor('pod/nobody')]);
  assert.deepEqual([sound.status, sound.stdout.split('\n')[0]], [0, 'Namespace sound is confined.']);
  assert.match(sound.stdout, /warning +No gateway is ready in namespace egress-warden/);
  const { confined, findings } = JSON.parse(open.stdout);
  assert.deepEqual([open.status, confined], [1, false]);
  assert.equal(findings[0].fix, 'kubectl label namespace default egress-warden.dev/mode=enforce --overwrite');
  assert.deepEqual([absent.status, absent.stderr], [2, 'egress-warden: pods "nobody" not found\n']);
});

test("an observed namespace, and the gateway's own, are not confined", async () => {
  await api.apply(namespace('watched', 'observe'));
  assert.match(await obstacles('watched'), /^failed label: .* only observed[^\n]*$/);
  assert.match(await obstacles(HOME), /^failed label: This is the gateway's own namespace/);
});

test('a policy is not taken on trust: some pod must have been through the gate, and none be exposed', async () => {
  await enforce('unproven');
  assert.match(await obstacles('unproven'), /^unknown enforcement: No pod here has been through the gate[^\n]*$/);
  await gatedPod('unproven', 'first', PASSED);
  await gatedPod('unproven', 'waiting', gaveUp('The gateway does not know this pod yet.'));
  assert.equal(await obstacles('unproven'), '');
  await gatedPod('unproven', 'exposed', gaveUp(UNCONFINED));
  assert.match(await obstacles('unproven'), /^failed enforcement: NetworkPolicy is not enforced for "exposed"[^\n]*$/);
});

test('pods and policies from before the label are found, unless the pod has finished', async () => {
  await api.namespace('older');
  await api.pod({ namespace: 'older', name: 'veteran' });
  await api.pod({ namespace: 'older', name: 'retired', phase: 'Succeeded' });
  await api.apply({ ...policyIn('older', 'wide'), spec: { podSelector: {}, policyTypes: ['Egress'], egress: [{}] } });
  await enforce('older');
  const found = await obstacles('older');
  assert.match(found, /^failed other-policies: NetworkPolicy "wide" allows more egress/m);
  assert.match(found, /^failed pods: .*could slip past: "veteran"\.$/m);
});

test('an opening is a warning, and one to every address is a failure', async () => {
  const open = (cidr) => ({ 'egress-warden.dev/allow-dns': 'true', 'egress-warden.dev/allow-cidrs': `${cidr}:443` });
  await enforce('ajar', open('192.0.2.0/24'));
  await gatedPod('ajar', 'agent', PASSED);
  assert.equal(await obstacles('ajar'), '');
  assert.match(
    describeDiagnosis(await examine('ajar')),
    /warning +DNS is open.*\n +warning +Pods reach 192\.0\.2\.0\/24/,
  );
  await enforce('ajar', open('0.0.0.0/0'));
  await eventually(async () => (await obstacles('ajar')).startsWith('failed network-policy: Pods reach 0.0.0.0/0'));
});

test('the test pod passes Pod Security restricted, gives its verdict, and is always deleted', async () => {
  await enforce('probed');
  await api.namespace('probed', STRICT);
  async function probe(act: (name: string, stop: AbortController) => unknown, timeoutSeconds = 120) {
    const stop = new AbortController();
    const found = obstacles('probed', { probe: { timeoutSeconds, signal: stop.signal } }).catch(({ name }) => name);
    const pod = await eventually(async () => (await podsIn('probed'))[0]);
    assert.equal(pod.spec.containers[0].image, pod.spec.initContainers[0].image);
    await act(pod.metadata.name, stop);
    await found;
    assert.deepEqual(await podsIn('probed'), []);
    return found;
  }
  const end = (gate) => async (name) => {
    await setGate('probed', name, gate);
    await setStatus('probed', name, { phase: 'Failed' });
  };
  assert.equal(await probe((name) => setGate('probed', name, PASSED)), '');
  assert.match(await probe(end(gaveUp(UNCONFINED))), /^failed enforcement: A test pod .* is not enforced/);
  assert.match(await probe(end(gaveUp('No answer.'))), /^unknown enforcement: .* The gate holds it\. No answer\.$/);
  assert.equal(await probe((_, stop) => stop.abort()), 'AbortError');
  const unscheduled = await obstacles('probed', { probe: { timeoutSeconds: 1, signal: new AbortController().signal } });
  assert.match(unscheduled, /^unknown enforcement: A test pod did not get through the gate/);
});

test('a pod is shown the permissions that name it, with what is wrong with them', async () => {
  const grant = (name, subjects, where = 'sound', more = {}) => {
    const rules = [{ name: 'read', methods: ['GET'], paths: ['/issues/**'] }];
    return permission(name, { subjects, networks: undefined, origins: ['https://a.test'], rules, ...more }, where);
  };
  await api.apply(
    grant('by-account', [{ serviceAccount: 'triage' }]),
    grant('by-label', [{ podSelector: { matchLabels: { team: 'red' } } }], 'sound', { credential: 'absent' }),
    grant('other-account', [{ serviceAccount: 'deploy' }]),
    grant('other-namespace', [{ serviceAccount: 'triage' }], 'default'),
    grant('platform', [{ namespace: 'sound', serviceAccount: 'triage' }], HOME),
  );
  const diagnosis = await eventually(async () => {
    const found = await examine('sound', { pod: 'agent' });
    return found.pod.permissions[1].problems.length > 0 && found;
  });
  const names = diagnosis.pod.permissions.map(({ name }) => name);
  assert.deepEqual(names, ['sound/by-account', 'sound/by-label', `${HOME}/platform`]);
  const text = describeDiagnosis(diagnosis);
  assert.match(text, /Pod agent, with service account triage, is Running\./);
  assert.match(
    text,
    /by-label: https:\/\/a\.test with credential absent\n +Not working: .*"absent".*\n +read: GET \/issues/,
  );
});

test("a stuck pod is explained, and a tenant's text cannot move the cursor", async () => {
  await enforce('stuck');
  const why = async (pod) => (await examine('stuck', { pod })).pod.stuck;
  await gatedPod('stuck', 'unpulled', { state: { waiting: { reason: 'ImagePullBackOff', message: 'No such image' } } });
  assert.equal(await why('unpulled'), `Container ${GATE_CONTAINER} is in ImagePullBackOff. No such image`);

  const { metadata } = await api.pod({ namespace: 'stuck', name: 'unmounted', phase: 'Pending' });
  const involvedObject = { namespace: 'stuck', uid: metadata.uid };
  await api.apply({ ...ref('v1', 'Event', 'stuck', 'mount'), involvedObject, type: 'Warning', message: 'No volume' });
  assert.equal(await why('unmounted'), 'No volume');
  await setStatus('stuck', 'unmounted', { conditions: [{ type: 'PodScheduled', status: 'False', message: 'Full' }] });
  assert.equal(await why('unmounted'), 'No node will take it: Full');

  await gatedPod('stuck', 'held', gaveUp('No answer\x1b[2J'));
  const text = describeDiagnosis(await examine('stuck', { pod: 'held' }));
  assert.match(text, /is stuck\. The gate holds it\. No answer\\u\{1b\}\[2J\nNo EgressPermission names it\./);
});

test('what the caller may not read is reported as not checked, and never as confined', async (t) => {
  const resources = ['namespaces', 'pods', 'networkpolicies', 'egresspermissions'];
  await api.grant('tenant', [{ apiGroups: ['*'], resources, verbs: ['get', 'list'] }], 'sound');
  const cluster = await connect(api.user('tenant'));
  t.after(() => cluster.close());
  const options = { cluster, pod: 'agent', probe: { timeoutSeconds: 1, signal: t.signal } };
  assert.match(
    await eventually(() => obstacles('sound', options)),
    /^unknown admission: Not checked: .*forbidden[^\n]*$/,
  );
  const text = describeDiagnosis(await examine('sound', options));
  assert.match(text, /^Namespace sound may NOT be confined/);
  assert.match(text, /No test pod could be run: .*cannot create resource "pods"/);
  assert.match(text, /Not read: .*"egresspermissions".* in the namespace "egress-warden"/);
});

test('with the controller gone, a missing admission policy and a changed or missing NetworkPolicy are found', async () => {
  await controller.stop('SIGKILL');
  assert.equal(await obstacles('sound'), '');
  const binding = 'egress-warden-network-policies';
  await api.delete(ref('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicyBinding', undefined, binding));
  assert.match(await obstacles('sound'), /^failed admission: .*bindings\/egress-warden-network-policies"\.$/);

  const { spec } = await api.get(policyIn('sound'));
  for (const change of [{ egress: [...spec.egress, {}] }, { podSelector: { matchLabels: { only: 'some' } } }]) {
    await eventually(() => api.apply({ ...policyIn('sound'), spec: { ...spec, ...change } }));
    assert.match(await obstacles('sound'), /^failed network-policy: .* allows more than the gateway/);
  }
  await api.delete(policyIn('sound'));
  assert.match(await obstacles('sound'), /^failed network-policy: NetworkPolicy egress-warden is missing/);
});
