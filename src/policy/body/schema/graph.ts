import type { FieldPath } from '../../../api/manifest.ts';
import { quote } from '../../../api/text.ts';
import type { Report } from '../../spec.ts';
import { percentDecode } from '../../spelling.ts';
import { type Fields, formatPointer, isFields, parsePointer } from '../fields.ts';
import { MAX_SCHEMA_NESTING, MAX_SCHEMA_SPAN } from '../limits.ts';
import {
  ASSERTIONS,
  isAnnotation,
  modernize,
  SCHEMA_KEYWORDS,
  SCHEMA_LIST_KEYWORDS,
  SCHEMA_MAP_KEYWORDS,
} from './keywords.ts';
import { compileSchemaPattern } from './pattern.ts';

type Applicators = { [K in (typeof SCHEMA_KEYWORDS)[number] | '$ref']?: SchemaNode } & {
  [K in (typeof SCHEMA_LIST_KEYWORDS)[number]]?: readonly SchemaNode[];
} & { [K in (typeof SCHEMA_MAP_KEYWORDS)[number]]?: ReadonlyMap<string, SchemaNode> };

/** One schema or subschema, checked, with its reference resolved. */
export interface SchemaNode extends Applicators {
  readonly id: number;
  /** Set if the schema is just `true` or `false`. */
  readonly verdict: boolean | undefined;
  readonly assertions: Record<string, unknown>;
}

/** Following a reference takes as much of the stack as this many properties. */
const REFERENCE_SPAN = 4;

function isOneOf<T extends string>(keywords: readonly T[], keyword: string): keyword is T {
  return keywords.includes(keyword as T);
}

/** The subschemas that may be held against the same value as `node`. */
export function inPlace(node: SchemaNode): SchemaNode[] {
  const { $ref, allOf = [], anyOf = [], oneOf = [], dependentSchemas } = node;
  const all = [$ref, node.not, node.if, node.then, node.else, ...allOf, ...anyOf, ...oneOf];
  return [...all, ...(dependentSchemas?.values() ?? [])].filter((other) => other !== undefined);
}

/** Whether the code for some path from `node` down would nest too far. `span` is what its ancestors take. */
function sprawls(node: SchemaNode, span: number, seen: Set<SchemaNode>): boolean {
  if (seen.has(node)) return false;
  seen.add(node);
  const children = [
    ...SCHEMA_KEYWORDS.map((keyword) => node[keyword]),
    ...[...SCHEMA_LIST_KEYWORDS, ...SCHEMA_MAP_KEYWORDS].flatMap((keyword) => [...(node[keyword]?.values() ?? [])]),
    node.$ref,
  ].filter((child) => child !== undefined);
  const total = span + children.length + (node.$ref ? REFERENCE_SPAN : 0);
  return total > MAX_SCHEMA_SPAN || children.some((child) => sprawls(child, total, seen));
}

class GraphReader {
  readonly #root: Fields;
  readonly #report: Report;
  readonly #nodes = new Map<string, SchemaNode>();
  readonly #references: { node: SchemaNode; target: unknown; field: FieldPath }[] = [];

  constructor(root: Fields, report: Report) {
    this.#root = root;
    this.#report = report;
  }

  read(): SchemaNode {
    const root = this.#node(this.#root, []);
    // The list grows as targets are read.
    for (const { node, target, field } of this.#references) node.$ref = this.#resolve(target, field);
    const depths = new Map<SchemaNode, number>();
    const depthOf = (node: SchemaNode, level: number): number => {
      if (level > MAX_SCHEMA_NESTING) return Infinity;
      if (!depths.has(node)) {
        depths.set(node, Infinity);
        depths.set(node, 1 + inPlace(node).reduce((most, other) => Math.max(most, depthOf(other, level + 1)), 0));
      }
      return depths.get(node) as number;
    };
    const endless = this.#references.find(({ node }) => depthOf(node, 0) > MAX_SCHEMA_NESTING);
    if (endless) this.#report(endless.field, `leads back to itself, or through over ${MAX_SCHEMA_NESTING} schemas`);
    if (sprawls(root, 0, new Set())) {
      this.#report([], `has more than ${MAX_SCHEMA_SPAN} properties and branches on one path from its root`);
    }
    return root;
  }

  #resolve(target: unknown, field: FieldPath): SchemaNode | undefined {
    const pointer = typeof target === 'string' && target.startsWith('#') ? percentDecode(target.slice(1)) : undefined;
    const steps = pointer === undefined ? undefined : parsePointer(pointer);
    const found = steps?.reduce<unknown>(
      (parent, step) => (parent && Object.hasOwn(parent, step) ? (parent as Fields)[step] : undefined),
      this.#root,
    );
    if (steps && found !== undefined) return this.#node(found, steps);
    this.#report(field, steps ? 'points at nothing' : 'must point into this schema, as "#/$defs/name" does');
    return undefined;
  }

  #node(schema: unknown, field: FieldPath): SchemaNode {
    const pointer = formatPointer(field);
    const known = this.#nodes.get(pointer);
    if (known) return known;
    const node = { id: this.#nodes.size, verdict: typeof schema === 'boolean' ? schema : undefined, assertions: {} };
    this.#nodes.set(pointer, node);
    if (field.length > 2 * MAX_SCHEMA_NESTING) this.#report(field, 'is nested too deeply');
    else if (isFields(schema)) {
      for (const [keyword, value] of Object.entries(modernize(schema))) {
        if (value !== undefined) this.#keyword(node, keyword, value, [...field, keyword]);
      }
    } else if (node.verdict === undefined) this.#report(field, 'must be a schema');
    return node;
  }

  #pattern(source: string, field: FieldPath): void {
    const pattern = compileSchemaPattern(source);
    if (typeof pattern === 'string') this.#report(field, `${quote(source)} ${pattern}`);
  }

  #keyword(node: SchemaNode, keyword: string, value: unknown, field: FieldPath): void {
    const assertion = ASSERTIONS.get(keyword);
    if (assertion) {
      // JSON Schema lets anybody coin a format. Lint warns of one that is not known here.
      if (keyword === 'format' && !assertion.accepts(value)) return;
      if (!assertion.accepts(value)) return this.#report(field, `must be ${assertion.expected}`);
      node.assertions[keyword] = value;
      if (keyword === 'pattern') this.#pattern(value as string, field);
    } else if (keyword === '$ref') {
      this.#references.push({ node, target: value, field });
    } else if (isOneOf(SCHEMA_KEYWORDS, keyword)) {
      node[keyword] = this.#node(value, field);
    } else if (isOneOf(SCHEMA_LIST_KEYWORDS, keyword)) {
      if (!Array.isArray(value) || value.length === 0) return this.#report(field, 'must be a list of schemas');
      node[keyword] = value.map((item, at) => this.#node(item, [...field, at]));
    } else if (isOneOf(SCHEMA_MAP_KEYWORDS, keyword)) {
      if (!isFields(value)) return this.#report(field, 'must give a schema for each name');
      const names = Object.keys(value);
      node[keyword] = new Map(names.map((name) => [name, this.#node(value[name], [...field, name])]));
      if (keyword === 'patternProperties') for (const name of names) this.#pattern(name, [...field, name]);
    } else if (!isAnnotation(keyword)) {
      // JSON Schema ignores what it does not know, so a misspelt `maximum` would allow any amount.
      this.#report(field, 'is not a supported JSON Schema keyword');
    }
  }
}

/** Reads a schema and what it refers to, and reports each fault. */
export function readGraph(schema: Fields, report: Report): SchemaNode {
  return new GraphReader(schema, report).read();
}
