import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { MAX_SCHEMA_BYTES, MAX_SCHEMA_NESTING, MAX_SCHEMA_SPAN } from '../../src/policy/body/limits.ts';
import { allowed, FORM_TYPE, judging, problemsOf, refused } from './rule.ts';

const withSchema = (schema: object) => judging({ body: { contentTypes: ['*'], schema } });
const problems = (schema: object) => problemsOf({ body: { schema } });
const having = (...names: string[]) => ({ properties: Object.fromEntries(names.map((name) => [name, {}])) });

function holds(name: string, schema: object, fitting: unknown[], failing: [unknown, RegExp][]) {
  it(name, () => {
    const judge = withSchema(schema);
    for (const body of fitting) allowed(judge(JSON.stringify(body)));
    for (const [body, detail] of failing) refused(judge(JSON.stringify(body)), 'schema-failed', detail);
  });
}

describe('an object that lists properties', () => {
  holds('is closed', having('a'), [{}, { a: { any: 1 } }], [[{ b: 1 }, /may not have "b", only "a"/]]);
  holds('opens when it says so', { ...having('a'), additionalProperties: true }, [{ b: 1 }], []);
  holds(
    'takes the keys that it requires or has a pattern for',
    { ...having('a'), required: ['b'], patternProperties: { '^x-': {} } },
    [{ b: 1, 'x-y': 1 }],
    [[{ b: 1, y: 1 }, /"y"/]],
  );
  holds(
    'is closed in lists and below other objects',
    { additionalProperties: { prefixItems: [having('a')], items: having('b') } },
    [{ list: [{ a: 1 }, { b: 1 }] }],
    [
      [{ list: [{ b: 1 }] }, /"\/list\/0" may not have "b"/],
      [{ list: [{}, { a: 1 }] }, /"\/list\/1" may not have "a"/],
    ],
  );
  holds(
    'is the sum of its allOf and $ref, at every depth',
    {
      $defs: { base: { properties: { a: {}, inner: having('x') } } },
      allOf: [{ $ref: '#/$defs/base' }, { properties: { b: {}, inner: having('y') } }],
    },
    [{ a: 1, b: 1, inner: { x: 1, y: 1 } }],
    [
      [{ c: 1 }, /"c"/],
      [{ inner: { z: 1 } }, /"\/inner" may not have "z"/],
    ],
  );
  for (const choice of ['anyOf', 'oneOf']) {
    const branch = (kind: string, field: string) => ({ properties: { kind: { const: kind }, [field]: {} } });
    holds(
      `takes keys only from the ${choice} branches that fit`,
      { required: ['kind'], [choice]: [branch('archive', 'why'), branch('move', 'to')] },
      [
        { kind: 'archive', why: 1 },
        { kind: 'move', to: 1 },
      ],
      [[{ kind: 'archive', to: 1 }, /"to"/]],
    );
  }
  holds(
    'is not closed under not, where that would allow more',
    { not: { required: ['user'], properties: { user: { properties: { role: { const: 'admin' } } } } } },
    [{ user: { role: 'guest', name: 'x' } }],
    [[{ user: { role: 'admin', name: 'x' } }, /rules out/]],
  );
  holds(
    'is not closed under if',
    JSON.parse(`{"properties": {"live": {}, "amount": {}}, "if": {"properties": {"live": {"const": true}}},
      "then": {"properties": {"amount": {"maximum": 5}}}, "else": {"properties": {"note": {}}}}`),
    [
      { live: true, amount: 5 },
      { live: false, amount: 9, note: 1 },
    ],
    [
      [{ live: true, amount: 9 }, /"\/amount" must be <= 5/],
      [{ live: true, note: 1 }, /"note"/],
    ],
  );
  holds(
    'is closed through recursion',
    { properties: { children: { items: { $ref: '#' } } } },
    [{ children: [{ children: [] }] }],
    [[{ children: [{ children: [{ x: 1 }] }] }, /children\/0\/children\/0/]],
  );
});

