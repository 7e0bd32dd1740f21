import { isFields } from '../../policy/body/fields.ts';
import { parseBaseUrl } from '../base-url.ts';
import { celText, literalPattern } from '../import/conditions.ts';
import type { PresetParameter } from './catalogue.ts';

/** One value of a parameter: the whole under `''`, and its parts by name. */
export type Value = Readonly<Record<string, string>>;

type Values = ReadonlyMap<string, readonly Value[]>;

const REFERENCE = /\$\{([\w-]+)(?:\.(\w+))?\}/g;

/** These join all of a parameter's values into one text. */
const JOINS: Readonly<Record<string, (texts: readonly string[]) => string>> = {
  cel: (texts) => `[${texts.map(celText).join(', ')}]`,
  // A star stops at a colon, which in a pull request's head names a fork.
  regex: (texts) => `(?:${texts.map((text) => text.split('*').map(literalPattern).join('[^:]*')).join('|')})`,
};

export function parseValue({ url, pattern }: PresetParameter, text: string): Value | undefined {
  const fits = (part: string): RegExpExecArray | null => new RegExp(`^(?:${pattern})$`).exec(part);
  if (!url) {
    const match = fits(text);
    return match ? { '': text, ...match.groups } : undefined;
  }
  const base = parseBaseUrl(text);
  if (!base || !fits(base.path)) return undefined;
  return { '': base.origin + base.path, ...base, parent: base.path.replace(/\/[^/]*$/, '') };
}

/** A text for each value of the parameters that it names, and so none if one of them has no value. */
export function fillText(text: string, values: Values): string[] {
  const [found] = text.matchAll(REFERENCE);
  if (!found) return [text];
  const [reference, name = '', part = ''] = found;
  const own = values.get(name) ?? [];
  const join = own.length > 0 ? JOINS[part] : undefined;
  const fillings = join ? [join(own.map((value) => value[''] as string))] : own.map((value) => value[part]);
  const rests = fillText(text.slice(found.index + reference.length), values);
  return fillings.flatMap((filling) => rests.map((rest) => text.slice(0, found.index) + filling + rest));
}

/**
 * Fills in a parsed document, so no value can add to its structure. A list's item is repeated for each value, and
 * a list that is left empty goes. A mapping with `when: NAME` is left out unless that parameter has a value.
 */
export function fill(template: unknown, values: Values): unknown {
  if (typeof template === 'string') return fillText(template, values)[0];
  if (Array.isArray(template)) {
    const items = template.flatMap((item) =>
      typeof item === 'string' ? fillText(item, values) : [fill(item, values)],
    );
    const kept = [...new Set(items)].filter((item) => item !== undefined);
    return kept.length > 0 ? kept : undefined;
  }
  if (!isFields(template)) return template;
  const { when, ...fields } = template;
  if (typeof when === 'string' && !values.get(when)?.length) return undefined;
  const entries = Object.entries(fields).map(([key, value]) => [key, fill(value, values)]);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}
