import type { Refusal } from '../../api/refusal.ts';
import { errorMessage, printable, quote } from '../../api/text.ts';
import { type Document, foldCase, JSON_NAMING, malformed } from './fields.ts';
import { MAX_JSON_NODES, MAX_NESTING } from './limits.ts';
import { exactNumber } from './number.ts';

const [QUOTE, BACKSLASH, COMMA, MINUS, PLUS, DOT, ZERO, NINE, SMALL_E, CAPITAL_E] = Buffer.from('"\\,-+.09eE');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('{}[]');

/** A double holds any 15 decimal digits. */
const ALWAYS_EXACT_LENGTH = 15;

const SURROGATE_ESCAPE = /\\u[dD][89a-fA-F]/;

function isDigit(code: number): boolean {
  return code >= (ZERO as number) && code <= (NINE as number);
}

/** Just past the quote that closes the string at `start`, or the end of the text. */
function stringEnd(text: string, start: number): number {
  for (let at = text.indexOf('"', start + 1); at !== -1; at = text.indexOf('"', at + 1)) {
    let before = at - 1;
    while (text.charCodeAt(before) === BACKSLASH) before--;
    if ((at - before) % 2 === 1) return at + 1;
  }
  return text.length;
}

function unescaped(text: string, start: number, end: number): string {
  const raw = text.slice(start + 1, end - 1);
  return raw.includes('\\') ? (JSON.parse(text.slice(start, end)) as string) : raw;
}

/** `seen` holds the object's earlier keys by their folded spelling. */
function keyFault(key: string, seen: Map<string, string>): string | undefined {
  const folded = foldCase(key);
  const earlier = seen.get(folded);
  if (earlier === key) return `has the key ${quote(key)} twice in one object`;
  if (earlier !== undefined) return `has both ${quote(earlier)} and ${quote(key)}, which some servers take for one key`;
  // JavaScript servers that merge it inherit its fields, and parsers in C end a key at NUL.
  if (key === '__proto__' || key.includes('\0')) return `may not have the key ${quote(key)}`;
  seen.set(folded, key);
  return undefined;
}

/** Finds what `JSON.parse` would hide, before it builds anything. Syntax is left to it. */
function ambiguity(text: string): string | undefined {
  const surrogates = SURROGATE_ESCAPE.test(text);
  const outer: (Map<string, string> | undefined)[] = [];
  let keys: Map<string, string> | undefined;
  let atKey = false;
  let nodes = 0;
  for (let at = 0; at < text.length;) {
    const start = at;
    const code = text.charCodeAt(at++);
    if (code === QUOTE) {
      at = stringEnd(text, start);
      // Parsers keep, replace or drop half a pair, so "admin\ud800" may arrive as "admin".
      if (surrogates && !unescaped(text, start, at).isWellFormed()) return 'has half of a surrogate pair in a string';
      if (!atKey || !keys) continue;
      const fault = keyFault(unescaped(text, start, at), keys);
      if (fault !== undefined) return fault;
      atKey = false;
      nodes++;
    } else if (code === COMMA) {
      atKey = true;
    } else if (code === OPEN_OBJECT || code === OPEN_ARRAY) {
      if (outer.push(keys) > MAX_NESTING) return `is nested more than ${MAX_NESTING} levels deep`;
      keys = code === OPEN_OBJECT ? new Map() : undefined;
      atKey = true;
      nodes++;
    } else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      keys = outer.pop();
    } else if (code === MINUS || isDigit(code)) {
      let exponent = false;
      for (; at < text.length; at++) {
        const next = text.charCodeAt(at);
        if (next === SMALL_E || next === CAPITAL_E) exponent = true;
        else if (!isDigit(next) && next !== DOT && next !== MINUS && next !== PLUS) break;
      }
      if ((exponent || at - start > ALWAYS_EXACT_LENGTH) && exactNumber(text.slice(start, at)) === undefined) {
        return `has the number ${quote(text.slice(start, at))}, which cannot be compared exactly: round it, or send a string`;
      }
    }
    if (nodes > MAX_JSON_NODES) return `has more than ${MAX_JSON_NODES} objects, arrays and keys`;
  }
  return undefined;
}

/** JSON that every parser reads in the same way. */
export function parseJson(text: string): Document | Refusal {
  try {
    const fault = ambiguity(text);
    return fault === undefined ? { value: JSON.parse(text), naming: JSON_NAMING } : malformed(`The body ${fault}.`);
  } catch (error) {
    return malformed(`The body is not JSON: ${printable(errorMessage(error), 200)}.`);
  }
}
