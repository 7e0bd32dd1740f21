import type { RuleSpec } from '../../api/permission.ts';
import { quote } from '../../api/text.ts';
import { FORBIDDEN, foldHeaderName, HOP_HEADERS } from '../../policy/header-lists.ts';
import { carriesKey } from '../../policy/own-key.ts';
import { foldQueryName, METHOD_OVERRIDES } from '../../policy/query.ts';
import { type Condition, listedValues } from './conditions.ts';
import type { Description } from './description.ts';
import type { Remark } from './notes.ts';
import type { Parameter } from './operations.ts';
import { type Shape, shapeOf } from './shape.ts';

/** Levels of `a[b][c]` whose names are listed. Below them any name passes. */
const QUERY_DEPTH = 3;

/** The gateway writes these itself, or judges them by other fields of a rule. */
const MANAGED_HEADERS = new Set(['authorization', 'content-length', 'content-type', 'expect', 'host', ...HOP_HEADERS]);

export function shapeOfParameter(description: Description, parameter: Parameter, remark: Remark): Shape {
  // With `content`, the value is one text in that media type.
  const shape = shapeOf(description, parameter.content ? [] : [parameter.schema ?? parameter]);
  for (const reference of shape.broken) remark('keyword-dropped', `the $ref ${quote(reference)} of ${parameter.name}`);
  return shape;
}

/** The part of a rule that an operation's query, header and cookie parameters make. */
export class Parameters {
  readonly conditions: Condition[] = [];
  readonly #query = new Set<string>();
  readonly #repeatable = new Set<string>();
  readonly #headers = new Set<string>();
  #cookies: true | undefined;
  readonly #description: Description;
  readonly #remark: Remark;

  constructor(description: Description, remark: Remark) {
    this.#description = description;
    this.#remark = remark;
  }

  /** `shared` are the query parameters that are named like a field of the rule's body. */
  fieldsBeside(shared: readonly string[] = []): Pick<RuleSpec, 'query' | 'headers' | 'cookies'> {
    const alsoInBody = this.#query.intersection(new Set(shared));
    for (const name of alsoInBody) this.#remark('shadowed-field', name);
    const list = (names: Set<string>): string[] | undefined => (names.size > 0 ? [...names] : undefined);
    return {
      query: list(this.#query) && {
        allow: list(this.#query),
        repeatable: list(this.#repeatable),
        alsoInBody: list(alsoInBody),
      },
      headers: list(this.#headers) && { allow: list(this.#headers) },
      cookies: this.#cookies,
    };
  }

  fix(name: string, value: string): void {
    if (this.#allow(name, false)) this.#limit('query', name, value.includes('{') ? undefined : [value], true);
  }

  add(parameter: Parameter): void {
    const { name, in: place, required } = parameter;
    if (place === 'cookie' || (place === 'header' && name.toLowerCase() === 'cookie')) {
      if (required) this.#cookies = true;
      this.#remark(required ? 'any-cookie' : 'parameter-refused', `the cookie ${quote(name)}`);
    } else if (place === 'header') this.#addHeader(parameter);
    else if (place === 'query') this.#addQuery(parameter);
  }

  #limit(where: 'query' | 'headers', name: string, values: Shape['values'], required: boolean | undefined): void {
    if (values) this.conditions.push(listedValues(where, name, values, required === true));
  }

  #addHeader(parameter: Parameter): void {
    const { name, required } = parameter;
    const folded = foldHeaderName(name);
    if (MANAGED_HEADERS.has(folded)) return;
    if (FORBIDDEN.has(folded) || !/^[\w!#$%&'+.^`|~-]+$/.test(name)) {
      return this.#remark('parameter-refused', `the header ${quote(name)}`);
    }
    if (carriesKey(name)) this.#remark('own-key', name);
    this.#headers.add(name);
    // Their values are lists with weights, whatever the description says.
    if (folded.startsWith('accept')) return;
    const { values, isList } = shapeOfParameter(this.#description, parameter, this.#remark);
    if (!isList) this.#limit('headers', name.toLowerCase(), values, required);
  }

  /** A final `*` would make the name a prefix. */
  #allow(name: string, repeatable: boolean, prefix = ''): boolean {
    if (name === '' || (name + prefix.slice(0, -1)).endsWith('*') || METHOD_OVERRIDES.has(foldQueryName(name))) {
      this.#remark('parameter-refused', `the query parameter ${quote(name)}`);
      return false;
    }
    if (carriesKey(name)) this.#remark('own-key', name);
    this.#query.add(name + prefix);
    if (repeatable) this.#repeatable.add(name + prefix);
    return true;
  }

  #addBrackets(name: string, { isList, isObject, open, properties }: Shape, depth: number): void {
    if (isList || (isObject && (open || depth === QUERY_DEPTH))) return void this.#allow(name, true, '[*');
    for (const [key, schemas] of properties) {
      const shape = shapeOf(this.#description, schemas);
      this.#allow(`${name}[${key}]`, shape.isList);
      this.#addBrackets(`${name}[${key}]`, shape, depth + 1);
    }
  }

  #addQuery(parameter: Parameter): void {
    const { name, required, style = 'form', collectionFormat } = parameter;
    const shape = shapeOfParameter(this.#description, parameter, this.#remark);
    const swagger = this.#description.version === '2.0';
    const exploded = swagger ? collectionFormat === 'multi' : (parameter.explode ?? style === 'form');
    const bracketed = name.endsWith('[]');
    const repeats = bracketed || (shape.isList && exploded);
    if (!this.#allow(name, repeats)) return;
    if (style === 'deepObject' || (shape.isObject && exploded)) this.#addBrackets(name, shape, 0);
    // Many generated clients add the brackets, and servers take both spellings for one name.
    else if (repeats && !bracketed) this.#allow(`${name}[]`, true);
    if (shape.isObject && exploded && style === 'form') {
      for (const [key, schemas] of shape.properties) this.#allow(key, shapeOf(this.#description, schemas).isList);
      if (shape.open)
        this.#remark('parameter-refused', `the unlisted fields of ${quote(name)}, but for ${name}[FIELD]`);
    }
    if (!repeats && !shape.isList) this.#limit('query', name, shape.values, required);
  }
}
