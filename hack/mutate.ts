// `npm run mutate -- [--again REPORT] [FILE...]`: breaks src/policy in one small way at a time, in a copy of the tree, and
// prints each change that no test noticed. A first run spares slow tests where it can. `--again` takes the lines that it
// printed, or some of them, and holds those mutants against every test that reaches them.
import { on } from 'node:events';
import { cpSync, globSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { ROOT } from '../test/support/programs.ts';
import { scratchDir } from '../test/support/scratch.ts';
import { bundleMutants, type Mutant } from './mutate/bundle.ts';

/** Stops a mutant that allocates without end. */
const HEAP_LIMIT_MIB = 2048;
const SUITES = [
  'test/{policy,body}/*.test.ts',
  'test/gateway/sharing.test.ts',
  'test/credentials/kind-checks.test.ts',
  'test/import/pattern-prefix.test.ts',
];

const { values, positionals } = parseArgs({ allowPositionals: true, options: { again: { type: 'string' } } });
const copy = scratchDir();
for (const name of ['src', 'test', 'examples', 'docs', 'package.json'])
  cpSync(join(ROOT, name), join(copy, name), { recursive: true });
symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));

// Only tests that run in this process can meet a mutant.
const tests = globSync(SUITES, { cwd: copy }).filter(
  (file) => !/support\/(?:gateway|programs)/.test(readFileSync(join(copy, file), 'utf8')),
);
const sources = (positionals.length > 0 ? positionals : ['src/policy/**/*.ts']).flatMap((pattern) =>
  globSync(pattern, { cwd: copy }).sort(),
);
const { code, mutants } = await bundleMutants(copy, [...new Set(sources)], tests);
const earlier = values.again === undefined ? undefined : readFileSync(values.again, 'utf8');
const queue = mutants.filter(({ text }) => earlier?.includes(` ${text}\n`) ?? true);
const counts = { killed: 0, hung: 0, survived: 0, unreached: 0 };
let survey: unknown;

function settle(verdict: keyof typeof counts): void {
  const { text } = queue.shift() as Mutant;
  counts[verdict]++;
  if (verdict !== 'killed') console.log(`${verdict.padEnd(9)} ${text}`);
}

while (queue.length > 0) {
  const worker = new Worker(join(ROOT, 'hack/mutate/trials.ts'), {
    workerData: { copy, code, tests, queue, survey, thorough: earlier !== undefined },
    env: { ...process.env, FUZZ_RUNS: '30' },
    resourceLimits: { maxOldGenerationSizeMb: HEAP_LIMIT_MIB },
  });
  // Set while a test runs. It is CPU time, so that a busy machine kills no mutant.
  let limitMs: number | undefined;
  let began = process.cpuUsage();
  const watchdog = setInterval(() => {
    if (limitMs && process.cpuUsage(began).user / 1000 > limitMs) void worker.terminate();
  }, 500);
  try {
    for await (const [message] of on(worker, 'message', { close: ['exit'] })) {
      began = process.cpuUsage();
      limitMs = message.limitMs;
      survey ??= message.survey;
      if (message.verdict) settle(message.verdict);
    }
  } catch (error) {
    if (!limitMs) throw error;
  }
  if (limitMs) settle('hung');
  clearInterval(watchdog);
}
const tried = Object.values(counts).reduce((sum, count) => sum + count);
const tally = Object.entries(counts).map(([verdict, count]) => `${count} ${verdict}`);
console.log(`${tried} of ${mutants.length} mutants tried: ${tally.join(', ')}`);
