import { quote } from '../../api/text.ts';
import type { Report } from '../spec.ts';
import { type Document, isFields, type Naming, parsePointer } from './fields.ts';
import { MAX_EVIDENCE_LENGTH } from './limits.ts';

/** Each pointer's steps. */
type Pointers = ReadonlyMap<string, readonly string[]>;

export function compilePointers(texts: readonly string[], report: Report): Pointers {
  const pointers = new Map<string, readonly string[]>();
  for (const [at, text] of texts.entries()) {
    const steps = parsePointer(text);
    if (steps) pointers.set(text, steps);
    else report([at], `${quote(text)} must be a JSON pointer, such as "/amount"`);
  }
  return pointers;
}

/** Another spelling of a name does not hide its value from the card. In a form, `a` gathers `a[b]` and `a[c]`. */
function child(value: unknown, step: string, naming: Naming): unknown {
  if (Array.isArray(value)) return /^(?:0|[1-9]\d*)$/.test(step) ? value[Number(step)] : undefined;
  if (!isFields(value)) return undefined;
  if (Object.hasOwn(value, step)) return value[step];
  const name = naming.fold(step);
  const found = Object.entries(value).filter(([key]) => naming.readings(key).includes(name));
  const [first] = found;
  return first && (naming.fold(first[0]) === name ? first[1] : Object.fromEntries(found));
}

function shortened(value: unknown): unknown {
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  if (text.length <= MAX_EVIDENCE_LENGTH) return value;
  return `${text.slice(0, MAX_EVIDENCE_LENGTH).toWellFormed()}… (${text.length - MAX_EVIDENCE_LENGTH} more characters)`;
}

/** The values that the pointers find, by pointer. */
export function gatherEvidence(pointers: Pointers, { value, naming }: Document): Record<string, unknown> {
  const evidence: Record<string, unknown> = {};
  for (const [text, steps] of pointers) {
    const found = steps.reduce((parent, step) => child(parent, step, naming), value);
    if (found !== undefined) evidence[text] = shortened(found);
  }
  return evidence;
}
