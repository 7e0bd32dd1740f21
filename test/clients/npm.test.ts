import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer, permission } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

const BURST = Array.from({ length: 300 }, (_, index) => `@acme/part-${index}`);

function tarball(name: string): Buffer {
  const folder = join(scratchDir(), 'package');
  mkdirSync(folder);
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version: '1.0.0' }));
  return execFileSync('tar', ['-cz', '-C', join(folder, '..'), 'package']);
}

const tarballs = new Map(['@acme/site', ...BURST].map((name) => [name, tarball(name)]));
const registry = await startUpstream({
  host: 'registry.example.test',
  handler({ url, method }, response) {
    const [name, file] = decodeURIComponent(url.slice(1)).split('/-/');
    const bytes = tarballs.get(name);
    if (method !== 'GET') return response.end('{}');
    if (!bytes) return response.writeHead(404).end('{}');
    if (file) return response.end(bytes);
    const integrity = `sha512-${createHash('sha512').update(bytes).digest('base64')}`;
    const dist = { integrity, tarball: `${registry.origin}/${name}/-/package.tgz` };
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({
        name,
        'dist-tags': { latest: '1.0.0' },
        versions: { '1.0.0': { name, version: '1.0.0', dist } },
      }),
    );
  },
});
const origins = [registry.origin];
const json = { contentTypes: ['application/json'] };
const rules = [
  { name: 'metadata', methods: ['GET'], paths: ['/@acme{name}'], encodedSlash: true },
  { name: 'tarballs', methods: ['GET'], paths: ['/@acme/**'] },
  { name: 'audit', methods: ['POST'], paths: ['/-/npm/v1/security/advisories/bulk'], body: json },
];
const { gateway, home, succeeds, fails } = await startAgent(
  [...bearer('npm', TOKEN, origins), permission('npm', { credential: 'npm', origins, rules })],
  [registry],
);
writeFileSync(
  join(home, '.npmrc'),
  `registry=${registry.origin}/\n//${registry.host}:${registry.port}/:_authToken=egress-credential.npm\nupdate-notifier=false\n`,
);

function project() {
  const cwd = scratchDir();
  writeFileSync(join(cwd, 'package.json'), '{"name": "@acme/work", "version": "1.0.0"}');
  return { cwd };
}

test('npm installs a scoped package, whose escaped slash arrives as it was sent', async () => {
  const { cwd } = project();
  assert.match(await succeeds('npm', ['install', '@acme/site'], { cwd }), /found 0 vulnerabilities/);
  assert.deepEqual(readdirSync(join(cwd, 'node_modules/@acme')), ['site']);
  assert.match(takeAuthorized(registry)[0].url, /^\/@acme%2fsite$/i);
});

test('a burst of packages on many connections meets no limit', async () => {
  const { cwd } = project();
  await succeeds('npm', ['install', '--maxsockets=200', '--fetch-retries=0', ...BURST], { cwd });
  assert.equal(readdirSync(join(cwd, 'node_modules/@acme')).length, BURST.length);
  assert.deepEqual(
    gateway.events.filter(({ event, outcome }) => event === 'call' && outcome !== 'completed'),
    [],
  );
});

test('npm says why another scope is refused', async () => {
  const printed = await fails('npm', ['install', '--no-audit', '@other/site'], project());
  assert.match(printed, PATH_REFUSAL);
  assert.doesNotMatch(printed, /\[object Object\]/);
});
