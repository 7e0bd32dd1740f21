import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';
import { parseQuery, type QueryParameter } from '../query.ts';
import { type Document, isFields } from './fields.ts';
import { FORM_NAMING } from './form.ts';

/** The further parameters that a server finds if it also splits the query at `;`. */
export function behindSemicolons(query: readonly QueryParameter[]): QueryParameter[] {
  const pieces = query.flatMap(({ raw }) => raw.split(';').slice(1));
  return pieces.map(parseQuery).flatMap((parsed) => (parsed instanceof Refusal ? [] : parsed));
}

export function stem(name: string): string {
  return FORM_NAMING.readings(name)[0] as string;
}

export function shadowed(parameter: string): Refusal {
  const detail = `The query may not have ${quote(parameter)}, which a server could take for the body's field: send it in the body.`;
  return new Refusal('query-not-allowed', detail);
}

/** The parameter that a server which merges query and body would take for the body's field `name`, unless they agree. */
export function shadowOf(query: readonly QueryParameter[], body: unknown): (name: string) => string | undefined {
  const repeats = ({ name, value, opaque, raw }: QueryParameter): boolean => {
    if (opaque || raw.includes(';')) return false;
    const field = isFields(body) ? body[name] : undefined;
    // Not a boolean: the query's "false" is a string, which many servers take for true.
    return (typeof field === 'string' || typeof field === 'number') && String(field) === value;
  };
  const differing = [...query, ...behindSemicolons(query)].filter((parameter) => !repeats(parameter));
  const byStem = new Map(differing.map(({ name }) => [stem(name), name]));
  return (name) => (byStem.size === 0 ? undefined : byStem.get(stem(name)));
}

/** Rails, PHP, Spring and others merge the query into the body, where it would replace what was judged. */
export function judgeShadows(
  query: readonly QueryParameter[],
  { value }: Document,
  names: readonly string[],
): Refusal | undefined {
  if (query.length === 0) return undefined;
  const shadow = shadowOf(query, value);
  for (const name of isFields(value) ? [...names, ...Object.keys(value)] : names) {
    const parameter = shadow(name);
    if (parameter !== undefined) return shadowed(parameter);
  }
  return undefined;
}
