import { LRUCache } from 'lru-cache';
import { decodeSegment, lenientSegments } from './path.ts';
import { decodeAgain } from './spelling.ts';

/** A segment with parameters: `literals` has one more item than `names`, and they alternate. */
export interface Template {
  readonly literals: readonly string[];
  readonly names: readonly string[];
}

export interface PathPattern {
  readonly text: string;
  readonly segments: readonly (string | Template)[];
  /** It ends in `/**`. */
  readonly tail: boolean;
}

export type Params = Readonly<Record<string, string>>;

const PARAMETER = /\{([A-Za-z_][\w.-]*)\}/;
const NO_PARAMS: Params = Object.freeze({});

class PatternError extends Error {}

function literal(text: string): string {
  if (text.includes('*')) throw new PatternError('may have "*" only as a final "/**"; use {name} for one segment');
  if (/[{}]/.test(text)) throw new PatternError('has a brace that is not part of a {name}');
  if (/[?#]/.test(text)) throw new PatternError('cannot have a query or fragment; list parameters under query');
  // Between letters, so that the dot in `{name}.{ext}` is not taken for a dot segment.
  const decoded = decodeSegment(`x${text}x`);
  if (typeof decoded !== 'string') throw new PatternError(decoded.fault);
  return decoded.slice(1, -1);
}

function parseSegment(text: string): string | Template {
  const pieces = text.split(PARAMETER);
  const literals = pieces.filter((_, at) => at % 2 === 0).map(literal);
  const names = pieces.filter((_, at) => at % 2 === 1);
  if (literals.slice(1, -1).includes('')) throw new PatternError('needs some text between two {parameters}');
  if (names.length > 0) return { literals, names };
  const segment = decodeSegment(text);
  if (typeof segment !== 'string') throw new PatternError(segment.fault);
  return segment;
}

/** Patterns repeat their segments. One copy of each saves memory, and stays in the processor's cache. */
const SEGMENTS = new LRUCache<string, string | Template>({ max: 1024, memoMethod: parseSegment });

/** The pattern, or what is wrong with it. */
export function parsePathPattern(text: string): PathPattern | string {
  if (!text.startsWith('/')) return 'must start with "/"';
  if (text.includes('//')) return 'cannot have an empty segment';
  const tail = text.endsWith('/**');
  try {
    const segments = (tail ? text.slice(0, -3) : text)
      .split('/')
      .slice(1)
      .map((segment) => SEGMENTS.memo(segment));
    const names = segments.flatMap((segment) => (typeof segment === 'string' ? [] : segment.names));
    return new Set(names).size === names.length ? { text, segments, tail } : 'uses one {name} twice';
  } catch (error) {
    if (error instanceof PatternError) return error.message;
    throw error;
  }
}

/** Each parameter takes the shortest text that fits, and never none. */
function bind({ literals, names }: Template, segment: string, params: Record<string, string>): boolean {
  const prefix = literals[0] as string;
  const suffix = literals.at(-1) as string;
  if (!segment.startsWith(prefix) || !segment.endsWith(suffix)) return false;
  let from = prefix.length;
  for (const [at, name] of names.entries()) {
    const next = literals[at + 1] as string;
    const to = at === names.length - 1 ? segment.length - suffix.length : segment.indexOf(next, from + 1);
    if (to <= from) return false;
    params[name] = segment.slice(from, to);
    from = to + next.length;
  }
  return true;
}

/** The parameters' values, if the path fits. See `separatorIn` before trusting them. */
export function matchPath(pattern: PathPattern, segments: readonly string[]): Params | undefined {
  const wanted = pattern.segments;
  if (pattern.tail ? segments.length < wanted.length : segments.length !== wanted.length) return undefined;
  let params: Record<string, string> | undefined;
  for (let at = 0; at < wanted.length; at++) {
    const part = wanted[at] as string | Template;
    const segment = segments[at] as string;
    if (typeof part === 'string' ? part !== segment : !bind(part, segment, (params ??= {}))) return undefined;
  }
  return params ?? NO_PARAMS;
}

/** The parameter that a server could split, and so route elsewhere. */
export function separatorIn(params: Params, encodedSlash: boolean): string | undefined {
  for (const name in params) {
    const value = params[name] as string;
    if (/^[\w.@:-]*$/.test(value)) continue;
    if ((encodedSlash ? /[;\\]/ : /[;\\/]/).test(decodeAgain(value))) return name;
  }
  return undefined;
}

/** The pattern for lower-cased `lenientSegments`. */
export function loosen({ text, segments, tail }: PathPattern): PathPattern {
  const lower = (literal: string): string => literal.toLowerCase();
  const loose = segments.flatMap<string | Template>((segment) =>
    typeof segment === 'string'
      ? lenientSegments([segment]).filter(Boolean).map(lower)
      : { names: segment.names, literals: segment.literals.map(lower) },
  );
  return { text, segments: loose.length > 0 || tail ? loose : [''], tail };
}
