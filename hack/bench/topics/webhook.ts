// What the controller adds to `kubectl apply` and to a pod's creation, with 5,000 rules and 1,000 credentials loaded.
import { readFileSync } from 'node:fs';
import { egressPath } from '../../../src/kube/cluster.ts';
import { admit, installChart, namespace, ref, startController } from '../../../test/controller/install.ts';
import { eventually } from '../../../test/support/eventually.ts';
import { bearer, permission } from '../../../test/support/manifests.ts';
import { type Figure, median } from '../figure.ts';

const TENANTS = 20;
const CREDENTIALS = 1000;
const RULES_EACH = 5;
const ROUNDS = 40;

function grant(name: string, where: string): object {
  const rules = Array.from({ length: RULES_EACH }, (_, at) => ({
    name: `r${at}`,
    methods: ['GET'],
    paths: [`/v1/r${at}/{id}`],
  }));
  return permission(name, { networks: undefined, credential: name, origins: [`https://${name}.test`], rules }, where);
}

async function medianMs(act: (round: number) => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    const started = performance.now();
    await act(round);
    times.push(performance.now() - started);
  }
  return median(times);
}

export async function run(): Promise<Figure[]> {
  const { api, objects } = await installChart();
  let controller: Awaited<ReturnType<typeof startController>> | undefined;
  try {
    await Promise.all(
      Array.from({ length: TENANTS }, async (_, tenant) => {
        const where = `tenant-${tenant}`;
        await api.apply(namespace(where, 'enforce'));
        for (let at = 0; at < CREDENTIALS / TENANTS; at += 1) {
          await api.apply(
            ...bearer(`api-${at}`, 'example-only', [`https://api-${at}.test`], where),
            grant(`api-${at}`, where),
          );
        }
      }),
    );
    const applyPermission = () =>
      api.cluster.call('POST', egressPath('EgressPermission', 'tenant-0'), {
        query: { dryRun: 'All' },
        body: grant('new', 'tenant-0'),
      });
    const unreviewed = await medianMs(applyPermission);

    const started = performance.now();
    controller = await startController(api, objects);
    await eventually(
      async () => {
        const { items } = await api.cluster.call<any>('GET', egressPath('EgressPermission', `tenant-${TENANTS - 1}`));
        const all = async () => (await api.cluster.call<any>('GET', egressPath('EgressPermission'))).items;
        return items.every(({ status }) => status) && (await all()).every(({ status }) => status);
      },
      { timeoutMs: 300_000, intervalMs: 500 },
    );
    const firstPass = (performance.now() - started) / 1000;
    await controller.serveWebhooks();

    const ungoverned = await medianMs(() => admit(api, 'default'));
    const governed = await medianMs(() => admit(api, 'tenant-0'));
    const reviewed = await medianMs(applyPermission);
    const confined = await medianMs(async (round) => {
      await api.apply(namespace(`new-${round}`, 'enforce'));
      const policy = ref('networking.k8s.io/v1', 'NetworkPolicy', `new-${round}`, 'egress-warden');
      await eventually(() => api.get(policy), { intervalMs: 1 });
    });
    const [, peakKiB] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${controller.pid}/status`, 'utf8'))!;
    return [
      { name: 'Added to creating a pod in an enforced namespace, median', value: governed - ungoverned, unit: 'ms' },
      { name: 'Added to applying a permission (compile and lint), median', value: reviewed - unreviewed, unit: 'ms' },
      { name: 'From labelling a namespace to its NetworkPolicy, median', value: confined, unit: 'ms' },
      { name: "From the controller's start to a first status on 2,000 objects", value: firstPass, unit: 's' },
      { name: "The controller's peak memory", value: Number(peakKiB) / 1024, unit: 'MiB' },
    ];
  } finally {
    await controller?.stop();
    await api.stop();
  }
}
