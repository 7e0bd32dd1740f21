// Two replicas under the chart's own roles and admission policies, on a real API server.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, afterEach, test } from 'node:test';
import { GROUP, MODE_LABEL } from '../../src/api/group.ts';
import { fetchHeld, type Seat } from '../../src/console/seat.ts';
import { startConsole } from '../../src/console/server.ts';
import { KubeApprovals } from '../../src/kube/approvals.ts';
import { type ApiError, type Cluster, connect, egressPath } from '../../src/kube/cluster.ts';
import { localReplica } from '../../src/operator/client.ts';
import { GIT_PUSH_TYPE } from '../../src/policy/body/git.ts';
import { HOME, render } from '../chart/render.ts';
import { startApiServer } from '../support/api-server.ts';
import { curl } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { runCli } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';
import { ask, grant, HELD, payments, person, quiet, READ, REFUND, refund, send, UPLOAD } from './scene.ts';

const GATEWAY = `system:serviceaccount:${HOME}:egress-warden-gateway`;
const PUSH = { ...UPLOAD, name: 'push', paths: ['/a.git/git-receive-pack'], body: { git: { refs: ['refs/heads/*'] } } };
const ALL_RIGHTS = { apiGroups: [GROUP], resources: ['egressapprovals', 'egressapprovals/status'], verbs: ['*'] };
const [api, upstream, chart] = await Promise.all([
  startApiServer({ users: { ada: [], editor: [] } }),
  startUpstream(),
  render(),
]);
const url = `${upstream.origin}/v1/refunds`;
const origins = [upstream.origin];

await Promise.all([HOME, 'bots'].map((name) => api.namespace(name)));
await Promise.all(['agents', 'others'].map((name) => api.namespace(name, { [MODE_LABEL]: 'enforce' })));
await api.apply(
  ...chart.filter(({ kind, metadata }) =>
    /approv/.test(metadata.name)
      ? kind !== 'CustomResourceDefinition'
      : kind.startsWith('ClusterRole') && metadata.name === 'egress-warden-gateway',
  ),
  ...payments('payments', origins, {}, 'agents'),
  grant('payments', origins, [REFUND, READ, UPLOAD, PUSH], {}, 'agents'),
);
await api.kubectl([
  '-n',
  'agents',
  'create',
  'rolebinding',
  'ada',
  '--clusterrole=egress-warden-approver',
  '--user=ada',
]);
await api.grant(
  GATEWAY,
  [{ apiGroups: [''], resources: ['secrets'], resourceNames: ['payments'], verbs: ['list', 'watch'] }],
  'agents',
);
await api.grant('editor', [{ ...ALL_RIGHTS, verbs: ['get', 'create', 'update', 'patch'] }]);
const [pod, peer] = await Promise.all(
  [1, 2].map((at) => api.pod({ namespace: 'agents', name: `agent-${at}`, ip: `127.0.0.${at}` })),
);

const KUBECONFIG = await api.serviceAccount(HOME, 'egress-warden-gateway');
const start = async () => {
  const args = ['--namespace', HOME, '--tenant-networks', '127.0.0.0/8'];
  const started = await startGateway({
    env: { KUBECONFIG, EGRESS_WARDEN_PROXY_PASSWORD: undefined },
    args,
    password: pod.metadata.uid,
  });
  await eventually(async () => (await fetch(`http://${started.admin}/readyz`)).ok);
  return started;
};
const replicas = await Promise.all([start(), start()]);
const connections: Cluster[] = [];
const as = async (kubeconfig: string) => connections[connections.push(await connect(kubeconfig)) - 1];
const ada = person(new KubeApprovals(await as(api.user('ada')), quiet, 'agents'));
after(async () => {
  await Promise.all([...replicas.map((one) => one.stop()), ...connections.map((one) => one.close()), upstream.stop()]);
  await api.stop();
});
afterEach(() => assert.deepEqual(upstream.take(), [], 'something else reached the upstream'));

const pathOf = (name?: string) => egressPath('EgressApproval', 'agents', name);
const yes = (decidedBy: string) => ({ state: 'Approved', decidedBy, decidedAt: new Date().toISOString() });
/** The API server's words for a refusal, or `allowed`. */
const attempt = (who: Cluster, method: string, path: string, body?: object) =>
  who.call(method, path, { body }).then(
    () => 'allowed',
    (error: ApiError) => error.explanation(),
  );
const setStatus = (who: Cluster, name: string, status: object) =>
  attempt(who, 'PATCH', `${pathOf(name)}/status`, { status });

async function account(namespace: string) {
  const user = `system:serviceaccount:${namespace}:default`;
  await api.grant(user, [ALL_RIGHTS]);
  return { user, cluster: await as(await api.serviceAccount(namespace, 'default')) };
}

