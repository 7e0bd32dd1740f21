// One whole offline decision, in this process, among few and many rules. Requests go to rules all over the policy.
import { localAgent } from '../../../src/api/agent.ts';
import { requestFromUrl } from '../../../src/policy/canonical.ts';
import { compile } from '../../../src/policy/compiler.ts';
import { decide } from '../../../src/policy/decide.ts';
import { permission } from '../../../test/support/manifests.ts';
import { type Figure, median } from '../figure.ts';
import { gateway } from '../peers/contenders.ts';
import { measure, WORKLOADS } from '../peers/load.ts';
import { memoryMiB } from '../peers/processes.ts';
import { HOST, startSite } from '../peers/site.ts';

const RULES_EACH = 10;
const DISTINCT_REQUESTS = 500;
const DECISIONS = 50_000;

type OriginOf = (permission: number) => string;

function manifests(rules: number, originOf: OriginOf): object[] {
  return Array.from({ length: rules / RULES_EACH }, (_, p) => {
    const rule = (_: unknown, r: number) => ({
      name: `r${r}`,
      methods: ['GET'],
      paths: [`/v1/kind${p}/{id}/part${r}`],
      query: { allow: ['page'] },
    });
    return permission(`p${p}`, { origins: [originOf(p)], rules: Array.from({ length: RULES_EACH }, rule) });
  });
}

/** Gives a function that measures microseconds of CPU for a decision. */
function timer(rules: number, originOf: OriginOf): () => number {
  const snapshot = compile(manifests(rules, originOf) as never);
  const agent = localAgent('default/default')!;
  const requests = Array.from({ length: DISTINCT_REQUESTS }, (_, at) => {
    const rule = (at * 7919) % rules;
    const p = Math.floor(rule / RULES_EACH);
    const url = `${originOf(p)}/v1/kind${p}/${at}/part${rule % RULES_EACH}?page=2`;
    return requestFromUrl('GET', url, ['Accept', '*/*', 'User-Agent', 'bench/1'], 0) as never;
  });
  return () => {
    const before = process.threadCpuUsage();
    for (let at = 0; at < DECISIONS; at++) {
      if ('reason' in decide(snapshot, agent, requests[at % DISTINCT_REQUESTS]!, undefined, 0))
        throw new Error('A request was refused.');
    }
    const { user, system } = process.threadCpuUsage(before);
    return (user + system) / DECISIONS;
  };
}

export async function run(): Promise<Figure[]> {
  const one = (): string => 'https://api.example.test';
  const timers = [timer(10, one), timer(10_000, one), timer(10_000, (p) => `https://api${p}.example.test`)];
  const rounds = Array.from({ length: 9 }, () => timers.map((time) => time()));
  const ratio = (at: number): number => median(rounds.map((round) => round[at]! / round[0]!));

  const site = await startSite();
  const loaded = await gateway(
    site,
    manifests(10_000, () => `https://${HOST}:${site.files.port}`),
  );
  await measure(site, loaded, WORKLOADS.kept, 5000);
  const peak = memoryMiB(loaded.child.pid, 'VmHWM');
  await Promise.all([loaded.stop(), site.stop()]);
  return [
    { name: 'A decision among 10 rules', value: median(rounds.map(([few]) => few!)), unit: 'µs' },
    { name: 'Among 10,000 on one origin', value: ratio(1), unit: 'times that', atMost: 1.2 },
    { name: 'Among 10,000 on 1,000 origins', value: ratio(2), unit: 'times that', atMost: 1.2 },
    { name: 'Peak memory of a gateway with 10,000 rules, under load', value: peak, unit: 'MiB', atMost: 400 },
  ];
}
