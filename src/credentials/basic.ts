import type { KindSpec } from '../policy/credential-kinds.ts';
import type { Attacher } from './attached.ts';
import { fixedHeader } from './header.ts';
import { Unusable, type Values } from './values.ts';

/** RFC 7617 section 2, in UTF-8. `masked` has the encoded pair with and without its padding. */
export function basicAuthorization(username: string, password: string): { value: string; masked: string[] } {
  const encoded = Buffer.from(`${username}:${password}`).toString('base64');
  return { value: `Basic ${encoded}`, masked: [password, encoded, encoded.replaceAll('=', '')] };
}

export function basic(spec: KindSpec<'basic'>, values: Values): Attacher {
  // Some APIs take their key as the user name, with no password.
  const stored = spec.usernameFrom && values.line(spec.usernameFrom);
  if (spec.usernameFrom && stored?.includes(':')) throw new Unusable(spec.usernameFrom, 'may not hold ":"');
  const password = stored ? values.optionalLine(spec.password) : values.line(spec.password);
  const { value, masked } = basicAuthorization(stored ?? spec.username ?? '', password);
  return fixedHeader('authorization', value, stored ? [stored, ...masked] : masked);
}
