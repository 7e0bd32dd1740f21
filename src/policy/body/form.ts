import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { foldQueryName, MAX_QUERY_PARAMETERS, parseQuery } from '../query.ts';
import { type Document, foldCase, malformed, type Naming } from './fields.ts';
import { MAX_NESTING } from './limits.ts';

/** `name` or `name[a][b]`. Servers disagree on what stray brackets mean. */
const FIELD_NAME = new RegExp(`^[^[\\]]+(?:\\[[^[\\]]*\\]){0,${MAX_NESTING}}$`);

function fold(name: string): string {
  return foldCase(foldQueryName(name));
}

/** For forms and queries, where `a[b]` also gives `a` a value. The whole name comes last. */
export const FORM_NAMING: Naming = {
  fold,
  readings(key) {
    const pieces = fold(key).split('[');
    return pieces.slice(0, MAX_NESTING + 1).map((_, at) => pieces.slice(0, at + 1).join('['));
  },
};

/** The readings of a field's name, unless no form may have it. */
export function readFieldName(name: string): readonly string[] | Refusal {
  const readings = FORM_NAMING.readings(name);
  const usable = FIELD_NAME.test(name) && !readings.some((reading) => /(?:^|\[)__proto__\]?$/.test(reading));
  return usable ? readings : malformed(`The form may not have a field named ${quote(name)}.`);
}

function clash(earlier: string, name: string): Refusal {
  if (earlier !== name) return malformed(`The form has both ${quote(earlier)} and ${quote(name)}: send only one.`);
  return malformed(`The form has ${quote(name)} twice. Number the items of a list: name[0], name[1].`);
}

/** A form as flat names with string values. */
export function parseForm(text: string): Document | Refusal {
  // Some servers read JSON whatever the type says, and would find other fields in it than the form has.
  if (/^\s*[{["]/.test(text)) return malformed('The body is sent as a form but looks like JSON: set its Content-Type.');
  if (text.includes(';')) return malformed('The form has a ";", at which some servers split it: write it as %3B.');
  const parameters = parseQuery(text);
  if (parameters instanceof Refusal || parameters.some(({ opaque }) => opaque)) {
    return malformed(`The form must be percent-encoded UTF-8, with at most ${MAX_QUERY_PARAMETERS} fields.`);
  }
  const leaves = new Map<string, string>();
  const parents = new Map<string, string>();
  for (const { name } of parameters) {
    const readings = readFieldName(name);
    if (readings instanceof Refusal) return readings;
    const whole = readings.at(-1) as string;
    const earlier = parents.get(whole) ?? readings.map((reading) => leaves.get(reading)).find(Boolean);
    if (earlier !== undefined) return clash(earlier, name);
    leaves.set(whole, name);
    for (const reading of readings.slice(0, -1)) parents.set(reading, name);
  }
  return { value: Object.fromEntries(parameters.map(({ name, value }) => [name, value])), naming: FORM_NAMING };
}
