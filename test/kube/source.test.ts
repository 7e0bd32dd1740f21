import assert from 'node:assert/strict';
import { subscribe } from 'node:diagnostics_channel';
import { after, describe, test } from 'node:test';
import { MODE_LABEL } from '../../src/api/group.ts';
import { connect, egressPath } from '../../src/kube/cluster.ts';
import { MAX_LOOK_UPS } from '../../src/kube/look-ups.ts';
import { AddressBook } from '../../src/kube/pods.ts';
import { openKubeSource } from '../../src/kube/source.ts';
import { startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import { bearer, permission, secret } from '../support/manifests.ts';
import { gatewayAccount, grantSecrets } from './rights.ts';
import { memoryLog, tap } from './tap.ts';

const api = await startApiServer();
const { cluster, reads, hold } = tap(await connect(await gatewayAccount(api)));
const log = memoryLog();
const source = openKubeSource({ cluster, ceilings: {}, log });
const beforeSync = [source.current(), await source.identify({ address: '127.0.0.2', password: undefined })] as any[];
let changes = 0;
source.onChange(() => changes++);
await eventually(() => source.current());
after(async () => {
  source.close();
  await cluster.close();
  await api.stop();
});

const origins = ['https://api.example.test'];
const token = async (namespace: string, name: string) => (await source.read(namespace, name))?.get('token');

test('before the first sync there is no policy and no agent', () => {
  assert.deepEqual([beforeSync[0], beforeSync[1].reason], [undefined, 'policy-unavailable']);
});

test('a field that kubectl dropped, or a schema too deep to compare, withdraws that grant and no other', async () => {
  const rule = { name: 'r', methods: ['POST'], paths: ['/a'] };
  const grant = (name: string, fields = {}) => permission(name, { origins, rules: [{ ...rule, ...fields }] });
  const [bare, deep, later] = [
    grant('bare', { approval: null }),
    grant('deep', { body: { schema: { const: 0 } } }),
    grant('later'),
  ];
  await api.kubectl(['apply', '-f-'], { input: JSON.stringify(bare) });
  const input = JSON.stringify(deep).replace('"const":0', `"const":${'['.repeat(9000)}${']'.repeat(9000)}`);
  await api.kubectl(['create', '--raw', egressPath('EgressPermission', 'default'), '-f-'], { input });
  await api.kubectl(['label', '-n', 'default', 'eperm', 'deep', 'seen=yes']);
  await api.apply(later);
  await eventually(() => source.current()!.permissions.has('default/later'));
  assert.deepEqual(
    source.current()!.invalid.map(({ key }) => key),
    ['default/bare', 'default/deep'],
  );
  for (const object of [bare, deep, later]) await api.delete(object);
  await eventually(() => !source.current()!.permissions.has('default/later'));
});

test('an invalid edit withdraws the grant and is logged, and so does a delete', async () => {
  const reading = (path: string) =>
    permission('p', { origins, rules: [{ name: 'r', methods: ['GET'], paths: [path] }] });
  const granted = () => source.current()!.permissions.has('default/p');
  await api.apply(reading('/a'));
  await eventually(granted);
  await api.apply(reading('/a/*/b'));
  await eventually(() => !granted());
  assert.match(log.lines.find(({ key }) => key === 'default/p').problems[0], /^spec.rules\[0\].paths\[0\]/);
  await api.apply(reading('/b'));
  await eventually(granted);
  await api.delete(reading('/b'));
  await eventually(() => !granted());
  assert.deepEqual(source.current()!.invalid, []);
});

describe('Secrets', () => {
  async function named(namespace: string, name = 'tracker') {
    await api.namespace(namespace);
    const objects = bearer(name, 'first', origins, namespace);
    await api.apply(...objects);
    await eventually(() => source.current()!.credentials.has(`${namespace}/${name}`));
    return objects;
  }

  test('one is read once its Role arrives, and rotates without a new snapshot', async () => {
    await named('late');
    await eventually(() => log.lines.some(({ path, error }) => path?.includes('/late/') && error?.includes('403')));
    await grantSecrets(api, 'late', ['tracker']);
    await eventually(async () => (await token('late', 'tracker')) === 'first');
    const [snapshot, data, seen] = [source.current(), source.read('late', 'tracker'), changes];
    assert.equal(source.read('late', 'tracker'), data);
    await api.apply(secret('tracker', { token: 'second' }, 'late'));
    await eventually(async () => (await token('late', 'tracker')) === 'second' && changes > seen);
    assert.equal(source.current(), snapshot);
  });

  test('a read of one that is never granted ends without it', async () => {
    await named('ungranted');
    assert.equal(await source.read('ungranted', 'tracker'), undefined);
    assert.equal(source.read('ungranted', 'tracker'), undefined);
  });

  test('one that opts out, is deleted or is no longer named is forgotten', async () => {
    const [value, credential] = await named('leaving');
    await grantSecrets(api, 'leaving', ['tracker']);
    const optOut = () => api.apply({ ...value, metadata: { ...value.metadata, labels: {} } });
    for (const withdraw of [optOut, () => api.delete(value), () => api.delete(credential)]) {
      await api.apply(value);
      await eventually(() => token('leaving', 'tracker'));
      await withdraw();
      await eventually(() => source.read('leaving', 'tracker') === undefined);
    }
  });

  test('one that no credential names is never asked for, even if it could be read', async () => {
    await named('partial');
    await api.apply(secret('unnamed', { token: 'unnamed' }, 'partial'));
    await grantSecrets(api, 'partial', ['tracker', 'unnamed']);
    await eventually(() => token('partial', 'tracker'));
    assert.equal(source.read('partial', 'unnamed'), undefined);
    const selectors = reads.filter(({ path }) => path.endsWith('/secrets')).map(({ fieldSelector }) => fieldSelector);
    assert.deepEqual([...new Set(selectors)], ['metadata.name=tracker']);
  });

  test('one whose watch fails grows old, for its own credential only, until it is read again', async (t) => {
    let failing = false;
    const cut = new AbortController();
    const fails = (path: string) => failing && path.endsWith('/ailing/secrets');
    const flaky: typeof cluster = {
      ...cluster,
      call: (method, path, options) =>
        fails(path) ? Promise.reject(new Error('500')) : cluster.call(method, path, options),
      stream(path, options) {
        const doomed = !cut.signal.aborted && path.endsWith('/ailing/secrets');
        return cluster.stream(path, doomed ? { ...options, signal: cut.signal } : options);
      },
    };
    for (const namespace of ['ailing', 'sound']) {
      await named(namespace);
      await grantSecrets(api, namespace, ['tracker']);
    }
    await named('forbidden');
    const own = openKubeSource({ cluster: flaky, ceilings: {}, log: memoryLog() });
    t.after(() => own.close());
    const ageOf = (namespace: string) => own.ageMs(own.current()!.credentials.get(`${namespace}/tracker`));
    await eventually(async () => (await own.read('ailing', 'tracker')) && own.read('sound', 'tracker'));
    assert.equal(own.ageMs(), 0);
    failing = true;
    cut.abort();
    await eventually(() => ageOf('ailing') > 300);
    assert.deepEqual([own.ageMs() > 300, ageOf('sound'), ageOf('forbidden')], [true, 0, 0]);
    failing = false;
    await eventually(() => ageOf('ailing') === 0);
  });

  test('many watches share a few connections', async () => {
    const names = Array.from({ length: 120 }, (_, at) => `s${at}`);
    await api.namespace('many');
    await grantSecrets(api, 'many', names);
    let connections = 0;
    subscribe('undici:client:connected', () => connections++);
    for (const name of names) await api.apply(...bearer(name, name, origins, 'many'));
    for (const name of names) await eventually(async () => (await token('many', name)) === name);
    assert.ok(connections <= 2, `${connections} new connections`);
  });
});

describe('identity', () => {
  const identify = async (address: string, password?: string): Promise<any> => source.identify({ address, password });
  const becomes = (address: string, name: string) =>
    eventually(async () => {
      const answer = await identify(address);
      return (answer.agent?.pod ?? answer.detail).includes(name) && answer;
    });
  const pod = (name: string, ip: string | string[], more = {}) => api.pod({ namespace: 'default', name, ip, ...more });
  const lookUps = () => reads.filter(({ fieldSelector }) => fieldSelector?.startsWith('status.podIP'));

  test('the address names the pod, and its UID proves it', async () => {
    const { uid } = (await pod('one', '127.0.1.1', { serviceAccount: 'triage', labels: { app: 'a' } })).metadata;
    const { agent, proven } = await becomes('127.0.1.1', 'one');
    const { namespaceLabels, ...rest } = agent;
    const expected = { namespace: 'default', serviceAccount: 'triage', pod: 'one', uid, labels: { app: 'a' } };
    assert.deepEqual([rest, proven], [{ ...expected, mode: 'enforce' }, false]);
    assert.equal(namespaceLabels['kubernetes.io/metadata.name'], 'default');
    assert.equal((await identify('127.0.1.1', uid)).proven, true);
    assert.equal((await identify('127.0.1.1', 'another-uid')).reason, 'proxy-auth-required');
    assert.equal((await identify('127.0.1.2', uid)).reason, 'unknown-agent');
  });

  test('a known pod is answered at once with one object, until its labels or namespace change', async () => {
    await api.namespace('changing');
    const changing = { namespace: 'changing', name: 'steady', ip: '127.0.2.1' };
    await api.pod(changing);
    const agent = () => (source.identify({ address: '127.0.2.1', password: undefined }) as any).agent;
    const [first, snapshot] = [await eventually(agent), source.current()];
    assert.equal(agent(), first);
    await api.namespace('changing', { [MODE_LABEL]: 'observe' });
    await eventually(() => agent().mode === 'observe');
    const seen = changes;
    await api.pod({ ...changing, labels: { new: 'label' } });
    await eventually(() => agent().labels.new === 'label' && changes > seen);
    assert.equal(source.current(), snapshot);
  });

  test('both addresses of a dual-stack pod are known, in any spelling', async () => {
    await pod('dual', ['127.0.3.1', 'fd00::3:1']);
    for (const address of ['fd00::3:1', 'FD00:0::3:1', '127.0.3.1', '::ffff:127.0.3.1']) await becomes(address, 'dual');
  });

  test('finished and host-network pods own no address', async () => {
    await pod('host', '127.0.4.1', { spec: { hostNetwork: true } });
    await pod('failed', '127.0.4.1', { phase: 'Failed' });
    await pod('running', '127.0.4.1');
    await becomes('127.0.4.1', 'running');
    await pod('running', '127.0.4.1', { phase: 'Succeeded' });
    await becomes('127.0.4.1', 'No running pod');
  });

  test('a contested address is refused, even with a UID, until the late delete comes', async () => {
    const [old, { metadata }] = [await pod('old', '127.0.5.1'), await pod('heir', '127.0.5.1')];
    await becomes('127.0.5.1', 'More than one pod');
    assert.equal((await identify('127.0.5.1', metadata.uid)).reason, 'unknown-agent');
    await api.delete(old);
    await becomes('127.0.5.1', 'heir');
    assert.equal((await identify('127.0.5.1', old.metadata.uid)).reason, 'proxy-auth-required');
  });

  test('a delete is matched by UID, not by name or address', () => {
    const book = new AddressBook();
    const [old, heir] = ['1', '2'].map((uid) => ({ name: 'same', uid, addresses: ['127.0.6.1'] }) as any);
    book.add(heir);
    book.remove(old);
    assert.deepEqual(book.at('127.0.6.1'), [heir]);
  });

  test('a pod that beats the watch is found, and one that took over an address is not its predecessor', async (t) => {
    const old = await pod('before', '127.0.7.1');
    await eventually(() => 'agent' in source.identify({ address: '127.0.7.1', password: undefined }));
    t.after(hold('pods'));
    await pod('early', '127.0.7.2');
    assert.equal((await identify('127.0.7.2')).agent.pod, 'early');
    await api.delete(old);
    const { uid } = (await pod('after', '127.0.7.1')).metadata;
    const { agent, proven } = await eventually(async () => {
      const answer = await identify('127.0.7.1', uid);
      return answer.agent && answer;
    });
    assert.deepEqual([agent.pod, proven], ['after', true]);
  });

  test('a pod whose namespace the watch has not seen gets its real labels', async (t) => {
    t.after(hold('namespaces'));
    await api.namespace('unseen', { team: 'a' });
    await api.pod({ namespace: 'unseen', name: 'first', ip: '127.0.8.1' });
    assert.equal((await becomes('127.0.8.1', 'first')).agent.namespaceLabels.team, 'a');
  });

  test('strangers cost a bounded number of look-ups, and known pods are served meanwhile', async () => {
    await pod('known', '127.0.9.1');
    await becomes('127.0.9.1', 'known');
    const asked = lookUps().length;
    const burst = Array.from({ length: 1000 }, (_, at) => identify(`127.0.10.${at % 200}`));
    const addresses = lookUps()
      .slice(asked)
      .map(({ fieldSelector }) => fieldSelector);
    assert.ok(addresses.length > 0 && addresses.length <= MAX_LOOK_UPS, `${addresses.length} look-ups`);
    assert.equal(new Set(addresses).size, addresses.length);
    await becomes('127.0.9.1', 'known');
    for (const answer of await Promise.all(burst)) assert.equal(answer.agent, undefined);
  });
});
