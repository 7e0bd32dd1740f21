import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { MAX_WARNINGS } from '../../../src/controller/admission/review.ts';
import { connect, egressPath, hasStatus, resourcePath } from '../../../src/kube/cluster.ts';
import { eventually } from '../../support/eventually.ts';
import { bearer, credential, permission, secret } from '../../support/manifests.ts';
import { HOME, namespace, ref } from '../install.ts';
import { api } from './installed.ts';

const origins = ['https://api.example.test'];
const rule = { name: 'read', methods: ['GET'], paths: ['/a'] };
const grant = (name: string, spec: object = {}, where = 'tenant') =>
  permission(name, { origins, rules: [rule], ...spec }, where);
const rbac = (kind: string, where: string) => ref('rbac.authorization.k8s.io/v1', kind, where, 'egress-warden-secrets');

/** Waits for these reasons of Accepted and ResolvedRefs, at the object's present generation. */
function settles(object: object, ...reasons: string[]): Promise<any[]> {
  return eventually(async () => {
    const { metadata, status } = await api.get(object);
    assert.deepEqual(
      status.conditions.map(({ type, reason, observedGeneration }) => [type, reason, observedGeneration]),
      ['Accepted', 'ResolvedRefs'].map((type, at) => [type, reasons[at], metadata.generation]),
    );
    return status.conditions;
  });
}

