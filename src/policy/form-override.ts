import { Refusal } from '../api/refusal.ts';
import type { Action } from './action.ts';
import type { Rule } from './model.ts';

/** Either case, plain or percent-encoded. */
function spellings(letter: string): string {
  const escapes = [letter, letter.toUpperCase()].map((each) => `%${each.charCodeAt(0).toString(16)}`);
  return `(?:${[letter, ...escapes].join('|')})`;
}

/** A field that Rails, Laravel and Spring take for `_method`. PHP reads `.` as `_` and skips leading spaces. */
const OVERRIDE = new RegExp(
  `(?:[&; +[]|%20|%5b)(?:[_.]|%5f|%2e)${'method'.split('').map(spellings).join('')}(?:[=[\\]]|%5[bd]|%00)`,
  'i',
);
/** More than the longest match. */
const OVERLAP = 32;

/**
 * For a POST whose form no rule parses: a check of its bytes, piece by piece, for a method override. It is undefined
 * where an override could gain nothing.
 */
export function watchForm(
  { method, contentType }: Action,
  { spec }: Rule,
): ((bytes: Buffer) => Refusal | undefined) | undefined {
  // Rack reads a POST without a type as a form.
  const form = contentType === undefined || contentType === 'application/x-www-form-urlencoded';
  if (method !== 'POST' || !form || spec.methods.includes('*')) return undefined;
  let tail = '&';
  return (bytes) => {
    const text = tail + bytes.toString('latin1');
    tail = text.slice(-OVERLAP);
    return OVERRIDE.test(text)
      ? new Refusal('method-not-allowed', 'The form has "_method", which could change the method.')
      : undefined;
  };
}
