import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import {
  API,
  call,
  createNamespace,
  deleteNamespaces,
  exec,
  grant,
  reachable,
  startAgent,
  untilEveryGateway,
  UPSTREAM,
} from './agents.ts';
import { apply, doctor, ensureInstalled, get, HOME, kubectl, podsOf, until } from './cluster.ts';

const SERVER = { command: ['node', '--eval', "require('http').createServer((_, r) => r.end('peer')).listen(8080)"] };
const RESTRICTED = {
  pod: { securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } } },
  container: { securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } } },
};

let agent, free, scraper, targets;

before(async () => {
  await ensureInstalled();
  await createNamespace('confined', 'enforce');
  await createNamespace('free');
  await createNamespace('monitoring');
  await kubectl('label', 'namespace', 'confined', 'pod-security.kubernetes.io/enforce=restricted');
  await apply(...grant('confined', 'confined'));
  let neighbour, stranger;
  [agent, neighbour, free, stranger, scraper] = await Promise.all([
    startAgent('confined', 'agent', RESTRICTED.pod, RESTRICTED.container),
    startAgent('confined', 'neighbour', RESTRICTED.pod, { ...RESTRICTED.container, ...SERVER }),
    startAgent('free', 'agent'),
    startAgent('free', 'stranger', {}, SERVER),
    startAgent('monitoring', 'scraper'),
  ]);
  const service = async (namespace, name) => (await get('service', name, '-n', namespace)).spec.clusterIP;
  const [[gateway], [controller]] = [await podsOf('gateway'), await podsOf('controller')];
  const [apiServer] = (await get('endpointslice', 'kubernetes', '-n', 'default')).endpoints[0].addresses;
  const [{ port: apiPort }] = (await get('endpointslice', 'kubernetes', '-n', 'default')).ports;
  targets = {
    proxy: [await service(HOME, 'egress-warden'), 3128],
    ...UPSTREAM,
    'DNS over UDP': [await service('kube-system', 'kube-dns'), 'dns'],
    'DNS over TCP': [await service('kube-system', 'kube-dns'), 53],
    "the API server's Service": [await service('default', 'kubernetes'), 443],
    'the API server': [apiServer, apiPort],
    'a pod in its namespace': [neighbour.address, 8080],
    'a pod in another': [stranger.address, 8080],
    "the controller's Service": [await service(HOME, 'egress-warden-controller'), 443],
    'the controller': [controller.status.podIP, 9443],
    "the gateway's admin port": [gateway.status.podIP, 9090],
    "the gateway's canary port": [gateway.status.podIP, 3129],
  };
});

after(() => deleteNamespaces('confined', 'free', 'monitoring'));

test('monitoring reaches every target, another ungoverned pod all but the admin port, an agent only the proxy', async () => {
  await until(async () => {
    assert.deepEqual(await reachable(scraper, targets), Object.keys(targets));
    return true;
  });
  const open = Object.keys(targets).filter((name) => name !== "the gateway's admin port");
  await until(async () => {
    assert.deepEqual(await reachable(free, targets), open);
    return true;
  });
  assert.deepEqual(await reachable(agent, targets), ['proxy']);
  await untilEveryGateway(agent, `${API}/confined`, 'confined');
});

test('the gateway does not carry an agent to those targets either', async () => {
  for (const name of ["the gateway's admin port", 'a pod in another', 'the API server']) {
    const { code, reason } = await call(agent, `http://${targets[name].join(':')}/`);
    assert.deepEqual({ name, code, reason }, { name, code: 403, reason: 'origin-not-allowed' });
  }
});

test('a client that reads no variable but the proxy finds the CA at the system path', async () => {
  const bare = `env -i /bin/curl -sS --proxy "$HTTPS_PROXY" -H 'Egress-Credential: confined' ${API}/confined`;
  assert.deepEqual(await exec(agent, 'sh', '-c', bare), { status: 0, stdout: 'outside', stderr: '' });
});

test('annotations open just what they name, doctor lists it, and removing them closes it again', async () => {
  const openings = {
    'allow-dns': 'true',
    'allow-peers': 'free:8080',
    'allow-cidrs': `${UPSTREAM.upstream[0]}/32:443`,
  };
  const annotate = (each) => kubectl('annotate', 'namespace', 'confined', ...Object.entries(openings).map(each));
  const settlesOn = (names) =>
    until(async () => {
      assert.deepEqual(await reachable(agent, { ...targets, 'upstream, port 80': [UPSTREAM.upstream[0], 80] }), names);
      return true;
    });

  await annotate(([name, value]) => `egress-warden.dev/${name}=${value}`);
  await settlesOn(['proxy', 'upstream', 'DNS over UDP', 'DNS over TCP', 'a pod in another']);
  const { status, findings } = await doctor('confined');
  const policy = findings.filter(({ check }) => check === 'network-policy').map((finding) => finding.status);
  assert.deepEqual({ status, policy }, { status: 0, policy: ['ok', 'warning', 'warning', 'warning'] });
  assert.match(findings.find(({ check }) => check === 'enforcement').message, /^A test pod on node/);

  await annotate(([name]) => `egress-warden.dev/${name}-`);
  await settlesOn(['proxy']);
});
