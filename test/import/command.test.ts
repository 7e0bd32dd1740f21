import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { MAX_DESCRIPTION_DEPTH, readDescription } from '../../src/authoring/import/description.ts';
import { IMPORT_LABEL, MAX_RULES } from '../../src/authoring/import/openapi.ts';
import { MAX_ORIGINS } from '../../src/authoring/import/servers.ts';
import { startApiServer } from '../support/api-server.ts';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { describing, imported, posting } from './imported.ts';

const SHOP = describing({ '/orders': { get: { operationId: 'list' }, ...posting({}, 'multipart/form-data') } });
const times = (count: number, entry: (at: number) => [string, unknown]) =>
  Object.fromEntries(Array.from({ length: count }, (_, at) => entry(at)));

test('JSON in a file and YAML on standard input give the same manifests, with notes on standard error', async () => {
  const file = join(scratchDir(), 'shop.json');
  writeFileSync(file, `\ufeff${JSON.stringify(SHOP, null, '\t').replaceAll('\n', '\r\n')}`);
  const flags = [
    '--service-account',
    'clerk',
    '-n',
    'agents',
    '--credential',
    'shop',
    '--origin',
    'https://shop.example.test',
    '--network',
    '10.1.0.0/16',
  ];
  const [json, yaml, data] = await Promise.all([
    runCli(['import', 'openapi', file, ...flags]),
    runCli(['import', 'openapi', '-', ...flags], { input: stringify(SHOP) }),
    runCli(['import', 'openapi', file, ...flags, '--method', 'get', '-o', 'json']),
  ]);
  assert.equal(json.status, 0, json.stderr);
  assert.deepEqual(yaml, json);
  assert.match(json.stdout, /^---\n/);
  assert.match(
    json.stderr,
    /\[multipart\].*\n +POST \/orders\n[^]*Imported 2 of 2 operations into 1 permission on https:\/\/shop/,
  );
  const [{ metadata, spec }] = JSON.parse(data.stdout).permissions;
  assert.deepEqual(metadata, { name: 'shop', namespace: 'agents', labels: { [IMPORT_LABEL]: 'shop' } });
  assert.deepEqual(spec, {
    subjects: [{ serviceAccount: 'clerk' }],
    credential: 'shop',
    origins: ['https://shop.example.test'],
    networks: ['10.1.0.0/16'],
    rules: [{ name: 'list', methods: ['GET'], paths: ['/orders'] }],
  });
});

test('bad input prints no manifest, and exits with 2', async () => {
  const cases: [string[], object, RegExp][] = [
    [['-'], { ...SHOP, servers: [] }, /give --origin[^]*no operation could be imported/],
    [['-'], { ...SHOP, paths: {} }, /no operations under "paths"/],
    [['-', '--origin', 'https://*.example.test'], SHOP, /Expected one origin/],
    [['-', '--base-path', '/{any}'], SHOP, /Expected a path/],
    [['-', '--server-variable', 'regoin=eu'], SHOP, /no server has the variable "regoin"/],
    [['https://api.example.test/openapi.json'], SHOP, /Nothing is fetched/],
  ];
  const refuse = async ([args, description, message]: (typeof cases)[number]) => {
    const { status, stdout, stderr } = await runCli(['import', 'openapi', ...args], {
      input: JSON.stringify(description),
    });
    assert.deepEqual([status, stdout], [2, '']);
    assert.match(stderr, message);
  };
  await Promise.all(cases.map(refuse));
});

