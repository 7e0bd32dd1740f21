// From a zod schema to the subset of OpenAPI that a CRD takes, which Kubernetes calls a structural schema.
import { z } from 'zod';

/** A CEL rule that the API server runs on each write. */
export interface Check {
  readonly rule: string;
  readonly message: string;
  readonly fieldPath?: string;
}

export interface Schema {
  type: string;
  description?: string;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  additionalProperties?: Schema;
  enum?: string[];
  format?: string;
  default?: unknown;
  nullable?: true;
  minimum?: number;
  minLength?: number;
  maxLength?: number;
  minItems?: number;
  maxItems?: number;
  'x-kubernetes-list-type'?: 'map';
  'x-kubernetes-list-map-keys'?: string[];
  'x-kubernetes-preserve-unknown-fields'?: true;
  'x-kubernetes-validations'?: Check[];
}

/** CEL for how many of these fields `self` has. */
export function countOf(fields: readonly string[]): string {
  // `namespace` is a reserved word of CEL.
  return fields.map((field) => `(has(self.${field === 'namespace' ? '__namespace__' : field}) ? 1 : 0)`).join(' + ');
}

export function addChecks(schema: Schema, ...checks: readonly Check[]): void {
  (schema['x-kubernetes-validations'] ??= []).push(...checks);
}

function convert(json: any): Schema {
  const { type, description, required, format, minLength, maxLength, minItems, maxItems } = json;
  const schema: Schema = { description, type, format, enum: json.enum, default: json.default, required };
  Object.assign(schema, { minLength, maxLength, minItems, maxItems });
  if (type === 'integer')
    Object.assign(schema, { format: 'int64', minimum: json.minimum ?? json.exclusiveMinimum + 1 });
  // As a check, since a failed `pattern` shows the regular expression and nothing else.
  if (json.pattern && !format) addChecks(schema, { rule: `self.matches(r'${json.pattern}')`, message: json.mismatch });
  if (json.items) schema.items = convert(json.items);
  if (json.properties) {
    schema.properties = Object.fromEntries(Object.entries(json.properties).map(([name, of]) => [name, convert(of)]));
  } else if (json.additionalProperties?.type) schema.additionalProperties = convert(json.additionalProperties);
  else if (type === 'object') schema['x-kubernetes-preserve-unknown-fields'] = true;
  return schema;
}

export function structuralSchema(schema: z.ZodType): Schema {
  const json = z.toJSONSchema(schema, {
    io: 'input',
    override({ zodSchema, jsonSchema }) {
      // No pattern of ours takes a space, so this draws out the pattern's own message.
      if (jsonSchema.pattern) jsonSchema.mismatch = z.safeParse(zodSchema, ' ').error?.issues[0]?.message;
    },
  });
  return convert(json);
}

/** Every schema within this one, itself first, with its path as in `spec.rules[].name`. */
export function* walk(schema: Schema, path: string): Generator<[string, Schema]> {
  yield [path, schema];
  if (schema.items) yield* walk(schema.items, `${path}[]`);
  for (const [name, field] of Object.entries(schema.properties ?? {})) yield* walk(field, `${path}.${name}`);
}

/**
 * Unless a client asks for strict validation, the API server drops unknown and null fields and stores the rest: a
 * misspelt `approval` or `deny` would become a wider grant. So they are kept, and refused. CEL cannot name such a
 * field, but it counts towards the object's size. One that is stored all the same makes the object invalid.
 */
export function refuseStrayFields(schema: Schema): void {
  if (schema.additionalProperties) schema.additionalProperties.nullable = true;
  if (!schema.properties) return;
  const names = Object.keys(schema.properties);
  for (const [name, field] of Object.entries(schema.properties)) {
    if (!schema.required?.includes(name)) field.nullable = true;
  }
  schema['x-kubernetes-preserve-unknown-fields'] = true;
  addChecks(schema, {
    rule: `size(dyn(self)) == ${countOf(names)}`,
    message: `has a field that is unknown or has no value; the fields here are ${names.join(', ')}`,
  });
}
