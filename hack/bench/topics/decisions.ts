// Among few and many rules: a call through the gateway, and its decision alone. Requests go to rules all over the policy.
import { localAgent } from '../../../src/api/agent.ts';
import { requestFromUrl } from '../../../src/policy/canonical.ts';
import { compile } from '../../../src/policy/compiler.ts';
import { decide } from '../../../src/policy/decide.ts';
import { permission } from '../../../test/support/manifests.ts';
import { type Figure, median } from '../figure.ts';
import { gateway } from '../peers/contenders.ts';
import { compare, WORKLOADS } from '../peers/load.ts';
import { LOAD_CORE, memoryMiB, pinSelf } from '../peers/processes.ts';
import { HOST, startSite } from '../peers/site.ts';

const RULES_EACH = 10;
const DISTINCT_REQUESTS = 500;
const DECISIONS = 50_000;

type OriginOf = (permission: number) => string;

function manifests(rules: number, originOf: OriginOf, credential?: string): object[] {
  return Array.from({ length: rules / RULES_EACH }, (_, p) => {
    const rule = (_: unknown, r: number) => ({
      name: `r${r}`,
      methods: ['GET'],
      paths: [`/v1/kind${p}/{id}/part${r}`],
      query: { allow: ['page'] },
    });
    return permission(`p${p}`, { credential, origins: [originOf(p)], rules: Array.from({ length: RULES_EACH }, rule) });
  });
}

function targets(rules: number): { permission: number; path: string }[] {
  return Array.from({ length: DISTINCT_REQUESTS }, (_, at) => {
    const rule = (at * 7919) % rules;
    const p = Math.floor(rule / RULES_EACH);
    return { permission: p, path: `/v1/kind${p}/${at}/part${rule % RULES_EACH}?page=2` };
  });
}

/** Gives a function that measures microseconds of CPU for a decision. */
function timer(rules: number, originOf: OriginOf): () => number {
  const snapshot = compile(manifests(rules, originOf) as never);
  const agent = localAgent('default/default')!;
  const requests = targets(rules).map(
    ({ permission: p, path }) =>
      requestFromUrl('GET', originOf(p) + path, ['Accept', '*/*', 'User-Agent', 'bench/1'], 0) as never,
  );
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

async function throughGateway(): Promise<Figure[]> {
  const site = await startSite();
  const origin = (): string => `https://${HOST}:${site.files.port}`;
  const start = async (rules: number) => {
    const workload = { ...WORKLOADS.kept, paths: targets(rules).map(({ path }) => path) };
    return [await gateway(site, manifests(rules, origin, 'bench')), workload] as const;
  };
  const entries = [await start(10), await start(10_000)] as const;
  using _ = pinSelf(LOAD_CORE);
  const [few, many] = await compare(site, entries);
  const peak = memoryMiB(entries[1][0].child.pid, 'VmHWM');
  await Promise.all([site.stop(), ...entries.map(([contender]) => contender.stop())]);
  const value = few!.perCpuSecond / many!.perCpuSecond;
  return [
    { name: 'A call through the gateway among 10,000 rules', value, unit: 'times one among 10', atMost: 1.2 },
    { name: "That gateway's peak memory", value: peak, unit: 'MiB', atMost: 400 },
  ];
}

export async function run(): Promise<Figure[]> {
  const one = (): string => 'https://api.example.test';
  const timers = [timer(10, one), timer(10_000, one), timer(10_000, (p) => `https://api${p}.example.test`)];
  const rounds = Array.from({ length: 9 }, () => timers.map((time) => time()));
  const ratio = (at: number): number => median(rounds.map((round) => round[at]! / round[0]!));
  return [
    { name: 'A decision alone among 10 rules', value: median(rounds.map(([few]) => few!)), unit: 'µs' },
    { name: 'Among 10,000 on one origin', value: ratio(1), unit: 'times that', atMost: 1.2 },
    { name: 'Among 10,000 on 1,000 origins', value: ratio(2), unit: 'times that', atMost: 1.2 },
    ...(await throughGateway()),
  ];
}
