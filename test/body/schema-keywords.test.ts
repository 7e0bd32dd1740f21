import assert from 'node:assert/strict';
import { it } from 'node:test';
import { JSON_NAMING } from '../../src/policy/body/fields.ts';
import { MAX_PATTERN_SIZE, MAX_SCHEMA_NESTING } from '../../src/policy/body/limits.ts';
import { compileSchema } from '../../src/policy/body/schema/schema.ts';
import { allowed, refused } from './rule.ts';

const having = (...names: string[]) => ({ properties: Object.fromEntries(names.map((name) => [name, {}])) });

function faultyFields(schema): string[] {
  const fields: string[] = [];
  compileSchema(schema, (field) => fields.push(field.join('.')));
  return fields;
}

const CASES: [object, unknown[], unknown[], RegExp][] = [
  // A keyword implies its type, unless the schema has said which values it takes.
  [{ type: ['string', 'number'], maximum: 5 }, ['9', 5], [6], /<= 5/],
  [{ enum: ['a', 1], maximum: 5 }, ['a', 1], ['b'], /one of \["a",1\]/],
  [{ const: 'a', maximum: 5 }, ['a'], ['b'], /must be "a"/],
  [{ type: ['boolean', 'object'] }, [true, {}], [1], /must be boolean,object/],
  [{ items: {} }, [[]], [{}], /must be array/],
  [{ prefixItems: [{}] }, [[]], [{}], /must be array/],
  [{ contains: {} }, [[1]], [{}], /must be array/],
  [{ minContains: 1 }, [[]], [{}], /must be array/],
  [{ maxContains: 1 }, [[]], [{}], /must be array/],
  [{ minProperties: 0 }, [{}], [[], null], /must be object/],
  [{ maxProperties: 1 }, [{}], [[], null], /must be object/],
  [{ properties: {}, maxLength: 2 }, ['ab', {}], [1], /must be string or object\.$/],
  [{ nullable: true, allOf: [{ maximum: 5 }] }, [null, 5], ['9'], /must be number/],
  [{ exclusiveMaximum: 5, exclusiveMinimum: 1 }, [2, 4], [1, 5], /must be [<>] /],

  // Objects are closed wherever their schema stands.
  [{ properties: { o: { type: 'object', ...having('x') } } }, [{ o: { x: 1 } }], [{ o: { y: 1 } }], /"y"/],
  [{ unevaluatedItems: having('x') }, [[{ x: 1 }]], [[{ y: 1 }]], /"y"/],
  [{ unevaluatedProperties: having('x') }, [{ o: { x: 1 } }], [{ o: { y: 1 } }], /"y"/],
  [
    { allOf: [having('o'), { properties: { o: { allOf: [having('x')] } } }] },
    [{ o: { x: 1 } }],
    [{ o: { y: 1 } }],
    /"y"/,
  ],
  [{ properties: { o: having('x') }, additionalProperties: having('y') }, [{ p: { y: 1 } }], [{ o: { y: 1 } }], /"y"/],
  [{ properties: {} }, [{}], [{ y: 1 }], /may not have "y"\.$/],
  [{ additionalProperties: false }, [{}], [{ y: 1 }], /may not have "y"/],
  [{ unevaluatedProperties: false }, [{}], [{ y: 1 }], /may not have "y"/],
  [{ properties: { y: false } }, [{}], [{ y: 1 }], /"\/y" is not allowed/],

  // A key is listed by the parts of a schema that apply to this value, and by no others.
  [{ ...having('a'), if: { properties: { y: { const: 1 } } } }, [{ y: 1 }], [{ y: 2 }], /"y"/],
  [{ ...having('a'), dependentSchemas: { a: having('y') } }, [{ a: 1, y: 1 }], [{ y: 1 }], /"y"/],
  [{ ...having('a'), dependencies: { a: having('y') } }, [{ a: 1, y: 1 }], [{ y: 1 }], /"y"/],
  [{ allOf: [having('a'), { required: ['b'] }] }, [{ b: 1 }], [{ b: 1, y: 1 }], /"y"/],
  [{ allOf: [having('ab'), having('AB')] }, [{ ab: 1 }, { AB: 1 }], [{ Ab: 1 }], /could be read as/],
  [{ propertyNames: { enum: ['a'] } }, [{ a: 1 }], [{ b: 1 }], /one of/],

  // What looks alike is kept apart.
  [
    { properties: { ab: { const: 0 }, 'a/b': { const: 1 }, 'a~b': { const: 2 } } },
    [{ ab: 0, 'a/b': 1, 'a~b': 2 }],
    [{ 'a/b': 0 }, { 'a~b': 0 }],
    /must be [12]/,
  ],
  [{ prefixItems: [{ pattern: 'a' }, { pattern: 'b' }] }, [['a', 'b']], [['a', 'a']], /pattern "b"/],
  [{ uniqueItems: true }, [[[1], [2]]], [JSON.parse('[[{"a":1,"b":2}],[{"b":2,"a":1}]]')], /twice/],
  [{ maxItems: 2 }, [[1, 1]], [[1, 1, 1]], /more than 2/],

  // Of branches that all fail, the one that got furthest is explained, or else the first.
  [
    { anyOf: [{ type: 'string' }, { properties: { a: { const: 1 } } }, { properties: { aaa: { const: 1 } } }] },
    [{ a: 1 }],
    [{ a: 2, aaa: 2 }],
    /"\/a" must be 1/,
  ],
];

