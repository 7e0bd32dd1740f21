import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parseAllDocuments, stringify } from 'yaml';
import { loadPolicy, loadSomePolicy } from '../../src/files/policy.ts';
import { MAX_ALIAS_EXPANSIONS, readYaml } from '../../src/files/yaml-reader.ts';
import { scratchDir } from '../support/scratch.ts';

const CLEAN = `apiVersion: v1
kind: Secret
metadata:
  name: tracker
  labels: {egress-warden.dev/credential: "true"}
stringData:
  token: hunter2
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressCredential
metadata: {name: tracker}
spec:
  expiresAt: "2099-01-01T00:00:00Z"
  origins: [https://api.example.test]
  bearer:
    token: {name: tracker, key: token}
---
apiVersion: egress-warden.dev/v1alpha1
kind: EgressPermission
metadata: {name: issues}
spec:
  subjects:
    - serviceAccount: triage
  credential: tracker
  origins: [https://api.example.test]
  rules:
    - name: read
      methods: [GET]
      paths: [/issues]
    - name: labels
      methods: [GET]
      paths: [/labels]
`;

const OBJECTS = parseAllDocuments(CLEAN).map((document) => document.toJS());

function folderWith(files: Record<string, string | Uint8Array>): string {
  const dir = scratchDir();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  return dir;
}

async function meaning(...paths: string[]) {
  const { snapshot, objects } = await loadPolicy(paths);
  const specs = [...snapshot.permissions, ...snapshot.credentials].map(([key, { spec }]) => [key, spec]);
  return { specs, secret: objects.get('Secret default/tracker')?.secret };
}

const read = (content: string | Uint8Array) => meaning(join(folderWith({ 'p.yaml': content }), 'p.yaml'));
const expected = await read(CLEAN);
const edit = (from: string, to: string) => {
  assert.ok(CLEAN.includes(from));
  return CLEAN.replace(from, () => to);
};

test('a missing namespace means default', () => {
  assert.deepEqual(
    expected.specs.map(([key]) => key),
    ['default/issues', 'default/tracker'],
  );
  assert.deepEqual(expected.secret, new Map([['token', 'hunter2']]));
});

const exported = OBJECTS.map((object) => ({
  ...object,
  metadata: {
    ...object.metadata,
    namespace: 'default',
    uid: 'u',
    resourceVersion: '7',
    creationTimestamp: null,
    annotations: { a: '{}\n' },
  },
  ...(object.spec
    ? { status: { conditions: [] } }
    : { type: 'Opaque', stringData: undefined, data: { token: btoa('hunter2') } }),
}));

for (const [name, content] of Object.entries({
  'a byte-order mark': `\uFEFF${CLEAN}`,
  'files with byte-order marks, joined': CLEAN.replaceAll('---\n', '---\n\uFEFF'),
  CRLF: CLEAN.replaceAll('\n', '\r\n'),
  'empty documents and comments': `# top\n---\n---\n# none\n---\n${CLEAN.replaceAll('---\n', '...\n--- # next\n')}---\n`,
  'a YAML 1.1 directive and a bare time': `%YAML 1.1\n---\n${edit('"2099-01-01T00:00:00Z"', '2099-01-01T00:00:00Z')}`,
  'anchors and a merge': edit('- name: read', '- &read\n      name: read').replace(
    '- name: labels\n      methods: [GET]',
    '- <<: *read\n      name: labels',
  ),
  'a List in JSON with tabs': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: OBJECTS }, undefined, '\t'),
  'a JSON array': JSON.stringify(OBJECTS),
  'what kubectl get prints': stringify({
    apiVersion: 'v1',
    items: exported,
    kind: 'List',
    metadata: { resourceVersion: '' },
  }),
  'an empty List': `${CLEAN}---\n{apiVersion: v1, kind: List, items: null}`,
  'stringData over data': edit('stringData:', 'data: {token: b2xk}\nstringData:'),
  'an empty namespace': edit('{name: issues}', '{name: issues, namespace: ""}'),
  'unrelated kinds in YAML 1.1': `${CLEAN}---\n{apiVersion: k8s.ovn.org/v1, kind: EgressFirewall, spec: {on: yes, mode: 0755}}`,
  "somebody else's Secret": `${CLEAN}---\n{apiVersion: v1, kind: Secret, metadata: {generateName: x-}, data: {a: '!'}}`,
})) {
  test(`reads ${name} like a clean file`, async () => assert.deepEqual(await read(content), expected));
}

