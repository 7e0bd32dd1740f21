import type { CelValue } from '@bufbuild/cel';
import { Refusal } from '../../../api/refusal.ts';
import { quote } from '../../../api/text.ts';
import { foldHeaderName } from '../../header-lists.ts';
import type { NameList } from '../../name-list.ts';
import { type QueryParameter, refuseOpaque } from '../../query.ts';
import type { Content } from '../content.ts';
import { type Fields, JSON_NAMING, malformed, misspelt, type Naming } from '../fields.ts';
import { FORM_NAMING } from '../form.ts';
import type { Subject } from '../inspection.ts';
import { celLibrary, once } from '../libraries.ts';
import { behindSemicolons, shadowed, shadowOf } from '../shadowing.ts';
import type { Evaluation, Source } from './values.ts';

/** The variables, each with its fields where they are fixed. A list has none. */
export const VARIABLES: ReadonlyMap<string, readonly string[] | undefined> = new Map([
  ['request', ['method', 'host', 'path', 'params', 'query', 'headers']],
  ['body', undefined],
  ['graphql', []],
  ['mcp', []],
  ['agent', ['namespace', 'serviceAccount', 'pod', 'labels']],
]);

const HEADER_NAMING: Naming = { fold: foldHeaderName, readings: (key) => [foldHeaderName(key)] };

/** Named values that may repeat, of which servers take the first, the last or all. */
function repeatedSource(
  what: 'headers' | 'query',
  naming: Naming,
  names: readonly string[],
  mayRepeat: (name: string) => boolean,
): Source {
  const reason = what === 'query' ? 'query-not-allowed' : 'header-not-allowed';
  const refuse = (detail: string): Refusal => new Refusal(reason, `In the ${what}, ${detail}.`);
  const confused = (key: string, name: string): Refusal => refuse(misspelt(key, name));
  const byReading = once(() => {
    const pairs = names.flatMap((key) => naming.readings(key).map((reading) => ({ key, reading })));
    return Map.groupBy(pairs, ({ reading }) => reading);
  });
  const doubts = new Map<string, Refusal | undefined>();
  const doubtOf = (name: string): Refusal | undefined => {
    const keys = byReading().get(naming.fold(name)) ?? [];
    const other = keys.find(({ key }) => key !== name);
    if (other) return confused(other.key, name);
    return keys.length > 1 && !mayRepeat(name)
      ? refuse(`${quote(name)} is checked, so it must be given once`)
      : undefined;
  };
  return { naming, confused, doubt: (name) => (doubts.has(name) ? doubts : doubts.set(name, doubtOf(name))).get(name) };
}

function queryVariable(evaluation: Evaluation, query: readonly QueryParameter[], repeatable: NameList): CelValue {
  evaluation.doubt ??= refuseOpaque(query, 'The rule checks the query');
  const values = [...Map.groupBy(query, ({ name }) => name)].map(([name, given]) => [
    name,
    repeatable.has(name) ? given.map(({ value }) => value) : given[0]?.value,
  ]);
  const hidden = new Set(behindSemicolons(query).map(({ name }) => name));
  // A name behind a `;` is listed twice, so that it is in doubt even where it is the only one.
  const names = [...query.map(({ name }) => name), ...hidden, ...hidden];
  const source = repeatedSource('query', FORM_NAMING, names, (name) => repeatable.has(name) && !hidden.has(name));
  return evaluation.wrap(Object.fromEntries(values), source);
}

function headersVariable(evaluation: Evaluation, headers: readonly string[]): CelValue {
  const names = headers.filter((_, at) => at % 2 === 0);
  const values = Object.fromEntries(names.map((name, at) => [name, headers[2 * at + 1]]));
  return evaluation.wrap(
    values,
    repeatedSource('headers', HEADER_NAMING, names, () => false),
  );
}

function requestVariable(evaluation: Evaluation, { action, params }: Subject, repeatable: NameList): Fields {
  const query = once(() => queryVariable(evaluation, action.query, repeatable));
  const headers = once(() => headersVariable(evaluation, action.headers));
  return {
    method: action.method,
    host: action.origin.host,
    path: `/${action.segments.join('/')}`,
    params,
    get query() {
      return query();
    },
    get headers() {
      return headers();
    },
  };
}

function bodySource(naming: Naming): Source {
  return { naming, confused: (key, name) => malformed(`In the body, ${misspelt(key, name)}.`) };
}

function bodyVariable(evaluation: Evaluation, { action }: Subject, content: Content | undefined): unknown {
  if (content?.document.value === undefined) return celLibrary().celError('the body is empty');
  const { value, naming } = content.document;
  if (action.query.length === 0) return evaluation.wrap(value, bodySource(naming));
  const shadow = shadowOf(action.query, value);
  const doubt = (name: string): Refusal | undefined => {
    const parameter = shadow(name);
    return parameter === undefined ? undefined : shadowed(parameter);
  };
  return evaluation.wrap(value, { ...bodySource(naming), doubt });
}

/** The value of one of `VARIABLES`. `repeatable` holds the query's names that are lists. */
export function bind(
  name: string,
  evaluation: Evaluation,
  subject: Subject,
  content: Content | undefined,
  repeatable: NameList,
): unknown {
  switch (name) {
    case 'request':
      return evaluation.wrap(requestVariable(evaluation, subject, repeatable), undefined);
    case 'body':
      return bodyVariable(evaluation, subject, content);
    case 'graphql':
      return evaluation.wrap(content?.graphql, bodySource(JSON_NAMING));
    case 'mcp':
      return evaluation.wrap(
        content?.mcp?.flatMap(({ call }) => call ?? []),
        bodySource(JSON_NAMING),
      );
    default: {
      const { namespace, serviceAccount, pod, labels } = subject.agent;
      return evaluation.wrap({ namespace, serviceAccount, pod, labels }, undefined);
    }
  }
}
