// How soon a change in the API server decides calls, and what a large policy costs in memory. Every rule is granted
// to the calling pod, which is the most work that one edit can cause. The gateway runs as the image runs it: built,
// since stripping types at run time costs memory, and with the image's options for Node.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseEnv } from 'node:util';
import { gatewayAccount, grantSecrets } from '../../../test/kube/rights.ts';
import { type ApiServer, startApiServer } from '../../../test/support/api-server.ts';
import { http2Session } from '../../../test/support/client.ts';
import { eventually } from '../../../test/support/eventually.ts';
import { type Gateway, startGateway } from '../../../test/support/gateway.ts';
import { bearer, permission, secret } from '../../../test/support/manifests.ts';
import { startUpstream, type Upstream } from '../../../test/support/upstream.ts';
import { productImage } from '../../image/product.ts';
import { type Figure, median } from '../figure.ts';

const ROOT = join(import.meta.dirname, '../../..');
const CREDENTIALS = 1000;
const RULES_EACH = 5;
const ROUNDS = 41;
const WRITERS = 10;

async function load(api: ApiServer, upstream: Upstream): Promise<void> {
  const names = Array.from({ length: CREDENTIALS }, (_, at) => `service-${at}`);
  const objects = names.flatMap((name, at) => {
    const origins = [at === 0 ? upstream.origin : `https://${name}.example.test`];
    const rules = Array.from({ length: RULES_EACH }, (_, rule) => ({
      name: `rule-${rule}`,
      methods: ['GET', 'POST'],
      paths: [`/v1/things-${rule}/{id}`, `/v2/things-${rule}/**`],
      query: { allow: ['page', 'state'] },
      body: { contentTypes: ['application/json'] },
    }));
    return [...bearer(name, `key-of-${name}`, origins), permission(name, { credential: name, origins, rules })];
  });
  const share = objects.length / WRITERS;
  await Promise.all(
    Array.from({ length: WRITERS }, (_, at) => api.apply(...objects.slice(at * share, (at + 1) * share))),
  );
  await grantSecrets(api, 'default', names);
}

function mebibytes({ process: { pid } }: Gateway, field: 'VmRSS' | 'VmHWM'): number {
  const line = readFileSync(`/proc/${pid}/status`, 'utf8').split(`${field}:`)[1];
  return Number.parseInt(line, 10) / 1024;
}

/** From the API server's answer to the answer of the first call that shows the change. */
async function timeToEffect(write: Promise<unknown>, shows: () => Promise<boolean>): Promise<number> {
  await write;
  const start = performance.now();
  await eventually(shows, { intervalMs: 1 });
  const elapsed = performance.now() - start;
  await sleep(50);
  return elapsed;
}

async function measure(api: ApiServer, upstream: Upstream, gateway: Gateway): Promise<Figure[]> {
  await eventually(async () => (await fetch(`http://${gateway.admin}/readyz`)).ok);
  const session = await http2Session(gateway, upstream.origin);
  /** The key that reached the upstream, if the call did. */
  async function keySent(path: string): Promise<string | undefined> {
    await once(session.request({ ':path': path, 'egress-credential': 'service-0' }).resume(), 'end');
    return upstream.take()[0]?.headers.authorization;
  }
  await eventually(() => keySent('/v1/things-0/1'));
  // Until every Secret is watched.
  await eventually(
    async () =>
      (await api.kubectl(['get', '--raw', '/metrics'])).stdout
        .split('\n')
        .some((line) => /^apiserver_longrunning_requests.*"secrets".*"resource".* \d{4}$/.test(line)),
    { intervalMs: 500 },
  );

  const rules = [{ name: 'probe', methods: ['GET'], paths: ['/probe'] }];
  const probe = permission('probe', { credential: 'service-0', origins: [upstream.origin], rules });
  const [applied, revoked, rotated] = [[], [], []] as number[][];
  for (let round = 0; round < ROUNDS; round++) {
    const token = `rotated-key-${round}`;
    const carriesToken = async () => (await keySent('/v1/things-0/1')) === `Bearer ${token}`;
    applied.push(await timeToEffect(api.apply(probe), async () => (await keySent('/probe')) !== undefined));
    revoked.push(await timeToEffect(api.delete(probe), async () => (await keySent('/probe')) === undefined));
    rotated.push(await timeToEffect(api.apply(secret('service-0', { token })), carriesToken));
  }
  session.destroy();
  return [
    { name: 'An applied permission takes effect, median', value: median(applied), unit: 'ms', atMost: 20 },
    { name: 'A revoked permission takes effect, median', value: median(revoked), unit: 'ms', atMost: 20 },
    { name: 'A rotated Secret takes effect, median', value: median(rotated), unit: 'ms', atMost: 200 },
    { name: 'The slowest of those changes', value: Math.max(...applied, ...revoked, ...rotated), unit: 'ms' },
    {
      name: 'Memory with 5,000 rules and 1,000 credentials',
      value: mebibytes(gateway, 'VmRSS'),
      unit: 'MiB',
      atMost: 250,
    },
    { name: 'The same, at its peak', value: mebibytes(gateway, 'VmHWM'), unit: 'MiB', atMost: 250 },
  ];
}

export async function run(): Promise<Figure[]> {
  execFileSync(process.execPath, [join(ROOT, 'hack/build.js')]);
  const { NODE_OPTIONS } = parseEnv(productImage('bench').config.Env.join('\n'));
  const [api, upstream] = await Promise.all([startApiServer(), startUpstream()]);
  let gateway: Gateway | undefined;
  try {
    await load(api, upstream);
    const pod = await api.pod({ namespace: 'default', name: 'agent', ip: '127.0.0.1' });
    gateway = await startGateway({
      cli: join(ROOT, 'bin/egress-warden.js'),
      args: ['--tenant-networks', '127.0.0.0/8'],
      env: { NODE_OPTIONS, KUBECONFIG: await gatewayAccount(api) },
      password: pod.metadata.uid,
    });
    return await measure(api, upstream, gateway);
  } finally {
    await Promise.all([gateway?.stop(), upstream.stop(), api.stop()]);
  }
}
