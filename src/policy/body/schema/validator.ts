import type { Ajv2020, CodeKeywordDefinition, ErrorObject, ValidateFunction } from 'ajv/dist/2020.js';
import { printable, quote } from '../../../api/text.ts';
import type { Budget } from '../budget.ts';
import { isFields } from '../fields.ts';
import { ajvLibrary } from '../libraries.ts';
import { fitsFormat } from './formats.ts';
import type { SchemaNode } from './graph.ts';
import { SCHEMA_KEYWORDS, SCHEMA_LIST_KEYWORDS, SCHEMA_MAP_KEYWORDS } from './keywords.ts';
import { compileSchemaPattern } from './pattern.ts';

/** Where a body departs from a schema, and how. */
export interface Mismatch {
  readonly pointer: string;
  readonly fault: string;
}

/** Keywords of ours. Every subschema counts its own work, and ajv's `uniqueItems` takes quadratic time. */
const METER = 'meter';
const DISTINCT = 'distinct';

/** ajv gives keywords and patterns no context, and validating is synchronous. */
let running: Budget;

function meter(steps: number, data: unknown): void {
  running.spend(steps + (typeof data === 'string' ? data.length / 64 : 0));
}

function meterKeys(steps: number, data: unknown): void {
  meter(steps + (isFields(data) ? Object.keys(data).length : 0), data);
}

function canonical(value: unknown): string {
  meter(2, value);
  if (Array.isArray(value)) return `[${value.map(canonical).join()}]`;
  if (!isFields(value)) return JSON.stringify(value);
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => canonical(key) + canonical(value[key])).join()}}`;
}

function regExp(source: string): { test(text: string): boolean; toString(): string } {
  const pattern = compileSchemaPattern(source);
  if (typeof pattern === 'string') throw new Error(pattern);
  // ajv tells patterns apart by their text.
  return { test: (text) => pattern.test(text, running), toString: () => source };
}

function createAjv(): Ajv2020 {
  const { Ajv2020, _ } = ajvLibrary();
  const ajv = new Ajv2020({
    meta: false,
    validateSchema: false,
    strict: false,
    logger: false,
    ownProperties: true,
    inlineRefs: false,
    // 19.99 / 0.01 is not a whole number in binary.
    multipleOfPrecision: 9,
    code: { optimize: false, regExp: Object.assign(regExp, { code: 'regExp' }) },
  });
  const code: CodeKeywordDefinition['code'] = ({ gen, data, schema, parentSchema, it }) => {
    // patternProperties writes to ajv's set of evaluated keys, which a branch that fails would leave undefined.
    if (parentSchema.patternProperties) it.props ??= gen.var('props', _`{}`);
    const walksKeys = Object.keys(parentSchema).some((keyword) => /.Properties|propertyNames|const|enum/.test(keyword));
    gen.code(_`${gen.scopeValue('func', { ref: walksKeys ? meterKeys : meter })}(${schema as number}, ${data})`);
  };
  ajv.addKeyword({ keyword: METER, before: '$ref', code });
  // ajv skips the keywords after prefixItems for a list that is too short to reach one of its schemas.
  const contains = ajv.getKeyword('contains') as CodeKeywordDefinition;
  ajv.removeKeyword('contains').addKeyword({ ...contains, before: 'prefixItems' });
  ajv.addKeyword({
    keyword: DISTINCT,
    before: 'prefixItems',
    type: 'array',
    error: { message: 'must not have the same item twice' },
    errors: false,
    validate: (_schema: unknown, items: unknown[]) => new Set(items.map(canonical)).size === items.length,
  });
  ajv.removeKeyword('format').addKeyword({
    keyword: 'format',
    error: { message: ({ schema }) => `must have the format ${quote(schema as string)}` },
    errors: false,
    validate: (name: string, value: unknown) => fitsFormat(name, value, running),
  });
  return ajv;
}

function describe({ keyword, params, message = 'does not fit' }: ErrorObject): string {
  const show = (value: unknown): string => printable(JSON.stringify(value), 400);
  switch (keyword) {
    case 'const':
      return `must be ${show(params.allowedValue)}`;
    case 'enum':
      return `must be one of ${show(params.allowedValues)}`;
    case 'required':
      return `must have ${quote(params.missingProperty)}`;
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return `may not have ${quote(params.additionalProperty ?? params.unevaluatedProperty)}`;
    case 'false schema':
      return 'is not allowed';
    case 'not':
      return 'has a value that the schema rules out';
    default:
      return printable(message, 400);
  }
}

/** Holds values against any node of one schema, as JSON Schema defines it. Code is generated on first use. */
export class Validator {
  readonly #ajv = createAjv();
  readonly #registered = new Set<SchemaNode>();
  readonly #compiled = new Map<SchemaNode, ValidateFunction>();

  /** A schema that stands for `node`, so that its code is generated once. */
  #reference(node: SchemaNode): { $ref: string } {
    const $ref = `node:${node.id}`;
    this.#registered.add(node);
    return { $ref };
  }

  #emit(node: SchemaNode): object | boolean {
    if (node.verdict !== undefined) return node.verdict;
    const { nullable: _nullable, uniqueItems, ...schema } = node.assertions;
    let steps = 1 + JSON.stringify([schema.enum, schema.const, schema.required, schema.dependentRequired]).length / 64;
    if (uniqueItems) schema[DISTINCT] = true;
    if (node.$ref) Object.assign(schema, this.#reference(node.$ref));
    for (const keyword of SCHEMA_KEYWORDS) if (node[keyword]) schema[keyword] = this.#emit(node[keyword]);
    for (const keyword of SCHEMA_LIST_KEYWORDS) {
      schema[keyword] = node[keyword]?.map((item) => this.#emit(item));
      // A branch that fails builds an error, and may do so before it has counted itself.
      steps += (node[keyword]?.length ?? 0) * (keyword === 'anyOf' || keyword === 'oneOf' ? 2 : 0.25);
    }
    for (const keyword of SCHEMA_MAP_KEYWORDS) {
      const entries = [...(node[keyword] ?? [])].map(([name, item]) => [name, this.#emit(item)]);
      if (entries.length > 0) schema[keyword] = Object.fromEntries(entries);
      steps += entries.length / 4;
    }
    return { [METER]: steps, ...schema };
  }

  #validatorOf(node: SchemaNode): ValidateFunction {
    let validate = this.#compiled.get(node);
    if (validate) return validate;
    const { $ref } = this.#reference(node);
    // The set grows as references are met.
    for (const other of this.#registered) {
      const key = `node:${other.id}`;
      if (!this.#ajv.schemas[key]) this.#ajv.addSchema({ allOf: [this.#emit(other)] }, key);
    }
    validate = this.#ajv.getSchema($ref) as ValidateFunction;
    this.#compiled.set(node, validate);
    return validate;
  }

  /** Throws once the budget is spent. */
  fits(node: SchemaNode, value: unknown, budget: Budget): boolean {
    running = budget;
    return this.#validatorOf(node)(value);
  }

  mismatch(node: SchemaNode, value: unknown, budget: Budget): Mismatch | undefined {
    if (this.fits(node, value, budget)) return undefined;
    const validate = this.#validatorOf(node);
    const errors = validate.errors as ErrorObject[];
    validate.errors = null;
    // Of the branches of an anyOf, the one that got furthest is most likely the one that was meant.
    const depth = ({ instancePath }: ErrorObject): number => instancePath.split('/').length;
    const error = errors.reduce((best, other) => (depth(other) > depth(best) ? other : best));
    return { pointer: error.instancePath, fault: describe(error) };
  }
}
