// Tries mutants in one thread. Each gets freshly loaded modules and only the tests that reach it, while the libraries,
// which take longest to load, stay.
import { readFileSync } from 'node:fs';
import { registerHooks, stripTypeScriptTypes } from 'node:module';
import { parentPort, workerData } from 'node:worker_threads';
import { collected } from './collect.ts';

/** Stryker throws once a mutant has been passed this many times more often than without it, which ends most loops. */
const HIT_FACTOR = 100;

interface Reach {
  /** The mutants that loading the file passes, and those that each of its tests does, with how often. */
  readonly loading: Record<string, number>;
  readonly tests: { readonly hits: Record<string, number>; readonly ms: number }[];
}

const { copy, batch } = workerData;
const reach: Record<string, Reach> = workerData.reach;
const stryker: any = {};
Object.assign(globalThis, { __stryker__: stryker });
const sources = new Map<string, string>();
let generation = 0;
const isReloaded = (url: string): boolean => url.startsWith(`file://${copy}/`) && !url.includes('/src/api/');

registerHooks({
  resolve(specifier, context, next) {
    if (specifier === 'node:test') return next(new URL('collect.ts', import.meta.url).href, context);
    const url = /^(?:\.|file:)/.test(specifier) ? new URL(specifier, context.parentURL).href : '';
    return isReloaded(url) ? { url: `${url}?${generation}`, shortCircuit: true } : next(specifier, context);
  },
  load(url, context, next) {
    if (!isReloaded(url)) return next(url, context);
    const { pathname } = new URL(url);
    if (!sources.has(pathname)) sources.set(pathname, stripTypeScriptTypes(readFileSync(pathname, 'utf8')));
    return { format: 'module', source: sources.get(pathname), shortCircuit: true };
  },
});

const tell = (message: object): void => parentPort?.postMessage(message, []);

async function load(file: string): Promise<(() => unknown)[]> {
  collected.length = 0;
  await import(`file://${copy}/${file}`);
  return [...collected];
}

function takeHits(): Record<string, number> {
  const hits = stryker.mutantCoverage?.static ?? {};
  if (stryker.mutantCoverage) stryker.mutantCoverage.static = {};
  return hits;
}

/** Runs a file without any mutant. A failure ends the whole run. */
async function survey(file: string): Promise<Reach> {
  generation++;
  Object.assign(stryker, { activeMutant: undefined, hitCount: undefined });
  takeHits();
  const bodies = await load(file);
  const found: Reach = { loading: takeHits(), tests: [] };
  for (const body of bodies) {
    const began = performance.now();
    await body();
    found.tests.push({ hits: takeHits(), ms: performance.now() - began });
    tell({});
  }
  return found;
}

async function attempt(id: string, suite: string[]): Promise<string> {
  const trials = suite.flatMap((file) => {
    const { loading, tests } = reach[file] as Reach;
    return tests.flatMap(({ hits, ms }, at) => {
      const count = (hits[id] ?? 0) + (loading[id] ?? 0);
      return count > 0 ? { file, at, ms, count } : [];
    });
  });
  if (trials.length === 0) return 'unreached';
  generation++;
  const passes = trials.reduce((sum, { count }) => sum + count, 0);
  Object.assign(stryker, { activeMutant: id, hitCount: 0, hitLimit: 100_000 + HIT_FACTOR * passes });
  const loaded = new Map<string, (() => unknown)[]>();
  try {
    for (const { file, at } of trials.sort((a, b) => a.ms - b.ms)) {
      tell({ trying: true });
      if (!loaded.has(file)) loaded.set(file, await load(file));
      await loaded.get(file)?.[at]?.();
    }
    return 'survived';
  } catch {
    return 'killed';
  }
}

for (const { id, suite } of batch) {
  for (const file of suite) {
    if (reach[file]) continue;
    reach[file] = await survey(file);
    tell({ reach });
  }
  tell({ verdict: await attempt(id, suite) });
}
