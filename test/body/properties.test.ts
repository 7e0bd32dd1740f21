import assert from 'node:assert/strict';
import { it } from 'node:test';
import { brotliCompressSync, constants, gzipSync, zstdCompressSync } from 'node:zlib';
import { parse as parseTree } from '@humanwhocodes/momoa';
import { Ajv2020 } from 'ajv/dist/2020.js';
import * as fc from 'fast-check';
import { buildSchema, executeSync, parse } from 'graphql';
import { Refusal } from '../../src/api/refusal.ts';
import { foldCase, JSON_NAMING } from '../../src/policy/body/fields.ts';
import { parseForm } from '../../src/policy/body/form.ts';
import { readPush } from '../../src/policy/body/git-push.ts';
import { readGraphql } from '../../src/policy/body/graphql.ts';
import { parseJson } from '../../src/policy/body/json.ts';
import { RequestBody } from '../../src/policy/body/request-body.ts';
import { compileSchema } from '../../src/policy/body/schema/schema.ts';
import { commands } from './pkt-line.ts';
import { FORM_TYPE, FUZZ, JSON_TYPE } from './rule.ts';

const few = <T>(item: fc.Arbitrary<T>, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });
const textOf = (...pieces: string[]) => few(fc.constantFrom(...pieces)).map((chosen) => chosen.join(''));

it('JSON is refused exactly when another parser finds two keys that fold together', async () => {
  const string = textOf('a', 'A', '\\u0061', '\\"', '\\\\', ',', '{', ']', ':', 'é', 'É', '1e999').map(
    (text) => `"${text}"`,
  );
  const { value } = fc.letrec<{ value: string }>((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(string, fc.constantFrom('true', 'false', 'null', '-1.5e3', ' 0 ')),
      few(tie('value')).map((items) => `[${items.join(',')}]`),
      few(fc.tuple(string, tie('value'))).map((members) => `{${members.map((pair) => pair.join(' :')).join(',\n')}}`),
    ),
  }));
  const repeats = (node: any): boolean => {
    const keys = (node.members ?? []).map(({ name }) => name.value.toLowerCase());
    return (
      new Set(keys).size < keys.length || (node.members ?? node.elements ?? []).some((child) => repeats(child.value))
    );
  };
  const property = fc.property(value, (text) => {
    const document = parseJson(text);
    assert.equal(document instanceof Refusal, repeats(parseTree(text).body));
    if (!(document instanceof Refusal)) assert.deepEqual(document.value, JSON.parse(text));
  });
  await fc.assert(property, FUZZ);
});

it('a double in its shortest form is taken, and with a far digit added it is not', async () => {
  const property = fc.property(fc.double({ min: -1e15, max: 1e15, noNaN: true }), (number) => {
    assert.ok(!(parseJson(`[${number},${number.toExponential()}]`) instanceof Refusal));
    const [digits, exponent] = number.toExponential(20).split('e');
    // After zero, a far digit is the first.
    assert.equal(parseJson(`${digits}1e${exponent}`) instanceof Refusal, number !== 0);
  });
  await fc.assert(property, FUZZ);
});

it('every letter folds together with its other cases', () => {
  for (let code = 0; code < 0x1f000; code++) {
    const letter = String.fromCodePoint(code);
    for (const other of [letter.toUpperCase(), letter.toLowerCase()]) {
      if (other !== letter) assert.equal(foldCase(other), foldCase(letter), code.toString(16));
    }
  }
});

it('a form that is taken has the fields that URLSearchParams finds, each once', async () => {
  const piece = textOf('a', 'B', 'b', '%61', '+', '[x]', '[', '%', '%26', ';', '=', '%C3%A9', '%C3');
  const property = fc.property(few(fc.tuple(piece, piece), 1), (pairs) => {
    const text = pairs.map((pair) => pair.join('=')).join('&');
    const document = parseForm(text);
    if (!(document instanceof Refusal))
      assert.deepEqual(Object.entries(document.value!), [...new URLSearchParams(text)]);
  });
  await fc.assert(property, FUZZ);
});

it('a damaged body is read or refused, and never throws', async () => {
  const coders = Object.entries({
    identity: (text: string) => Buffer.from(text),
    gzip: gzipSync,
    br: brotliCompressSync,
    zstd: zstdCompressSync,
  });
  const text = fc.oneof(
    fc.json(),
    fc.string({ unit: 'binary' }),
    fc.constantFrom('a=1&b[c]=2', commands(['refs/heads/a'])),
  );
  const damage = few(fc.tuple(fc.nat(), fc.nat(255)));
  const property = fc.property(text, fc.constantFrom(...coders), damage, (plain, [coding, encode], edits) => {
    const bytes = encode(plain);
    for (const [at, byte] of edits) bytes[at % bytes.length] = byte;
    for (const type of [JSON_TYPE, FORM_TYPE]) {
      const document = new RequestBody(bytes, type, coding).document(1 << 16);
      assert.ok(document instanceof Refusal ? document.reason.startsWith('body-') : document.naming);
    }
    const push = readPush(bytes, coding);
    assert.ok(!push || push instanceof Refusal || push.updates.every(({ ref }) => ref.startsWith('refs/')));
  });
  await fc.assert(property, FUZZ);
});

it('a compressed body of any shape and size is decoded to what was sent', async () => {
  const text = fc
    .tuple(fc.string({ unit: 'grapheme' }), fc.constantFrom(1, 40, 300, 9000))
    .map(([part, count]) => part.repeat(count));
  const property = fc.property(text, fc.nat(1), fc.nat(1), (value, checksum, size) => {
    const params = { [constants.ZSTD_c_checksumFlag]: checksum, [constants.ZSTD_c_contentSizeFlag]: size };
    const json = JSON.stringify(value);
    for (const [coding, bytes] of Object.entries({ gzip: gzipSync(json), zstd: zstdCompressSync(json, { params }) })) {
      assert.deepEqual(new RequestBody(bytes, JSON_TYPE, coding).document(1 << 24), { value, naming: JSON_NAMING });
    }
  });
  await fc.assert(property, FUZZ);
});

