import assert from 'node:assert/strict';
import { cpSync, globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse, parseAllDocuments } from 'yaml';
import { generatedFiles } from '../../hack/generate/files.ts';
import { run, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const root = join(import.meta.dirname, '../..');
const files = generatedFiles();
const crdFiles = [...files.keys()].filter((path) => path.startsWith('crds/'));

test('the generated files are current', () => {
  for (const [path, text] of files) {
    assert.ok(readFileSync(join(root, path), 'utf8') === text, `${path} is out of date: run "npm run generate"`);
  }
  assert.deepEqual(globSync('crds/*', { cwd: root }).sort(), crdFiles.toSorted());
});

test('the reference says what every field that people write means', () => {
  const rows = files.get('docs/reference.md')!.split('## EgressApproval')[0].split('\n');
  assert.ok(rows.some((row) => row.startsWith('| `spec.rules[].body.git.refs` | list of string, at most 256 | yes |')));
  const unexplained = rows.filter((row) => row.startsWith('| `spec.') && row.endsWith('|  |'));
  assert.deepEqual(unexplained, []);
});

test('Helm renders the same CRDs, braces in descriptions included, and keeps them on uninstall', async () => {
  const chart = scratchDir();
  mkdirSync(join(chart, 'templates'));
  writeFileSync(join(chart, 'Chart.yaml'), 'apiVersion: v2\nname: crds\nversion: 1.0.0\n');
  cpSync(join(root, 'charts/egress-warden/templates/crds.yaml'), join(chart, 'templates/crds.yaml'));
  const { stdout, stderr } = await run(tool('helm'), ['template', chart]);
  const rendered = parseAllDocuments(stdout).map((document) => document.toJS());
  const expected = crdFiles.map((path) => parse(files.get(path)!));
  for (const { metadata } of expected) metadata.annotations = { 'helm.sh/resource-policy': 'keep' };
  assert.deepEqual(rendered, expected, stderr);
  assert.match(stdout, /\{\{ CEL \}\}/);
});
