import { splitUrl } from '../policy/canonical.ts';
import { parseOrigin } from '../policy/origin.ts';

/** A literal path without its final slash. It holds nothing that a rule would read as a parameter or a wildcard. */
export function parseBasePath(text: string): string | undefined {
  return /^(?:\/(?!\.)[\w.~@:+-]+)*\/?$/.test(text) ? text.replace(/\/$/, '') : undefined;
}

/** One origin, and a literal path on it. */
export function parseBaseUrl(text: string): { readonly origin: string; readonly path: string } | undefined {
  const { scheme = '', authority = '', target = '' } = splitUrl(text) ?? {};
  const origin = parseOrigin(scheme, authority)?.text;
  const path = parseBasePath(target);
  return origin === undefined || path === undefined ? undefined : { origin, path };
}
