import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { bearer, credential, secret } from '../support/manifests.ts';
import {
  allow,
  API,
  call,
  createNamespace,
  deleteNamespaces,
  grant,
  OTHER,
  podManifest,
  startAgent,
  untilEveryGateway,
} from './agents.ts';
import {
  apply,
  ensureInstalled,
  HOME,
  kubectl,
  proxyAddress,
  seenOutside,
  until,
  withoutController,
} from './cluster.ts';

let reader, writer, namesake;

before(async () => {
  await ensureInstalled();
  await createNamespace('red', 'enforce', ['reader', 'writer']);
  await createNamespace('blue', 'enforce', ['reader']);
  const only = (serviceAccount) => ({ subjects: [{ serviceAccount }] });
  await apply(
    ...grant('red', 'red-reader', only('reader')),
    ...grant('red', 'red-writer', only('writer')),
    ...grant('blue', 'blue-reader', only('reader')),
    secret('payroll', { token: 'payroll-token' }, 'red'),
  );
  [reader, writer, namesake] = await Promise.all([
    startAgent('red', 'reader', { serviceAccountName: 'reader' }),
    startAgent('red', 'writer', { serviceAccountName: 'writer' }),
    startAgent('blue', 'reader', { serviceAccountName: 'reader' }),
  ]);
});

after(() => deleteNamespaces('red', 'blue'));

test("service accounts and namespaces can use their own grants, and not each other's", async () => {
  const holders = { 'red-reader': reader, 'red-writer': writer, 'blue-reader': namesake };
  for (const [name, holder] of Object.entries(holders)) {
    await untilEveryGateway(holder, `${API}/${name}/own`, name);
    assert.equal((await seenOutside(`/${name}/own`)).at(-1).authorization, `Bearer ${name}-token`);
    for (const other of Object.values(holders).filter((agent) => agent !== holder)) {
      for (const spelling of [name, `${holder.namespace}_${name}`]) {
        const { code, reason } = await call(other, `${API}/${name}/borrowed`, spelling);
        assert.deepEqual({ code, reason }, { code: 403, reason: 'credential-not-allowed' });
      }
    }
    assert.deepEqual(await seenOutside(`/${name}/borrowed`), []);
  }
});

test("another pod's UID proves nothing", async () => {
  const posing = ['--proxy', `http://pod:${writer.uid}@${await proxyAddress()}`];
  assert.equal((await call(reader, `${API}/red-writer/posing`, 'red-writer', ...posing)).code, 407);
  assert.deepEqual(await seenOutside('/red-writer/posing'), []);
  assert.equal((await call(writer, `${API}/red-writer/posing`, 'red-writer', ...posing)).code, 200);
});

test("a grant from the gateway's namespace reaches the tenant that it names, and its Secret stays there", async (t) => {
  await apply(...grant(HOME, 'shared', { subjects: [{ namespace: 'blue', serviceAccount: 'reader' }] }));
  t.after(() => kubectl('delete', 'egresspermission,egresscredential,secret', 'shared', '-n', HOME));
  await untilEveryGateway(namesake, `${API}/shared/own`, 'shared');
  assert.equal((await call(reader, `${API}/shared/borrowed`, 'shared')).reason, 'credential-not-allowed');
  assert.deepEqual(await seenOutside('/shared/borrowed'), []);
});

test('a tenant who cannot read a Secret cannot make the gateway send it anywhere', async () => {
  const AS = '--as=tenant';
  const bind = (name, role) => kubectl('create', 'rolebinding', name, '-n', 'red', '--user=tenant', role);
  const sending = (name, from) =>
    credential(name, { origins: [OTHER], bearer: { token: { name: from, key: 'token' } } }, 'red');
  const using = (name, credential) =>
    allow('red', name, { credential, origins: [OTHER], subjects: [{ serviceAccount: 'reader' }] });

  await bind('author', '--clusterrole=egress-warden-author');
  await until(() => apply(allow('red', 'public'), AS));
  await assert.rejects(apply(using('borrow', 'red-writer'), AS), /you need the verb "use" on EgressCredential/);

  await apply(bearer('own', 'own-token', [OTHER], 'red')[0]);
  await kubectl('create', 'role', 'own', '-n', 'red', '--verb=get', '--resource=secret', '--resource-name=own');
  await bind('own', '--role=own');
  await bind('owner', '--clusterrole=egress-warden-credential-owner');
  await until(() => apply(sending('own', 'own'), using('own', 'own'), AS));
  await untilEveryGateway(reader, `${OTHER}/own`, 'own');

  await assert.rejects(apply(sending('leak', 'payroll'), AS), /you need "get" on Secret payroll/);
  await assert.rejects(apply(sending('red-writer', 'red-writer'), AS), /you need "get" on Secret red-writer/);

  // With `use` the permission can be written, but the credential's own origins still hold.
  await apply(using('borrow', 'red-writer'), AS);
  await kubectl('wait', '--for=condition=ResolvedRefs=False', 'egresspermission/borrow', '-n', 'red', '--timeout=5m');
  assert.equal((await call(reader, `${OTHER}/borrow`, 'red-writer')).code, 403);
  assert.deepEqual(await seenOutside('/borrow'), []);
});

