// Builds dist/ for the package and the image. npm runs it under whichever Node it has, so it is plain JavaScript.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, rmSync, statSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });

// `npm pack` on a fresh clone arrives here with nothing installed.
if (!existsSync('node_modules/.bin/tsc') || !existsSync('node_modules/rolldown')) run('hack/run', 'true');
rmSync('dist', { recursive: true, force: true });
run('node_modules/.bin/tsc', '--noCheck');
cpSync('src', 'dist', {
  recursive: true,
  filter: (path) => statSync(path).isDirectory() || !/(\.ts|tsconfig\.json)$/.test(path),
});
run(process.execPath, 'hack/bundle.js');
