import type { KindSpec } from '../policy/credential-kinds.ts';
import type { Attacher } from './attached.ts';
import { fixedHeader } from './header.ts';
import type { Values } from './values.ts';

/** RFC 6750 section 2.1. */
export function bearer(spec: KindSpec<'bearer'>, values: Values): Attacher {
  const token = values.headerValue(spec.token);
  return fixedHeader('authorization', `Bearer ${token}`, [token]);
}
