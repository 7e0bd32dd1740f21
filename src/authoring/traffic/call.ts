import { z } from 'zod';
import { objectName } from '../../api/fields.ts';

const text = z.string().optional();
const texts = z.array(z.string()).optional();
const flag = z.boolean().optional();

/** The fields of an event or a sealed record that say what a call was. A file of events can have been edited. */
export const recordSchema = z.object({
  namespace: objectName.optional(),
  serviceAccount: objectName.optional(),
  credential: text,
  autoAttached: flag,
  agentKey: text,
  method: text,
  origin: text,
  path: text,
  route: text,
  queryNames: texts,
  headerNames: texts,
  contentType: text,
  websocket: flag,
  operations: texts,
  address: text,
  requestBytes: z.number().optional(),
  permission: text,
  rule: text,
  approval: text,
  observed: text,
  outcome: text,
  reason: text,
  status: z.number().optional(),
  sent: flag,
  decided: flag,
});

export type CallRecord = z.infer<typeof recordSchema>;

/** A record of a request, and not of a connection that failed before it made one. */
export type Call = CallRecord & Readonly<Record<'namespace' | 'serviceAccount' | 'method' | 'origin' | 'path', string>>;

export function isRequest(record: CallRecord): record is Call {
  const { namespace, serviceAccount, method, origin, path } = record;
  return Boolean(namespace && serviceAccount && method && origin && path?.startsWith('/'));
}

/** Only the sealed log has the path as it was sent. An event has a rule's pattern, or a path with masked segments. */
export function hasExactPath(call: Call): boolean {
  return call.route !== undefined;
}

export function hasBody({ contentType, requestBytes = 0, websocket }: Call): boolean {
  return contentType !== undefined || (requestBytes > 0 && !websocket);
}

/** A key that the agent holds itself. */
export function hasOwnKey({ agentKey, headerNames }: Call): boolean {
  return agentKey !== undefined || headerNames?.includes('authorization') === true;
}

/** What the gateway did with the call. In observe mode it lets through what it would have refused. */
export function fateOf({ sent, decided, approval, outcome, observed }: Call): 'allow' | 'ask' | 'deny' {
  if (approval !== undefined) return 'ask';
  if (sent || decided || outcome === 'network-error') return 'allow';
  return outcome === 'policy-denied' || (observed === undefined && outcome !== 'completed') ? 'deny' : 'allow';
}

/** `namespace/permission/rule`, if a rule allowed the call. A refusal's record names the rule that came nearest. */
export function grantOf(call: Call): string | undefined {
  const { observed, permission, rule } = call;
  const granted = observed === undefined ? fateOf(call) !== 'deny' : observed === 'allow' || observed === 'ask';
  return granted && rule !== undefined ? `${permission}/${rule}` : undefined;
}
