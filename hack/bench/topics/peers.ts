// The gateway beside Squid and mitmproxy, and beside two limits: nginx, which does not intercept, and a bare Node
// forwarder. BENCH_PEERS and BENCH_WORKLOADS pick some by name; a full run also draws docs/performance.svg.
import { writeFileSync } from 'node:fs';
import type { Figure } from '../figure.ts';
import { type ChartGroup, drawChart } from '../peers/chart.ts';
import { type Contender, CONTENDERS } from '../peers/contenders.ts';
import { compare, type Sample, WORKLOADS } from '../peers/load.ts';
import { LOAD_CORE, pinSelf } from '../peers/processes.ts';
import { startSite } from '../peers/site.ts';

/** The least multiple of a peer's work per CPU-second that the gateway aims for. */
const TARGETS: Record<string, Record<string, number>> = {
  kept: { Squid: 1, mitmproxy: 10, 'bare forwarder': 0.75 },
  single: { 'bare forwarder': 0.75 },
  fresh: { Squid: 3, 'bare forwarder': 0.75 },
  download: { Squid: 2, mitmproxy: 1.5, 'bare forwarder': 0.75 },
  upload: { Squid: 2, mitmproxy: 1.5 },
  stream: { Squid: 1 },
  burst: { Squid: 1 },
};

function chosen<T>(all: Record<string, T>, variable: string): [string, T][] {
  return Object.entries(all).filter(([name]) => process.env[variable]?.split(',').includes(name) ?? true);
}

export async function run(): Promise<Figure[]> {
  const site = await startSite();
  const contenders = new Map<string, Contender>();
  for (const [name, start] of chosen(CONTENDERS, 'BENCH_PEERS')) contenders.set(name, await start(site));
  const names = [...contenders.keys()];
  const figures: Figure[] = [];
  const groups: ChartGroup[] = [];
  using _ = pinSelf(LOAD_CORE);
  console.log(`\n| Per CPU-second (median latency) | ${names.join(' | ')} |\n|${' --- |'.repeat(names.length + 1)}`);
  for (const [key, workload] of chosen(WORKLOADS, 'BENCH_WORKLOADS')) {
    const samples = await compare(
      site,
      [...contenders.values()].map((contender) => [contender, workload]),
    );
    const of = (name: string): Sample | undefined => samples[names.indexOf(name)];
    const round = (value: number): string => value.toLocaleString('en', { maximumSignificantDigits: 3 });
    const cells = samples.map(({ perCpuSecond, latencyMs }) => `${round(perCpuSecond)} (${round(latencyMs)} ms)`);
    console.log(`| ${workload.title}: ${workload.unit} | ${cells.join(' | ')} |`);
    const [ours, squid] = [of('egress-warden'), of('Squid')];
    for (const [peer, atLeast] of Object.entries(TARGETS[key] ?? {})) {
      const value = (ours?.perCpuSecond ?? Number.NaN) / (of(peer)?.perCpuSecond ?? Number.NaN);
      if (value > 0) figures.push({ name: `${workload.title}, against ${peer}`, value, unit: 'times', atLeast });
    }
    if (!ours || !squid) continue;
    if (key === 'single')
      figures.push({
        name: `${workload.title}, median latency over Squid's`,
        value: ours.latencyMs - squid.latencyMs,
        unit: 'ms',
        atMost: 0.1,
      });
    groups.push({
      title: workload.title,
      bars: samples.map(({ perCpuSecond }, at) => [names[at] as string, perCpuSecond / squid.perCpuSecond]),
    });
  }
  await Promise.all([site.stop(), ...contenders.values().map((contender) => contender.stop())]);
  if (!process.env.BENCH_PEERS && !process.env.BENCH_WORKLOADS)
    writeFileSync(new URL('../../../docs/performance.svg', import.meta.url), drawChart(groups));
  return figures;
}
