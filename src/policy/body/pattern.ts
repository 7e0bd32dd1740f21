import { LRUCache } from 'lru-cache';
import { errorMessage, printable } from '../../api/text.ts';
import type { Budget } from './budget.ts';
import { re2Library } from './libraries.ts';
import { MAX_PATTERN_SIZE, MAX_PATTERN_WORK } from './limits.ts';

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
        budget.spend(1 + budget.steps * ((text.length * size) / MAX_PATTERN_WORK));
        // `test` builds a DFA, which a crafted text makes ten times slower than this and swells to 8 MB a pattern.
        return expression.matcher(text).find();
      },
    };
    compiled.set(source, pattern);
    return pattern;
  } catch (error) {
    return `is not RE2, which has no look-around or back-references: ${printable(errorMessage(error), 200)}`;
  }
}
