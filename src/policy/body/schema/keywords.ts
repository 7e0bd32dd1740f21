import { isFields } from '../fields.ts';
import { FORMATS } from './formats.ts';

const TYPES: ReadonlySet<unknown> = new Set(['array', 'boolean', 'integer', 'null', 'number', 'object', 'string']);

const ANNOTATIONS: ReadonlySet<string> = new Set(
  `$comment $defs $id $schema contentEncoding contentMediaType contentSchema default definitions deprecated description
   discriminator example examples externalDocs readOnly title writeOnly xml`.split(/\s+/),
);

/** Whether the keyword says nothing of which bodies fit. */
export function isAnnotation(keyword: string): boolean {
  return ANNOTATIONS.has(keyword) || keyword.startsWith('x-');
}

export const SCHEMA_KEYWORDS = [
  'additionalProperties',
  'contains',
  'else',
  'if',
  'items',
  'not',
  'propertyNames',
  'then',
  'unevaluatedItems',
  'unevaluatedProperties',
] as const;
export const SCHEMA_LIST_KEYWORDS = ['allOf', 'anyOf', 'oneOf', 'prefixItems'] as const;
export const SCHEMA_MAP_KEYWORDS = ['dependentSchemas', 'patternProperties', 'properties'] as const;

interface Assertion {
  readonly accepts: (value: unknown) => boolean;
  readonly expected: string;
  /** The one type of value of which the keyword says anything. */
  readonly about?: string;
}

const isNames = (value: unknown): boolean => Array.isArray(value) && value.every((name) => typeof name === 'string');
const isTypes = (types: unknown[]): boolean => types.length > 0 && types.every((type) => TYPES.has(type));

function count(about: string): Assertion {
  return { accepts: (value) => Number.isInteger(value) && (value as number) >= 0, expected: 'a whole number', about };
}

const BOUND: Assertion = { accepts: Number.isFinite, expected: 'a number', about: 'number' };
const FLAG: Assertion = { accepts: (value) => typeof value === 'boolean', expected: 'true or false' };

/** The keywords that hold no schema. Checking them here spares compiling a validator for rules that are never used. */
export const ASSERTIONS: ReadonlyMap<string, Assertion> = new Map<string, Assertion>([
  ['type', { accepts: (value) => isTypes([value].flat()), expected: `${[...TYPES].join(', ')}, or a list of them` }],
  ['const', { accepts: () => true, expected: 'a value' }],
  ['enum', { accepts: (value) => Array.isArray(value) && value.length > 0, expected: 'a list that is not empty' }],
  ['minimum', BOUND],
  ['maximum', BOUND],
  ['exclusiveMinimum', BOUND],
  ['exclusiveMaximum', BOUND],
  ['multipleOf', { ...BOUND, accepts: (value) => Number.isFinite(value) && (value as number) > 0, expected: 'over 0' }],
  ['pattern', { accepts: (value) => typeof value === 'string', expected: 'a string', about: 'string' }],
  ['format', { accepts: (value) => FORMATS.has(value as string), expected: 'a known format' }],
  ['minLength', count('string')],
  ['maxLength', count('string')],
  ['minItems', count('array')],
  ['maxItems', count('array')],
  ['minContains', count('array')],
  ['maxContains', count('array')],
  ['minProperties', count('object')],
  ['maxProperties', count('object')],
  ['uniqueItems', FLAG],
  ['nullable', FLAG],
  ['required', { accepts: isNames, expected: 'a list of names', about: 'object' }],
  [
    'dependentRequired',
    { accepts: (value) => isFields(value) && Object.values(value).every(isNames), expected: 'lists of names' },
  ],
]);

/** Draft 7's and OpenAPI 3.0's ways of writing a keyword, in draft 2020-12's. */
export function modernize(schema: Record<string, unknown>): Record<string, unknown> {
  const { dependencies, additionalItems, ...modern } = schema;
  for (const [exclusive, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (typeof modern[exclusive] === 'boolean') modern[exclusive] = modern[exclusive] ? modern[bound] : undefined;
  }
  if (modern.nullable === true && modern.type !== undefined) modern.type = [...new Set([modern.type, 'null'].flat())];
  if (Array.isArray(modern.items)) [modern.prefixItems, modern.items] = [modern.items, additionalItems];
  if (isFields(dependencies) && !('dependentRequired' in modern || 'dependentSchemas' in modern)) {
    const entries = Object.entries(dependencies);
    modern.dependentRequired = Object.fromEntries(entries.filter(([, value]) => Array.isArray(value)));
    modern.dependentSchemas = Object.fromEntries(entries.filter(([, value]) => !Array.isArray(value)));
  } else modern.dependencies = dependencies;
  return modern;
}
