import type { KubeObject } from './list-watch.ts';

/**
 * Several times the deepest body schema in use, and far under what exhausts the stack. The API server stores 10,000
 * levels, and one tenant's object that could not be compared or compiled would stop the watch for everybody.
 */
export const MAX_SPEC_DEPTH = 256;

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

interface Stored {
  readonly metadata: KubeObject['metadata'] & { readonly annotations?: Readonly<Record<string, string>> };
  readonly spec?: unknown;
}

type Fields = Record<string, unknown>;

function hasFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null;
}

function nestsDeeper(value: unknown, levels: number): boolean {
  return hasFields(value) && (levels === 0 || Object.values(value).some((part) => nestsDeeper(part, levels - 1)));
}

function lastApplied({ metadata }: Stored): unknown {
  const text = metadata.annotations?.[LAST_APPLIED];
  if (!text?.includes(':null')) return undefined;
  try {
    return (JSON.parse(text) as Stored).spec;
  } catch {
    return undefined;
  }
}

/** The same object if it has lost nothing. A field that has since been given a value has lost nothing. */
function withLostNulls(stored: unknown, written: unknown): unknown {
  if (!hasFields(stored) || !hasFields(written)) return stored;
  const lost = Object.entries(written).flatMap(([name, value]): [string, unknown][] => {
    if (!Object.hasOwn(stored, name)) return value === null && !Array.isArray(stored) ? [[name, null]] : [];
    const whole = withLostNulls(stored[name], value);
    // A null can be valid within a schema, and an annotation must be able to withdraw a grant but not to change it.
    return whole === stored[name] ? [] : [[name, name === 'schema' ? null : whole]];
  });
  if (lost.length === 0) return stored;
  const changes = Object.fromEntries(lost);
  return Array.isArray(stored) ? Object.assign([...stored], changes) : { ...stored, ...changes };
}

/** A body schema is the only part whose shape the CRD leaves open. */
function withoutSchemas(spec: unknown): unknown {
  return JSON.parse(JSON.stringify(spec, (name, value: unknown) => (name === 'schema' ? null : value)));
}

/**
 * The spec to compile for a permission or credential from the API server. Where that cannot be what its author meant,
 * a field is left without a value, which makes the object invalid: client-side `kubectl apply` drops a bare
 * `approval:`, and only its annotation still shows it.
 */
export function specOf(object: Stored): unknown {
  const { spec } = object;
  return withLostNulls(nestsDeeper(spec, MAX_SPEC_DEPTH) ? withoutSchemas(spec) : spec, lastApplied(object));
}
