// The same 1 KiB call through each door of one gateway, and through two gateways at once.
import type { Figure } from '../figure.ts';
import { gateway } from '../peers/contenders.ts';
import { compare, measure, WORKLOADS } from '../peers/load.ts';
import { LOAD_CORE, pinSelf } from '../peers/processes.ts';
import { startSite } from '../peers/site.ts';

export async function run(): Promise<Figure[]> {
  const site = await startSite();
  const [first, second] = [await gateway(site), await gateway(site)];
  using _ = pinSelf(LOAD_CORE);
  const { kept, download } = WORKLOADS;
  const workloads = [
    kept,
    { ...kept, protocol: 'h2' },
    { ...kept, protocol: 'tool' },
    download,
    { ...download, protocol: 'h2' },
  ] as const;
  const [h1, h2, tool, large, largeH2] = (
    await compare(
      site,
      workloads.map((workload) => [first, workload]),
    )
  ).map(({ perCpuSecond }) => perCpuSecond);
  await compare(site, [[second, kept]]);
  const alone = await measure(site, first, kept, 3000);
  const together = await Promise.all([first, second].map((replica) => measure(site, replica, kept, 3000)));
  await Promise.all([first.stop(), second.stop(), site.stop()]);
  const each = Math.min(...together.map(({ perCpuSecond }) => perCpuSecond));
  return [
    { name: 'Calls per CPU-second over HTTP/1.1', value: h1!, unit: 'calls' },
    { name: 'Over HTTP/2', value: h2! / h1!, unit: 'times that' },
    { name: 'Through the tool door, as plain JSON', value: tool! / h1!, unit: 'times that', atLeast: 0.5 },
    { name: 'Large downloads over HTTP/2, against HTTP/1.1', value: largeH2! / large!, unit: 'times' },
    {
      name: 'Calls per CPU-second of each of two busy replicas, against one alone',
      value: each / alone.perCpuSecond,
      unit: 'times',
    },
  ];
}
