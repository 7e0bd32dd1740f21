import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describing, FORM, imported, multipart, posting } from './imported.ts';

const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
const object = (properties: object, more = {}) => ({ type: 'object', properties, ...more });
const string = { type: 'string' };

function assertBodies(policy: ReturnType<typeof imported>, allowed: unknown[], refused: unknown[]) {
  for (const body of allowed) assert.equal(policy.judge('POST /a', { body }), 'allow', JSON.stringify(body));
  for (const body of refused) assert.equal(policy.judge('POST /a', { body }), 'schema-failed', JSON.stringify(body));
}

const withSchemas = (schema: unknown, schemas: object = {}, more = {}) =>
  imported(describing({ '/a': posting(schema) }, { components: { schemas }, ...more }));

test('allOf, readOnly and recursion', () => {
  const policy = withSchemas(
    { allOf: [ref('Node'), { required: ['id', 'name'] }, object({ extra: string })] },
    {
      Node: object({ id: ref('Id'), name: string, children: { type: 'array', items: ref('Node') } }),
      Id: { ...string, readOnly: true },
    },
  );
  assertBodies(
    policy,
    [
      { name: 'a', extra: 'b' },
      { name: 'a', children: [{ children: [{ name: 'c' }] }] },
    ],
    [{}, { name: 'a', id: '1' }, { name: 'a', other: 1 }, { name: 'a', children: [{ children: [{ extra: 'c' }] }] }],
  );
  assert.deepEqual(policy.notes, []);
});

test('nullable, in each place that descriptions put it', () => {
  const fields = {
    a: { ...string, nullable: true },
    b: { ...string, enum: ['x'], nullable: true },
    c: { allOf: [ref('Thing')], nullable: true },
    d: { ...ref('Thing'), nullable: true },
    e: { ...string, 'x-nullable': true },
    f: { const: null },
    g: string,
  };
  assertBodies(
    withSchemas(object(fields), { Thing: object({ n: string }) }),
    [
      { a: null, b: null, c: null, d: null, e: null, f: null },
      { b: 'x', c: { n: '' } },
    ],
    [{ g: null }, { b: 'y' }, { c: { other: 1 } }, { f: 1 }],
  );
});

test('what stands beside a reference counts from 3.1 on', () => {
  const schema = object({ n: { ...ref('N'), maximum: 5 } });
  assertBodies(withSchemas(schema, { N: { type: 'integer' } }), [{ n: 6 }], [{ n: 'a' }]);
  assertBodies(withSchemas(schema, { N: { type: 'integer' } }, { openapi: '3.1.0' }), [{ n: 5 }], [{ n: 6 }]);
});

test('branches may overlap, but fields that exclude each other still do', () => {
  assertBodies(
    withSchemas({ oneOf: [object({ a: string }), object({ b: string })] }),
    [{ a: '' }, { b: '' }],
    [{ c: '' }],
  );
  const either = object({ a: string, b: string }, { oneOf: [{ required: ['a'] }, { required: ['b'] }] });
  assertBodies(withSchemas(either), [{ a: '' }], [{ a: '', b: '' }, {}]);
});

test('$recursiveRef, 64-bit bounds, and fields named like keywords', () => {
  const Filter = object(
    {
      not: { $recursiveRef: '#' },
      n: { type: 'integer', minimum: '0', exclusiveMinimum: true, maximum: 2 ** 63 },
      description: string,
      on: string,
      'x-a': string,
    },
    { $recursiveAnchor: true },
  );
  const policy = withSchemas(ref('Filter'), { Filter });
  assertBodies(
    policy,
    [{ not: { not: { n: 2 ** 52 } }, description: '', on: '', 'x-a': '' }],
    [{ not: { m: 1 } }, { n: 0 }, { n: 1e30 }],
  );
  assert.deepEqual(policy.notes, []);
});

