import type { Fields } from '../../policy/body/fields.ts';
import { carriesKey } from '../../policy/own-key.ts';
import { literalPattern } from './conditions.ts';
import { type Description, fieldsOf } from './description.ts';
import type { Remark } from './notes.ts';
import { type Shape, shapeOf } from './shape.ts';

/** The levels of `a[b][c]` whose names are checked, tried in turn. Stripe's go down to seven. */
const DEPTHS = [8, 4, 3, 2, 1, 0];

/** Characters of the pattern for one field's names, which keeps it within a pattern's instructions. */
const PATTERN_LENGTH = 4000;

/** A longer pattern is split by its first step, since a name is charged for all of each pattern that it could fit. */
const SPLIT_LENGTH = 400;

const ANY_STEPS = ['\\[.*'];

function optional(choices: readonly string[]): string {
  return choices.length > 0 ? `(?:${choices.join('|')})?` : '';
}

/** Patterns for what may follow a name of this shape. `left` is spent, so that recursion cannot explode. */
function below(description: Description, shape: Shape, depth: number, room: { left: number; cut: boolean }): string[] {
  if (!shape.isObject && !shape.isList) return [];
  if (shape.isObject && shape.open) return ANY_STEPS;
  if (depth === 0 || room.left < 0) {
    room.cut = true;
    return ANY_STEPS;
  }
  const steps = [...shape.properties].map(([name, schemas]) => [literalPattern(name), schemas] as const);
  if (shape.isList) steps.push(['\\d*', shape.items]);
  return steps.map(([step, schemas]) => {
    room.left -= step.length + '\\[\\]|(?:)?'.length;
    return `\\[${step}\\]${optional(below(description, shapeOf(description, schemas), depth - 1, room))}`;
  });
}

function namesOf(description: Description, name: string, shape: Shape, remark: Remark): string[] {
  let choices: string[] = [];
  for (const depth of DEPTHS) {
    const room = { left: PATTERN_LENGTH, cut: false };
    choices = below(description, shape, depth, room);
    if (room.left < 0) continue;
    if (room.cut) remark('schema-cut', `within ${name}`);
    break;
  }
  const whole = optional(choices);
  const endings = whole.length > SPLIT_LENGTH ? ['', ...choices] : [whole];
  return endings.map((ending) => `^${literalPattern(name.replace(/\[\]$/, ''))}${ending}$`);
}

/** A form has flat names and text values, so its schema is one of names: `items[0][price]`. */
export function formSchema(description: Description, shape: Shape, encoding: unknown, remark: Remark): Fields {
  const flat = new Map<string, unknown>();
  const nested = new Map<string, true>();
  for (const [name, schemas] of shape.properties) {
    const field = shapeOf(description, schemas);
    for (const reference of field.broken) remark('broken-reference', reference);
    if (field.readOnly || field.broken.length > 0) continue;
    if (carriesKey(name)) remark('own-key', name);
    const { style = 'form', explode = style === 'form' } = fieldsOf(fieldsOf(encoding)[name]);
    if (!(field.isObject || field.isList) || (explode === false && style !== 'deepObject')) {
      flat.set(name, field.values && !field.isList ? { enum: field.values } : true);
      continue;
    }
    if (field.isList && style === 'form') remark('repeated-field', name);
    for (const pattern of namesOf(description, name, field, remark)) nested.set(pattern, true);
  }
  for (const name of shape.required) if (!shape.properties.has(name)) flat.set(name, true);
  const required = shape.required.filter((name) => flat.has(name));
  return {
    type: 'object',
    required: required.length > 0 ? required : undefined,
    properties: Object.fromEntries(flat),
    patternProperties: nested.size > 0 ? Object.fromEntries(nested) : undefined,
    additionalProperties: shape.open || undefined,
  };
}
