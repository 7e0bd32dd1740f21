import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, test } from 'node:test';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import {
  API,
  call,
  createNamespace,
  deleteNamespaces,
  exec,
  grant,
  OTHER,
  reachable,
  startAgent,
  untilEveryGateway,
  UPSTREAM,
} from './agents.ts';
import { apply, doctor, ensureInstalled, get, HOME, kubectl, podsOf, seenOutside, until } from './cluster.ts';

let agent, observed;

async function cli(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await runCli(args);
  assert.equal(status, 0, stdout + stderr);
  return stdout;
}

const jsonLines = (text: string) => text.match(/^\{.*/gm)?.map((line) => JSON.parse(line)) ?? [];

before(async () => {
  await ensureInstalled();
  await createNamespace('overseen', 'enforce');
  await createNamespace('observed', 'observe');
  const rules = [
    { name: 'read', methods: ['GET'], paths: ['/billing/**'] },
    {
      name: 'refund',
      methods: ['POST'],
      paths: ['/billing/refunds'],
      body: { contentTypes: ['application/json'] },
      evidence: ['/amount'],
      approval: { scope: 'Call' },
    },
  ];
  await apply(...grant('overseen', 'billing', { rules }));
  [agent, observed] = await Promise.all([startAgent('overseen', 'agent'), startAgent('observed', 'agent')]);
  await untilEveryGateway(agent, `${API}/billing/ready`, 'billing');
});

after(() => deleteNamespaces('overseen', 'observed'));

test('a call waits for a person, who can read all of it, and then goes once', async () => {
  const body = '{"amount":42,"note":"not on the card"}';
  const refund = (seconds) =>
    call(agent, `${API}/billing/refunds`, 'billing', '--json', body, '-H', `Egress-Wait: ${seconds}`);
  const first = await refund(0);
  assert.deepEqual([first.code, first.reason], [428, 'approval-pending']);
  const { approval } = JSON.parse(first.body);
  const name = approval.split('/').at(-1);
  assert.deepEqual(await seenOutside('/billing/refunds'), []);

  const { pod } = await doctor('overseen', 'agent', '--no-probe');
  assert.deepEqual(
    pod.pendingApprovals.map((pending) => pending.name),
    [name],
  );
  assert.match(await cli('approvals', approval, '-n', 'overseen', '--full'), /not on the card/);

  const held = refund(45);
  await cli('approve', approval, '-n', 'overseen', '--yes');
  // On a slow machine the wait may run out first, and then the same call finds the decision.
  assert.ok((await held).code === 200 || (await refund(45)).code === 200);
  const { status } = await get('egressapproval', name, '-n', 'overseen');
  const { username } = JSON.parse(await kubectl('auth', 'whoami', '--output=json')).status.userInfo;
  assert.deepEqual([status.state, status.decidedBy], ['Used', username]);
  assert.equal((await refund(0)).reason, 'approval-pending');
  const sent = (await seenOutside('/billing/refunds')).map(({ body, authorization }) => ({ body, authorization }));
  assert.deepEqual(sent, [{ body, authorization: 'Bearer billing-token' }]);
});

test("audit pull fetches every replica's log, and the controller's key opens it", async () => {
  await call(agent, `${API}/billing/audited`, 'billing');
  await call(agent, `${API}/elsewhere`, 'billing');
  const [logs, identity] = [join(scratchDir(), 'logs'), join(scratchDir(), 'identity')];
  writeFileSync(identity, atob((await get('secret/egress-warden-audit-identity', '-n', HOME)).data.identity));

  const pulled = JSON.parse(await cli('audit', 'pull', logs, '--output=json'));
  assert.deepEqual([pulled.ok, pulled.logs.length], [true, (await podsOf('gateway')).length]);
  const shown = await cli('audit', 'show', logs, '--identity', identity, '--agent=overseen', '--output=json');
  const outcomeAt = (path) => jsonLines(shown).find((record) => record.path === path)?.outcome;
  assert.deepEqual([outcomeAt('/billing/audited'), outcomeAt('/elsewhere')], ['completed', 'policy-denied']);
  assert.ok(!shown.includes('billing-token'));
});

test("observe mode passes an agent's own key, records what enforcement would do, and confines nothing", async () => {
  await until(async () => (await call(observed, `${OTHER}/warm-up`)).code === 200);
  assert.equal((await call(observed, `${OTHER}/observed`, undefined, '--oauth2-bearer', 'own-key')).code, 200);
  assert.equal((await seenOutside('/observed'))[0].authorization, 'Bearer own-key');
  const events = () => kubectl('logs', '-n', HOME, '--selector=app.kubernetes.io/component=gateway', '--tail=200');
  const event = await until(async () => jsonLines(await events()).find(({ path }) => path === '/observed'));
  assert.deepEqual([event.namespace, event.outcome, event.observed], ['observed', 'completed', 'origin-not-allowed']);
  assert.ok(!(await events()).includes('own-key'));

  const ownCluster =
    'curl -sS --cacert /var/run/secrets/kubernetes.io/serviceaccount/ca.crt https://kubernetes.default.svc/readyz';
  assert.deepEqual(await exec(observed, 'sh', '-c', ownCluster), { status: 0, stdout: 'ok', stderr: '' });
  assert.deepEqual(await reachable(observed, UPSTREAM), ['upstream']);
  assert.equal((await doctor('observed')).status, 1);
});

test('switching to enforce closes a running pod in, and doctor asks for its restart', async () => {
  await kubectl('label', 'namespace', 'observed', 'egress-warden.dev/mode=enforce', '--overwrite');
  await untilEveryGateway(observed, `${OTHER}/observed`, undefined, 403);
  await until(async () => (await reachable(observed, UPSTREAM)).length === 0);
  const { status, findings } = await doctor('observed');
  assert.deepEqual([status, findings.filter((f) => f.status === 'failed').map(({ check }) => check)], [1, ['pods']]);
});
