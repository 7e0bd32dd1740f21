import { Refusal } from '../../api/refusal.ts';
import { printable } from '../../api/text.ts';
import { MAX_OPERATION_LENGTH, MAX_RECORDED_OPERATIONS } from './limits.ts';

/** The operations of a parsed body as a record holds them: distinct, printable and few. */
export function recordable<T>(
  parsed: T | Refusal | undefined,
  operationsOf: (parsed: T) => string[],
): readonly string[] | undefined {
  if (parsed === undefined || parsed instanceof Refusal) return undefined;
  const distinct = [...new Set(operationsOf(parsed))];
  const kept = distinct.slice(0, MAX_RECORDED_OPERATIONS).map((text) => printable(text, MAX_OPERATION_LENGTH));
  if (distinct.length > kept.length) kept.push(`more:${distinct.length - kept.length}`);
  return kept.length > 0 ? kept : undefined;
}
