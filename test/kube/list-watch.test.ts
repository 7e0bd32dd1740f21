import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import { inspect } from 'node:util';
import { connect, resourcePath } from '../../src/kube/cluster.ts';
import { ListWatch, PAGE_SIZE } from '../../src/kube/list-watch.ts';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import { memoryLog, tap } from './tap.ts';

// Without the server's cache, watches of ConfigMaps depend on etcd's history, which a test can take away.
const api = await startApiServer({ crds: false, users: { nobody: [] }, flags: ['--watch-cache-sizes=configmaps#0'] });
after(() => api.stop());

let namespaces = 0;

async function setUp(t: TestContext) {
  const namespace = `watched-${++namespaces}`;
  await api.namespace(namespace);
  const [tapped, log, batches] = [tap(api.cluster), memoryLog(), [] as string[][]];
  const map = (name: string, value = '', labels = {}) => {
    return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace, name, labels }, data: { value } };
  };
  function open(options = {}) {
    const watch = new ListWatch<any, string>({
      cluster: tapped.cluster,
      log,
      path: resourcePath('v1', 'configmaps', namespace),
      keep: ({ data }) => data.value,
      onChange: (changes) => batches.push(changes.map((c) => `${c.key.split('/')[1]}: ${c.before} > ${c.after}`)),
      ...options,
    });
    t.after(() => watch.close());
    return watch;
  }
  return { ...tapped, namespace, log, batches, map, open };
}

test('it reports the list, then each change to what is kept and selected', async (t) => {
  const { map, open, batches } = await setUp(t);
  const chosen = { chosen: 'yes' };
  await api.apply(map('a', '1', chosen), map('unchosen'));
  const watch = open({ labelSelector: 'chosen' });
  assert.equal(watch.synced, false);
  await eventually(() => watch.synced);
  await api.apply(map('a', '1', { ...chosen, other: 'label' }), map('a', '2', chosen), map('unchosen', 'edited'));
  await api.delete(map('a'));
  await eventually(() => batches.length === 3);
  assert.deepEqual(batches, [['a: undefined > 1'], ['a: 1 > 2'], ['a: 2 > undefined']]);
  assert.equal(watch.ageMs(), 0);
});

test('an event that spans many reads arrives whole', async (t) => {
  const { map, open, namespace } = await setUp(t);
  const watch = open();
  await eventually(() => watch.synced);
  const text = '€\n'.repeat(200_000);
  await api.cluster.call('POST', resourcePath('v1', 'configmaps', namespace), { body: map('large', text) });
  assert.ok((await eventually(() => watch.items.get(`${namespace}/large`))) === text);
});

test('a list of several pages is taken in one step', async (t) => {
  const { map, open, batches, reads } = await setUp(t);
  await Promise.all(Array.from({ length: PAGE_SIZE + 1 }, (_, at) => api.apply(map(`m${at}`))));
  const watch = open();
  await eventually(() => watch.synced);
  assert.deepEqual(
    batches.map(({ length }) => length),
    [PAGE_SIZE + 1],
  );
  assert.equal(reads.filter(({ limit }) => limit).length, 2);
});

test('bookmarks move the point that watches resume from, without a new list', async (t) => {
  const { open, reads, namespace } = await setUp(t);
  const path = resourcePath('v1', 'namespaces');
  const watch = open({ path, labelSelector: 'absent', watchSeconds: 3 });
  await eventually(() => watch.synced);
  const { metadata } = await api.namespace(namespace, { unselected: 'change' });
  await eventually(() => reads.some(({ resourceVersion }) => +resourceVersion >= +metadata.resourceVersion));
  assert.equal(reads.filter(({ limit }) => limit).length, 1);
});

