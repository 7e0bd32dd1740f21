// `npm run soak -- [--minutes N]`: a mixed load with faults at both ends, while pods, permissions and Secrets come and go.
// It fails if the gateway's memory, descriptors or timers grow, or if a call is not accounted for.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import WebSocket from 'ws';
import { NAMED, sealedIn } from '../test/audit/gateways.ts';
import { NAMESPACE, startFleet } from '../test/reliability/fleet.ts';
import { GAUGED, gaugesOf } from '../test/reliability/gauges.ts';
import { assertAccounted, CLIENT_FAULTS, startLoad, UPSTREAM_FAULTS, verdictOf } from '../test/reliability/load.ts';
import { startShop } from '../test/reliability/shop.ts';
import { eventually } from '../test/support/eventually.ts';
import { secret } from '../test/support/manifests.ts';

const SAMPLES = 40;
/** How far the last quarter's median may lie above the second's. The first is for warming up. Short timers follow the rate. */
const ALLOWED_GROWTH = { heapMib: 2, buffersMib: 4, residentMib: 24, descriptors: 12, timers: 100, longTimers: 10 };

const { values } = parseArgs({ options: { minutes: { type: 'string', default: '10' } } });
const limitMs = Number(values.minutes) * 60_000;
const fleet = await startFleet();
const { api } = fleet;
const shop = await startShop(api);
const gateway = await fleet.replica({ env: GAUGED });
const pods = [
  await fleet.pod('agent', '127.0.0.10', gateway),
  await fleet.pod('ungranted', '127.0.0.11', gateway, 'other'),
];
const served = (pod, area: string) =>
  eventually(
    async () => (await pod.call(`${shop.origins[1]}/${area}/probe/plain`, { headers: NAMED })).status === 200,
    { intervalMs: 200 },
  );
await served(pods[0], 'open');

/** A new pod uses a new permission, and the gateway must end its WebSocket when either is deleted. */
async function churn(turn: number): Promise<void> {
  const area = `brief-${turn}`;
  const grant = shop.grant(area, {}, { rateLimit: { requests: 100, per: '1s' } });
  await api.apply(grant, secret('tracker', { token: `rotated-token-${turn}` }, NAMESPACE));
  const pod = await fleet.pod(area, `127.0.${1 + (turn % 4)}.${1 + (turn % 250)}`, gateway);
  await served(pod, area);
  const tunnel = await pod.tunnel(shop.origins[0]);
  const socket = new WebSocket(`${shop.origins[0]}/${area}/socket/plain`, {
    headers: NAMED,
    createConnection: () => tunnel,
  });
  await once(socket, 'open');
  const [first, second] = turn % 2 === 0 ? [pod.object, grant] : [grant, pod.object];
  await Promise.all([once(socket, 'close', { signal: AbortSignal.timeout(60_000) }), api.delete(first)]);
  await api.delete(second);
}

const began = performance.now();
const load = startLoad(shop, pods, { more: [...UPSTREAM_FAULTS, ...CLIENT_FAULTS], pauseMs: 20, limitMs });
const samples: Record<string, number>[] = [];
let turns = 0;
async function churning(): Promise<void> {
  while (performance.now() - began < limitMs) await Promise.all([churn(turns++), sleep(1000)]);
}
async function sampling(): Promise<void> {
  while (samples.length < SAMPLES) {
    await sleep(Math.max(0, began + ((samples.length + 0.9) * limitMs) / SAMPLES - performance.now()));
    const gauges = await gaugesOf(gateway);
    samples.push(gauges);
    const shown = Object.entries<number>(gauges).map(([name, value]) => `${name} ${Number(value.toFixed(1))}`);
    console.error(
      `${Math.round((performance.now() - began) / 1000)} s, ${load.calls.length} calls: ${shown.join(', ')}`,
    );
  }
}
await Promise.all([churning(), sampling()]);
const calls = await load.stop();
const status = await gateway.stop('SIGTERM');
const sealed = await sealedIn(gateway);
await Promise.all([fleet.stop(), shop.stop()]);

function median(name: string, quarter: number): number {
  const part = samples.slice(((quarter - 1) * SAMPLES) / 4, (quarter * SAMPLES) / 4).map((sample) => sample[name]);
  return Number(part.sort((a, b) => a - b)[part.length >> 1].toFixed(1));
}
const tally = (list: any[], key: (call: any) => string) =>
  Object.entries(Object.groupBy(list, key))
    .map(([name, each]) => `${each?.length} ${name}`)
    .join(', ');
const rows = Object.entries(ALLOWED_GROWTH).map(([gauge, allowed]) => {
  const [second, third, last] = [2, 3, 4].map((quarter) => median(gauge, quarter));
  return { gauge, second, third, last, flat: last - second <= allowed };
});
console.log(`Calls: ${tally(calls, ({ way }) => way)}. Pods, permissions and Secrets replaced: ${turns} of each.`);
const details = new Map(sealed.map(({ path, detail }) => [path, detail]));
const endOf = (call): string => (verdictOf(call) === '200' ? 'answered' : `${call.method}: ${details.get(call.path)}`);
console.log(
  `Sound calls: ${tally(
    calls.filter(({ sound }) => sound),
    endOf,
  )}`,
);
console.table(rows);
assert.equal(status, 0, 'the gateway stops cleanly');
// Ten minutes of refusals can pass a pod's budget, and are then sealed as counts.
const counts = sealed.flatMap((entry) => (entry.event === 'refusals' ? Object.entries<number>(entry.counts) : []));
const counted = (wanted?: string): number =>
  counts.reduce((sum, [reason, count]) => sum + (wanted === undefined || reason === wanted ? count : 0), 0);
const { unrecorded = [], recorded = [] } = Object.groupBy(calls, ({ path, answer }) =>
  details.has(path) || shop.arrivals.has(path) || answer?.status === 200 ? 'recorded' : 'unrecorded',
);
console.log(`Refusals with no record of their own: ${unrecorded.length}. Sealed as counts: ${counted()}.`);
for (const [reason, each] of Map.groupBy(unrecorded, ({ answer }) => answer?.reason))
  assert.ok(each.length <= counted(reason), `each ${reason} without a record is counted`);
assert.ok(unrecorded.length <= counted(), 'each call without a record is counted');
assertAccounted(recorded, shop, sealed);
assert.ok(
  rows.every(({ flat }) => flat),
  'something grew',
);
