// `npm run mutate -- [--minutes N] [--seed N] [FILE...]`: breaks src/policy in one small way at a time, in a copy of the
// tree, and prints each change that no test noticed. Stryker writes the mutants. The address guard's go first, and the
// others in a seeded order, so a run that is cut short is a fair sample.
import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { on } from 'node:events';
import { cpSync, globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Worker } from 'node:worker_threads';
import { ROOT } from '../test/support/programs.ts';
import { scratchDir } from '../test/support/scratch.ts';

const INSTRUMENTER = '@stryker-mutator/instrumenter';
const VERSION = '10.3.0';
/** A mutant whose test takes this long has made an endless loop. */
const TEST_LIMIT_MS = 60_000;
/** Modules are never unloaded, so a thread is replaced after this many mutants. */
const MUTANTS_PER_THREAD = 250;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { minutes: { type: 'string', default: '15' }, seed: { type: 'string', default: '1' } },
});
const copy = scratchDir();
for (const name of ['src', 'test', 'examples', 'docs', 'package.json'])
  cpSync(join(ROOT, name), join(copy, name), { recursive: true });
symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
const read = (file: string): string => readFileSync(join(copy, file), 'utf8');

async function instrument(names: string[]): Promise<any[]> {
  const home = join(copy, 'stryker');
  mkdirSync(home);
  const install = ['install', '--prefix', home, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', [...install, `${INSTRUMENTER}@${VERSION}`], { stdio: ['ignore', 2, 2] });
  const { Instrumenter } = await import(createRequire(`${home}/`).resolve(INSTRUMENTER));
  const quiet = { debug() {}, info() {}, isDebugEnabled: () => false };
  const { files, mutants } = await new Instrumenter(quiet).instrument(
    names.map((name) => ({ name, mutate: true, content: read(name) })),
    { plugins: null, excludedMutations: [], ignorers: [] },
  );
  for (const mutant of mutants) {
    const { start, end } = mutant.location;
    const line = read(mutant.fileName).split('\n')[start.line] as string;
    const before = line.slice(start.column, start.line === end.line ? end.column : undefined);
    const change = [before, mutant.replacement].map((text) => text.replace(/\s+/g, ' ').slice(0, 100)).join('  =>  ');
    mutant.text = `${mutant.fileName}:${start.line + 1}  ${change}`;
  }
  for (const { name, content } of files) writeFileSync(join(copy, name), content);
  return mutants;
}

/** Only tests that run in this process can meet a mutant. */
const inProcess = (...patterns: string[]): string[] =>
  globSync(patterns, { cwd: copy }).filter((file) => !/support\/(?:gateway|programs)/.test(read(file)));
const suiteOf = ({ fileName }: any): string[] =>
  fileName.includes('/body/')
    ? inProcess('test/body/*.test.ts')
    : inProcess('test/policy/*.test.ts', 'test/gateway/sharing.test.ts', 'test/credentials/kind-checks.test.ts');
const rank = ({ fileName, text }: any): string =>
  `${/\/(?:address|network)\.ts$/.test(fileName) ? 0 : 1}${hash('sha256', values.seed + text)}`;

const mutants = await instrument(globSync(positionals.length > 0 ? positionals : 'src/policy/**/*.ts', { cwd: copy }));
const queue = mutants.map((mutant) => ({ ...mutant, rank: rank(mutant) })).sort((a, b) => (a.rank < b.rank ? -1 : 1));
const counts: Record<string, number> = { killed: 0, crashed: 0, survived: 0, unreached: 0 };
const deadline = performance.now() + Number(values.minutes) * 60_000;
const goesOn = (): boolean => queue.length > 0 && performance.now() < deadline;
let reach = {};

function settle(verdict: string): void {
  const { text } = queue.shift();
  counts[verdict] = (counts[verdict] as number) + 1;
  if (verdict !== 'killed') console.log(`${verdict.padEnd(9)} ${text}`);
}

while (goesOn()) {
  const batch = queue.slice(0, MUTANTS_PER_THREAD).map((mutant) => ({ id: mutant.id, suite: suiteOf(mutant) }));
  const worker = new Worker(join(ROOT, 'hack/mutate/trials.ts'), {
    workerData: { copy, batch, reach },
    env: { ...process.env, FUZZ_RUNS: '30' },
  });
  const watchdog = setTimeout(() => void worker.terminate(), TEST_LIMIT_MS);
  let trying = false;
  try {
    for await (const [message] of on(worker, 'message', { close: ['exit'] })) {
      watchdog.refresh();
      trying = message.trying === true;
      if (message.reach) reach = message.reach;
      if (message.verdict) settle(message.verdict);
      if (!goesOn()) trying = false;
      if (!goesOn()) break;
    }
  } catch (error) {
    if (!trying) throw error;
  }
  if (trying) settle('crashed');
  clearTimeout(watchdog);
  await worker.terminate();
}
const tally = Object.entries(counts).map(([verdict, count]) => `${count} ${verdict}`);
console.log(`${mutants.length - queue.length} of ${mutants.length} mutants tried: ${tally.join(', ')}`);