describe('permissions and credentials', () => {
  before(() => api.apply(namespace('tenant', 'enforce'), namespace('roles')));

  test('status follows a permission, its credential and its Secret as each arrives', async () => {
    const [token, tracker] = bearer('tracker', 'example-only', origins, 'tenant');
    const read = grant('read', { credential: 'tracker' });
    await api.apply(read);
    const [accepted, missing] = await settles(read, 'Accepted', 'CredentialNotFound');
    assert.deepEqual([accepted.status, missing.status], ['True', 'False']);
    assert.match(missing.message, /no valid EgressCredential "tracker"/);

    await api.apply(tracker, { ...token, metadata: { ...token.metadata, labels: {} } });
    await settles(tracker, 'Accepted', 'SecretNotFound');
    await settles(read, 'Accepted', 'CredentialNotReady');
    await api.apply(secret('tracker', { token: '' }, 'tenant'));
    await settles(tracker, 'Accepted', 'KeyNotFound');
    await api.apply(token);
    await settles(tracker, 'Accepted', 'ResolvedRefs');
    const [still] = await settles(read, 'Accepted', 'ResolvedRefs');
    assert.equal(still.lastTransitionTime, accepted.lastTransitionTime);

    await api.apply(grant('read', { credential: 'tracker', origins: ['https://other.example.test'] }));
    await settles(read, 'Accepted', 'OriginNotPermitted');
    await api.apply(grant('read', { expiresAt: '2020-01-01T00:00:00Z' }));
    await settles(read, 'Expired', 'ResolvedRefs');
  });

  test("compile errors and the operator's ceilings are refused at apply, with the field", async () => {
    const refusals: [object, RegExp][] = [
      [{ rules: [{ ...rule, paths: ['/a/*/b'] }] }, /spec\.rules\[0\]\.paths\[0\]: /],
      [{ networks: ['10.0.0.0/8'] }, /spec\.networks\[0\]: "10.0.0.0\/8" is outside .*--tenant-networks/],
      [{ origins: ['https://a.denied.test'] }, /spec\.origins\[0\]: .*--deny-origins/],
      [{ subjects: [{ namespace: 'other', serviceAccount: 'a' }] }, /only for permissions in the gateway's own/],
    ];
    for (const [spec, message] of refusals) await assert.rejects(api.apply(grant('bad', spec)), message);
    await assert.rejects(
      api.apply(credential('bad', { origins, header: { name: 'Host', value: { name: 'a', key: 'a' } } }, 'tenant')),
      /policies\.egress-warden\.dev.*spec\.header\.name: /,
    );
    const platform = { networks: ['10.0.0.0/8'], subjects: [{ namespace: 'other', serviceAccount: 'a' }] };
    await settles(await api.apply(grant('platform', platform, HOME)), 'Accepted', 'ResolvedRefs');
  });

  test('a schema that is nested too deeply to compile is refused, and not let through as a failure', async () => {
    const write = async (depth: number) => {
      const text = JSON.stringify(grant('deep', { rules: [{ ...rule, body: { schema: { const: 'HERE' } } }] }));
      const input = text.replace('"HERE"', '['.repeat(depth) + ']'.repeat(depth));
      const path = `${egressPath('EgressPermission', 'tenant')}?dryRun=All`;
      return (await api.kubectl(['create', '--raw', path, '-f-'], { input })).stderr;
    };
    assert.doesNotMatch(await write(100), /denied/);
    assert.match(await write(9000), /denied the request: spec\.rules\[0\]\.body\.schema: /);
  });

  test('what lint would find comes back as warnings, and no more of them than kubectl shows', async () => {
    const warnings = async (hosts: number) => {
      const wide = Array.from({ length: hosts }, (_, at) => `https://*.h${at}.example.test`);
      const input = JSON.stringify(grant('wide', { networks: undefined, origins: [...origins, ...wide] }));
      const { code, stderr } = await api.kubectl(['create', '--dry-run=server', '-f-'], { input });
      assert.equal(code, 0);
      return stderr.split('\n').filter(Boolean);
    };
    assert.deepEqual(await warnings(0), []);
    const all = await warnings(MAX_WARNINGS);
    assert.match(all[0], /^Warning: EgressPermission wide: spec\.origins\[1\]: whoever holds a name/);
    assert.deepEqual(await warnings(MAX_WARNINGS + 1), [...all, 'Warning: and 1 more']);
  });

  test('a merge patch that drops a guard, as a bare field does, is warned of', async () => {
    const other = { ...rule, name: 'other', paths: ['/b'] };
    const guarded = { ...rule, approval: {}, rateLimit: { requests: 9, per: '1m', cost: '2' } };
    const expiresAt = '2999-01-01T00:00:00Z';
    const subjects = [{ podSelector: { matchLabels: { app: 'a' } } }];
    await api.apply(
      grant('patched', { networks: undefined, expiresAt, subjects, rules: [guarded] }),
      credential('patched', { origins, expiresAt, bearer: { token: { name: 'a', key: 'a' } } }, 'tenant'),
    );
    const warnings = async (spec: object, kind = 'eperm') => {
      const patch = ['--dry-run=server', '--type=merge', '--patch', JSON.stringify({ spec })];
      const { code, stderr } = await api.kubectl(['patch', '--namespace=tenant', `${kind}/patched`, ...patch]);
      assert.equal(code, 0, stderr);
      return Array.from(stderr.matchAll(/patched: (\S+): this edit removes it/g), ([, field]) => field);
    };
    assert.deepEqual(await warnings({ rules: [other, guarded] }), []);
    assert.deepEqual(await warnings({ rules: [other, { ...guarded, approval: null }] }), ['spec.rules[1].approval']);
    assert.deepEqual(await warnings({ expiresAt: null }), ['spec.expiresAt']);
    assert.deepEqual(await warnings({ expiresAt: null }, 'ecred'), ['spec.expiresAt']);
    assert.deepEqual(await warnings({ rules: [{ ...guarded, rateLimit: null }] }), ['spec.rules[0].rateLimit']);
    assert.deepEqual(await warnings({ subjects: [{ podSelector: { matchLabels: null } }] }), [
      'spec.subjects[0].podSelector.matchLabels',
    ]);
  });

  test('the gateway may read only the Secrets that opted in and that a credential names', async (t) => {
    const gateway = await connect(await api.serviceAccount(HOME, 'egress-warden-gateway'));
    t.after(() => gateway.close());
    const reads = (name: string | undefined, where = 'roles') =>
      gateway
        .call('GET', resourcePath('v1', 'secrets', where), {
          query: { fieldSelector: name && `metadata.name=${name}` },
        })
        .then(Boolean, (error) => (hasStatus(error, 403) ? false : Promise.reject(error)));
    const [named, user] = bearer('named', 'a', origins, 'roles');
    const [plain, plainUser] = bearer('plain', 'b', origins, 'roles');
    const unlabelled = (object) => ({ ...object, metadata: { ...object.metadata, labels: {} } });
    await api.apply(unlabelled(plain), plainUser, secret('unnamed', { token: 'c' }, 'roles'), named, user);
    await eventually(() => reads('named'));
    assert.deepEqual([await reads('plain'), await reads('unnamed'), await reads(undefined)], [false, false, false]);
    const own = ['egress-warden-ca', 'egress-warden-webhook-ca', 'egress-warden-audit-identity'];
    assert.deepEqual(await Promise.all(own.map((name) => reads(name, HOME))), [true, false, false]);
    const [owner] = (await api.get(rbac('RoleBinding', 'roles'))).metadata.ownerReferences;
    assert.deepEqual([owner.kind, owner.name], ['ClusterRole', 'egress-warden-gateway']);

    await api.apply(plain, unlabelled(named));
    await eventually(async () => (await reads('plain')) && !(await reads('named')));

    // With no name left the Role must go: one with no resourceNames would grant every Secret.
    await api.cluster.call('DELETE', egressPath('EgressCredential', 'roles', 'plain'));
    await eventually(
      async () => !(await api.get(rbac('Role', 'roles'))) && !(await api.get(rbac('RoleBinding', 'roles'))),
    );
    await eventually(async () => !(await reads('plain')));
    assert.equal(await reads('unnamed'), false);
  });
});
