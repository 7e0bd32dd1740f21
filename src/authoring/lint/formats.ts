import type { FieldPath } from '../../api/manifest.ts';
import { quote } from '../../api/text.ts';
import { isFields } from '../../policy/body/fields.ts';
import { SCHEMA_KEYWORDS, SCHEMA_LIST_KEYWORDS, SCHEMA_MAP_KEYWORDS } from '../../policy/body/schema/keywords.ts';
import type { Flag } from './finding.ts';

/** OpenAPI's hints for code generators, which nobody writes as a limit. */
const HINT = /^(?:u?int\d+|float|double|binary|password)$/;

/** The keywords that hold a schema or a list of them, and those that hold schemas by name. */
const DIRECT: readonly string[] = [...SCHEMA_KEYWORDS, ...SCHEMA_LIST_KEYWORDS, 'additionalItems'];
const NAMED: readonly string[] = [...SCHEMA_MAP_KEYWORDS, '$defs', 'definitions', 'dependencies'];

/** `format: email` reads like a limit, and JSON Schema makes it none. */
export function lintFormats(schema: unknown, field: FieldPath, flag: Flag): void {
  if (Array.isArray(schema)) return schema.forEach((each, at) => lintFormats(each, [...field, at], flag));
  if (!isFields(schema)) return;
  const { format } = schema;
  if (typeof format === 'string' && !HINT.test(format) && !['pattern', 'enum', 'const'].some((key) => key in schema))
    flag(
      'unchecked-format',
      [...field, 'format'],
      `${quote(format)} is not checked, so any text passes; add a pattern`,
    );
  for (const [keyword, value] of Object.entries(schema)) {
    if (DIRECT.includes(keyword)) lintFormats(value, [...field, keyword], flag);
    if (!NAMED.includes(keyword) || !isFields(value)) continue;
    for (const [name, each] of Object.entries(value)) lintFormats(each, [...field, keyword, name], flag);
  }
}
