import { Refusal } from '../../api/refusal.ts';
import { quote } from '../../api/text.ts';

export type Fields = Readonly<Record<string, unknown>>;

/** How lenient servers read the names of one part of a request. */
export interface Naming {
  /** One spelling for all that are taken for the same name. */
  fold(name: string): string;
  /** Each folded name to which a key gives a value. */
  readings(key: string): readonly string[];
}

/** A parsed body. Its value is undefined if it is empty. */
export interface Document {
  readonly value: unknown;
  readonly naming: Naming;
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Go, .NET and Java match keys without case. Both ways round, so that the Kelvin sign, ſ, ẞ and İ fold too. */
export function foldCase(name: string): string {
  let capitals = false;
  for (let at = 0; at < name.length; at++) {
    const code = name.charCodeAt(at);
    if (code > 0x7f) return name.toLowerCase().toUpperCase().toLowerCase().replaceAll('i\u0307', 'i');
    capitals ||= code >= 0x41 && code <= 0x5a;
  }
  return capitals ? name.toLowerCase() : name;
}

export const JSON_NAMING: Naming = { fold: foldCase, readings: (key) => [foldCase(key)] };

export function malformed(detail: string): Refusal {
  return new Refusal('body-malformed', detail);
}

export function misspelt(key: string, name: string): string {
  return `${quote(key)} could be read as ${quote(name)}, which the rule checks: spell it that way, or leave it out`;
}

/** The steps of a JSON pointer (RFC 6901), or undefined if it is not one. */
export function parsePointer(pointer: string): string[] | undefined {
  if (!/^(?:\/(?:[^/~]|~[01])*)*$/.test(pointer)) return undefined;
  const steps = pointer.split('/').slice(1);
  return steps.map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

export function formatPointer(steps: readonly (string | number)[]): string {
  return steps.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}
