import type { KindSpec } from '../policy/credential-kinds.ts';
import type { Attacher } from './attached.ts';
import { Secrets } from './secrets.ts';
import { percentEncode } from './spellings.ts';
import type { Values } from './values.ts';

export function query(spec: KindSpec<'query'>, values: Values): Attacher {
  const value = values.line(spec.value);
  const parameter = `${percentEncode(spec.name)}=${percentEncode(value)}`;
  const secrets = Secrets.of([value]);
  return ({ action: { target, path }, headers }, body, length) => {
    const separator = target.length === path.length ? '?' : target.length === path.length + 1 ? '' : '&';
    return { outgoing: { target: target + separator + parameter, headers, body, length }, secrets };
  };
}