test('a keyword that cannot be checked is reported, and the rest of the schema holds', () => {
  for (const odd of [{ pattern: '^(?!a)' }, { min_items: 1 }, { maxLength: 'three' }, { enum: [] }]) {
    const policy = withSchemas(object({ a: ref('A') }), { A: { ...string, ...odd } });
    assertBodies(policy, [{ a: 'abcd' }], [{ a: 1 }, { b: '' }]);
    assert.deepEqual(policy.notes, ['keyword-dropped POST /a']);
    assert.match(policy.yaml, /# wider: a schema keyword .* in A\)\n +- name: post-a/);
  }
});

test('a reference that leads nowhere, to a file or to a URL allows nothing in its place', () => {
  for (const $ref of ['#/components/schemas/None', 'other.yaml#/A', 'https://schemas.example.test/a.json']) {
    const policy = withSchemas(object({ a: { $ref }, b: string }));
    assertBodies(policy, [{ b: '' }], [{ a: {} }]);
    assert.deepEqual(policy.notes, ['broken-reference POST /a']);
  }
  const form = imported(describing({ '/a': posting({ $ref: 'form.yaml' }, FORM) }));
  assert.deepEqual(
    [form.judge('POST /a', { body: 'a=1' }), form.notes],
    ['body-not-allowed', ['broken-reference POST /a']],
  );
  const loop = { $ref: '#/components/requestBodies/Loop' };
  const policy = imported(
    describing({ '/a': { post: { requestBody: loop } } }, { components: { requestBodies: { Loop: loop } } }),
  );
  assert.deepEqual(
    [policy.judge('POST /a', { body: {} }), policy.notes],
    ['body-not-allowed', ['broken-reference POST /a']],
  );
});

test('a schema that is only a loop leaves its operation out', () => {
  const { permissions, notes } = withSchemas(ref('A'), { A: object({ a: string }, { allOf: [ref('A')] }) });
  assert.deepEqual([permissions, notes], [[], ['inexpressible POST /a']]);
});

test('a schema that is too large loses its deepest levels only', () => {
  const wide = (schema: (at: number) => object) =>
    object(Object.fromEntries(Array.from({ length: 25 }, (_, at) => [`field${at}`, schema(at)])));
  const policy = withSchemas(ref('A'), { A: wide(() => wide(() => wide(() => string))) });
  assertBodies(policy, [{ field0: { field1: { any: 1 } } }], [{ field0: { other: {} } }, { field0: { field1: 1 } }]);
  assert.deepEqual(policy.notes, ['schema-cut POST /a']);
});

test('open bodies and subtypes are reported', () => {
  for (const schema of [{}, { type: 'object' }]) assert.deepEqual(withSchemas(schema).notes, ['open-body POST /a']);
  assert.deepEqual(withSchemas(object({ a: string }, { additionalProperties: true })).notes, ['open-body POST /a']);
  const Pet = object({ kind: string }, { discriminator: { propertyName: 'kind' } });
  assert.deepEqual(withSchemas(ref('Pet'), { Pet }).notes, ['subtypes POST /a']);
  assert.deepEqual(withSchemas({ allOf: [ref('Pet')] }, { Pet }).notes, []);
});

test('a body may be missing only where it is optional', () => {
  const content = { 'application/json; charset=utf-8': { schema: object({ a: string }) } };
  const { judge } = imported(
    describing({
      '/a': { post: { requestBody: { content } }, put: { requestBody: { content, required: true } }, delete: {} },
    }),
  );
  assert.deepEqual(
    [
      judge('POST /a'),
      judge('POST /a', { body: { a: '' } }),
      judge('POST /a', { body: { b: '' } }),
      judge('PUT /a'),
      judge('DELETE /a', { body: {} }),
    ],
    ['allow', 'allow', 'schema-failed', 'schema-failed', 'body-not-allowed'],
  );
});

test('a form is held to its names, nested ones too', () => {
  const items = { type: 'array', items: object({ price: string, 'a.b': string }) };
  const schema = object(
    {
      amount: { type: 'integer' },
      mode: { enum: ['test'] },
      items,
      metadata: { type: 'object' },
      id: { readOnly: true },
    },
    { required: ['amount', 'items', 'grant'] },
  );
  const policy = imported(
    describing({ '/a': posting(schema, FORM, { encoding: { items: { style: 'deepObject' } } }) }),
  );
  const sending = (rest: string) => `amount=5&grant=x&${rest}`;
  assertBodies(
    policy,
    ['mode=test', 'items[0][price]=p&items[1][a.b]=q', 'metadata[any][thing]=1', 'metadata='].map(sending),
    [
      'grant=x',
      ...[
        'mode=live',
        'other=1',
        'id=1',
        'items[0][other]=1',
        'items[0][axb]=1',
        'items[x][price]=1',
        'metadatas=1',
      ].map(sending),
    ],
  );
  assert.deepEqual(policy.notes, []);
});

test('a form of hundreds of nested fields stays within the steps of a schema', () => {
  const numbered = (stem: string, count: number) => Array.from({ length: count }, (_, at) => `${stem}_${at}`);
  const [groups, parts, leaves] = [
    numbered('payment_method', 10),
    numbered('billing_address', 12),
    numbered('postal_code', 5),
  ];
  const of = (names: string[], schema: object) => object(Object.fromEntries(names.map((name) => [name, schema])));
  const policy = imported(describing({ '/a': posting(of(groups, of(parts, of(leaves, string))), FORM) }));
  const names = groups.flatMap((group) =>
    parts.flatMap((part) => leaves.map((leaf) => `${group}[${part}][${leaf}]=1`)),
  );
  assertBodies(policy, [names.join('&')], [`${groups[0]}[${parts[0]}][other]=1`]);
});

test('a recursive form is cut short, and says so', () => {
  const schemas = { A: object(Object.fromEntries('abcdefghij'.split('').map((name) => [name, ref('A')]))) };
  const policy = imported(describing({ '/a': posting(ref('A'), FORM) }, { components: { schemas } }));
  assertBodies(policy, ['a[b][c][d][e]=1'], ['a[z]=1']);
  assert.deepEqual(policy.notes, ['schema-cut POST /a']);
});

test('a type that is not parsed is reported, or refused where it would get round the schema', () => {
  const schema = object({ a: string });
  const taking = (...types: string[]) => ({
    post: { requestBody: { content: Object.fromEntries(types.map((type) => [type, { schema }])) } },
  });
  const { judge, notes } = imported(
    describing({
      '/both': taking('application/json', 'application/xml'),
      '/xml': taking('application/xml'),
      '/any': taking('*/*'),
      '/upload': taking('multipart/mixed'),
      '/bytes': posting({ type: 'string', format: 'binary' }, 'image/png'),
    }),
  );
  const sending = (path: string, type: string) => judge(`POST ${path}`, { body: '{"b":1}', type });
  assert.deepEqual(
    [
      sending('/both', 'application/xml'),
      sending('/xml', 'application/xml'),
      sending('/any', 'text/plain'),
      sending('/any', 'application/json'),
    ],
    ['content-type-not-allowed', 'allow', 'content-type-not-allowed', 'schema-failed'],
  );
  assert.deepEqual(
    [sending('/upload', 'multipart/mixed; boundary=x'), sending('/bytes', 'image/png'), sending('/bytes', 'image/gif')],
    ['allow', 'allow', 'content-type-not-allowed'],
  );
  assert.deepEqual(notes, [
    'type-dropped POST /both',
    'unparsed-body POST /xml',
    'type-dropped POST /any',
    'multipart POST /upload',
  ]);
});

test('Swagger 2.0', () => {
  const policy = imported(`
swagger: 2.0
host: api.example.test
basePath: /v2
definitions:
  Pet: {type: object, properties: {name: {type: string}, state: {enum: [on, off]}}}
parameters:
  tags: {name: tag, in: query, type: array, items: {type: string}, collectionFormat: multi}
paths:
  /pets:
    get:
      parameters: [{$ref: '#/parameters/tags'}, {name: ids, in: query, type: array, items: {type: integer}}]
    post:
      parameters: [{name: pet, in: body, required: true, schema: {$ref: '#/definitions/Pet'}}, {name: name, in: query, type: string}]
    put:
      parameters: [{name: age, in: formData, type: integer, required: true}, {name: toys, in: formData, type: array, collectionFormat: multi}]
    patch:
      parameters: [{name: photo, in: formData, type: file}]
`);
  const { judge } = policy;
  assert.deepEqual(
    [judge('GET /v2/pets?tag=a&tag=b&ids=1,2'), judge('GET /v2/pets?ids=1&ids=2')],
    ['allow', 'query-not-allowed'],
  );
  assert.deepEqual(
    [{ state: 'on' }, { state: true }].map((body) => judge('POST /v2/pets', { body })),
    ['allow', 'schema-failed'],
  );
  assert.deepEqual(
    ['age=1&toys[0]=a', 'age=1&b=2'].map((body) => judge('PUT /v2/pets', { body })),
    ['allow', 'schema-failed'],
  );
  assert.deepEqual(
    ['photo', 'name'].map((name) => judge('PATCH /v2/pets', multipart(name))),
    ['allow', 'schema-failed'],
  );
  assert.deepEqual(
    ['name=b', 'state=off'].map((query) => judge(`POST /v2/pets?${query}`, { body: { name: 'a' } })),
    ['allow', 'query-not-allowed'],
  );
  assert.deepEqual(policy.notes, ['shadowed-field POST /pets', 'repeated-field PUT /pets']);
});
