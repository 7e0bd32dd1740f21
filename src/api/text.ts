/** Controls, format characters (direction marks, zero widths), separators and lone surrogates. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Cs}\p{Default_Ignorable_Code_Point}]/gu;

/** Untrusted text, made safe to show on one line: what would be invisible or move the cursor is spelled out. */
export function printable(text: string, maxLength = Number.POSITIVE_INFINITY): string {
  const cut = text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
  return cut.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** Untrusted text inside a message. */
export function quote(text: string): string {
  return `"${printable(text, 120)}"`;
}

export function errorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Enough to mend a request in one go, and a bound on what one message can be made to hold. */
const MAX_LISTED = 20;

/** Several untrusted names inside a message. */
export function quoteAll(names: Iterable<string>): string {
  const distinct = [...new Set(names)];
  const more = distinct.length > MAX_LISTED ? ` and ${distinct.length - MAX_LISTED} more` : '';
  return distinct.slice(0, MAX_LISTED).map(quote).join(', ') + more;
}
