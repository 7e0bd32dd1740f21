import { Refusal } from '../api/refusal.ts';
import { quote } from '../api/text.ts';
import { decodeAgain, isTooDeep, percentDecode } from './spelling.ts';

/** Nothing to decode, and no segment that starts with a dot: nearly every path. */
const PLAIN = /^(?:\/(?!\.)[\w!$&'()*+,.:=@~-]*)+$/;
const NOT_URL_TEXT = /[^\x21-\x7e]/;
const CONTROL_OR_BACKSLASH = /[\p{Cc}\\]/u;
/** Servers cut a segment at `;`, `?`, `#` or NUL, or trim its spaces, before they resolve dots. */
const DOT_SEGMENT = /(?:^|[/\\])\.\.? *(?:$|[/\\;?#\0])/;

/** One segment, decoded once, or what is wrong with it. */
export function decodeSegment(raw: string): string | { readonly fault: string } {
  const segment = percentDecode(raw);
  if (segment === undefined) return { fault: 'has a broken percent-escape' };
  if (CONTROL_OR_BACKSLASH.test(segment)) return { fault: 'has a backslash or a control character' };
  if (isTooDeep(segment)) return { fault: 'has too many escapes within escapes' };
  // URL parsers drop tabs and line breaks wherever they stand.
  const again = decodeAgain(segment).replace(/[\t\n\r]/g, '');
  return DOT_SEGMENT.test(again) ? { fault: 'could be read as a dot segment' } : segment;
}

/** The segments of a path that starts with `/`, unless servers could disagree on where it leads. */
export function parsePath(path: string): string[] | Refusal {
  const segments = path.slice(1).split('/');
  if (PLAIN.test(path)) return segments;
  for (const [at, raw] of segments.entries()) {
    const segment = NOT_URL_TEXT.test(raw) ? { fault: 'has a byte that must be percent-encoded' } : decodeSegment(raw);
    if (typeof segment !== 'string') {
      return new Refusal('ambiguous-path', `The path segment ${quote(raw)} ${segment.fault}.`);
    }
    segments[at] = segment;
  }
  return segments;
}

/** A segment as far as a server reads that cuts it at `;`, `?`, `#` or NUL and trims it. */
export function trimSegment(segment: string): string {
  return (segment.split(/[;?#\0]/, 1)[0] as string).trim();
}

/** The path as a lenient server routes it: slashes decoded and merged, `;` parameters and a final slash cut. */
export function lenientSegments(segments: readonly string[]): string[] {
  const pieces = segments.flatMap((segment) => decodeAgain(segment).split(/[/\\]/));
  const kept = pieces.map(trimSegment).filter((piece) => piece !== '');
  return kept.length > 0 ? kept : [''];
}
