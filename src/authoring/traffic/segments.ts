import { isSafeMethod } from '../../policy/action.ts';
import { MASK, maskPath } from '../../policy/mask-path.ts';
import { type Call, hasExactPath } from './call.ts';

/** `v2` and `v1beta1` choose an API, and `oauth2` and `ec2` are words. */
const WORD_WITH_DIGITS = /^(?:v\d+(?:\.\d+)?(?:[a-z]+\d*)?|[a-z]{2,}\d)(?:[.:][a-z]+)?$/i;

/** `GetItemBySKU`, which events mask for a run of capitals that they do not know. */
const WORDS_WITH_ACRONYMS = /^[A-Z]?[a-z]{2,20}(?:[A-Z]{1,6}[a-z]{2,20}|By|To|Of|In){0,5}(?:[A-Z]{2,6}s?)?$/;

/** A gRPC service or an RPC method with a version in it: `google.pubsub.v1.Publisher`, `oauth.v2.access`. */
const QUALIFIED_NAME = /^(?:[a-z][a-z_\d]{0,30}\.)+v\d+(?:[a-z]+\d*)?(?:\.[A-Za-z]\w{0,50})+$/;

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
  if (!/\d/.test(segment)) return isTokenLike(segment) && !(/[A-Z]/.test(segment) && WORDS_WITH_ACRONYMS.test(segment));
  return !QUALIFIED_NAME.test(segment) && (!WORD_WITH_DIGITS.test(segment) || isTokenLike(segment));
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