const update = `${'0'.repeat(40)} ${'a'.repeat(40)} refs/heads/main\0`;
const commands = `${(update.length + 4).toString(16).padStart(4, '0')}${update}0000PACK`;
const bodies = {
  'a JSON call': [url, { body: refund(1) }],
  'an upload': [`${upstream.origin}/files/a`, { method: 'PUT', body: randomBytes(256 * 1024) }],
  'a git push': [
    `${upstream.origin}/a.git/git-receive-pack`,
    {
      headers: { 'content-type': GIT_PUSH_TYPE },
      body: Buffer.concat([Buffer.from(commands), randomBytes(64 * 1024)]),
    },
  ],
} as const;
for (const [what, [target, options]] of Object.entries(bodies)) {
  test(`with two replicas and fifty racing repeats of ${what}, the upstream sees one`, async () => {
    const firsts = await Promise.all(replicas.map((replica) => send(replica, target, options)));
    const records = await Promise.all(firsts.map(({ callId }, at) => replicas[at].event(callId!)));
    const names = records.map(({ approval }) => approval);
    assert.equal(names[0], names[1]);
    const racing = Array.from({ length: 50 }, (_, at) => send(replicas[at % 2], target, { ...options, ...HELD }));
    await ada.approve(names[0]);
    await ada.deny((await eventually(() => ada.find(`${names[0]}-2`))).metadata.name);
    assert.equal((await Promise.all(racing)).filter(({ status }) => status === 200).length, 1);
    assert.equal(upstream.take().length, 1);
    const { usedBy } = (await ada.find(names[0])).status;
    const record = await eventually(() =>
      replicas.flatMap(({ events }) => events).find(({ callId }) => callId === usedBy),
    );
    assert.deepEqual([record.outcome, record.approver], ['completed', 'ada']);
  });
}

