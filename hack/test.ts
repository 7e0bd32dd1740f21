// `npm test`: every suite but those with a script of their own. Arguments name the files to run instead.
import { spawnSync } from 'node:child_process';
import { globSync } from 'node:fs';

const SEPARATE = ['test/clients/**', 'test/e2e/**', 'test/package/**', 'test/slow/**'];

const named = process.argv.slice(2);
const files = named.length > 0 ? named : globSync('test/**/*.test.ts', { exclude: SEPARATE });
const options = ['--test', '--test-concurrency=3', '--test-timeout=240000'];
process.exit(spawnSync(process.execPath, [...options, ...files], { stdio: 'inherit' }).status ?? 1);
