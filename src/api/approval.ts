import { z } from 'zod';
import { objectName, timestamp } from './fields.ts';

/** Room for every `evidence` pointer of a rule, and as many parameters, headers and operations again. */
export const MAX_CARD_FIELDS = 64;
/** A denial's reason is a sentence or two for the agent. */
export const MAX_REASON_LENGTH = 500;

const line = z.string().max(1280);
const fingerprint = z.string().max(80);

const field = z.strictObject({
  in: z.enum(['body', 'operation', 'query', 'header']).describe('Where in the request it is.'),
  name: line.describe('A JSON pointer, or the name of a parameter, header or kind of operation.'),
  value: line.optional().describe('Absent if only the last approved call had it.'),
  changed: z.boolean().optional().describe('It differs from the last approved call.'),
  was: line.optional().describe('Its value in the last approved call, if it had another.'),
});

const card = z.strictObject({
  summary: line.describe('One sentence that says what the call does.'),
  credential: z
    .strictObject({ name: line, label: line.optional(), account: line.optional() })
    .optional()
    .describe('The credential that would be attached.'),
  origin: line.describe('Scheme, host and port. The host is in ASCII form and never shortened.'),
  addresses: z.array(z.string().max(64)).max(8).describe('What the host resolved to when the card was made.'),
  method: z.string().max(64).describe('The HTTP method.'),
  path: line.describe('The path, as it would be sent.'),
  fields: z.array(field).max(MAX_CARD_FIELDS).describe('Evidence, operations, query and headers beyond the baseline.'),
  body: z
    .strictObject({ bytes: z.int().nonnegative(), contentType: line.optional(), sha256: fingerprint })
    .optional()
    .describe('Absent: the body is empty.'),
  redirects: z.enum(['Deny', 'Reauthorize']).describe('What becomes of a redirect.'),
  covers: line.optional().describe('For a session, the paths that a yes opens.'),
  previous: z
    .strictObject({ approval: objectName, at: timestamp, url: line.optional() })
    .optional()
    .describe("The rule's last approved call, with its origin and path if they were others."),
  warnings: z.array(line).max(8).describe('What deserves a second look.'),
});

export const approvalSpec = z.strictObject({
  scope: z.enum(['Call', 'Session']).describe('One exact call, or such calls from one pod for a time.'),
  key: fingerprint.describe('A hash of all that a yes is bound to. The same action has the same key on every replica.'),
  attempt: z.int().positive().describe('Counts the times that this key has been put to a person.'),
  digest: fingerprint.describe('The digest of the call on the card.'),
  callId: z.string().max(64).describe('The call that asked first.'),
  agent: z
    .strictObject({ namespace: objectName, serviceAccount: objectName, pod: objectName, uid: z.string().max(64) })
    .describe('Who is calling.'),
  permission: objectName.describe('The EgressPermission in this namespace that asks for a person.'),
  rule: z.string().max(128).describe('Its rule.'),
  boundTo: z
    .array(z.strictObject({ key: z.string().max(512), fingerprint }))
    .max(64)
    .describe('The rules and the credential as they were. The approval is void once one of them changes.'),
  card: card.describe('What the approver is shown. All text in it is escaped and shortened.'),
  askedAt: timestamp.describe('When the card was made.'),
  expiresAt: timestamp.describe('The card can be decided until this time.'),
  validForSeconds: z.int().positive().describe('How long a decision stands once it is made.'),
});

export const approvalStatus = z.strictObject({
  state: z
    .enum(['Pending', 'Approved', 'Denied', 'Used', 'Expired', 'Void'])
    .default('Pending')
    .describe('A person moves it from Pending to Approved or Denied. The gateway makes every other move.'),
  decidedBy: z.string().min(1).max(512).optional().describe('The user who decided, as the API server knows them.'),
  decidedAt: timestamp.optional().describe('When they decided.'),
  reason: z.string().max(MAX_REASON_LENGTH).optional().describe('Why not. The agent is told.'),
  usedBy: z.string().max(64).optional().describe('The id of the one call that used it.'),
  reported: z.boolean().optional().describe('The agent has been told that it expired, so a repeat asks anew.'),
});

/** A whole EgressApproval, of whose metadata only this much is read. */
export const approvalObject = z.object({
  metadata: z.object({ name: objectName, namespace: objectName, resourceVersion: z.string() }),
  spec: approvalSpec,
  status: approvalStatus.prefault({}),
});

export type Approval = z.infer<typeof approvalObject>;
export type ApprovalSpec = z.infer<typeof approvalSpec>;
export type ApprovalStatus = z.infer<typeof approvalStatus>;
export type ApprovalState = ApprovalStatus['state'];
export type Card = z.infer<typeof card>;
export type CardField = z.infer<typeof field>;
