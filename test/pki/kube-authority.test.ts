import assert from 'node:assert/strict';
import { test } from 'node:test';
import { openKubeAuthority } from '../../src/kube/authority.ts';
import { connect } from '../../src/kube/cluster.ts';
import { createAuthority } from '../../src/pki/issue.ts';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';

const secret = (name: string, { cert, key }) => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { namespace: 'default', name },
  data: { 'tls.crt': btoa(cert), 'tls.key': btoa(key) },
});

test('the gateway follows its CA with rights to that one Secret, and outlasts damage to it', async (t) => {
  const server = await startApiServer({ crds: false, users: { gateway: [] } });
  t.after(() => server.stop());
  const rule = { apiGroups: [''], resources: ['secrets'], resourceNames: ['ca'], verbs: ['list', 'watch'] };
  await server.grant('gateway', [rule], 'default');
  const cluster = await connect(server.user('gateway'));
  const causes = [];
  const log = { info() {}, warn() {}, error: ({ cause }) => causes.push(cause) };
  const source = openKubeAuthority({ cluster, namespace: 'default', name: 'ca', log });
  t.after(() => (source.close(), cluster.close()));
  const [first, second] = [await createAuthority(), await createAuthority()];

  await server.apply(secret('other', second));
  assert.equal(source.current(), undefined);
  await server.apply(secret('ca', first));
  assert.deepEqual(await eventually(() => source.current()), first);

  await server.apply(secret('ca', { cert: second.cert, key: first.key }));
  await eventually(() => causes.includes('the key does not belong to the certificate'));
  await server.delete(secret('ca', first));
  await eventually(() => causes.includes('the Secret was deleted'));
  assert.deepEqual(source.current(), first);

  await server.apply(secret('ca', second));
  await eventually(() => source.current().cert === second.cert);
});
