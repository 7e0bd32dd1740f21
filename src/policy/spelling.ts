/** Deeper nesting of escapes than any chain of servers would undo. */
const MAX_DECODINGS = 8;

/** One percent-decoding as UTF-8. Undefined for a broken escape or an overlong or invalid sequence. */
export function percentDecode(text: string): string | undefined {
  if (!text.includes('%')) return text;
  try {
    return decodeURIComponent(text);
  } catch {
    return undefined;
  }
}

/** What a chain of servers could make of decoded text by decoding and normalizing it again. */
export function decodeAgain(text: string): string {
  let current = text;
  for (let round = 0; round < MAX_DECODINGS; round++) {
    const next = current
      // In short runs, since sorting a long run of combining marks takes quadratic time.
      .replace(/[^\0-\x7f]{1,32}/gu, (run) => run.normalize('NFKC'))
      .replace(/%(?:u00)?([0-7][0-9a-f])/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
    if (next === current) break;
    current = next;
  }
  return current;
}

/** Whether escapes are nested so deep that `decodeAgain` does not reach what they hide. */
export function isTooDeep(text: string): boolean {
  if (!/[%\u0080-\uffff]/.test(text)) return false;
  const decoded = decodeAgain(text);
  return decodeAgain(decoded) !== decoded;
}
