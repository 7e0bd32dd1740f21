import type { FieldPath } from '../../api/manifest.ts';
import { quote } from '../../api/text.ts';
import { isFields } from '../../policy/body/fields.ts';
import { FORMATS } from '../../policy/body/schema/formats.ts';
import { SCHEMA_KEYWORDS, SCHEMA_LIST_KEYWORDS, SCHEMA_MAP_KEYWORDS } from '../../policy/body/schema/keywords.ts';
import type { Flag } from './finding.ts';

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
const DIRECT: readonly string[] = [...SCHEMA_KEYWORDS, ...SCHEMA_LIST_KEYWORDS, 'additionalItems'];
const NAMED: readonly string[] = [...SCHEMA_MAP_KEYWORDS, '$defs', 'definitions', 'dependencies'];

/** The same for names that differ in case, punctuation or the order of their letters. */
function lettersOf(name: string): string {
  return (name.toLowerCase().match(/[a-z\d]/g) ?? []).sort().join('');
}

function unknownFormat(format: unknown): string {
  const name = typeof format === 'string' ? format : JSON.stringify(format);
  const letters = lettersOf(name);
  const near = FORMATS.keys().find((known) => lettersOf(known) === letters);
  const cure = near ? `did you mean ${quote(near)}?` : 'write a pattern in its place';
  return `${quote(name)} is not a known format, so it refuses nothing; ${cure}`;
}

/** What reads like a limit and is none. It is no error, since JSON Schema allows it and stored permissions have it. */
export function lintFormats(schema: unknown, field: FieldPath, flag: Flag): void {
  if (Array.isArray(schema)) return schema.forEach((each, at) => lintFormats(each, [...field, at], flag));
  if (!isFields(schema)) return;
  if ('format' in schema && !FORMATS.has(schema.format as string))
    flag('unchecked-format', [...field, 'format'], unknownFormat(schema.format));
  if ('contentSchema' in schema)
    flag('unchecked-format', [...field, 'contentSchema'], 'is not checked, so the string may hold anything');
  for (const [keyword, value] of Object.entries(schema)) {
    if (DIRECT.includes(keyword)) lintFormats(value, [...field, keyword], flag);
    if (!NAMED.includes(keyword) || !isFields(value)) continue;
    for (const [name, each] of Object.entries(value)) lintFormats(each, [...field, keyword, name], flag);
  }
}
