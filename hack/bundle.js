// Bundles `check` and `--help` with their libraries into dist/bundle/. Loading hundreds of modules one by one takes
// longer than the work. The other commands are not bundled, so the gateway runs its libraries as they are installed.
import { mkdirSync, readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ENTRY = 'program.cjs';
const LAZY_LIBRARIES = join(ROOT, 'src/policy/body/libraries.ts');
const REQUIRED = /\brequire\('(?!node:)(.+?)'\)/g;
const PACKAGE = /^.*node_modules[/\\](?:@[^/\\]+[/\\])?[^/\\]+/;
/** Its bare text, for the packages that only name it. */
const APACHE_LICENCE = join(ROOT, 'node_modules/typescript/LICENSE');

const read = (...path) => readFileSync(join(...path), 'utf8');
const chunkOf = (library) => library.replace(/^@/, '').replace(/\W/g, '-');

const plugin = {
  name: 'check-only',
  resolveDynamicImport: (specifier) => (specifier === './check.ts' ? null : { id: specifier, external: true }),
  // Each library that is loaded on first use stays so, as a file of its own.
  transform(code, id) {
    if (id !== LAZY_LIBRARIES) return null;
    return code
      .replace(/^.*\bcreateRequire\b.*$/gm, '')
      .replace(REQUIRED, (_, library) => `require('./${chunkOf(library)}.cjs')`);
  },
};

/** CommonJS, since Node takes longer to start its loader of ES modules than to load all of this. */
async function chunksOf(input, plugins = []) {
  const { output } = await build({
    input,
    plugins,
    cwd: ROOT,
    platform: 'node',
    external: /^\.\/[\w-]+\.cjs$/,
    makeAbsoluteExternalsRelative: false,
    write: false,
    // A warning is an import that was not found, or code that would behave differently.
    onLog: (level, log, report) => report(level === 'warn' ? 'error' : level, log),
    checks: { pluginTimings: false },
    output: {
      format: 'cjs',
      strict: true,
      entryFileNames: '[name].cjs',
      chunkFileNames: '[name].cjs',
      minify: { compress: false, mangle: false },
    },
  });
  return output;
}

/** Some packages have no licence file, and say it at the top of each module. */
function licenceOf([folder, modules]) {
  const { name, version, license } = JSON.parse(read(folder, 'package.json'));
  const files = readdirSync(folder).filter((file) => /^(?:licen[cs]e|notice)/i.test(file));
  const heads = modules.flatMap((id) => /^\/\/ Copyright.*\n(?:\/\/(?: (?!@).*)?\n)*/m.exec(read(id)) ?? []);
  const texts = [...files.map((file) => read(folder, file)), ...new Set(heads)];
  if (files.length === 0 && !license.includes('Apache-2.0')) throw new Error(`${name} comes without its licence.`);
  return [`${name} ${version}, under ${license}`, ...texts].join('\n\n');
}

function licences(chunks) {
  const modules = chunks.flatMap(({ moduleIds }) => moduleIds).filter((id) => PACKAGE.test(id));
  const folders = [...new Set(modules.map((id) => PACKAGE.exec(id)[0]))].sort((a, b) => (a < b ? -1 : 1));
  const packages = folders.map((folder) => [folder, modules.filter((id) => PACKAGE.exec(id)[0] === folder)]);
  return [...packages.map(licenceOf), read(APACHE_LICENCE)].join(`\n\n${'='.repeat(80)}\n`);
}

const folder = join(ROOT, 'dist/bundle');
const started = new Date();
const libraries = [...read(LAZY_LIBRARIES).matchAll(REQUIRED)].map(([, library]) => library);
const chunks = [
  ...(await chunksOf(Object.fromEntries(libraries.map((library) => [chunkOf(library), library])))),
  ...(await chunksOf({ program: 'src/cli/program.ts' }, [plugin])),
];

// In a checkout, other commands may be loading these. Each file appears whole, and the entry last.
mkdirSync(folder, { recursive: true });
const files = [{ fileName: 'LICENSES.txt', code: licences(chunks) }, ...chunks];
for (const { fileName, code } of files.toSorted((a, b) => (a.fileName === ENTRY) - (b.fileName === ENTRY))) {
  const partial = join(folder, `${process.pid}.partial`);
  writeFileSync(partial, code);
  // A source that was edited meanwhile must count as newer.
  utimesSync(partial, started, started);
  renameSync(partial, join(folder, fileName));
}
