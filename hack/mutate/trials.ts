// Tries mutants in one thread. Each gets fresh modules and only the tests that reach it, the likeliest killer first.
import { createRequire } from 'node:module';
import { compileFunction } from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import type { Mutant } from './bundle.ts';
import * as collector from './collect.ts';

/** A mutant throws once it has been passed this many times more often than the original was, which ends most loops. */
const PASS_FACTOR = 100;
/** A test has hung once it takes this many times its usual CPU time, beyond what loading libraries may take. */
const TIME_FACTOR = 5;
const LOADING_MS = 3000;
const SLOW_MS = 30;
const NO_MUTANT = -1;

interface Trial {
  readonly file: string;
  readonly at: number;
  readonly ms: number;
  /** How often the test, with the loading of its file, passes each mutant. */
  readonly passes: Uint32Array;
}

const { copy, code, tests, queue } = workerData as { copy: string; code: string; tests: string[]; queue: Mutant[] };
const evaluate = compileFunction(code, ['require', 'module', '$active', '$pass', '$cover']);
const library = createRequire(`${copy}/`);
const require = (name: string): unknown => (name === 'node:test' ? collector : library(name));
const tell = (message: object): void => parentPort?.postMessage(message, []);
const cpuMs = (): number => process.threadCpuUsage().user / 1000;

/** Gives the tests of a file, on modules that no other mutant has touched. */
function freshModules(active: number, hooks: { pass?: () => true; cover?: (...ids: number[]) => void }) {
  const module = { exports: {} as Record<string, () => void> };
  evaluate(require, module, active, hooks.pass, hooks.cover);
  const loaded = new Map<string, (() => Promise<unknown>)[]>();
  return (file: string) => {
    if (!loaded.has(file)) {
      collector.collected.length = 0;
      module.exports[file]?.();
      loaded.set(file, [...collector.collected]);
    }
    return loaded.get(file) ?? [];
  };
}

/** Runs each test on modules of its own, or a cache would hide what it reaches. A failure ends the whole run. */
async function survey(): Promise<Trial[]> {
  const trials: Trial[] = [];
  const size = Math.max(...queue.map(({ id }) => id)) + 1;
  for (const file of tests) {
    for (const at of freshModules(NO_MUTANT, { cover() {} })(file).keys()) {
      const passes = new Uint32Array(size);
      const cover = (...ids: number[]): void => ids.forEach((id) => (passes[id] as number)++);
      await freshModules(NO_MUTANT, { cover })(file)[at]?.();
      // Timed on a second run, which neither counts passes nor loads a library.
      const body = freshModules(NO_MUTANT, { cover() {} })(file)[at];
      const began = cpuMs();
      await body?.();
      trials.push({ file, at, ms: cpuMs() - began, passes });
    }
  }
  return trials;
}

/** Neighbouring mutants tend to die of the same test, so its recent kills bring it forward. */
const merit = new Map<Trial, number>();
const cost = (trial: Trial): number => (trial.ms + 2) / (1 + 30 * (merit.get(trial) ?? 0));

/** A slow test that passes a mutant no more often than a quick one does is slow for the sake of other code. */
function trialsFor(id: number, trials: Trial[]): Trial[] {
  const count = ({ passes }: Trial): number => passes[id] as number;
  const reaching = trials.filter(count).sort((a, b) => cost(a) - cost(b));
  if (workerData.thorough) return reaching;
  const most = Math.max(0, ...reaching.filter(({ ms }) => ms <= SLOW_MS).map(count));
  return reaching.filter((trial) => trial.ms <= SLOW_MS || count(trial) > most);
}

async function attempt({ id }: Mutant, trials: Trial[]): Promise<string> {
  const reaching = trialsFor(id, trials);
  if (reaching.length === 0) return 'unreached';
  let left = 0;
  const testsOf = freshModules(id, {
    pass() {
      if (left-- < 0) throw new Error('endless loop');
      return true;
    },
  });
  for (const trial of reaching) {
    tell({ limitMs: LOADING_MS + TIME_FACTOR * trial.ms });
    left = 100_000 + PASS_FACTOR * (trial.passes[id] as number);
    try {
      await testsOf(trial.file)[trial.at]?.();
    } catch {
      for (const [other, kills] of merit) merit.set(other, kills * 0.95);
      merit.set(trial, (merit.get(trial) ?? 0) + 1);
      return 'killed';
    }
  }
  return 'survived';
}

const trials: Trial[] = workerData.survey ?? (await survey());
tell({ survey: trials });
for (const mutant of queue) tell({ verdict: await attempt(mutant, trials) });

// Had a mutant damaged a library, the kills after it would be false.
const unharmed = freshModules(NO_MUTANT, { cover() {} });
for (const { file, at } of trials) await unharmed(file)[at]?.();
