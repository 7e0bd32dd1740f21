import type { RuleSpec } from '../api/permission.ts';
import { Refusal } from '../api/refusal.ts';
import { quote, quoteAll } from '../api/text.ts';
import type { Action } from './action.ts';
import { impliedContentTypes } from './body/compile.ts';
import type { Inspection } from './body/inspection.ts';
import { DEFAULT_INSPECTED_BYTES } from './body/limits.ts';
import { NameList } from './name-list.ts';

export const DEFAULT_STREAMED_BYTES = 100 * 1024 * 1024;

export interface BodyLimits {
  readonly contentTypes: readonly string[];
  readonly types: NameList;
  readonly maxBytes: number;
}

export function compileBodyLimits(spec: RuleSpec['body'], reads: Inspection['reads']): BodyLimits | undefined {
  if (!spec) return undefined;
  const contentTypes = (spec.contentTypes ?? impliedContentTypes(spec)).map((type) =>
    type === '*/*' ? '*' : type.toLowerCase(),
  );
  const maxBytes = spec.maxBytes ?? (reads === 'whole' ? DEFAULT_INSPECTED_BYTES : DEFAULT_STREAMED_BYTES);
  return { contentTypes, types: new NameList(contentTypes), maxBytes };
}

export function tooLarge(maxBytes: number): Refusal {
  return new Refusal('body-too-large', `The body is over the limit of ${maxBytes} bytes.`);
}

/** Judges what the head says of the body. One of undeclared length counts as not empty. */
export function judgeBodyHead(
  limits: BodyLimits | undefined,
  { bodyLength, contentType }: Action,
): Refusal | undefined {
  if (bodyLength === 0) return undefined;
  if (!limits) return new Refusal('body-not-allowed', 'The body must be empty.');
  if (!limits.types.has(contentType ?? '')) {
    const given = contentType === undefined ? 'has no Content-Type' : `is ${quote(contentType)}`;
    return new Refusal('content-type-not-allowed', `The body ${given}, and must be ${quoteAll(limits.contentTypes)}.`);
  }
  return bodyLength !== undefined && bodyLength > limits.maxBytes ? tooLarge(limits.maxBytes) : undefined;
}
