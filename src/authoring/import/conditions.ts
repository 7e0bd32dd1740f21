import type { RuleSpec } from '../../api/permission.ts';
import { quote, quoteAll } from '../../api/text.ts';

export type Condition = NonNullable<RuleSpec['conditions']>[number];

/** What a condition takes. */
export const MAX_EXPRESSION_LENGTH = 4096;
export const MAX_CONDITIONS = 32;
const MESSAGE_LENGTH = 400;

/** Any text as a CEL string. */
export function celText(text: string): string {
  const escape = (character: string): string =>
    /[\\']/.test(character) ? `\\${character}` : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return `'${text.toWellFormed().replace(/[\\'\p{Cc}]/gu, escape)}'`;
}

/** Any text as an RE2 pattern that matches it. */
export function literalPattern(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** A listed value often chooses the operation, as `?action=delete` does. */
export function listedValues(
  where: 'params' | 'query' | 'headers',
  name: string,
  values: readonly string[],
  required: boolean,
): Condition {
  const listed = `request.${where}[${celText(name)}] in [${values.map(celText).join(', ')}]`;
  const choices = quoteAll(values);
  return {
    expression: required ? listed : `!(${celText(name)} in request.${where}) || ${listed}`,
    message: `${quote(name)} must be ${choices.length + name.length > MESSAGE_LENGTH ? 'a listed value' : choices}`,
  };
}
