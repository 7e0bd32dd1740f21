import { type Fields, isFields } from '../../policy/body/fields.ts';
import { compileSchema } from '../../policy/body/schema/schema.ts';
import { counted } from '../print.ts';
import { fieldsOf } from './description.ts';
import { DEFINITIONS, mapSubschemas, type Schema } from './json-schema.ts';
import type { Remark } from './notes.ts';

/** The levels of fields and items to keep, tried in turn. */
const DEPTHS = [12, 8, 6, 5, 4, 3, 2, 1];

const DESCENDS = /^(?:properties|items|contains|\w+Properties|\w+Items)$/;

function isUsable(schema: Fields): boolean {
  let usable = true;
  compileSchema(schema, () => (usable = false));
  return usable;
}

/** The schema down to `limit` levels. A definition is cut for the shallowest place at which it is used. */
function cut({ $defs, ...root }: Fields, limit: number): Fields {
  const depths = new Map<string, number>();
  const kept = new Map<string, Schema>();
  const visit = (schema: unknown, depth: number): Schema => {
    if (!isFields(schema)) return schema as boolean;
    if (depth >= limit) return schema.type ? { type: schema.type } : true;
    const name = (schema.$ref as string | undefined)?.slice(DEFINITIONS.length);
    if (name !== undefined && depth < (depths.get(name) ?? limit)) {
      depths.set(name, depth);
      kept.set(name, visit(fieldsOf($defs)[name], depth));
    }
    const entries = Object.entries(schema).map(([keyword, value]) => [
      keyword,
      mapSubschemas(keyword, value, (each) => visit(each, depth + Number(DESCENDS.test(keyword)))) ?? value,
    ]);
    return Object.fromEntries(entries) as Fields;
  };
  return { ...(visit(root, 0) as Fields), ...(kept.size > 0 && { $defs: Object.fromEntries(kept) }) };
}

/** As much of a schema as a rule takes. One that no cut helps is returned whole, for the compiler to refuse. */
export function fitSchema(schema: Fields, remark: Remark): Fields {
  if (isUsable(schema)) return schema;
  for (const depth of DEPTHS) {
    const shallower = cut(schema, depth);
    if (!isUsable(shallower)) continue;
    remark('schema-cut', `below ${counted(depth, 'level')}`);
    return shallower;
  }
  return schema;
}
