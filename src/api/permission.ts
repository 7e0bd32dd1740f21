import { z } from 'zod';
import { duration, labelSelector, objectName, origin, timestamp } from './fields.ts';

/** In one list of a rule, and the characters of each. The API server needs a bound to estimate its work. */
export const MAX_NAMES = 256;
export const MAX_NAME_LENGTH = 256;

const names = z.array(z.string().min(1).max(MAX_NAME_LENGTH)).max(MAX_NAMES);
const expression = z.string().min(1).max(4096);
const byteCount = z.int().positive();

const subject = z.strictObject({
  serviceAccount: objectName.optional().describe('Pods that run as this service account.'),
  podSelector: labelSelector.optional().describe('Pods with these labels. With serviceAccount, both must hold.'),
  namespace: objectName.optional().describe("Another namespace. Only in the gateway's own namespace."),
  namespaceSelector: labelSelector.optional().describe("Other namespaces. Only in the gateway's own namespace."),
});

const body = z.strictObject({
  contentTypes: names
    .optional()
    .describe(
      'Media types, "type/*" or "*". schema, graphql, mcp, multipart and git imply theirs. Alone, it lets any field pass but a method override.',
    ),
  maxBytes: byteCount.optional().describe('Default: 1 MiB if the body is inspected, 100 MiB if it is streamed.'),
  schema: z.record(z.string(), z.unknown()).optional().describe('A JSON Schema that the body must fit.'),
  graphql: z
    .strictObject({
      queries: names.optional().describe('Root fields of queries.'),
      mutations: names.optional().describe('Root fields of mutations.'),
    })
    .optional()
    .describe('The root fields that a GraphQL request may select.'),
  mcp: z
    .strictObject({ tools: names.optional().describe('Names of tools.') })
    .optional()
    .describe('The MCP tools that may be called.'),
  multipart: z
    .strictObject({ fields: names.min(1).describe('Names of parts. A final "*" makes a prefix.') })
    .optional()
    .describe('The fields that a multipart form may have. What they hold is not read.'),
  git: z
    .strictObject({
      refs: names.min(1).describe('Full names, such as "refs/heads/agent/*".'),
      allowDelete: z.boolean().optional().describe('Lets a push delete those refs.'),
      pushOptions: names
        .optional()
        .describe('The "git push -o" options that may be sent. "*" is any text. Absent: none.'),
    })
    .optional()
    .describe('The refs that a git push may update. "*" crosses "/".'),
});

const approval = z.strictObject({
  scope: z.enum(['Call', 'Session']).optional().describe('What one approval covers. Default: Call.'),
  when: expression.optional().describe('CEL. A person is asked unless this is false. Default: always.'),
  summary: z.string().min(1).max(1024).optional().describe('The sentence on the card, with {{ CEL }} in it.'),
});

const rateLimit = z.strictObject({
  requests: z.int().positive().describe('The budget for each period.'),
  per: duration.describe('The period, such as "1m".'),
  scope: z.enum(['Pod', 'Namespace', 'Rule']).optional().describe('Who shares a budget. Default: Pod.'),
  cost: expression.optional().describe('CEL. What one request takes from the budget. Default: 1.'),
});

const rule = z.strictObject({
  name: z
    .string()
    .max(128)
    .regex(/^[A-Za-z0-9][-A-Za-z0-9_.]*$/, 'must be letters, digits, "-", "_" and "."')
    .describe('Names the rule in records and refusals.'),
  origins: z.array(origin).min(1).max(64).optional().describe("Narrows the permission's origins."),
  methods: z
    .array(
      z
        .string()
        .max(32)
        .regex(/^(\*|[A-Z][-A-Z]*)$/, 'must be an upper-case HTTP method or "*"'),
    )
    .min(1)
    .max(16)
    .describe('HTTP methods, or "*".'),
  paths: z
    .array(z.string().min(1).max(1024))
    .min(1)
    .max(64)
    .describe('Literal segments, {param} for a segment or part of one, and a final /** for a path and all below it.'),
  query: z
    .strictObject({
      allow: names.optional().describe('Only these names pass.'),
      deny: names.optional().describe('All but these names pass.'),
      repeatable: names.optional().describe('Names that may be given more than once.'),
      alsoInBody: names.optional().describe('Names that may stand beside a field of body.schema with the same name.'),
    })
    .optional()
    .describe('Absent: no query.'),
  headers: z
    .strictObject({
      allow: names.optional().describe('Forwarded beyond the baseline. A final "*" makes a prefix.'),
      drop: names.optional().describe('Removed before sending.'),
      deny: names.optional().describe('Refused, even if in the baseline.'),
    })
    .optional()
    .describe('Absent: only the baseline headers.'),
  body: body.optional().describe('Absent: the body must be empty.'),
  conditions: z
    .array(
      z.strictObject({
        expression: expression.describe('CEL over request, body, graphql, mcp and agent.'),
        message: z.string().min(1).max(512).optional().describe('What the agent is told when it is not true.'),
      }),
    )
    .max(32)
    .optional()
    .describe('CEL expressions that must all be true.'),
  redirects: z
    .enum(['Deny', 'Reauthorize'])
    .optional()
    .describe('Default: Deny with a credential, Reauthorize without.'),
  approval: approval.optional().describe('A person must approve.'),
  evidence: z
    .array(z.string().max(256))
    .max(32)
    .optional()
    .describe('JSON pointers into the body, shown on the approval card and sealed into the record.'),
  rateLimit: rateLimit.optional().describe('Counted on each replica.'),
  response: z
    .strictObject({
      maxBytes: byteCount.optional().describe('The largest body.'),
      contentTypes: names.min(1).optional().describe('Media types, "type/*" or "*".'),
    })
    .optional()
    .describe('Limits on the answer. Absent: none.'),
  websocket: z.boolean().optional().describe('Allows an upgrade to WebSocket.'),
  cookies: z.boolean().optional().describe('Allows Cookie, and Set-Cookie on calls with a credential.'),
  encodedSlash: z.boolean().optional().describe('Lets a {param} hold %2F.'),
  agentCredentials: z.boolean().optional().describe("Allows the agent's own Authorization header."),
});

export const permissionSpec = z.strictObject({
  subjects: z.array(subject).min(1).max(64).describe('Who is granted this.'),
  credential: objectName.optional().describe('An EgressCredential in this namespace. Absent: none is attached.'),
  autoAttach: z.boolean().optional().describe('Use the credential when the request names none.'),
  origins: z
    .array(origin)
    .min(1)
    .max(64)
    .describe('Scheme, host and port. "https://*.example.test" is any subdomain, "https://*" any public host.'),
  networks: z
    .array(z.string().max(64))
    .max(64)
    .optional()
    .describe('Non-public CIDRs that the origins may resolve to.'),
  exception: z.boolean().optional().describe('Consulted only when nothing else allows. Every call needs approval.'),
  expiresAt: timestamp.optional().describe('The grant ends at this time.'),
  rules: z.array(rule).min(1).max(1000).describe('One rule must allow the whole request.'),
});

export type PermissionSpec = z.infer<typeof permissionSpec>;
export type RuleSpec = z.infer<typeof rule>;
export type SubjectSpec = z.infer<typeof subject>;
