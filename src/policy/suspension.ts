import { objectKey } from '../api/group.ts';
import type { Manifest } from '../api/manifest.ts';
import { type OriginPattern, parseOriginPattern } from './origin.ts';

/**
 * What an invalid permission would have put behind an approval or a rate limit. Other rules may allow the same calls,
 * so merely withdrawing it would widen them.
 */
export interface Suspension {
  /** The invalid permission. */
  readonly key: string;
  readonly namespace: string;
  /** With a credential, every use of it is refused. Without, calls to `origins` that carry none are. */
  readonly credentialKey: string | undefined;
  readonly origins: readonly OriginPattern[];
}

/** Also their misspellings, which are a likely reason for being invalid. */
const BINDING_FIELD = /"(?:ap+rov|rate_?-?lim)\w*":/i;

/** Reads what it can of a spec that need not fit the schema. */
export function suspensionOf({ metadata: { namespace, name }, spec }: Manifest): Suspension | undefined {
  if (!BINDING_FIELD.test(JSON.stringify(spec) ?? '')) return undefined;
  const { credential, origins } = spec as { credential?: unknown; origins?: unknown };
  return {
    key: objectKey(namespace, name),
    namespace,
    credentialKey: typeof credential === 'string' ? objectKey(namespace, credential) : undefined,
    origins: [origins].flat().flatMap((text) => (typeof text === 'string' && parseOriginPattern(text)) || []),
  };
}
