import { quote } from '../../api/text.ts';
import { type Fields, isFields } from '../../policy/body/fields.ts';
import {
  ASSERTIONS,
  isAnnotation,
  modernize,
  SCHEMA_KEYWORDS,
  SCHEMA_LIST_KEYWORDS,
  SCHEMA_MAP_KEYWORDS,
} from '../../policy/body/schema/keywords.ts';
import { compileSchemaPattern } from '../../policy/body/schema/pattern.ts';
import { claimName } from '../names.ts';
import { type Description, listOf } from './description.ts';
import type { Cause, Remark } from './notes.ts';
import { shapeOf } from './shape.ts';

export type Schema = Fields | boolean;

export const DEFINITIONS = '#/$defs/';

const SINGLE = new Set<string>(SCHEMA_KEYWORDS);
const LISTS = new Set<string>(SCHEMA_LIST_KEYWORDS);
const MAPS = new Set<string>(SCHEMA_MAP_KEYWORDS);
const IGNORED = new Set(['$anchor', '$dynamicAnchor', '$recursiveAnchor', 'nullable']);

/** `value`, with each schema that `keyword` holds changed. Undefined if the keyword holds none. */
export function mapSubschemas(keyword: string, value: unknown, change: (schema: unknown) => Schema): unknown {
  if (SINGLE.has(keyword)) return change(value);
  if (LISTS.has(keyword) && listOf(value).length > 0) return listOf(value).map((each) => change(each));
  if (!MAPS.has(keyword) || !isFields(value)) return undefined;
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, change(each)]));
}

/** A schema of the description that others refer to. Each is translated once. */
interface Definition {
  readonly name: string;
  readonly reference: string;
  readonly uses: Set<Definition>;
  readonly remarks: [Cause, string][];
  schema?: Schema;
}

/** An integer that neither a manifest nor a judged body can hold exactly. */
function isInexact(value: unknown): boolean {
  return typeof value === 'number' && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
}

function assertion(keyword: string, written: unknown): unknown {
  const quoted = /^(?:min|max|exclusive|multiple)/.test(keyword) && typeof written === 'string';
  const value = quoted && /^-?\d+(?:\.\d+)?$/.test(written) ? Number(written) : written;
  if (!ASSERTIONS.get(keyword)?.accepts(value)) return undefined;
  if (keyword === 'pattern') return typeof compileSchemaPattern(value as string) === 'string' ? undefined : value;
  if (keyword === 'enum') return listOf(value).some(isInexact) ? undefined : value;
  if (!isInexact(value)) return value;
  // The usual bounds of a 64-bit integer, drawn in.
  const outward = /max/i.test(keyword) ? (value as number) > 0 : /minimum/i.test(keyword) && (value as number) < 0;
  return outward ? Math.sign(value as number) * Number.MAX_SAFE_INTEGER : undefined;
}

function orNull(schema: Record<string, unknown>): Fields {
  if (['$ref', 'allOf', 'anyOf', 'oneOf', 'not', 'const'].some((keyword) => keyword in schema) || !schema.type) {
    return { anyOf: [{ type: 'null' }, schema] };
  }
  const type = [...new Set([schema.type, 'null'].flat())];
  return schema.enum ? { ...schema, type, enum: [...new Set([...listOf(schema.enum), null])] } : { ...schema, type };
}

/** Turns the schemas of a description into self-contained ones that a rule takes. */
export class SchemaTranslator {
  readonly #description: Description;
  readonly #definitions = new Map<unknown, Definition>();
  readonly #names = new Set<string>();

  constructor(description: Description) {
    this.#description = description;
  }

  translate(schema: unknown, remark: Remark): Fields {
    const own: Definition = { name: '', reference: '', uses: new Set(), remarks: [] };
    const root = this.#schema(schema, own);
    const used = new Set(own.uses);
    for (const definition of used) {
      definition.schema ??= this.#schema(this.#description.at(definition.reference), definition);
      for (const other of definition.uses) used.add(other);
    }
    for (const { remarks } of [own, ...used]) for (const [cause, detail] of remarks) remark(cause, detail);
    const $defs = Object.fromEntries([...used].map(({ name, schema: translated }) => [name, translated]));
    return { ...(isFields(root) ? root : { allOf: [root] }), ...(used.size > 0 && { $defs }) };
  }

