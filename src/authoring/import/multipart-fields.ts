import { MAX_NAME_LENGTH, MAX_NAMES } from '../../api/permission.ts';
import { quote, quoteAll } from '../../api/text.ts';
import { carriesKey } from '../../policy/own-key.ts';
import type { Description } from './description.ts';
import type { Remark } from './notes.ts';
import { type Shape, shapeOf } from './shape.ts';

const BELOW = '[*';

/** The names that the parts of a form of this shape may have. Undefined if it has no closed list of them. */
export function multipartFields(description: Description, shape: Shape, remark: Remark): string[] | undefined {
  if (shape.open || shape.isList) return undefined;
  const own = new Set<string>();
  const spellings = new Set<string>();
  const described = new Set([...shape.required, ...shape.properties.keys()]);
  for (const name of described) {
    const field = shapeOf(description, shape.properties.get(name) ?? []);
    for (const reference of field.broken) remark('broken-reference', reference);
    if (field.readOnly || field.broken.length > 0) continue;
    const stem = name.replace(/\[\]$/, '');
    if (stem === '' || stem.endsWith('*') || stem.length + BELOW.length > MAX_NAME_LENGTH) {
      remark('parameter-refused', quote(name));
      continue;
    }
    if (carriesKey(name)) remark('own-key', name);
    own.add(name);
    spellings.add(stem);
    // Clients send a list as `name`, `name[]` or `name[0]`, and an object as JSON or as `name[field]`.
    if (field.isList || field.isObject) spellings.add(stem + BELOW);
    const inner = field.isList ? shapeOf(description, field.items) : field;
    if (field.properties.size + inner.properties.size > 0) remark('part-unread', name);
  }
  // What a rule has no room for is refused, so the required names come first.
  const names = [...own.union(spellings)];
  if (names.length > MAX_NAMES) remark('fields-dropped', quoteAll(names.slice(MAX_NAMES)));
  return described.size === 0 ? undefined : names.slice(0, MAX_NAMES);
}
