#!/usr/bin/env node
// Plain, old syntax, so that any Node gets as far as the version check.
const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 24 || (major === 24 && minor < 9)) {
  console.error(`egress-warden needs Node.js 24.9 or newer, and this is ${process.version}.`);
  process.exit(2);
}
// Not in the shared temporary folder, where another user could plant code.
const cache = `${process.env.XDG_CACHE_HOME || `${require('node:os').homedir()}/.cache`}/egress-warden`;
if (['check', '--help', '-h'].includes(process.argv[2])) {
  // `check --help` runs little of the code, and must not leave a cache for `check` that has no more than that.
  const use = process.argv.some((word) => word === '--help' || word === '-h') ? 'help' : 'check';
  void require('./load-bundle.js')(`${cache}/${use}`).runCommandLine();
} else {
  require('node:module').enableCompileCache(cache);
  void import('../dist/cli/main.js');
}