  #refer(reference: unknown, within: Definition, extended: boolean): string | undefined {
    const target = this.#description.at(reference);
    if (typeof reference !== 'string' || target === undefined) return undefined;
    let definition = this.#definitions.get(target);
    if (!definition) {
      const name = claimName(reference.replace(/^.*\//s, '').replace(/[^\w.-]|^$|^_/g, '-'), this.#names);
      this.#definitions.set(target, (definition = { name, reference, uses: new Set(), remarks: [] }));
    }
    if (!extended && isFields(target) && target.discriminator && !target.oneOf && !target.anyOf) {
      within.remarks.push(['subtypes', definition.name]);
    }
    within.uses.add(definition);
    return DEFINITIONS + definition.name;
  }

  /** `whole` is the schema of which this is one part under `allOf`. */
  #schema(source: unknown, within: Definition, whole?: Fields): Schema {
    if (typeof source === 'boolean') return source;
    const dropped = (what: string): void =>
      void within.remarks.push(['keyword-dropped', within.name ? `${what} in ${within.name}` : what]);
    if (!isFields(source)) {
      dropped('a schema that is no mapping');
      return true;
    }
    const schema: Record<string, unknown> = {};
    // Before 3.1, whatever stands beside a reference is ignored.
    const alone = source.$ref !== undefined && this.#description.version !== '3.1';
    const keywords = alone ? { $ref: source.$ref } : modernize({ ...source, nullable: undefined });
    for (const [keyword, value] of Object.entries(keywords)) {
      if (value === undefined || IGNORED.has(keyword) || isAnnotation(keyword)) continue;
      if (['$ref', '$recursiveRef', '$dynamicRef'].includes(keyword)) {
        const reference = keyword === '$recursiveRef' ? within.reference : value;
        schema.$ref = this.#refer(reference, within, whole !== undefined);
        if (schema.$ref !== undefined) continue;
        within.remarks.push(['broken-reference', typeof value === 'string' ? value : keyword]);
        return false;
      }
      const part = keyword === 'allOf' ? (whole ?? source) : undefined;
      const translated =
        mapSubschemas(keyword, value, (each) => this.#schema(each, within, part)) ?? assertion(keyword, value);
      // kubectl takes a null in a mapping for an order to delete the key.
      if (keyword === 'const' && value === null) schema.enum = [null];
      else if (translated === undefined)
        dropped(keyword === 'format' && typeof value === 'string' ? `the format ${quote(value)}` : quote(keyword));
      else schema[keyword] = translated;
    }
    for (const key of Object.keys(schema.patternProperties ?? {})) {
      if (assertion('pattern', key) !== undefined) continue;
      dropped('"patternProperties"');
      delete schema.patternProperties;
      schema.additionalProperties = true;
    }
    if (schema.properties || schema.required) this.#refuseReadOnly(schema, whole ?? source);
    this.#relaxOneOf(schema);
    return source.nullable === true || source['x-nullable'] === true ? orNull(schema) : schema;
  }

  #refuseReadOnly(schema: Record<string, unknown>, whole: Fields): void {
    for (const [name, schemas] of shapeOf(this.#description, [whole]).properties) {
      if (!shapeOf(this.#description, schemas).readOnly) continue;
      if (Object.hasOwn(schema.properties ?? {}, name))
        schema.properties = { ...(schema.properties as Fields), [name]: false };
      if (schema.required) schema.required = listOf(schema.required).filter((other) => other !== name);
    }
  }

  /**
   * The branches of real descriptions overlap, most of all as open objects, and `oneOf` would refuse what fits two.
   * It stays where the branches only say which fields exclude each other.
   */
  #relaxOneOf(schema: Record<string, unknown>): void {
    const { oneOf, anyOf, allOf } = schema;
    const exclusion = (branch: unknown): boolean => isFields(branch) && Object.keys(branch).join() === 'required';
    if (!oneOf || listOf(oneOf).every(exclusion)) return;
    delete schema.oneOf;
    if (anyOf) schema.allOf = [...listOf(allOf), { anyOf: oneOf }];
    else schema.anyOf = oneOf;
  }
}
