// Stryker writes every mutant into the source behind a switch, and esbuild makes one function body of that and the tests.
// Calling it again gives fresh modules without compiling anything, and libraries stay loaded.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import { scratchDir } from '../../test/support/scratch.ts';

const TOOLS = ['@stryker-mutator/instrumenter@10.3.0', 'esbuild@0.28.2'];

export interface Mutant {
  readonly id: number;
  readonly file: string;
  /** Its place and its change, as the report prints them. */
  readonly text: string;
}

function installTools(): (name: string) => Promise<any> {
  const home = scratchDir();
  const install = ['install', '--prefix', home, '--ignore-scripts', '--no-audit', '--no-fund', '--loglevel=error'];
  execFileSync('npm', [...install, ...TOOLS], { stdio: ['ignore', 2, 2] });
  return (name) => import(createRequire(`${home}/`).resolve(name));
}

function describe({ id, fileName, location: { start, end }, replacement }: any, source: string): Mutant {
  const lines = source.split('\n').slice(start.line, end.line + 1);
  lines.push((lines.pop() as string).slice(0, end.column));
  const sides = [lines.join(' ').slice(start.column), replacement as string];
  const change = sides.map((text) => text.replace(/\s+/g, ' ').slice(0, 160)).join('  =>  ');
  return { id: Number(id), file: fileName, text: `${fileName}:${start.line + 1}:${start.column + 1}  ${change}` };
}

/** Stryker's switches are calls, which make a hot loop many times slower than a comparison does. */
const inlineSwitches = (code: string): string =>
  code
    .replace(/stryMutAct_9fa48\("(\d+)"\)/g, '($active === $1 && $pass())')
    .replace(/stryCov_9fa48\((".*?")\)/g, (_, ids) => `($active < 0 && $cover(${ids.replaceAll('"', '')}))`);

/** `code` takes `require`, `module`, `$active`, `$pass` and `$cover`, and exports a loader for each test file. */
export async function bundleMutants(root: string, sources: string[], tests: string[]) {
  const tool = installTools();
  const { Instrumenter } = await tool('@stryker-mutator/instrumenter');
  const read = (file: string): string => readFileSync(join(root, file), 'utf8');
  const quiet = { debug() {}, info() {}, isDebugEnabled: () => false };
  const { files, mutants } = await new Instrumenter(quiet).instrument(
    sources.map((name) => ({ name, mutate: true, content: read(name) })),
    { plugins: null, excludedMutations: [], ignorers: [] },
  );
  const switched = new Map<string, string>(files.map(({ name, content }: any) => [name, inlineSwitches(content)]));
  const setup = (build: any): void => {
    // Its schemas are slow to make and hold no mutant.
    build.onResolve({ filter: /\/api\/[^/]+\.ts$/ }, ({ resolveDir, path }: any) => ({
      path: join(resolveDir, path),
      external: true,
    }));
    build.onLoad({ filter: /\.ts$/ }, ({ path }: any) => {
      const name = relative(root, path);
      const url = JSON.stringify(pathToFileURL(path));
      return { loader: 'ts', contents: (switched.get(name) ?? read(name)).replaceAll('import.meta.url', url) };
    });
  };
  const loaders = tests.map((file) => `'${file}': () => require('./${file}')`);
  const { build } = await tool('esbuild');
  const { outputFiles } = await build({
    stdin: { contents: `module.exports = { ${loaders.join(', ')} };`, resolveDir: root },
    bundle: true,
    write: false,
    platform: 'node',
    packages: 'external',
    banner: { js: '"use strict";' },
    plugins: [{ name: 'mutants', setup }],
  });
  return {
    code: outputFiles[0].text as string,
    mutants: (mutants as any[]).map((mutant) => describe(mutant, read(mutant.fileName))),
  };
}
