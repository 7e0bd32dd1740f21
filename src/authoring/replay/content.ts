import type { RuleSpec } from '../../api/permission.ts';
import { GIT_FETCH_TYPE, GIT_PUSH_TYPE } from '../../policy/body/git.ts';
import { graphqlCall, jsonBody, pushBody, toolCall } from '../bodies.ts';
import { type Call, hasBody } from '../traffic/call.ts';
import { hidesPath } from './paths.ts';

/** Before a large push git sends a flush packet and nothing else. */
export const GIT_PROBE = pushBody([]);

/** A body that does what the record says the real one did. Undefined if the record does not say all of it. */
export function likeBody(call: Call): Buffer | undefined {
  const { operations = [], contentType, requestBytes } = call;
  if (!hasBody(call)) return Buffer.alloc(0);
  if (contentType === GIT_FETCH_TYPE || (contentType === GIT_PUSH_TYPE && requestBytes === GIT_PROBE.length))
    return GIT_PROBE;
  const parts = operations.map((operation) => /^(\w+):(.*[^…])$/s.exec(operation)?.slice(1) ?? ['more', '']) as [
    string,
    string,
  ][];
  if (parts.length === 0 || parts.some(([kind]) => kind === 'more')) return undefined;
  if (contentType === GIT_PUSH_TYPE) return pushBody(parts.map(([kind, ref]) => (kind === 'delete' ? `:${ref}` : ref)));
  return jsonBody(parts.map(([kind, name]) => (kind === 'tool' ? toolCall(name) : graphqlCall(kind, name))));
}

/** What an expression reads and the record lacks, if anything. A mention is enough, so it errs toward "unknown". */
export function lackedBy(expression: string | undefined, call: Call): string | undefined {
  if (expression === undefined) return undefined;
  if (hasBody(call) && /\b(?:body|graphql|mcp)\b/.test(expression)) return 'the body';
  const rest = expression.replace(/\brequest\.(?:method|host)\b|\bagent\.(?:namespace|serviceAccount)\b/g, '');
  if (/\bagent\b/.test(rest)) return "the pod's name or labels";
  if (/\brequest\b(?!\.(?:path|params)\b)/.test(rest)) return 'query or header values';
  return hidesPath(call) && /\brequest\b/.test(rest) ? 'the exact path' : undefined;
}

/** What a rule needs in order to allow the call and the record lacks, if anything. */
export function lackedByRule({ body, conditions = [] }: RuleSpec, call: Call): string | undefined {
  if (body?.schema && hasBody(call)) return 'the body';
  return conditions.map(({ expression }) => lackedBy(expression, call)).find(Boolean);
}

/** Whether a rule's verdict can turn on the value of a `{param}`. */
export function readsPath({ conditions = [], approval }: RuleSpec): boolean {
  const expressions = [...conditions.map(({ expression }) => expression), approval?.when ?? ''];
  return expressions.some((expression) => /\brequest\.(?:path|params)\b/.test(expression));
}