holds(
  'a keyword implies its type',
  {
    properties: {
      amount: { maximum: 5 },
      url: { pattern: '^https:' },
      either: { anyOf: [{ maximum: 5 }, { const: 'x' }] },
    },
  },
  [{ amount: 5, url: 'https:', either: 'x' }],
  [
    [{ amount: '9' }, /"\/amount" must be number/],
    [{ url: ['http:'] }, /must be string/],
    [{ either: '9' }, /must be number/],
    [[{ amount: 9 }], /body must be object/],
  ],
);

holds(
  'another letter case does not pass an open schema',
  {
    properties: { amount: { maximum: 5 } },
    additionalProperties: true,
    not: { required: ['user'], properties: { user: { required: ['admin'] } } },
  },
  [{ Other: 1, user: { Name: 1 } }],
  [
    [{ AMOUNT: 9 }, /"AMOUNT" could be read as "amount"/],
    [{ user: { Admin: true } }, /"Admin" could be read as "admin"/],
    [{ uſer: { admin: true } }, /could be read as "user"/],
  ],
);

holds(
  "OpenAPI's dialects and annotations are understood",
  {
    $schema: 'http://json-schema.org/draft-07/schema#',
    'x-internal': true,
    definitions: {
      'a/b c': { type: 'string', nullable: true, format: 'hostname', example: { $ref: 'x' }, pattern: '^\\u0061+$' },
    },
    properties: {
      id: { $ref: '#/definitions/a~1b%20c', description: 'x' },
      price: { type: 'number', minimum: 0, exclusiveMinimum: true, multipleOf: 0.01 },
      pair: { items: [{ type: 'string' }], additionalItems: false },
      set: { uniqueItems: true },
    },
    dependencies: { pair: ['id'] },
  },
  [
    { id: null, price: 19.99 },
    { id: 'aa', pair: ['x'], set: [1, '1', { a: 1 }, { a: 2 }] },
  ],
  [
    [{ id: 'b' }, /pattern/],
    [{ price: 0 }, /> 0/],
    [{ price: 0.015 }, /multiple/],
    [{ id: 'a', pair: ['x', 'y'] }, /pair/],
    [{ pair: [] }, /must have property id/],
    [
      {
        set: [
          { a: 1, b: 2 },
          { b: 2, a: 1 },
        ],
      },
      /twice/,
    ],
  ],
);

holds(
  'nor a list of forbidden names',
  { propertyNames: { not: { enum: ['admin'] } } },
  [{ other: 1 }],
  [[{ Admin: 1 }, /could be read as "admin"/]],
);

holds('inherited names are not fields', { required: ['toString'] }, [{ toString: 1 }], [[{}, /must have "toString"/]]);

it('an empty body fails', () => refused(withSchema({})(''), 'schema-failed', /empty/));

