import { quote, quoteAll } from '../../../api/text.ts';
import type { Budget } from '../budget.ts';
import { type Fields, formatPointer, isFields, misspelt, type Naming } from '../fields.ts';
import { FORMATS } from './formats.ts';
import { inPlace, type SchemaNode } from './graph.ts';
import { ASSERTIONS } from './keywords.ts';
import { compileSchemaPattern } from './pattern.ts';
import type { Mismatch, Validator } from './validator.ts';

/** The schemas that speak of one value. */
interface Place {
  /** Those that the value fits. */
  readonly applied: readonly SchemaNode[];
  /** Those too that it need not or must not fit, as under `not` and `if`. Only their names matter. */
  readonly mentioned: readonly SchemaNode[];
}

const reachable = new WeakMap<SchemaNode, readonly SchemaNode[]>();
const typed = new WeakMap<SchemaNode, ReadonlySet<string>>();
const names = new WeakMap<SchemaNode, ReadonlySet<string>>();

/** `node` and all that may be held against the same value. */
export function reach(node: SchemaNode): readonly SchemaNode[] {
  let all = reachable.get(node);
  if (!all) {
    const found = new Set([node]);
    for (const each of found) for (const other of inPlace(each)) found.add(other);
    reachable.set(node, (all = [...found]));
  }
  return all;
}

/** The keys that one node speaks of. */
export function namesIn(node: SchemaNode): ReadonlySet<string> {
  let all = names.get(node);
  if (!all) {
    const { required = [], dependentRequired = {} } = node.assertions as {
      required?: string[];
      dependentRequired?: Record<string, string[]>;
    };
    const keys = [node.properties, node.dependentSchemas].flatMap((map) => [...(map?.keys() ?? [])]);
    names.set(node, (all = new Set([...keys, ...required, ...Object.entries(dependentRequired).flat(2)])));
  }
  return all;
}

/** Also those that `propertyNames` singles out, which do not open a closed object. */
function mentionsIn(node: SchemaNode): Iterable<string> {
  if (!node.propertyNames) return namesIn(node);
  const values = reach(node.propertyNames).flatMap(({ assertions }) => [assertions.const, assertions.enum].flat());
  return [...namesIn(node), ...values.filter((value) => typeof value === 'string')];
}

function isTyped({ assertions }: SchemaNode): boolean {
  return assertions.type !== undefined || assertions.enum !== undefined || assertions.const !== undefined;
}

/** Listed keys that have a type. ajv has said all there is to say of a scalar under one, and most values are such. */
function typedKeys(node: SchemaNode): ReadonlySet<string> {
  let keys = typed.get(node);
  if (!keys) {
    keys = new Set([...(node.properties ?? [])].flatMap(([key, schema]) => (isTyped(schema) ? key : [])));
    typed.set(node, keys);
  }
  return keys;
}

function impliedTypes(node: SchemaNode): string[] {
  const types = Object.keys(node.assertions).flatMap((keyword) => ASSERTIONS.get(keyword)?.about ?? []);
  if (node.properties || node.patternProperties || node.additionalProperties) types.push('object');
  if (node.items || node.prefixItems || node.contains) types.push('array');
  return types;
}

function typesOfFormat({ assertions }: SchemaNode): readonly string[] {
  return FORMATS.get(assertions.format as string)?.about ?? [];
}

/** `maximum: 100` alone says nothing of "999", and `properties` nothing of a list of objects. No author means that. */
function typeFault(applied: readonly SchemaNode[], value: unknown): string | undefined {
  if (applied.some(isTyped) || (value === null && applied.some(({ assertions }) => assertions.nullable)))
    return undefined;
  const implied = applied.flatMap(impliedTypes);
  // A format counts only alone: `int32` takes strings too, which would get round a `maximum` beside it.
  const types = new Set(implied.length > 0 ? implied : applied.flatMap(typesOfFormat));
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  return types.size === 0 || types.has(type) ? undefined : `must be ${[...types].join(' or ')}`;
}

/**
 * What a body that fits a schema must also meet. It is a walk of its own, and not a rewriting of the schema, because
 * closing an object under `not` or `if` would allow more, and closing each part of an `allOf` would allow nothing.
 */
export class Closure {
  readonly #validator: Validator;
  readonly #naming: Naming;
  readonly #budget: Budget;
  readonly #path: (string | number)[] = [];

  constructor(validator: Validator, naming: Naming, budget: Budget) {
    this.#validator = validator;
    this.#naming = naming;
    this.#budget = budget;
  }

