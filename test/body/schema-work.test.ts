import assert from 'node:assert/strict';
import { it } from 'node:test';
import { JSON_NAMING } from '../../src/policy/body/fields.ts';
import { MAX_SCHEMA_STEPS } from '../../src/policy/body/limits.ts';
import { Closure } from '../../src/policy/body/schema/closure.ts';
import { readGraph } from '../../src/policy/body/schema/graph.ts';
import { compileSchemaPattern } from '../../src/policy/body/schema/pattern.ts';
import { Validator } from '../../src/policy/body/schema/validator.ts';

const list = (length: number, item: (at: number) => unknown = (at) => at) =>
  Array.from({ length }, (_, at) => item(at));
const keyed = (length: number, value: unknown) => Object.fromEntries(list(length, (at) => [`k${at}`, value]));

/** What validating a value takes from the budget, and what the walk that closes objects does. */
function stepsOf(schema, value) {
  const [root, validator] = [readGraph(schema, (_field, message) => assert.fail(message)), new Validator()];
  const counted = (work) => {
    let spent = 0;
    work({ steps: MAX_SCHEMA_STEPS, spend: (steps) => (spent += steps) });
    return spent;
  };
  return {
    validating: counted((budget) => validator.fits(root, value, budget)),
    closing: counted((budget) => new Closure(validator, JSON_NAMING, budget).mismatch(root, value)),
  };
}

// Work that is not counted escapes MAX_SCHEMA_STEPS. Each case grows one thing, and says what one more of it costs.
const PRICES: [string, 'validating' | 'closing', number, (count: number) => [object, unknown]][] = [
  ['64 characters of a text', 'validating', 1, (n) => [{ minLength: 0 }, 'x'.repeat(64 * n)]],
  ['a key that is walked', 'validating', 1, (n) => [{ type: 'object', maxProperties: 99 }, keyed(n, 1)]],
  ['an item that is compared', 'validating', 2, (n) => [{ uniqueItems: true }, list(n)]],
  ['64 characters of a constant', 'validating', 1, (n) => [{ const: 'x'.repeat(64 * n) }, 1]],
  ['a branch of anyOf', 'validating', 2, (n) => [{ anyOf: list(n, () => false) }, 1]],
  ['a branch of oneOf', 'validating', 2, (n) => [{ oneOf: list(n, () => false) }, 1]],
  ['a part of allOf', 'validating', 0.25, (n) => [{ allOf: list(n, () => true) }, 1]],
  ['a listed property', 'validating', 0.25, (n) => [{ properties: keyed(n, true) }, 1]],
  ['a key that is held to its names', 'closing', 2, (n) => [{}, keyed(n, 1)]],
  ['a name that is folded', 'closing', 1, (n) => [{ properties: keyed(n, true) }, { other: 1 }]],
  ['a prefix item', 'closing', 1, (n) => [{ prefixItems: list(n, () => true) }, list(9)]],
];

for (const [what, stage, price, make] of PRICES) {
  it(`${stage} counts ${what}`, () => assert.equal(stepsOf(...make(3))[stage] - stepsOf(...make(2))[stage], price));
}

it("counts one step for a text that a pattern's literal start settles, however long the text is", () => {
  const tested = (source: string, start: string) => {
    let spent = 0;
    const budget = { steps: MAX_SCHEMA_STEPS, spend: (steps) => (spent += steps) };
    return [compileSchemaPattern(source).test(start.padEnd(1000), budget), spent === 1];
  };
  assert.deepEqual(tested('^data:', 'data:'), [true, true]);
  assert.deepEqual(tested('^a\\[b\\]', 'a[b]'), [true, true]);
  assert.deepEqual(tested('^ab(c|d)', 'ax'), [false, true]);
  assert.deepEqual(tested('^ab(?:c)', 'ax'), [false, true]);
  assert.deepEqual(tested('^ab(c|d)', 'abx'), [false, false]);
  assert.deepEqual(tested('x\\^b', 'x^b'), [true, false]);
});
