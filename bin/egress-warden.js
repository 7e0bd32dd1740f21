#!/usr/bin/env node
// Plain, old syntax, so that any Node gets as far as the version check.
const [major, minor] = process.versions.node.split('.').map(Number);
if (major < 24 || (major === 24 && minor < 9)) {
  console.error(`egress-warden needs Node.js 24.9 or newer, and this is ${process.version}.`);
  process.exit(2);
}
void Promise.all([import('node:module'), import('node:os')]).then(([{ enableCompileCache }, { homedir }]) => {
  // Not in the shared temporary folder, where another user could plant code.
  enableCompileCache(`${process.env.XDG_CACHE_HOME || `${homedir()}/.cache`}/egress-warden`);
  return import('../dist/cli/main.js');
});
