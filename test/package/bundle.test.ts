import assert from 'node:assert/strict';
import { cpSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { permission } from '../support/manifests.ts';
import { ROOT, run, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

// A checkout of its own, since packing empties dist/.
const checkout = scratchDir();
for (const path of ['bin', 'hack', 'src', 'package.json', 'package-lock.json', 'tsconfig.json']) {
  cpSync(join(ROOT, path), join(checkout, path), { recursive: true, preserveTimestamps: true });
}
symlinkSync(join(ROOT, 'node_modules'), join(checkout, 'node_modules'));
const bundled = (args, options?) => run(join(checkout, 'hack/egress-warden'), args, options);
const installed = (args, cache) =>
  run(process.execPath, [join(checkout, 'bin/egress-warden.js'), ...args], { env: { XDG_CACHE_HOME: cache } });

const URL = 'https://api.example.test/a';
const files = scratchDir();
function policy(name, fields) {
  const rules = [{ name: 'a', methods: ['POST'], paths: ['/a'], ...fields }];
  writeFileSync(join(files, name), JSON.stringify(permission('a', { origins: ['https://api.example.test'], rules })));
  return ['check', '-f', join(files, name), 'POST', URL];
}
const schema = policy('schema', { body: { schema: { properties: { id: { pattern: '^[a-c]+$', minLength: 2 } } } } });
const cel = policy('cel', {
  body: { contentTypes: ['application/json'] },
  conditions: [{ expression: 'body.id.lowerAscii().matches("^a") && timestamp(body.at).getFullYear() == 2030' }],
});
const graphql = policy('graphql', { body: { graphql: { queries: ['viewer'] } } });
const upload = [
  ...policy('upload', { body: { multipart: { fields: ['a'] } } }),
  '-H',
  'Content-Type: multipart/form-data; boundary=x',
];
writeFileSync(join(files, 'gzip'), gzipSync('{"id":"ab"}'));
const gzip = ['-H', 'Content-Encoding: gzip', '-H', 'Content-Type: application/json', '-d', `@${files}/gzip`];

test('the bundle answers as the source does, with and without its cache', async () => {
  const cases = [
    [0, '--help'],
    [0, 'check', '--help'],
    [2, 'check', '--no-such-flag'],
    [0, ...schema, '-d', '{"id":"ab"}'],
    [1, ...schema, '-d', '{"id":"ad"}'],
    [0, ...schema, ...gzip],
    [1, ...schema, '-d', '{"id":"ab"}', '--address', '64:ff9b::a00:1', '-o', 'json'],
    [0, ...cel, '-d', '{"id":"Ab","at":"2030-05-01T00:00:00Z"}'],
    [1, ...cel, '-d', '{"id":"Ab"}'],
    [0, ...graphql, '-d', '{"query":"{viewer{id}}"}'],
    [1, ...graphql, '-d', '{"query":"{viewer"}'],
    [0, ...upload, '-d', '--x\r\nContent-Disposition: form-data; name=a\r\n\r\n1\r\n--x--'],
    [2, ...policy('types', { methods: [], redirects: 'Follow', cookies: 'no' })],
    [2, ...policy('syntax', { conditions: [{ expression: '1 +' }] })],
  ];
  for (const [status, ...args] of cases) {
    const expected = await runCli(args);
    assert.equal(expected.status, status, expected.stdout + expected.stderr);
    assert.deepEqual(await bundled(args), expected);
    assert.deepEqual(await bundled(args), expected);
  }
});

test('the cache is reused, replaced when it is cut short, and not needed', async () => {
  const [cache, args] = [scratchDir(), [...schema, '-d', '{"id":"ab"}']];
  const expected = await bundled(args);
  const file = join(cache, 'egress-warden/check/check.cjs');
  assert.deepEqual(await installed(args, cache), expected);
  const { ino } = statSync(file);
  assert.deepEqual(await installed(args, cache), expected);
  assert.equal(statSync(file).ino, ino);

  writeFileSync(file, readFileSync(file).subarray(0, -5000));
  assert.deepEqual(await installed(args, cache), expected);
  assert.notEqual(statSync(file).ino, ino);

  assert.deepEqual(await installed(args, join(files, 'gzip')), expected);
});

test('an edit shows at once, even one that keeps the length of the source', async () => {
  const [file, args] = [join(checkout, 'src/cli/check.ts'), [...schema, '-d', '{"id":"ab"}']];
  assert.match((await bundled(args)).stdout, /^allowed by/);
  writeFileSync(file, readFileSync(file, 'utf8').replace('`allowed by', '`ALLOWED by'));
  assert.match((await bundled(args)).stdout, /^ALLOWED by/);
});

test('the bundle carries the licences of its libraries', async () => {
  await bundled(['--help']);
  const licences = readFileSync(join(checkout, 'dist/bundle/LICENSES.txt'), 'utf8');
  for (const name of ['ajv', 'commander', 'graphql', 're2js', 'yaml', 'zod']) {
    const folder = join(ROOT, 'node_modules', name);
    const file = readdirSync(folder).find((each) => /^license/i.test(each));
    assert.ok(licences.includes(readFileSync(join(folder, file), 'utf8')), name);
  }
  assert.match(licences, /^@bufbuild\/protobuf .*Copyright 2008 Google.*^Apache License/ms);
});