for (const [schema, fitting, failing, detail] of CASES) {
  it(`holds values to ${JSON.stringify(schema)}`, () => {
    const compiled = compileSchema(schema, (_field, message) => assert.fail(message));
    for (const value of fitting) allowed(compiled.judge({ value, naming: JSON_NAMING }));
    for (const value of failing) refused(compiled.judge({ value, naming: JSON_NAMING }), 'schema-failed', detail);
  });
}

it('takes only sound values for each keyword', () => {
  const values: Record<string, [unknown, ...unknown[]]> = {
    type: [['null', 'array'], [], ['null', 'int']],
    enum: [[1], [], 'a'],
    multipleOf: [0.5, 0, -1, '1'],
    pattern: ['a', 1],
    maxItems: [0, -1, 0.5, '1'],
    uniqueItems: [false, 'true'],
    required: [[], ['a', 1]],
    dependentRequired: [{ a: ['b'] }, { a: ['b'], c: 'd' }, []],
    properties: [{ '(?=a)': {} }, []],
    $ref: ['#/$defs/a', './$defs/a', 1],
  };
  for (const [keyword, [sound, ...unsound]] of Object.entries(values)) {
    const fields = (value) => faultyFields({ $defs: { a: {} }, [keyword]: value });
    assert.deepEqual(fields(sound), []);
    for (const value of unsound) assert.deepEqual(fields(value), [keyword], JSON.stringify(value));
  }
  assert.deepEqual(faultyFields({ patternProperties: { a: {}, '(?=a)': {} } }), ['patternProperties.(?=a)']);
});

it('refuses dependencies beside a keyword that it would overwrite', () => {
  for (const keyword of ['dependentRequired', 'dependentSchemas'])
    assert.deepEqual(faultyFields({ dependencies: {}, [keyword]: {} }), ['dependencies']);
});

it('limits a chain of references', () => {
  const chain = (length: number) => ({
    $ref: '#/$defs/1',
    $defs: Array.from({ length }, (_, at) => (at < length - 1 ? { $ref: `#/$defs/${at + 1}` } : {})),
  });
  assert.deepEqual(faultyFields(chain(MAX_SCHEMA_NESTING)), []);
  assert.deepEqual(faultyFields(chain(MAX_SCHEMA_NESTING + 1)), ['$ref']);
});

it('follows references that fork, or run on for thousands, without running out of time or stack', () => {
  const linked = (length: number, link: (next: object) => object) =>
    faultyFields({
      $ref: '#/$defs/0',
      $defs: [...Array.from({ length }, (_, at) => link({ $ref: `#/$defs/${at + 1}` })), {}],
    });
  assert.deepEqual(
    linked(30, (next) => ({ allOf: [next, next] })),
    [],
  );
  assert.ok(linked(5000, (next) => next).includes('$ref'));
});

it('limits the instructions of a pattern', () => {
  // One for each letter, and two that every program has.
  const sized = (instructions: number) => faultyFields({ pattern: 'a'.repeat(instructions - 2) });
  assert.deepEqual([sized(MAX_PATTERN_SIZE), sized(MAX_PATTERN_SIZE + 1)], [[], ['pattern']]);
});
