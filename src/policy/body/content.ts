import type { RuleSpec } from '../../api/permission.ts';
import { Refusal } from '../../api/refusal.ts';
import type { QueryParameter } from '../query.ts';
import { type Document, malformed } from './fields.ts';
import { GRAPHQL_PARAMETERS, readGraphql, type RootField } from './graphql.ts';
import type { Subject } from './inspection.ts';
import { DEFAULT_INSPECTED_BYTES } from './limits.ts';
import { MCP_PARAMETERS, type McpMessage, readMcp } from './mcp.ts';
import { EMPTY } from './request-body.ts';
import { judgeShadows } from './shadowing.ts';

/** A body as one rule reads it. */
export interface Content {
  readonly document: Document;
  readonly graphql: readonly RootField[] | undefined;
  readonly mcp: readonly McpMessage[] | undefined;
}

/** Many rules and stages ask for one request's root fields, and parsing them is slow. */
const rootFields = new WeakMap<Document, readonly RootField[] | Refusal>();

function graphqlOf(document: Document): readonly RootField[] | Refusal {
  const fields = rootFields.get(document) ?? readGraphql(document.value);
  rootFields.set(document, fields);
  return fields;
}

export function unread({ action, body }: Subject): Refusal | undefined {
  return body || action.bodyLength === 0 ? undefined : malformed('The body was not read, so it cannot be judged.');
}

/** `names` are the top-level fields that the rule's schema and evidence speak of. */
export function contentReader(
  { body: spec, query }: RuleSpec,
  names: readonly string[],
): (subject: Subject) => Content | Refusal {
  const maxBytes = spec?.maxBytes ?? DEFAULT_INSPECTED_BYTES;
  const guarded = [...names, ...(spec?.graphql ? GRAPHQL_PARAMETERS : []), ...(spec?.mcp ? MCP_PARAMETERS : [])];
  const shared = new Set(query?.alsoInBody);
  const mayShadow = ({ name, raw }: QueryParameter): boolean => !shared.has(name) || raw.includes(';');
  return (subject) => {
    const { action, body } = subject;
    const document = unread(subject) ?? body?.document(maxBytes) ?? EMPTY;
    if (document instanceof Refusal) return document;
    const graphql = spec?.graphql && graphqlOf(document);
    if (graphql instanceof Refusal) return graphql;
    const mcp = spec?.mcp && readMcp(document.value, action.method);
    if (mcp instanceof Refusal) return mcp;
    return judgeShadows(action.query.filter(mayShadow), document, guarded) ?? { document, graphql, mcp };
  };
}