test('after compaction it lists again, and reports what it missed in one step', async (t) => {
  const { map, open, batches, hold, log } = await setUp(t);
  await api.apply(map('edited', '1'), map('gone', '1'), map('same', '1'));
  const release = hold('configmaps');
  const watch = open();
  await eventually(() => watch.synced);
  await api.apply(map('edited', '2'), map('new', '1'));
  await api.delete(map('gone'));
  await api.compact();
  release();
  await eventually(() => batches.length > 1);
  assert.deepEqual(batches.slice(1), [['edited: 1 > 2', 'gone: 1 > undefined', 'new: undefined > 1']]);
  assert.deepEqual(log.lines, []);
});

test('a stalled server is noticed: what was seen stands, and its age grows until the server is back', async (t) => {
  const { map, open, log, namespace } = await setUp(t);
  await api.apply(map('a', '1'));
  const watch = open({ watchSeconds: 1 });
  await eventually(() => watch.synced);
  api.pause();
  t.after(() => api.resume());
  await eventually(() => watch.ageMs() > 1000);
  assert.match(log.lines[0].error, /timeout/i);
  assert.equal(watch.items.get(`${namespace}/a`), '1');
  api.resume();
  await api.apply(map('a', '2'));
  await eventually(() => watch.items.get(`${namespace}/a`) === '2' && watch.ageMs() === 0);
});

test('a refusal is logged once, and retried until the right is granted', async (t) => {
  const { open, log, namespace } = await setUp(t);
  const { cluster, reads } = tap(await connect(api.user('nobody')));
  const watch = open({ cluster });
  t.after(() => cluster.close());
  await eventually(() => reads.length >= 3);
  assert.equal(watch.synced, false);
  assert.deepEqual(
    log.lines.map(({ error }) => error.split(': ')[1]),
    ['the API server answered 403 Forbidden'],
  );
  await api.grant('nobody', [{ apiGroups: [''], resources: ['configmaps'], verbs: ['list', 'watch'] }], namespace);
  await eventually(() => watch.synced);
});

test('what may no longer be read is forgotten, where that is asked for', async (t) => {
  const { map, open, namespace } = await setUp(t);
  const grant = (verbs: string[]) =>
    api.grant('nobody', [{ apiGroups: [''], resources: ['configmaps'], verbs }], namespace);
  await api.apply(map('a'));
  await grant(['list', 'watch']);
  const cluster = await connect(api.user('nobody'));
  const [keeping, forgetting] = [false, true].map((forgetWhenForbidden) =>
    open({ cluster, watchSeconds: 1, forgetWhenForbidden }),
  );
  t.after(() => cluster.close());
  await eventually(() => keeping.items.size === 1 && forgetting.items.size === 1);
  await grant(['get']);
  await eventually(() => forgetting.items.size === 0 && keeping.ageMs() > 0);
  assert.equal(keeping.items.size, 1);
});

test('a listener that throws does not end the watch', async (t) => {
  const { map, open, log } = await setUp(t);
  const watch = open({ onChange: () => assert.fail('broken listener') });
  await eventually(() => watch.synced);
  await api.apply(map('a'));
  await eventually(() => watch.items.size === 1);
  assert.deepEqual(
    log.lines.map(({ error }) => error),
    ['broken listener', 'broken listener'],
  );
});

test("an error holds the server's words only for whoever asks", async () => {
  const body = { metadata: { name: 'Quoted-Back' } };
  const error: any = await api.cluster.call('POST', resourcePath('v1', 'secrets', 'default'), { body }).catch((e) => e);
  assert.deepEqual([error.status, error.reason], [422, 'Invalid']);
  assert.doesNotMatch(inspect(error, { showHidden: true }) + JSON.stringify(error), /Quoted-Back/);
  assert.match(error.explanation(), /Quoted-Back/);
});

test('a kubeconfig without a context is a plain error', async () => {
  const file = join(api.dir, 'empty');
  writeFileSync(file, 'apiVersion: v1\nkind: Config\n');
  await assert.rejects(connect(file), /No Kubernetes cluster is configured/);
});