for (const [name, content, fault] of [
  [
    'a key given twice',
    edit('paths: [/issues]', 'paths: [/issues]\n      paths: [/**]'),
    /:30: this key is given twice/,
  ],
  [
    'an object given twice',
    `${CLEAN}---\n${stringify(OBJECTS[2])}`,
    /:34: EgressPermission default\/issues is also written at .*:18/,
  ],
  [
    'a YAML 1.1 boolean',
    edit('[/issues]', '[/issues]\n      cookies: no'),
    /:30: spec.rules\[0\].cookies: is a boolean in YAML 1.1/,
  ],
  [
    'a YAML 1.1 boolean as a key',
    edit('[/issues]', '[/issues]\n      body: {schema: {properties: {n: {}}}}'),
    /:30: .*properties.n: is a boolean/,
  ],
  ['an octal number', edit('[/issues]', '[/issues]\n      response: {maxBytes: 0755}'), /:30: .*read differently/],
  [
    'a number that would be rounded',
    edit('[/issues]', '[/issues]\n      body: {schema: {const: 9007199254740993}}'),
    /:30: .*held exactly/,
  ],
  [
    'a key before a merge that has it too',
    edit('- name: read', '- &read\n      name: read').replace('methods: [GET]\n      paths: [/labels]', '<<: *read'),
    /:31: spec.rules\[1\].name: is also set by the "<<"/,
  ],
  [
    'a misspelt kind',
    edit('kind: EgressPermission', 'kind: EgressPermision'),
    /:19: kind: must be EgressPermission or/,
  ],
  [
    'a misspelt group',
    edit('egress-warden.dev/v1alpha1', 'egres-warden.dev/v1alpha1'),
    /:9: apiVersion: must be egress-warden.dev\/v1alpha1/,
  ],
  ['a misspelt Secret', edit('kind: Secret', 'kind: secret'), /:2: kind: must make this a Secret/],
  [
    'a misspelt namespace',
    edit('{name: issues}', '{name: issues, namepsace: x}'),
    /:20: metadata.namepsace: is not a known field/,
  ],
  ['a field indented too little', `${CLEAN}expiresAt: "2020-01-01T00:00:00Z"`, /:33: expiresAt: is not a known field/],
  ['a stray document marker', `${CLEAN}---\n      approval: {}`, /:34: apiVersion: is required/],
  [
    'an unknown field',
    edit('[/labels]', '[/labels]\n      aproval: {}'),
    /:33: spec.rules\[1\].aproval: is not a known field/,
  ],
  ['a bad path', edit('[/labels]', '\n        - /a\n        - /*/b'), /:34: spec.rules\[1\].paths\[1\]/],
  ['a label that is not text', edit('"true"', 'true'), /:5: .*put it in quotes/],
  ['a tab', edit('  credential:', '\tcredential:'), /:24: a tab/],
  [
    'an unrendered template',
    edit('credential: tracker', 'credential: {{ .Values.name }}'),
    /:24: .*render a template first/,
  ],
  ['an alias inside its anchor', edit('[/labels]', '&a [*a]'), /:32: an alias is inside its own anchor/],
  ['a Markdown fence', `\`\`\`yaml\n${CLEAN}\`\`\``, /:1: this is a Markdown code fence/],
  ['a no-break space', edit('credential: tracker', 'credential:\u00a0tracker'), /:24: a no-break space/],
  ['a comment in JSON', `// policy\n${JSON.stringify(OBJECTS[2], undefined, 2)}`, /:1: JSON has no comments/],
  ['UTF-16', Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'), /:1: this is not UTF-8/],
  ['Latin-1', Buffer.from(edit('hunter2', 'hunter2é'), 'latin1'), /:7: this is not UTF-8/],
] as const) {
  test(`names the file, line and cause of ${name}`, () =>
    assert.rejects(read(content), { message: new RegExp(`p\\.yaml${fault.source}`) }));
}

test("no message quotes a Secret's value, however it is miswritten", async () => {
  const values = [
    '*hunter2',
    '!hunter2',
    '&hunter2',
    '@hunter2',
    '"hunter2\\q"',
    '"hunter2',
    '|hunter2',
    '{hunter2}',
    '[hunter2]',
    'hunter2: x',
    '{hunter2: no}',
    '!!binary hunter2',
    '20240102',
    '0123',
  ];
  const contents = [
    ...values.map((value) => edit('hunter2', value)),
    edit('stringData', 'data'),
    edit('stringData:\n  token: hunter2', 'stringData: {token:hunter2}'),
    edit('stringData:\n  token: hunter2', 'stringData: {token: a,hunter2}'),
    edit('stringData:\n  token: hunter2', 'stringData: hunter2'),
  ];
  for (const content of contents) {
    await assert.rejects(
      read(content),
      ({ message }) => /p\.yaml:\d+: /.test(message) && !/hunter2|20240102|0123/.test(message),
      content,
    );
  }
});

test('aliases may expand up to the limit', () => {
  const text = (uses: number) => `a: &a x\nb: [${'*a,'.repeat(uses)}]`;
  assert.equal(readYaml(text(MAX_ALIAS_EXPANSIONS), 'f').length, 1);
  assert.throws(() => readYaml(text(MAX_ALIAS_EXPANSIONS + 1), 'f'), /f:1: aliases expand more than/);
});

test('a folder gives its manifests once, and nothing hidden, nested or of another sort', async () => {
  const dir = folderWith({
    'a.yml': stringify(OBJECTS[0]),
    'b.JSON': JSON.stringify(OBJECTS.slice(1)),
    'values.yaml': 'replicas: 2',
    '.#a.yaml': '{',
    'a.yaml~': CLEAN,
    'keys.yaml.age': 'needs a key that offline commands do not have',
  });
  mkdirSync(join(dir, 'old'));
  writeFileSync(join(dir, 'old/p.yaml'), CLEAN);
  assert.deepEqual(await meaning(dir, join(dir, 'a.yml')), expected);
  await assert.rejects(meaning(join(dir, 'values.yaml')), /values.yaml:1: apiVersion: is required/);
});

test('reports the faults of every file at once', async () => {
  const dir = folderWith({ 'a.yaml': edit('[GET]', '[get]'), 'b.yaml': 'a: [' });
  await assert.rejects(loadPolicy([dir, join(dir, 'gone')]), ({ faults }) => {
    assert.deepEqual(
      faults.map((fault) => fault.slice(dir.length + 1).split(': ')[0]),
      ['gone', 'b.yaml:1', 'a.yaml:28'],
    );
    return true;
  });
});

test('lint and test do not take an empty file for a sound policy', async () => {
  await assert.rejects(loadSomePolicy([folderWith({ 'p.yaml': '' })]), /there is no EgressPermission/);
});