test('an approver for one namespace decides from the command line, and a new replica honours it', async () => {
  const body = refund(2);
  const name = await ask(replicas[0], url, { body });
  const listed = await api.kubectl(['-n', 'agents', 'get', 'eap', name]);
  assert.match(listed.stdout, /Pending +agent-1 +Refund 2 EUR to cus_1/);
  const env = { KUBECONFIG: api.user('ada') };
  await replicas[0].stop();
  const [approved, outside, fresh] = await Promise.all([
    runCli(['approve', name, '-n', 'agents'], { env }),
    runCli(['approvals'], { env }),
    start(),
  ]);
  replicas[0] = fresh;
  assert.match(approved.stdout, /^> Refund 2 EUR[^]*as ada\.$/m, approved.stderr);
  assert.deepEqual([outside.status, /"ada" cannot list.*namespace "default"/.test(outside.stderr)], [2, true]);
  assert.equal((await send(replicas[0], url, { body, ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
});

test('a session holds on both replicas, and for no other pod of the same service account', async () => {
  const customer = `${upstream.origin}/v1/customers/1`;
  const name = (await ada.approve(await ask(replicas[0], customer))).metadata.name;
  for (const replica of replicas) assert.equal((await send(replica, customer, HELD)).status, 200);
  assert.equal(upstream.take().length, 2);
  const headers = ['-H', 'Egress-Credential: payments', '-H', 'Egress-Wait: 0'];
  const other = await curl({ ...replicas[1], password: peer.metadata.uid }, [
    '--interface',
    '127.0.0.2',
    ...headers,
    customer,
  ]);
  assert.equal(other.code, 428);
  assert.notEqual(JSON.parse(other.stdout).approval, name);
});

test('the full request is not in the cluster, and comes from whichever replica holds it', async () => {
  const body = JSON.stringify({ amount: 3, customer: 'c', iban: 'DE89-private' });
  const approval = await ada.find(await ask(replicas[1], url, { body }));
  assert.doesNotMatch(JSON.stringify(approval), /DE89/);
  const seatAt = (gateways: { stateDir: string }[]) =>
    ({ replicas: async () => gateways.map(({ stateDir }) => localReplica(stateDir)) }) as Seat;
  assert.equal((await fetchHeld(seatAt(replicas), approval)).body?.toString(), body);
  await assert.rejects(fetchHeld(seatAt([replicas[0]]), approval), /not at hand/);
});

test("the console acts with its user's own rights, and says which are missing", async (t) => {
  const name = await ask(replicas[0], url, { body: refund(8) });
  process.env.KUBECONFIG = api.user('ada');
  const page = await startConsole({ namespace: 'agents' });
  const { link } = page;
  t.after(() => page.close());
  const id = `agents/${name}`;
  const fullRequest = async () => (await fetch(`${link}api/request?id=${id}`)).text();
  await eventually(async () => /cannot list resource.*pods/.test(await fullRequest()));
  const body = JSON.stringify({ id, askedAt: (await ada.find(name)).spec.askedAt, state: 'Denied', reason: 'No' });
  await fetch(`${link}api/decision`, { method: 'POST', headers: { origin: new URL(link).origin }, body });
  assert.match((await send(replicas[1], url, { body: refund(8), ...HELD })).json().detail, /^ada denied this: "No"/);
});

test('only the gateway creates a card, and nobody edits one', async () => {
  const name = await ask(replicas[0], url, { body: refund(4) });
  const { apiVersion, kind, spec } = await api.cluster.call<any>('GET', pathOf(name));
  const forged = { apiVersion, kind, metadata: { name: 'forged' }, spec, status: yes('ada') };
  assert.match(await attempt(api.cluster, 'POST', pathOf(), forged), /only the gateway creates/);
  const edit = { spec: { card: { summary: 'Nothing much' } } };
  assert.match(await attempt(api.cluster, 'PATCH', pathOf(name), edit), /a card cannot be edited/);
  assert.equal(await attempt(api.cluster, 'PATCH', pathOf(name), { metadata: { labels: { seen: 'yes' } } }), 'allowed');
});

test('deciding needs the verb, names the real caller and happens once', async () => {
  const body = refund(5);
  const name = await ask(replicas[0], url, { body });
  const [approver, editor, gateway] = await Promise.all([api.user('ada'), api.user('editor'), KUBECONFIG].map(as));
  assert.match(await setStatus(editor, name, yes('editor')), /needs the verb "approve"/);
  assert.match(await setStatus(gateway, name, yes(GATEWAY)), /needs the verb "approve"/);
  assert.match(await setStatus(gateway, name, { state: 'Used' }), /only moves forward/);
  assert.match(await setStatus(approver, name, yes('editor')), /decidedBy to ada/);
  assert.match(await setStatus(approver, name, { state: 'Approved', decidedBy: 'ada' }), /must set status.decidedAt/);
  assert.match(await setStatus(approver, name, { state: 'Void' }), /only the gateway uses/);
  assert.equal(await ask(replicas[1], url, { body }), name);

  assert.equal(await setStatus(approver, name, yes('ada')), 'allowed');
  assert.match(await setStatus(approver, name, { state: 'Denied' }), /decided once, and this one is Approved/);
  assert.match(await setStatus(api.cluster, name, { state: 'Used' }), /only the gateway uses/);
  assert.match(await setStatus(gateway, name, { state: 'Used', decidedBy: 'editor' }), /keeps its decision/);
  assert.equal((await send(replicas[1], url, { body, ...HELD })).status, 200);
  assert.equal(upstream.take().length, 1);
  assert.match(await setStatus(approver, name, yes('ada')), /decided once, and this one is Used/);
  assert.match(await setStatus(api.cluster, name, { state: 'Pending' }), /only the gateway uses/);
});

test('a governed service account decides nothing, whatever rights it was given', async () => {
  const name = await ask(replicas[0], url, { body: refund(6) });
  const [own, foreign, bot] = await Promise.all(['agents', 'others', 'bots'].map(account));
  for (const { user, cluster } of [own, foreign]) {
    await eventually(async () => (await attempt(cluster, 'GET', pathOf(name))) === 'allowed');
    assert.match(await setStatus(cluster, name, yes(user)), /a governed service account cannot/);
    assert.match(await attempt(cluster, 'DELETE', pathOf(name)), /a governed service account cannot/);
  }
  await eventually(
    async () => (await setStatus(bot.cluster, name, { ...yes(bot.user), state: 'Denied' })) === 'allowed',
  );
  assert.match((await send(replicas[0], url, { body: refund(6), ...HELD })).json().detail, /bots:default denied/);
});

test('a change of the rule voids its cards, and deleting a card ends its held call', async () => {
  const held = send(replicas[0], `${upstream.origin}/files/b`, { method: 'PUT', body: 'b', ...HELD });
  await api.cluster.call('DELETE', pathOf(await ada.card('/files/b')));
  assert.match((await held).json().detail, /was deleted/);

  const name = (await ada.approve(await ask(replicas[0], url, { body: refund(7) }))).metadata.name;
  await api.apply(grant('payments', origins, [{ ...REFUND, redirects: 'Reauthorize' }, READ, UPLOAD], {}, 'agents'));
  await eventually(async () => (await ada.find(name)).status.state === 'Void');
});

test('without the API server an approved call is not sent', async () => {
  const options = { method: 'PUT', body: 'c' };
  const target = `${upstream.origin}/files/c`;
  await ada.approve(await ask(replicas[0], target, options));
  // A replica hears of approvals in order, so one that knows of this denial knows of that yes.
  await ada.deny(await ask(replicas[0], `${target}2`, options));
  assert.equal((await send(replicas[0], `${target}2`, { ...options, ...HELD })).reason, 'approval-denied');
  await api.kill();
  const answer = await send(replicas[0], target, options);
  assert.deepEqual([answer.status, answer.reason, answer.json().sent], [503, 'approval-unavailable', false]);
});
