import type { z } from 'zod';
import { API_VERSION, objectKey } from '../api/group.ts';
import type { FieldPath, Manifest, Problem } from '../api/manifest.ts';
import { quote } from '../api/text.ts';
import { sha256 } from './digest.ts';
import { type Compiled, Invalid } from './model.ts';
import { type OriginPattern, parseOriginPattern } from './origin.ts';

/** Notes one thing that is wrong, at a field relative to wherever the reporter was made for. */
export type Report = (field: FieldPath, message: string) => void;

export function reportInto(problems: Problem[]): Report {
  return (field, message) => problems.push({ field: ['spec', ...field], message });
}

export function within(report: Report, ...base: FieldPath): Report {
  return (field, message) => report([...base, ...field], message);
}

export function fingerprintOf(...parts: unknown[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 32);
}

export function identityOf({ metadata: { namespace, name } }: Manifest, spec: unknown): Compiled {
  const key = objectKey(namespace, name);
  return { key, namespace, name, fingerprint: fingerprintOf(key, spec) };
}

function absence({ code, input }: { readonly code: string; readonly input?: unknown }): string | undefined {
  if (code !== 'invalid_type') return undefined;
  return input === undefined ? 'is required' : input === null ? 'has no value; give one or remove it' : undefined;
}

/** `root` is where `value` stands in its document. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, root: FieldPath = []): T | Invalid {
  const parsed = schema.safeParse(value, { error: absence });
  if (parsed.success) return parsed.data;
  return new Invalid(
    parsed.error.issues.flatMap((issue): Problem[] => {
      const field = [...root, ...(issue.path as FieldPath)];
      if (issue.code !== 'unrecognized_keys') return [{ field, message: issue.message }];
      return issue.keys.map((key) => ({ field: [...field, key], message: 'is not a known field' }));
    }),
  );
}

export function parseSpec<T>(schema: z.ZodType<T>, { apiVersion, spec }: Manifest): T | Invalid {
  if (apiVersion === API_VERSION) return parseWith(schema, spec, ['spec']);
  return new Invalid([{ field: ['apiVersion'], message: `must be ${API_VERSION}` }]);
}

/** `objection` says what is wrong with a well-formed origin in this place, if anything. */
export function parseOrigins(
  texts: readonly string[],
  report: Report,
  objection: (origin: OriginPattern) => string | undefined,
): OriginPattern[] {
  return texts.flatMap((text, at) => {
    const origin = parseOriginPattern(text);
    const fault = origin ? objection(origin) : 'must be http(s)://HOST[:PORT] with no path; HOST may be *.DOMAIN or *';
    if (fault !== undefined) report(['origins', at], `${quote(text)} ${fault}`);
    return origin ?? [];
  });
}

export function refuseAnyHost({ host }: OriginPattern): string | undefined {
  return host === '*' ? 'is any host, and a credential is never sent to any host' : undefined;
}

export function expiryOf({ expiresAt }: { readonly expiresAt?: string }): number {
  return expiresAt === undefined ? Number.POSITIVE_INFINITY : Date.parse(expiresAt);
}