it('the start of a push gives all of its refs or asks for more', async () => {
  const refs = few(fc.stringMatching(/^refs\/heads\/[a-zé0-9]{1,20}$/), 1);
  const property = fc.property(refs, fc.boolean(), fc.nat(), (names, gzip, cut) => {
    const plain = Buffer.from(`${commands(names)}PACK`);
    const [bytes, coding] = gzip ? [gzipSync(plain), 'gzip'] : [plain, undefined];
    const push = readPush(bytes.subarray(0, cut % bytes.length), coding) ?? readPush(bytes, coding);
    assert.deepEqual(
      (push as any).updates.map(({ ref }) => ref),
      names,
    );
  });
  await fc.assert(property, FUZZ);
});

it('GraphQL root fields and arguments are those that a real server resolves', async () => {
  const schema = buildSchema('type Query { a(n: Int): Int, b(n: Int): Int, c(n: Int): Int }');
  const field = fc.tuple(
    fc.constantFrom('a', 'b', 'c'),
    fc.constantFrom('', '(n: 1)', '(n: $x)', '(n: $y)', '(n: null)'),
  );
  const { selections } = fc.letrec<{ selections: string }>((tie) => ({
    selections: few(
      fc.oneof(
        { maxDepth: 3 },
        field.map(([name, given]) => `ALIAS: ${name}${given}`),
        fc.constantFrom('...F', '...G', '# c\n ALIAS: a'),
        tie('selections').map((inner) => `... on Query ${inner}`),
      ),
      1,
    ).map((items) => `{ ${items.join(' ')} }`),
  }));
  const variables = fc.record({ x: fc.option(fc.nat(9)), y: fc.nat(9) }, { requiredKeys: [] });
  const property = fc.property(fc.array(selections, { minLength: 4, maxLength: 4 }), variables, (sets, given) => {
    let aliases = 0;
    const text = `query P ${sets[0]} query Q($x: Int = 7, $y: Int) ${sets[1]} fragment F on Query ${sets[2]} fragment G on Query ${sets[3]}`;
    const query = text.replaceAll('ALIAS', () => `k${aliases++}`);
    const resolved: string[] = [];
    const fieldResolver = (_source, args, _context, info) => resolved.push(`${info.fieldName} ${JSON.stringify(args)}`);
    executeSync({ schema, document: parse(query), operationName: 'Q', variableValues: given, fieldResolver });
    const fields = readGraphql({ query, operationName: 'Q', variables: given });
    assert.ok(!(fields instanceof Refusal));
    assert.deepEqual(fields.map((each) => `${each.name} ${JSON.stringify(each.arguments)}`).sort(), resolved.sort());
  });
  await fc.assert(property, FUZZ);
});

it('a schema that compiles can be run, and never allows what plain JSON Schema refuses', async () => {
  const key = fc.constantFrom('a', 'b');
  const { schema, value } = fc.letrec<{ schema: any; value: unknown }>((tie) => {
    const inner = tie('schema');
    const one = (keywords: string[], argument: fc.Arbitrary<unknown>) =>
      fc.tuple(fc.constantFrom(...keywords), argument);
    const leaf = fc.constantFrom(
      {},
      true,
      false,
      { type: 'object' },
      { maximum: 1 },
      { const: 1 },
      { required: ['a'] },
      { uniqueItems: true },
      { pattern: '^a' },
    );
    const keyword = fc.oneof(
      one(['not', 'if', 'then', 'else', 'items', 'contains', 'additionalProperties', 'unevaluatedProperties'], inner),
      one(['allOf', 'anyOf', 'oneOf', 'prefixItems'], few(inner, 1)),
      one(
        ['properties', 'patternProperties', 'dependentSchemas'],
        fc.dictionary(key, inner, { noNullPrototype: true }),
      ),
      one(['$ref'], fc.constant('#/$defs/shared')),
    );
    return {
      schema: fc.oneof({ maxDepth: 2 }, leaf, few(keyword, 1).map(Object.fromEntries)),
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(1, 2, 'a', 'b', null),
        few(tie('value')),
        fc.dictionary(key, tie('value'), { noNullPrototype: true }),
      ),
    };
  });
  const plain = new Ajv2020({ strict: false, meta: false, validateSchema: false });
  // ajv would skip these after prefixItems, for a list that is too short.
  for (const name of ['contains', 'uniqueItems']) {
    const definition: any = plain.getKeyword(name);
    plain.removeKeyword(name).addKeyword({ ...definition, before: 'prefixItems' });
  }
  const property = fc.property(schema, fc.array(value, { minLength: 8 }), async (inner, values) => {
    const whole = { allOf: [inner], $defs: { shared: { properties: { a: { maximum: 1 } } } } };
    const compiled = compileSchema(whole, (_field, message) => assert.fail(message));
    const validate = plain.compile(whole);
    plain.removeSchema();
    for (const each of values) {
      const refusal = compiled.judge({ value: each, naming: JSON_NAMING });
      assert.doesNotMatch(refusal?.detail ?? '', /cannot be held/);
      // Plain ajv can throw on patternProperties beside a branch that fails, and then has no verdict to compare.
      const verdict = refusal ? undefined : await Promise.try(validate, each).catch(() => undefined);
      assert.notEqual(verdict, false);
    }
  });
  await fc.assert(property, FUZZ);
});
