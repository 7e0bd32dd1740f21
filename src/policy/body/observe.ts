import { Refusal } from '../../api/refusal.ts';
import type { Action } from '../action.ts';
import { isFields } from './fields.ts';
import { GIT_PUSH_TYPE, gitOperations, pushOf } from './git.ts';
import { graphqlOperations, readGraphql } from './graphql.ts';
import { DEFAULT_INSPECTED_BYTES } from './limits.ts';
import { mcpOperations, readMcp } from './mcp.ts';
import { recordable } from './operations.ts';
import type { RequestBody } from './request-body.ts';

/** What a body does, where no rule says how to read it. Undefined if it is not a git push, GraphQL or MCP. */
export function observedOperations(action: Action, body: RequestBody): readonly string[] | undefined {
  if (action.contentType === GIT_PUSH_TYPE) return recordable(pushOf(action, body), gitOperations);
  const document = body.document(DEFAULT_INSPECTED_BYTES);
  if (document instanceof Refusal) return undefined;
  const { value } = document;
  const first: unknown = Array.isArray(value) ? value[0] : value;
  if (!isFields(first)) return undefined;
  if ('jsonrpc' in first) return recordable(readMcp(value, action.method), mcpOperations);
  return 'query' in first ? recordable(readGraphql(value), graphqlOperations) : undefined;
}
