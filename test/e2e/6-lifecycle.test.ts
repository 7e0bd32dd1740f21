import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { after, before, test } from 'node:test';
import { createAuthority } from '../../src/pki/issue.ts';
import {
  API,
  call,
  createNamespace,
  deleteNamespaces,
  grant,
  reachable,
  startAgent,
  untilEveryGateway,
  UPSTREAM,
} from './agents.ts';
import { apply, doctor, ensureInstalled, get, helm, HOME, kubectl, podsOf, rolledOut, until } from './cluster.ts';

/** Calls to see before and after each change. */
const MARGIN = 40;

let agent;

const totals = async () => JSON.parse(await kubectl('logs', 'load', '-n', 'steady', '-c', 'agent', '--tail=1'));
const authority = async () => (await get('secret/egress-warden-ca', '-n', HOME)).data['tls.crt'];

async function moreCalls() {
  const { calls } = await until(totals);
  await until(async () => (await totals()).calls > calls + MARGIN);
  return totals();
}

async function assertNoCallFails(change: () => Promise<unknown>): Promise<void> {
  const known = (await moreCalls()).failures;
  await change();
  assert.deepEqual((await moreCalls()).failures, known);
}

/** Runs `change`, and waits until it has replaced every gateway pod. */
async function replacingGateways(change: () => Promise<unknown>): Promise<void> {
  const uids = async () => (await podsOf('gateway')).map(({ metadata }) => metadata.uid);
  const old = await uids();
  await change();
  await until(async () => (await uids()).every((uid) => !old.includes(uid)));
  await rolledOut();
}

before(async () => {
  await ensureInstalled();
  await createNamespace('steady', 'enforce');
  await apply(...grant('steady', 'steady', {}, { methods: ['GET', 'POST'], body: { contentTypes: ['text/plain'] } }));
  agent = await startAgent('steady', 'agent');
  await untilEveryGateway(agent, `${API}/steady`, 'steady');
  const script = readFileSync(new URL('steady-load.cjs', import.meta.url), 'utf8');
  await startAgent(
    'steady',
    'load',
    { restartPolicy: 'Never' },
    { command: ['node', '--no-warnings', '--eval', script] },
  );
  assert.deepEqual((await moreCalls()).failures, []);
});

after(() => deleteNamespaces('steady'));

test('a rolling restart of gateways and controller fails no call', () =>
  assertNoCallFails(() =>
    replacingGateways(() => kubectl('rollout', 'restart', 'statefulset,deployment', '-n', HOME)),
  ));

test('helm upgrade fails no call, and keeps the CA', async () => {
  const before = await authority();
  const change = `--set-literal=upstream.ca=${(await createAuthority()).cert}`;
  const upgrade = () => helm('upgrade', HOME, 'charts/egress-warden', '--reuse-values', change, '--wait');
  await assertNoCallFails(() => replacingGateways(upgrade));
  assert.equal(await authority(), before);
});

test('a CA rotation fails no call from a process that knows only the old CA, and new pods trust the new one', async () => {
  const before = await authority();
  await assertNoCallFails(async () => {
    await kubectl('annotate', 'secret/egress-warden-ca', '-n', HOME, 'egress-warden.dev/rotate=now');
    await until(async () => (await authority()) !== before);
    const { subject } = new X509Certificate(atob(await authority()));
    await until(async () => subject.includes((await totals()).issuer));
  });
  await untilEveryGateway(agent, `${API}/steady`, 'steady');
  assert.equal((await call(await startAgent('steady', 'later'), `${API}/steady`, 'steady')).code, 200);
});

test('uninstalling leaves the cluster able to create pods and agents closed in, and reinstalling keeps the CA', async () => {
  const before = await authority();
  await kubectl('delete', 'pod/load', '-n', 'steady');
  await helm('uninstall', HOME, '--wait');
  await until(async () => (await podsOf('gateway')).length + (await podsOf('controller')).length === 0);

  await createNamespace('afterwards');
  const [free, born] = await Promise.all([startAgent('afterwards', 'free'), startAgent('steady', 'born-later')]);
  await until(async () => (await reachable(free, UPSTREAM)).length === 1);
  assert.deepEqual(await reachable(agent, UPSTREAM), []);
  await until(async () => (await reachable(born, UPSTREAM)).length === 0);
  assert.equal((await call(agent, `${API}/steady`, 'steady', '--connect-timeout', '3')).code, 0);
  const { findings } = await doctor('steady');
  assert.equal(findings.find(({ check }) => check === 'admission').status, 'failed');
  await deleteNamespaces('afterwards');

  await ensureInstalled();
  assert.equal(await authority(), before);
  await until(async () => (await call(agent, `${API}/steady`, 'steady')).code === 200);
});