  mismatch(root: SchemaNode, value: unknown): Mismatch | undefined {
    const fault = this.#visit({ applied: [root], mentioned: [root] }, value);
    return fault === undefined ? undefined : { pointer: formatPointer(this.#path), fault };
  }

  /** Adds the subschemas that the value fits in place. An `if` that holds goes to `conditions`. */
  #expand(direct: readonly SchemaNode[], value: unknown, conditions: SchemaNode[]): readonly SchemaNode[] {
    if (direct.every((node) => reach(node).length === 1)) return direct;
    const fits = (node: SchemaNode): boolean => this.#validator.fits(node, value, this.#budget);
    const applied = new Set(direct);
    for (const node of applied) {
      const { $ref, allOf = [], anyOf = [], oneOf = [], dependentSchemas = [] } = node;
      const holds = node.if && fits(node.if);
      if (node.if && holds) conditions.push(...reach(node.if));
      const outcome = node.if && (holds ? node.then : node.else);
      for (const other of [$ref, outcome, oneOf.find(fits), ...allOf, ...anyOf.filter(fits)]) {
        if (other) applied.add(other);
      }
      for (const [key, other] of dependentSchemas) if (isFields(value) && Object.hasOwn(value, key)) applied.add(other);
    }
    return [...applied];
  }

  /** On a fault, `#path` is left at its place. */
  #visit(place: Place, value: unknown): string | undefined {
    const scalar = typeof value !== 'object' || value === null;
    if (place.mentioned.length === 0 || (scalar && place.applied.some(isTyped))) return undefined;
    const conditions: SchemaNode[] = [];
    const applied = this.#expand(place.applied, value, conditions);
    const fault = typeFault(applied, value);
    if (fault !== undefined || scalar) return fault;
    const [only] = place.mentioned;
    const mentioned = only && place.mentioned.length === 1 ? reach(only) : [...new Set(place.mentioned.flatMap(reach))];
    const expanded = { applied, mentioned };
    return Array.isArray(value) ? this.#items(expanded, value) : this.#fields(expanded, conditions, value as Fields);
  }

  #descend(step: string | number, place: Place, value: unknown): string | undefined {
    this.#path.push(step);
    const fault = this.#visit(place, value);
    if (fault === undefined) this.#path.pop();
    return fault;
  }

  #items({ applied, mentioned }: Place, items: readonly unknown[]): string | undefined {
    const placeAt = (at: number): Place => {
      const own = (node: SchemaNode): SchemaNode[] | SchemaNode => node.prefixItems?.[at] ?? node.items ?? [];
      const rest = (node: SchemaNode): SchemaNode[] | SchemaNode => node.unevaluatedItems ?? [];
      const direct = applied.flatMap(own);
      return {
        applied: direct.length > 0 ? direct : applied.flatMap(rest),
        mentioned: mentioned.flatMap((node) => [own(node), rest(node), node.contains ?? []].flat()),
      };
    };
    const prefix = mentioned.reduce((most, node) => Math.max(most, node.prefixItems?.length ?? 0), 0);
    const later = placeAt(prefix);
    this.#budget.spend(mentioned.length * (1 + Math.min(prefix, items.length)));
    for (let at = 0; at < items.length; at++) {
      const fault = this.#descend(at, at < prefix ? placeAt(at) : later, items[at]);
      if (fault !== undefined) return fault;
    }
    return undefined;
  }

  #patterned({ patternProperties }: SchemaNode, key: string): SchemaNode[] {
    return [...(patternProperties ?? [])].flatMap(([source, node]) => {
      const pattern = compileSchemaPattern(source);
      return typeof pattern !== 'string' && pattern.test(key, this.#budget) ? node : [];
    });
  }

  #schemasOf(nodes: readonly SchemaNode[], key: string): SchemaNode[] {
    const found: SchemaNode[] = [];
    for (const node of nodes) {
      const before = found.length;
      const listed = node.properties?.get(key);
      if (listed) found.push(listed);
      if (node.patternProperties) found.push(...this.#patterned(node, key));
      if (found.length === before && node.additionalProperties) found.push(node.additionalProperties);
    }
    return found.length > 0 ? found : nodes.flatMap((node) => node.unevaluatedProperties ?? []);
  }

  /** The name of which `key` is another spelling, unless the schema has that spelling too. */
  #misread(key: string, mentioned: readonly SchemaNode[], folded: Map<string, string>): string | undefined {
    if (mentioned.some((node) => namesIn(node).has(key))) return undefined;
    if (folded.size === 0) {
      for (const node of mentioned) for (const name of mentionsIn(node)) folded.set(this.#naming.fold(name), name);
      this.#budget.spend(folded.size);
    }
    const reading = this.#naming.readings(key).find((name) => folded.has(name));
    const name = reading === undefined ? undefined : folded.get(reading);
    return name === key ? undefined : name;
  }

  #fields({ applied, mentioned }: Place, conditions: readonly SchemaNode[], fields: Fields): string | undefined {
    const closed = applied.some((node) => node.properties);
    const folded = new Map<string, string>();
    const settled = applied[0] && typedKeys(applied[0]);
    for (const key of Object.keys(fields)) {
      this.#budget.spend(1 + mentioned.length);
      if (settled?.has(key) && typeof fields[key] !== 'object') continue;
      const meant = this.#misread(key, mentioned, folded);
      if (meant !== undefined) return `is refused, since ${misspelt(key, meant)}`;
      const place = { applied: this.#schemasOf(applied, key), mentioned: this.#schemasOf(mentioned, key) };
      if (closed && place.applied.length === 0) {
        const listing = [...applied, ...conditions];
        if (!listing.some((node) => namesIn(node).has(key))) {
          const listed = listing.flatMap((node) => [...namesIn(node)]);
          return `may not have ${quote(key)}${listed.length > 0 ? `, only ${quoteAll(listed)}` : ''}`;
        }
      }
      const fault = this.#descend(key, place, fields[key]);
      if (fault !== undefined) return fault;
    }
    return undefined;
  }
}
