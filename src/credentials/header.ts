import type { KindSpec } from '../policy/credential-kinds.ts';
import { type Attacher, withHeaders } from './attached.ts';
import { Secrets } from './secrets.ts';
import type { Values } from './values.ts';

/** Adds the same header to every call. */
export function fixedHeader(name: string, value: string, masked: readonly string[]): Attacher {
  const added = [name, value];
  const secrets = Secrets.of(masked);
  return (permit, body, length) => ({ outgoing: withHeaders(permit, added, body, length), secrets });
}

export function header({ name, prefix = '', value }: KindSpec<'header'>, values: Values): Attacher {
  const secret = values.headerValue(value);
  return fixedHeader(name.toLowerCase(), prefix + secret, [secret]);
}
