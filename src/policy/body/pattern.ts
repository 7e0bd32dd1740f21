import { LRUCache } from 'lru-cache';
import { errorMessage, printable } from '../../api/text.ts';
import type { Budget } from './budget.ts';
import { re2Library } from './libraries.ts';
import { MAX_PATTERN_SIZE } from './limits.ts';

/** A regular expression that runs in linear time. It is not anchored. */
export interface Pattern {
  test(text: string, budget: Budget): boolean;
}

/** Imported descriptions repeat a few patterns over thousands of rules. */
const compiled = new LRUCache<string, Pattern>({ max: 1000 });

/** The pattern, or what is wrong with it. */
export function compilePattern(source: string): Pattern | string {
  const known = compiled.get(source);
  if (known) return known;
  try {
    const expression = re2Library().RE2JS.compile(source);
    const size = expression.programSize();
    if (size > MAX_PATTERN_SIZE) return `compiles to more than ${MAX_PATTERN_SIZE} instructions: repeat less`;
    const pattern: Pattern = {
      test(text, budget) {
        budget.spend(1 + (text.length * size) / 64);
        return expression.test(text);
      },
    };
    compiled.set(source, pattern);
    return pattern;
  } catch (error) {
    return `is not RE2, which has no look-around or back-references: ${printable(errorMessage(error), 200)}`;
  }
}
