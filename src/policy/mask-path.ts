export const MASK = '{id}';

/** Keeps an event to a size that log pipelines take. */
export const MAX_ROUTE_LENGTH = 512;

/** A short word, perhaps with a version's digits (`v2`, `oauth2`, `v1beta1`, `20240101`), in one or camel case. */
const WORD =
  /^(?:[A-Z]?[a-z]{1,20}(?:[A-Z][a-z]{2,20}){0,5}|[A-Z]{1,12}|[a-z]{1,12}\d{1,3}(?:[a-z]{1,5}\d{0,2})?|\d{1,8})?$/;

/**
 * The parts of `GetUserByID` or `ListObjectsV2` that `WORD` does not take. They are listed, because any two letters or
 * any run of capitals would let a random key through many times as often.
 */
const ACRONYMS = 'ACL|API|CSV|DB|DNS|HTML|HTTPS?|IAM|ID|IP|JSON|JWT|MFA|PDF|SMS|SQL|SSH|SSO|TLS|URI|URL|UUID|VM|XML';
const SHORT_PARTS = new RegExp(
  `(?:(?:${ACRONYMS})s?|OAuth2?|V\\d|As|At|By|Id|In|Is|Me|My|Of|On|Or|To|Up)(?=[A-Z]|$)`,
  'g',
);

/** Escapes of `/`, `@` and space, and the punctuation that names have. */
const BETWEEN_WORDS = /%2[0f]|%40|[-_.:@~+,]/i;

/** Only camel case has acronyms: a key in capitals would pass whenever it held enough of them. */
function isWord(text: string): boolean {
  return WORD.test(text) || (/[a-z]/.test(text) && WORD.test(text.replace(SHORT_PARTS, '')));
}

function isTokenLike(segment: string): boolean {
  if (segment.length > 64 || /^[0-9a-f-]{16,}$/i.test(segment)) return true;
  return !segment.split(BETWEEN_WORDS).every(isWord);
}

/** A path that no rule matched, fit for the event stream: webhook and download URLs carry their keys there. */
export function maskPath(path: string): string {
  const segments = path.slice(0, 4 * MAX_ROUTE_LENGTH).split('/');
  const masked = segments.map((segment) => (isTokenLike(segment) ? MASK : segment)).join('/');
  return masked.length > MAX_ROUTE_LENGTH ? `${masked.slice(0, MAX_ROUTE_LENGTH)}…` : masked;
}

/** The words and numbers of a name. Those of base64 are about two characters long. */
const WORDS = /[A-Z]?[a-z]+|[A-Z]+|\d+/g;

/**
 * A query such as `?3f9c2ab7e1d04c58a6b1`, padded base64 or JSON has its value where the name should be. The test for a
 * segment will not do: it takes only plain words, and rules are drafted from names such as `$top` and `ids[0]`.
 */
export function isValueAsName(name: string): boolean {
  if (name.includes('"')) return true;
  if (name.length < 20) return false;
  if (/\d/.test(name) && /[A-Za-z0-9]{20}|^[0-9a-f-]{32,}$/.test(name)) return true;
  return name.length < 3 * (name.match(WORDS)?.length ?? 0);
}
