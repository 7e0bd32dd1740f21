import { formName, OVERRIDDEN, type Watch } from './name.ts';

/** Before a name, PHP skips spaces and Rack brackets. */
const SKIPPED = '(?:[ +[\\]]|%20|%5[bd])*';
const OVERRIDE = new RegExp(`[&;]${SKIPPED}${formName()}(?:[=[\\]\\0]|%5[bd]|%00)`, 'i');
const LEAD = new RegExp(`^${SKIPPED}`, 'i');
/** More than the name takes. */
const LONGEST = 32;

/** For a URL-encoded form. */
export function watchForm(): Watch {
  let rest = '&';
  return (piece) => {
    const text = rest + piece;
    const separator = Math.max(text.lastIndexOf('&'), text.lastIndexOf(';'));
    const field = text.slice(separator + 1).replace(LEAD, '');
    rest = separator === -1 || field.length > LONGEST ? '' : `&${field}`;
    return OVERRIDE.test(text) ? OVERRIDDEN : undefined;
  };
}