test('a file that is no description is refused with its cause', () => {
  const nested = (depth: number) => `{"openapi":"3.0.0","x":${'['.repeat(depth)}${']'.repeat(depth)}}`;
  const doubling = Array.from({ length: 40 }, (_, at) => `a${at + 1}: &a${at + 1} [*a${at}, *a${at}]`).join('\n');
  assert.equal(readDescription(nested(MAX_DESCRIPTION_DEPTH - 2), 'f').version, '3.0');
  for (const [text, message] of [
    ['```yaml\nopenapi: 3.0.0\n```', /f:1: this is a Markdown code fence/],
    ['', /no "openapi" or "swagger" field/],
    ['openapi: 4.0.0', /"4.0.0" is not 2.0, 3.0 or 3.1/],
    ['{"openapi": "3.0.0",\n"paths": {},\n"paths": {}}', /f:3: this key is given twice/],
    ['openapi: 3.0.0\n---\nopenapi: 3.0.0', /2 documents/],
    [nested(MAX_DESCRIPTION_DEPTH + 1), /f:1: .*nesting/],
    ['openapi: 3.0.0\nx: &x [*x]', /alias/],
    [`openapi: 3.0.0\na0: &a0 [1]\n${doubling}`, /aliases expand too far/],
  ] as const) {
    assert.throws(() => readDescription(text, 'f'), message);
  }
});

test('what is malformed is left out and named', () => {
  const paths = {
    '/a': { get: { security: { key: [] } }, GET: {}, put: 'x', post: {} },
    '/b': { $ref: 'b.yaml' },
    '/c': 7,
    'x-note': 1,
  };
  const { notes, permissions } = imported(describing(paths));
  assert.deepEqual(notes, [
    'malformed /a',
    'broken-reference /b',
    'malformed /c',
    'malformed GET /a',
    'malformed PUT /a',
  ]);
  assert.deepEqual(
    permissions[0].spec.rules.map(({ name }) => name),
    ['post-a'],
  );
});

test("a description's text stays text in names, comments and on the terminal", async () => {
  const odd = 'x\n---\nkind: Secret\u001b[2J\u2028#';
  const operation = {
    operationId: odd,
    security: [{ [odd]: [odd] }],
    ...posting({ properties: { [odd]: { [odd]: 1, $ref: odd } } }).post,
  };
  const description = describing({ '/a': { post: operation, put: operation } }, { info: { title: odd } });
  assert.deepEqual(
    imported(description).permissions.map(({ kind }) => kind),
    ['EgressPermission'],
  );
  const { stdout, stderr } = await runCli(['import', 'openapi', '-'], { input: JSON.stringify(description) });
  assert.doesNotMatch(stdout + stderr, /[\u001b\u2028]|^kind: Secret/m);
});

test('output is split at the limits of a permission', () => {
  const count = (paths: object) => imported(describing(paths)).permissions.length;
  const plain = (total: number) => times(total, (at) => [`/p${at}`, { get: {} }]);
  const hosted = (total: number) =>
    times(total, (at) => [`/p${at}`, { get: { servers: [{ url: `https://h${at}.example.test` }] } }]);
  assert.deepEqual(
    [plain(MAX_RULES), plain(MAX_RULES + 1), hosted(MAX_ORIGINS), hosted(MAX_ORIGINS + 1)].map(count),
    [1, 2, 1, 2],
  );
});

test('kubectl applies a large import, and prunes what a smaller one no longer has', async (t) => {
  const api = await startApiServer();
  t.after(() => api.stop());
  // kubectl's copy spells each "<" with six characters.
  const schema = { properties: { a: { enum: ['<'.repeat(3000), null] }, b: { const: null }, n: { maximum: 2 ** 63 } } };
  const shop = (total: number) => imported(describing(times(total, (at) => [`/p${at}`, posting(schema)])));
  const selector = ['-n', 'default', '-l', `${IMPORT_LABEL}=shop`];
  const pruning = ['--prune', '--prune-allowlist', 'egress-warden.dev/v1alpha1/EgressPermission'];
  for (const [total, parts] of [
    [30, 3],
    [12, 1],
  ]) {
    const { yaml, permissions } = shop(total);
    const applied = await api.kubectl(['apply', '-f', '-', ...selector, ...pruning], { input: yaml });
    assert.equal(applied.code, 0, applied.stderr);
    const { items } = JSON.parse((await api.kubectl(['get', 'egresspermissions', ...selector, '-o', 'json'])).stdout);
    assert.equal(items.length, parts);
    assert.deepEqual(
      items.map(({ spec }) => spec),
      permissions.map(({ spec }) => spec),
    );
  }
});
