// How long `learn` and `replay` take over a million events and in how much memory, and how soon `check` and `--help` answer.
import { execFileSync, spawnSync } from 'node:child_process';
import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventJson, eventStart } from '../../../src/audit/records.ts';
import { newFacts } from '../../../src/gateway/facts.ts';
import { ROOT } from '../../../test/support/programs.ts';
import { scratchDir } from '../../../test/support/scratch.ts';
import { type Figure, median } from '../figure.ts';

/** The built command, as users install it. */
const COMMAND = join(ROOT, 'bin/egress-warden.js');
const EVENTS = 1_000_000;
const RESOURCES = [
  'issues',
  'projects',
  'users',
  'labels',
  'milestones',
  'comments',
  'releases',
  'hooks',
  'files',
  'runs',
];
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** 600 operations. No two calls have the same path, so nothing is gained by remembering one. */
function eventLine(n: number): string {
  const [agent, host, resource, shape] = [n % 5, (n / 5) % 3, (n / 15) % 10, (n / 150) % 4].map(Math.floor);
  const writes = shape === 3;
  const facts = Object.assign(newFacts('proxy', '10.244.1.17'), {
    namespace: 'agents',
    serviceAccount: `agent-${agent}`,
    pod: `agent-${agent}-6d5f8c7b9d-x2x7k`,
    podUid: '0b8c1f0e-5a52-4a0e-9d7b-3c1f2e4d5a6b',
    policyVersion: '5f2b9c0d1e3a4b6c',
    method: writes ? 'POST' : 'GET',
    origin: `https://api-${host}.example.test`,
    route: `/v2/acme/${RESOURCES[resource]}/${n}${['', '/history', '/watchers', '/notes'][shape]}`,
    queryNames: writes ? undefined : ['page', 'per_page'],
    headerNames: ['accept', 'accept-encoding', 'user-agent', 'x-request-id', ...(writes ? ['content-type'] : [])],
    contentType: writes ? 'application/json' : undefined,
    address: '93.184.216.34',
    observed: 'origin-not-allowed',
  });
  const timings = { durationMs: 41.27, decisionMs: 0.012, upstreamMs: 39.9 };
  const sizes = { requestBytes: writes ? 312 : 0, responseBytes: 2048 };
  return `${eventJson(eventStart(facts), facts, { outcome: 'completed', status: 200, sent: true, ...timings, ...sizes })}\n`;
}

function writeEvents(file: string, count: number): string {
  for (let from = 0; from < count; from += 10_000) {
    appendFileSync(file, Array.from({ length: 10_000 }, (_, at) => eventLine(from + at)).join(''));
  }
  return file;
}

function measure(args: string[], status = 0, flags = ['--import', REPORT_MEMORY]) {
  const env = { ...process.env, NODE_COMPILE_CACHE: join(ROOT, '.tools/compile-cache') };
  const start = performance.now();
  const result = spawnSync(process.execPath, [...flags, COMMAND, ...args], {
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
  if (result.status !== status) throw new Error(`${args[0]} ended with status ${result.status}:\n${result.stderr}`);
  const mebibytes = Number(result.stderr.trim().split('\n').at(-1)) / 1024;
  return { ms: performance.now() - start, mebibytes, stdout: result.stdout };
}

function startUp(name: string, args: string[]): Figure {
  const times = Array.from({ length: 9 }, () => measure(args, 0, []).ms);
  return { name, value: median(times), unit: 'ms', atMost: 250 };
}

function startUpInCheckout(name: string, args: string[]): Figure {
  const times = Array.from({ length: 9 }, () => {
    const start = performance.now();
    execFileSync(join(ROOT, 'hack/egress-warden'), args);
    return performance.now() - start;
  });
  return { name, value: median(times), unit: 'ms', atMost: 250 };
}

export async function run(): Promise<Figure[]> {
  execFileSync(process.execPath, [join(ROOT, 'hack/build.js')]);
  const dir = scratchDir();
  const [draft, other] = [join(dir, 'draft.yaml'), join(dir, 'other.yaml')];
  const [events, quarter] = [writeEvents(join(dir, 'all'), EVENTS), writeEvents(join(dir, 'quarter'), EVENTS / 4)];
  const learned = measure(['learn', events]);
  writeFileSync(draft, learned.stdout);
  writeFileSync(other, learned.stdout.replaceAll('/v2/acme/', '/v2/globex/'));
  const replayed = measure(['replay', '-f', draft, events]);
  if (!replayed.stdout.includes('1,000,000 unchanged'))
    throw new Error('The draft does not allow what it was learned from.');
  const check = ['check', '-f', join(ROOT, 'examples/tracker.yaml'), '--as', 'agents/triage'];
  const origin = 'https://api.example.test:8443';
  const archive = [
    '--credential',
    'tracker-admin',
    '-d',
    '{"reason":"done"}',
    'POST',
    `${origin}/v2/projects/a/archive`,
  ];
  return [
    { name: 'learn, 1,000,000 events', value: learned.ms / 1000, unit: 's', atMost: 15 },
    { name: 'replay, 1,000,000 events, all allowed', value: replayed.ms / 1000, unit: 's', atMost: 15 },
    {
      name: 'replay, 1,000,000 events, all refused',
      value: measure(['replay', '-f', other, events], 1).ms / 1000,
      unit: 's',
      atMost: 15,
    },
    { name: 'learn, peak memory at 250,000 events', value: measure(['learn', quarter]).mebibytes, unit: 'MiB' },
    { name: 'learn, peak memory at 1,000,000 events', value: learned.mebibytes, unit: 'MiB' },
    {
      name: 'replay, peak memory at 250,000 events',
      value: measure(['replay', '-f', draft, quarter]).mebibytes,
      unit: 'MiB',
    },
    { name: 'replay, peak memory at 1,000,000 events', value: replayed.mebibytes, unit: 'MiB' },
    startUp('--help', ['--help']),
    startUp('check, a read', [...check, '--credential', 'tracker-read', 'GET', `${origin}/v2/issues/1`]),
    startUp('check, a body under JSON Schema and CEL', [...check, ...archive]),
    startUpInCheckout('the same through hack/egress-warden', [...check, ...archive]),
  ];
}
