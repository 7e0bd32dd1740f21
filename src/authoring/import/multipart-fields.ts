import { carriesKey } from '../../policy/own-key.ts';
import type { Description } from './description.ts';
import type { Remark } from './notes.ts';
import { type Shape, shapeOf } from './shape.ts';

/** What a rule's list of names takes. */
const MAX_NAMES = 256;

/** The names that the parts of a form of this shape may have. Undefined if no list can say them. */
export function multipartFields(description: Description, shape: Shape, remark: Remark): string[] | undefined {
  if (shape.open || shape.isList) return undefined;
  const names = new Set(shape.required.filter((name) => !shape.properties.has(name)));
  const nested: string[] = [];
  for (const [name, schemas] of shape.properties) {
    const field = shapeOf(description, schemas);
    for (const reference of field.broken) remark('broken-reference', reference);
    if (field.readOnly || field.broken.length > 0) continue;
    if (name === '' || name.endsWith('*')) return undefined;
    if (carriesKey(name)) remark('own-key', name);
    const stem = name.replace(/\[\]$/, '');
    names.add(name).add(stem);
    // Clients send a list as `name`, `name[]` or `name[0]`, and an object as JSON or as `name[field]`.
    if (field.isList || field.isObject) names.add(`${stem}[*`);
    const inner = field.isList ? shapeOf(description, field.items) : field;
    if (field.properties.size + inner.properties.size > 0) nested.push(name);
  }
  if (names.size === 0 || names.size > MAX_NAMES) return undefined;
  for (const name of nested) remark('part-unread', name);
  return [...names];
}