it("a form's names are guarded in each spelling, and its values are strings", () => {
  const judge = withSchema({
    properties: { dry_run: { const: 'true' }, n: { type: 'integer' } },
    additionalProperties: true,
  });
  allowed(judge('dry_run=true&other[x]=1', { type: FORM_TYPE }));
  for (const name of ['dry.run', 'dry_run[]', 'dry_run[0]']) {
    refused(judge(`${name}=false`, { type: FORM_TYPE }), 'schema-failed', /could be read as "dry_run"/);
  }
  refused(judge('n=1', { type: FORM_TYPE }), 'schema-failed', /form's values are strings/);
});

it('a field may not come in the query, unless it repeats the body', () => {
  const judge = withSchema({ ...having('amount'), additionalProperties: true });
  allowed(judge({ amount: 5 }, { target: '/a?page=2&amount=5' }));
  refused(judge({ force: false }, { target: '/a?force=false' }), 'query-not-allowed');
  for (const query of ['amount=9', 'Amount=9', 'amount[]=9', 'x=1;amount=9', 'other=2']) {
    refused(judge({ other: 1 }, { target: `/a?${query}` }), 'query-not-allowed', /send it in the body/);
  }
});

describe('work is bounded', () => {
  it('for a pattern that would backtrack', () => {
    refused(withSchema({ pattern: '^(a+)+$' })(`"${'a'.repeat(100_000)}!"`), 'schema-failed', /pattern/);
  });

  it('for branches that recurse', () => {
    const branch = { type: 'array', items: { $ref: '#' } };
    refused(withSchema({ anyOf: [branch, branch] })(`${'['.repeat(60)}0${']'.repeat(60)}`), 'schema-failed', /steps/);
  });

  it('with room for a full-size body', () => {
    const items = Array.from({ length: 60_000 }, (_, id) => ({ id }));
    allowed(withSchema({ uniqueItems: true, items: { properties: { id: { type: 'integer' } } } })(items));
  });
});

describe('compiling', () => {
  for (const [schema, problem] of [
    [{ properties: { a: { maximun: 5 } } }, /body.schema.properties.a.maximun: is not a supported/],
    [{ maximum: '5' }, /maximum: must be a number/],
    [{ type: 'int' }, /type: must be/],
    [{ required: true }, /required: must be a list/],
    [{ anyOf: [] }, /anyOf: must be a list/],
    [{ properties: { a: 'string' } }, /a: must be a schema/],
    [{ pattern: '(?=a)' }, /pattern: .* not RE2/],
    [{ pattern: '.{1,1000}'.repeat(3) }, /instructions/],
    [{ $ref: 'https://schemas.example.test/a.json' }, /must point into this schema/],
    [{ $ref: '#/$defs/absent' }, /points at nothing/],
    [{ anyOf: [{ $ref: '#' }] }, /leads back to itself/],
    [{ $dynamicRef: '#a' }, /not a supported/],
  ] as const) {
    it(`refuses ${JSON.stringify(schema)}`, () => assert.match(problems(schema), problem));
  }

  it('refuses what would be too wide or too long to run', () => {
    const each = (length: number, schema: (at: number) => object) =>
      Object.fromEntries(Array.from({ length }, (_, at) => [`p${at}`, schema(at)]));
    const wide = (count: number) => ({ properties: each(count, () => ({ type: 'string' })) });
    allowed(withSchema(wide(MAX_SCHEMA_SPAN))({ p9: 'x' }));
    assert.match(problems(wide(MAX_SCHEMA_SPAN + 1)), /on one path/);
    const chain = (count: number) => ({
      $ref: '#/$defs/p0',
      $defs: each(count, (at) => ({ items: { $ref: `#/$defs/p${(at + 1) % count}` } })),
    });
    allowed(withSchema(chain(82))([[]]));
    assert.match(problems(chain(83)), /on one path/);
  });

  it('limits size and nesting', () => {
    const sized = (bytes: number) => ({ title: 'x'.repeat(bytes - '{"title":""}'.length) });
    assert.equal(problems(sized(MAX_SCHEMA_BYTES)), '');
    assert.match(problems(sized(MAX_SCHEMA_BYTES + 1)), /bytes as JSON/);
    const nested = (depth: number): object => (depth === 0 ? {} : { properties: { a: nested(depth - 1) } });
    allowed(withSchema(nested(MAX_SCHEMA_NESTING))({ a: {} }));
    assert.match(problems(nested(MAX_SCHEMA_NESTING + 1)), /nested too deeply/);
  });
});

it('runs patternProperties beside a branch that fails', () => {
  const anyOf = [{ required: ['id'], properties: { id: {} } }, { required: ['x-a'] }];
  const judge = withSchema({ anyOf, patternProperties: { '^x-': { type: 'integer' } } });
  allowed(judge({ 'x-a': 1 }));
  refused(judge({ 'x-a': 'one' }), 'schema-failed', /must be integer/);
});

it('holds contains and uniqueItems against a list that is shorter than prefixItems', () => {
  const containing = withSchema({ prefixItems: [{ type: 'string' }], contains: { const: 'a' } });
  allowed(containing(['a']));
  refused(containing([]), 'schema-failed', /must contain/);
  const distinct = withSchema({ prefixItems: [true, true, { type: 'string' }], uniqueItems: true });
  allowed(distinct([1, 2]));
  refused(distinct([1, 1]), 'schema-failed', /same item twice/);
});
