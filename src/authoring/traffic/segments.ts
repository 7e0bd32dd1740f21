import { isSafeMethod } from '../../policy/action.ts';
import { MASK, maskPath } from '../../policy/mask-path.ts';
import { type Call, hasExactPath } from './call.ts';

/** `v2` and `v1beta1` choose an API, and `oauth2` and `ec2` are words. */
const WORD_WITH_DIGITS = /^(?:v\d+(?:\.\d+)?(?:[a-z]+\d*)?|[a-z]{2,}\d)(?:[.:][a-z]+)?$/i;

/** A file's extension or a custom method (`:cancel`) says what is done, so it stays. */
const SUFFIX = /(?:\.tar)?\.[a-z]{2,8}$|:[A-Za-z]+$/;

/** The segments of a call's path, in the syntax of a rule's `paths`. */
export function segmentsOf(call: Call): string[] {
  const path = hasExactPath(call)
    ? call.path.replace(/[*{}]/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`)
    : call.path;
  return path.slice(1).split('/');
}

/** A `{param}` or `**` of the rule that an event was recorded under. */
export function isFromPattern(segment: string): boolean {
  return segment === '**' || (segment !== MASK && segment.includes('{'));
}

export function isTokenLike(segment: string): boolean {
  return maskPath(segment) === MASK;
}

/** Whether a segment looks like one of many values, and not like the name of an operation. */
export function looksLikeId(segment: string): boolean {
  return (/\d/.test(segment) && !WORD_WITH_DIGITS.test(segment)) || isTokenLike(segment);
}

/** What all values of a segment's kind have in common: `{}`, or `{}.tgz`. */
export function shapeOf(segment: string): string {
  return segment.includes('.') || segment.includes(':') ? `{}${SUFFIX.exec(segment)?.[0] ?? ''}` : '{}';
}

/** In the npm protocol a package's name stands where other APIs have a word. `/-/` starts the other operations. */
export function fetchesPackage({ method, headerNames, path }: Call): boolean {
  if (!isSafeMethod(method) || !headerNames?.some((name) => name === 'npm-command' || name.startsWith('pacote-')))
    return false;
  return !path.includes('/-/') || /[^/]\/-\/[^/]+$/.test(path);
}
