import { Refusal } from '../../../api/refusal.ts';
import { quote } from '../../../api/text.ts';
import type { Report } from '../../spec.ts';
import { Budget } from '../budget.ts';
import { type Document, type Fields, JSON_NAMING } from '../fields.ts';
import { once } from '../libraries.ts';
import { MAX_SCHEMA_BYTES, MAX_SCHEMA_STEPS } from '../limits.ts';
import { Closure, namesIn, reach } from './closure.ts';
import { readGraph } from './graph.ts';
import { Validator } from './validator.ts';

interface BodySchema {
  /** The top-level keys that it speaks of. */
  readonly names: readonly string[];
  judge(document: Document): Refusal | undefined;
}

function failed(detail: string): Refusal {
  return new Refusal('schema-failed', detail);
}

/** Reports each fault now, and generates no code until a body is judged. */
export function compileSchema(schema: Fields, report: Report): BodySchema {
  const large = Buffer.byteLength(JSON.stringify(schema)) > MAX_SCHEMA_BYTES;
  if (large) report([], `is over ${MAX_SCHEMA_BYTES} bytes as JSON`);
  const root = readGraph(large ? { not: true } : schema, report);
  const validator = once(() => new Validator());
  return {
    names: reach(root).flatMap((node) => [...namesIn(node)]),
    judge({ value, naming }) {
      if (value === undefined) return failed('The body is empty, and must fit a schema.');
      const budget = new Budget(MAX_SCHEMA_STEPS);
      try {
        const mismatch =
          validator().mismatch(root, value, budget) ?? new Closure(validator(), naming, budget).mismatch(root, value);
        if (!mismatch) return undefined;
        const { pointer, fault } = mismatch;
        const form = naming !== JSON_NAMING && /^must be (?:integer|number|boolean|object|array)/.test(fault);
        const note = form ? ", but a form's values are strings" : '';
        return failed(`${pointer === '' ? 'The body' : `The field ${quote(pointer)}`} ${fault}${note}.`);
      } catch {
        // Besides the budget, ajv's comparison of objects throws on one with a key such as "valueOf".
        const cause = budget.spent ? ` in ${MAX_SCHEMA_STEPS} steps: send less at once` : '';
        return failed(`The body cannot be held against the schema${cause}.`);
      }
    },
  };
}
