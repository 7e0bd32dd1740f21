#!/usr/bin/env node
// Plain, old syntax, so that any Node gets as far as the version check.
if (Number.parseInt(process.versions.node, 10) < 24) {
  console.error(`egress-warden needs Node.js 24 or newer, and this is ${process.version}.`);
  process.exit(2);
}
void import('../dist/cli/main.js');
