import { LRUCache } from 'lru-cache';
import { re2Library } from '../libraries.ts';
import { compilePattern, type Pattern } from '../pattern.ts';

/** Literal text at the start of an anchored pattern, short of a character that a quantifier could make optional. */
const PREFIX = /^\^((?:[\w:/-]|\\[[\].])+)(?![?*{]|\(\?[^:])/;

/** A form's keys are each held against every pattern of its schema. */
const compiled = new LRUCache<string, Pattern>({ max: 1000 });

/** Whether no `|` offers a way round the pattern's start. A class or a quotation could hide a bracket, so those count. */
function hasOneStart(source: string): boolean {
  let depth = 0;
  for (const [token] of source.matchAll(/\\.|[()|[]/gs)) {
    if (token === '[' || token === '\\Q' || (token === '|' && depth === 0)) return false;
    depth += Number(token === '(') - Number(token === ')');
  }
  return true;
}

/**
 * RE2 is charged for all of a text times all of a pattern. Comparing the start first spares that for `^data:` on an
 * image of many megabytes, and for the many patterns of a form that are about other fields.
 */
function startingFirst(source: string, pattern: Pattern): Pattern {
  const [start, literal] = PREFIX.exec(source) ?? [];
  if (literal === undefined || !hasOneStart(source)) return pattern;
  const prefix = literal.replaceAll('\\', '');
  return {
    test(text, budget) {
      budget.spend(1);
      return text.startsWith(prefix) && (start === source || pattern.test(text, budget));
    },
  };
}

/** A pattern in JSON Schema's dialect, or what is wrong with it. */
export function compileSchemaPattern(source: string): Pattern | string {
  const known = compiled.get(source);
  if (known) return known;
  const translated = re2Library().RE2JS.translateRegExp(source);
  const whole = compilePattern(translated);
  if (typeof whole === 'string') return whole;
  const pattern = startingFirst(translated, whole);
  compiled.set(source, pattern);
  return pattern;
}
