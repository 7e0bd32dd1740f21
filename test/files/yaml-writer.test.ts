import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { readYaml } from '../../src/files/yaml-reader.ts';
import { writeYaml, yamlComment } from '../../src/files/yaml-writer.ts';
import { run, tool } from '../support/programs.ts';

const AWKWARD = [
  'no',
  'On',
  'y',
  '~',
  'null',
  '',
  '0755',
  '0o17',
  '1_000',
  '1e3',
  '0x1F',
  '12:30',
  '2030-01-01',
  '.inf',
  '<<',
  '=',
  '*',
  '/a/{b}',
  'a: b',
  'a #b',
  'a:',
  ' a',
  'a\nkind: Pod',
  '---',
  '\u0085\u2028\u202e\u009b',
  '\uFEFF\uFFFF\uFFFD',
  'é😀',
];
const texts = [
  ...AWKWARD,
  ...(await fc.sample(fc.oneof(fc.string(), fc.string({ unit: 'binary' })), { seed: 8, numRuns: 300 })),
];
const spec = {
  list: texts,
  short: texts.map((text) => [text]),
  keys: Object.fromEntries(texts.filter((text) => text !== '__proto__' && text !== '<<').map((text) => [text, text])),
};
const manifest = { apiVersion: 'example.test/v1', kind: 'Sample', metadata: { name: 'sample' }, spec };
const written = yamlComment(texts) + writeYaml(manifest, [{ field: ['spec', 'short', 0], lines: texts }]);

test('our reader gets back what was written, and finds nothing ambiguous', () => {
  const documents = readYaml(written, 'f');
  assert.deepEqual(
    documents.map(({ value }) => value),
    [manifest],
  );
  assert.deepEqual(documents[0].ambiguities, []);
  assert.doesNotMatch(written.replaceAll('\n', ''), /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u);
});

test('so does kubectl', async () => {
  const args = ['label', '--local', '-f', '-', '-o', 'json', 'a=b'];
  const { stdout, stderr } = await run(tool('kubectl'), args, { input: written, env: { KUBECONFIG: '/dev/null' } });
  assert.equal(stderr, '');
  assert.deepEqual(JSON.parse(stdout).spec, spec);
});