test("the gateway's service account reads the Secrets that credentials name, and no other", async () => {
  const asGateway = (...args) => kubectl('get', ...args, `--as=system:serviceaccount:${HOME}:egress-warden-gateway`);
  const byName = (namespace, name) => asGateway('secrets', '-n', namespace, `--field-selector=metadata.name=${name}`);
  assert.match(await byName('red', 'red-reader'), /red-reader/);
  await assert.rejects(byName('red', 'payroll'), /Forbidden/);
  await assert.rejects(asGateway('secret/payroll', '-n', 'red'), /Forbidden/);
  await assert.rejects(asGateway('secrets', '-n', 'red'), /Forbidden/);
  await assert.rejects(asGateway('secrets', '--all-namespaces'), /Forbidden/);
  await assert.rejects(byName(HOME, 'egress-warden-audit-identity'), /Forbidden/);
});

const DRY = '--dry-run=server';
const NET_ADMIN = { securityContext: { capabilities: { add: ['NET_ADMIN'] } } };
const debug = (profile: string) =>
  kubectl('debug', 'writer', '-n', 'red', `--image=${process.env.AGENT_IMAGE}`, `--profile=${profile}`, '--', 'true');

const SLIPPERY_PODS: [() => Promise<string>, RegExp][] = [
  [() => apply(podManifest('red', 'new', { hostNetwork: true }), DRY), /hostNetwork.* could slip past/],
  [() => apply(podManifest('red', 'new', {}, { securityContext: { privileged: true } }), DRY), /privileged container/],
  [() => apply(podManifest('red', 'new', {}, NET_ADMIN), DRY), /adds a capability such as NET_ADMIN/],
  [() => debug('sysadmin'), /privileged container/],
  [() => debug('netadmin'), /adds a capability such as NET_ADMIN/],
];

async function assertPoliciesGuarded(): Promise<void> {
  const policy = (spec) => ({
    apiVersion: 'networking.k8s.io/v1',
    kind: 'NetworkPolicy',
    metadata: { name: 'extra', namespace: 'red' },
    spec: { podSelector: {}, ...spec },
  });
  const ours = ['networkpolicy/egress-warden', '-n', 'red', DRY];
  await apply(policy({ policyTypes: ['Ingress'], ingress: [{}] }), DRY);
  await assert.rejects(
    apply(policy({ policyTypes: ['Egress'], egress: [{}] }), DRY),
    /no other NetworkPolicy may allow/,
  );
  await assert.rejects(kubectl('patch', ...ours, '-p={"spec":{"egress":[{}]}}'), /is kept by the controller/);
  await assert.rejects(kubectl('delete', ...ours), /is kept by the controller/);
}

test('admission refuses policies, pods and ephemeral containers that could slip past, and takes plain ones', async () => {
  await assertPoliciesGuarded();
  await apply(podManifest('red', 'new'), DRY);
  await debug('baseline');
  for (const [create, refusal] of SLIPPERY_PODS) await assert.rejects(create(), refusal);
});

test('with the controller down, admission still refuses them and gateways keep deciding', () =>
  withoutController('red', async () => {
    await assertPoliciesGuarded();
    for (const [create] of SLIPPERY_PODS)
      await assert.rejects(create(), /failed calling webhook "enforce\.egress-warden/);
    await apply(podManifest('default', 'new'), DRY);

    assert.equal((await call(reader, `${API}/red-reader/alone`, 'red-reader')).code, 200);
    assert.equal((await call(reader, `${API}/late`)).code, 403);
    await apply(allow('red', 'late', { subjects: [{ serviceAccount: 'reader' }] }));
    await untilEveryGateway(reader, `${API}/late`);
    await kubectl('delete', 'egresspermission/late', '-n', 'red');
    await untilEveryGateway(reader, `${API}/late`, undefined, 403);
  }));
