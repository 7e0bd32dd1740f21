// What the sealed log, the events and the metrics cost together. One gateway process takes kept-alive GETs of 1 KiB in
// short rounds, with its recorder in turn on and replaced by nothing (../recorder-switch.ts). The cost is the calls per
// CPU-second that are lost, so it includes the recorder's system calls, syncs and garbage.
import { Writable } from 'node:stream';
import { readSealedCalls } from '../../../src/audit/reader.ts';
import { logBytes } from '../../../src/audit/verify.ts';
import { keptAlive, metric, startSealed, trackerPolicy } from '../../../test/audit/gateways.ts';
import { COMPLETED, facts, identityFile, openTestAudit } from '../../../test/audit/logs.ts';
import { eventually } from '../../../test/support/eventually.ts';
import { runCli } from '../../../test/support/programs.ts';
import { startUpstream } from '../../../test/support/upstream.ts';
import { type Figure, median } from '../figure.ts';

const PAIRS = 5;
const CALLS_PER_ROUND = { 1: 1500, 32: 5000 };
const WARM_UP_ROUNDS = 4;

async function recorderCost(): Promise<Figure[]> {
  const body = Buffer.alloc(1024, 'x');
  const upstream = await startUpstream({ handler: (_, response) => response.end(body) });
  const env = { NODE_OPTIONS: `--import=${new URL('../recorder-switch.ts', import.meta.url).href}` };
  const gateway = await startSealed({ manifests: trackerPolicy(upstream.origin), env });
  gateway.process.stdout.removeAllListeners('data').resume();
  const lanes = await Promise.all(Array.from({ length: 32 }, () => keptAlive(gateway, upstream.origin)));

  /** Measures one round, then flips the recorder. */
  async function round(connections: 1 | 32) {
    const cpuBefore = await metric(gateway, 'process_cpu_seconds_total');
    const latencies: number[] = [];
    await Promise.all(
      lanes.slice(0, connections).map(async ({ send }) => {
        for (
          let began = performance.now();
          latencies.length < CALLS_PER_ROUND[connections];
          began = performance.now()
        ) {
          if ((await send('GET', '/ok/4711')) !== 200) throw new Error('A call was refused.');
          latencies.push(performance.now() - began);
        }
      }),
    );
    const cpuUs = (((await metric(gateway, 'process_cpu_seconds_total')) - cpuBefore) * 1e6) / latencies.length;
    upstream.take();
    const logged = gateway.log.length;
    gateway.process.kill('SIGUSR2');
    await eventually(() => gateway.log.length > logged);
    return { cpuUs, latencyUs: median(latencies) * 1000 };
  }
  async function pairs(connections: 1 | 32) {
    const measured = [];
    for (let pair = 0; pair < PAIRS; pair++) measured.push([await round(connections), await round(connections)]);
    return measured;
  }

  try {
    for (let warm = 0; warm < WARM_UP_ROUNDS; warm++) await round(32);
    const [many, one] = [await pairs(32), await pairs(1)];
    return [
      {
        name: 'Kept-alive throughput lost to the recorder, 32 connections',
        value: median(many.map(([on, off]) => 100 * (1 - off.cpuUs / on.cpuUs))),
        unit: '%',
        atMost: 20,
      },
      {
        name: "The gateway's CPU for a call, with the recorder",
        value: median(many.map(([on]) => on.cpuUs)),
        unit: 'µs',
      },
      {
        name: 'Latency that the recorder adds, one connection',
        value: median(one.map(([on, off]) => on.latencyUs - off.latencyUs)),
        unit: 'µs',
      },
    ];
  } finally {
    await Promise.all([...lanes.map(({ close }) => close()), gateway.stop(), upstream.stop()]);
  }
}

/** One call a batch, as a single connection makes them, is the most frames that a log can have for its records. */
async function writeSlowestLog(calls: number): Promise<string> {
  const { audit, folder } = await openTestAudit({ out: new Writable({ write: (_, __, done) => done() }) });
  for (let made = 0; made < calls; made++) {
    const call = facts();
    await audit.decided(call, false);
    audit.finished(call, COMPLETED);
  }
  await audit.close();
  return folder;
}

/** The whole command, its start included. */
async function verify(folder: string) {
  const peak = 'process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(peak)}` };
  const began = performance.now();
  const { status, stdout, stderr } = await runCli(['audit', 'verify', folder, '-o', 'json'], { env });
  if (status !== 0) throw new Error(stdout + stderr);
  return {
    rate: JSON.parse(stdout).logs[0].records / ((performance.now() - began) / 1000),
    mib: Number(stderr) / 1024,
  };
}

async function reading(): Promise<Figure[]> {
  const CALLS = 500_000;
  const [short, long] = [await writeSlowestLog(CALLS / 10), await writeSlowestLog(CALLS)];
  const [small, large] = [await verify(short), await verify(long)];
  let read = 0;
  const began = performance.now();
  for await (const calls of readSealedCalls(short, identityFile)) read += calls.length;
  return [
    { name: '`audit verify`, a million records', value: large.rate, unit: 'records/s', atLeast: 200_000 },
    { name: 'Its peak memory, 100,000 records', value: small.mib, unit: 'MiB' },
    { name: 'Its peak memory, a million records', value: large.mib, unit: 'MiB' },
    { name: 'Decrypting and reading', value: read / ((performance.now() - began) / 1000), unit: 'calls/s' },
    { name: 'Disk for an allowed call', value: logBytes([long]) / CALLS, unit: 'bytes' },
  ];
}

export async function run(): Promise<Figure[]> {
  return [...(await recorderCost()), ...(await reading())];
}
