import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { Budget } from '../../src/policy/body/budget.ts';
import { re2Library } from '../../src/policy/body/libraries.ts';
import { compilePattern } from '../../src/policy/body/pattern.ts';
import { compileSchemaPattern } from '../../src/policy/body/schema/pattern.ts';

const joined = (maxLength: number, ...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength }).map((each) => each.join(''));

test("comparing a pattern's start first never changes its answer", async () => {
  const pieces = [
    'a',
    'a',
    'b',
    '\\[',
    '\\.',
    '.',
    '?',
    '*',
    '+',
    '{0}',
    '|',
    '(a|b)',
    '(?:b)',
    '[(]',
    '[)|]',
    '\\(',
    '\\\\',
    '(?i)',
    '$',
    '\\Q(\\E',
  ];
  const texts = fc.array(joined(3, 'a', 'b', 'A', '[', '.', '(', '\\'), { minLength: 12, maxLength: 12 });
  const agree = fc.property(joined(5, ...pieces), texts, (rest, samples) => {
    const [quick, whole] = [
      compileSchemaPattern(`^a${rest}`),
      compilePattern(re2Library().RE2JS.translateRegExp(`^a${rest}`)),
    ];
    if (typeof quick === 'string' || typeof whole === 'string') return assert.equal(quick, whole);
    for (const text of samples)
      assert.equal(quick.test(text, new Budget(1000)), whole.test(text, new Budget(1000)), text);
  });
  await fc.assert(agree, { seed: 1, numRuns: 2000 });
});
