import { type Fields, isFields } from '../../policy/body/fields.ts';
import { type Description, fieldsOf, listOf } from './description.ts';

/** What a schema allows, with its references and branches merged. It is enough for whatever is sent as text. */
export interface Shape {
  readonly properties: ReadonlyMap<string, readonly unknown[]>;
  readonly required: readonly string[];
  readonly items: readonly unknown[];
  readonly isList: boolean;
  readonly isObject: boolean;
  /** It takes fields that it does not list. */
  readonly open: boolean;
  /** It has no type at all. */
  readonly isAny: boolean;
  readonly readOnly: boolean;
  /** Its references that lead nowhere. */
  readonly broken: readonly string[];
  /** The only values, where each branch lists its own. */
  readonly values: readonly string[] | undefined;
}

function branchesOf({ anyOf, oneOf }: Fields): unknown[] {
  return [...listOf(anyOf), ...listOf(oneOf)];
}

function partsOf(description: Description, schemas: readonly unknown[], withBranches: boolean): Fields[] {
  const parts = new Set(schemas.filter(isFields));
  for (const part of parts) {
    const others = [description.at(part.$ref), ...listOf(part.allOf), ...(withBranches ? branchesOf(part) : [])];
    for (const other of others) if (isFields(other)) parts.add(other);
  }
  return [...parts];
}

function valuesOf(description: Description, schemas: readonly unknown[], seen: Set<unknown>): string[] | undefined {
  const lists = schemas.map((schema) => {
    if (seen.has(schema)) return [];
    seen.add(schema);
    const parts = partsOf(description, [schema], false);
    const listing = parts.find((part) => Array.isArray(part.enum) || part.const !== undefined);
    if (!listing) {
      const branches = parts.flatMap(branchesOf);
      return parts.some(({ type }) => type === 'null') ? [] : valuesOf(description, branches, seen);
    }
    const values = listOf(listing.enum ?? [listing.const]).filter((value) => value !== null);
    // Clients spell a boolean in many ways.
    return values.every((value) => typeof value === 'string' || Number.isInteger(value))
      ? values.map(String)
      : undefined;
  });
  const all = new Set(lists.flatMap((list) => list ?? []));
  return all.size === 0 || lists.includes(undefined) ? undefined : [...all];
}

/** The shape of a value that fits any of `schemas`. */
export function shapeOf(description: Description, schemas: readonly unknown[]): Shape {
  const parts = partsOf(description, schemas, true);
  const certain = schemas.length === 1 ? partsOf(description, schemas, false) : [];
  const typed = (type: string): boolean => parts.some((part) => [part.type].flat().includes(type));
  const properties = new Map<string, unknown[]>();
  for (const [name, schema] of parts.flatMap((part) => Object.entries(fieldsOf(part.properties)))) {
    properties.set(name, [...(properties.get(name) ?? []), schema]);
  }
  const items = parts.flatMap((part) => part.items ?? []);
  const extended = parts.some((part) => part.additionalProperties || part.patternProperties);
  const listed = parts.some((part) => part.properties || part.additionalProperties === false);
  return {
    properties,
    required: [
      ...new Set(certain.flatMap(({ required }) => listOf(required).filter((name) => typeof name === 'string'))),
    ],
    items,
    isList: items.length > 0 || typed('array'),
    isObject: listed || extended || typed('object'),
    open: extended || !listed,
    isAny: !listed && items.length === 0 && !parts.some((part) => part.type ?? part.enum ?? part.const),
    broken: parts.flatMap(({ $ref }) => (typeof $ref === 'string' && description.at($ref) === undefined ? $ref : [])),
    readOnly: certain.some(({ readOnly }) => readOnly === true),
    values: valuesOf(description, schemas, new Set()),
  };
}
