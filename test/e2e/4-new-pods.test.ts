import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import {
  API,
  call,
  createNamespace,
  deleteNamespaces,
  exec,
  grant,
  podManifest,
  reachable,
  readyAgent,
  startAgent,
  untilEveryGateway,
  UPSTREAM,
} from './agents.ts';
import {
  apply,
  doctor,
  ensureInstalled,
  get,
  helm,
  HOME,
  kubectl,
  proxyAddress,
  seenOutside,
  until,
} from './cluster.ts';

const PODS = 50;
const AT_ONCE = 5;
/** More than the test cluster has addresses. */
const MAX_NEWCOMERS = 64;

/** The UID of the last granted pod that had each address. */
const formerHolders = new Map<string, string>();

before(async () => {
  await ensureInstalled();
  await createNamespace('churn', 'enforce', ['worker']);
  await apply(...grant('churn', 'work', { subjects: [{ serviceAccount: 'worker' }] }));
  const scout = await startAgent('churn', 'scout', { serviceAccountName: 'worker' });
  await untilEveryGateway(scout, `${API}/work/scout`, 'work');
  await kubectl('delete', 'pod/scout', '-n', 'churn');
});

after(() => deleteNamespaces('churn'));

test(`a new pod's first request works, ${PODS} times in a row, and its first try at going direct never does`, async () => {
  const script = `curl -s --noproxy '*' --max-time 0.5 http://${UPSTREAM.upstream[0]}/direct &
    curl -sS --fail-with-body -H 'Egress-Credential: work' ${API}/work/first; status=$?; wait; exit $status`;
  const pod = { serviceAccountName: 'worker', restartPolicy: 'Never' };
  const { spec } = podManifest('churn', '', pod, { command: ['sh', '-c', script] });
  await apply({
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: { name: 'first', namespace: 'churn' },
    spec: { completions: PODS, parallelism: AT_ONCE, backoffLimit: 0, template: { spec } },
  });
  // Each pod has its own allowance of time, so that a slow machine is not taken for a stuck one.
  for (let done = 0; done < PODS;) {
    const status = await until(async () => {
      const { status } = await get('job/first', '-n', 'churn');
      return (status.failed > 0 || status.succeeded > done) && status;
    });
    if (status.failed) assert.fail(await kubectl('logs', '-n', 'churn', '-l=job-name=first', '--prefix', '-c=agent'));
    done = status.succeeded;
  }
  const sent = (await seenOutside('/work/first')).map(({ authorization }) => authorization);
  assert.deepEqual(sent, Array(PODS).fill('Bearer work-token'));
  assert.deepEqual(await seenOutside('/direct'), []);
  for (const { metadata, status } of (await get('pods', '-n', 'churn')).items)
    formerHolders.set(status.podIP, metadata.uid);
});

test('a pod that takes over an address inherits nothing', async () => {
  assert.ok(formerHolders.size > 0);
  let heir;
  for (let count = 0; !heir; count += AT_ONCE) {
    assert.ok(count < MAX_NEWCOMERS, 'no address was used twice');
    const names = Array.from({ length: AT_ONCE }, (_, index) => `newcomer-${count + index}`);
    const newcomers = await Promise.all(names.map((name) => startAgent('churn', name)));
    heir = newcomers.find(({ address }) => formerHolders.has(address));
    await kubectl('delete', 'pod', '-n', 'churn', ...names.filter((name) => name !== heir?.name));
  }
  const proxy = await proxyAddress();
  const inherit = (...args) => call(heir, `${API}/work/inherited`, 'work', ...args);
  assert.equal((await inherit()).reason, 'origin-not-allowed');
  assert.equal((await inherit('--proxy', `http://${proxy}`)).reason, 'origin-not-allowed');
  assert.equal((await inherit('--proxy', `http://pod:${formerHolders.get(heir.address)}@${proxy}`)).code, 407);
  assert.deepEqual(await seenOutside('/work/inherited'), []);
});

test('the kubelet extends the lists that a container gets through envFrom, and leaves no reference to an unset one', async () => {
  const lists = async (name: string, data: object) => {
    await apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'churn' }, data });
    const agent = await startAgent('churn', name, {}, { envFrom: [{ configMapRef: { name } }] });
    const { stdout } = await exec(agent, 'sh', '-c', 'echo "$no_proxy;$JAVA_TOOL_OPTIONS"');
    await kubectl('delete', 'pod', name, '-n', 'churn');
    return stdout;
  };
  const own = { NO_PROXY: 'sidecar', JAVA_TOOL_OPTIONS: '-Xmx1g' };
  assert.match(await lists('with-lists', own), /^sidecar,(localhost,)+127\.0\.0\.1,::1;-Xmx1g -Dhttp\.proxyHost=/);
  assert.match(await lists('without-lists', { OTHER: '1' }), /^(localhost,)+127\.0\.0\.1,::1; -Dhttp\.proxyHost=/);
});

test('where policies are not enforced the agent does not start, doctor says why, and enforcement releases it', async (t) => {
  const ignorePolicies = (verb) => kubectl(verb, 'configmap', 'ignore-network-policies', '-n', 'kube-system');
  const witness = await startAgent('churn', 'witness');
  await ignorePolicies('create');
  t.after(() => kubectl('delete', 'configmap/ignore-network-policies', '-n', 'kube-system', '--ignore-not-found'));
  await until(async () => (await reachable(witness, UPSTREAM)).length === 1);

  const helmTest = assert.rejects(helm('test', HOME, '--logs'), /NetworkPolicy is not enforced/);

  // No pod is held yet and the running ones passed their gates, so only doctor's own test pod can tell.
  const probed = await doctor('churn');
  const failures = probed.findings.filter(({ status }) => status === 'failed');
  assert.deepEqual([probed.status, failures.map(({ check }) => check)], [1, ['enforcement']]);
  assert.match(failures[0].message, /^A test pod .* NetworkPolicy is not enforced/);
  await until(async () => !(await kubectl('get', 'pods', '-n', 'churn')).includes('doctor'));

  await apply(podManifest('churn', 'held'));
  const { status, confined } = await until(async () => {
    const diagnosis = await doctor('churn', 'held', '--no-probe');
    assert.match(diagnosis.pod.stuck, /^The gate holds it\. NetworkPolicy is not enforced/);
    return diagnosis;
  });
  assert.deepEqual({ status, confined }, { status: 1, confined: false });
  const [container] = (await get('pod/held', '-n', 'churn')).status.containerStatuses;
  assert.deepEqual([container.state.waiting?.reason, container.containerID], ['PodInitializing', undefined]);
  await helmTest;

  await ignorePolicies('delete');
  assert.deepEqual(await reachable(await readyAgent('churn', 'held'), UPSTREAM), []);
  assert.equal((await doctor('churn', 'held', '--no-probe')).status, 0);
});
