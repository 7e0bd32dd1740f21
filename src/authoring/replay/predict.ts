import type { Agent } from '../../api/agent.ts';
import type { Reason } from '../../api/reasons.ts';
import { Refusal } from '../../api/refusal.ts';
import { filterHeaders } from '../../policy/action.ts';
import { parseDestination } from '../../policy/address.ts';
import { RequestBody } from '../../policy/body/request-body.ts';
import { canonicalize, splitUrl } from '../../policy/canonical.ts';
import type { Match } from '../../policy/fit.ts';
import type { Grants } from '../../policy/grants.ts';
import { type Head, judgeAddresses, judgeBody, judgeHead, type ReadBody } from '../../policy/matcher.ts';
import { type Call, hasBody } from '../traffic/call.ts';
import { destinationsOf } from '../trial.ts';
import { lackedBy, lackedByRule, likeBody, readsPath } from './content.ts';

export interface Prediction {
  /** After a `challenge` git sends the same request again, with its password. */
  readonly verdict: 'allow' | 'ask' | 'deny' | 'challenge' | 'unknown';
  /** `namespace/permission/rule` that allows the call, or may. */
  readonly rule?: string | undefined;
  readonly reason?: Reason;
  /** Why it is refused, or what the record lacks. */
  readonly detail?: string;
  /** An expression read the path, so the same operation with another id may fare otherwise. */
  readonly turnsOnIds?: boolean;
}

export function unknown(lack: string, rule?: string): Prediction {
  return { verdict: 'unknown', rule, detail: `needs ${lack}` };
}

/** These follow from the operations' names, which a record has, and are checked before any value is. */
const BY_NAME: ReadonlySet<Reason> = new Set(['graphql-not-allowed', 'mcp-not-allowed', 'git-not-allowed']);

function denied({ reason, detail, notes }: Refusal, { path }: Call): Prediction {
  return notes.challenge && path.endsWith('/info/refs')
    ? { verdict: 'challenge' }
    : { verdict: 'deny', reason, detail };
}

function headOf(call: Call, path: string, grants: Grants, now: number): Head | Refusal {
  const { method, origin, queryNames, headerNames = [], contentType, credential, autoAttached, requestBytes } = call;
  const headers: string[] = [];
  for (const name of headerNames) if (name !== 'content-type') headers.push(name, '');
  if (contentType !== undefined) headers.push('content-type', contentType);
  if (credential !== undefined && !autoAttached) headers.push('egress-credential', credential.replace('/', '_'));
  const query = queryNames?.length
    ? `?${queryNames.map((name) => `${encodeURIComponent(name.toWellFormed())}=`).join('&')}`
    : '';
  const { scheme = '', authority = '' } = splitUrl(origin) ?? {};
  // A body that was refused unread has no size on record.
  const bodyLength = hasBody(call) ? requestBytes || 1 : 0;
  const action = canonicalize(
    { method, scheme, authority, target: path + query, headers, bodyLength, websocket: call.websocket === true },
    grants,
  );
  return action instanceof Refusal ? action : judgeHead(grants, action, now);
}

/** Whether one rule allows the call's content: yes, a refusal, or what the record lacks to tell. */
function weigh(
  head: Head,
  match: Match,
  agent: Agent,
  call: Call,
  body: ReadBody | undefined,
): true | Refusal | string {
  const { spec, inspection } = match.rule;
  const listed = spec.body?.graphql ?? spec.body?.mcp ?? spec.body?.multipart ?? spec.body?.git;
  const lack = lackedByRule(spec, call) ?? (listed && !body ? 'the body' : undefined);
  if (lack !== undefined && !(listed && body)) return lack;
  // A rule that reads the body only to show it or to ask about it refuses nothing for what is in it.
  const content =
    body ??
    (inspection.reads === 'nothing'
      ? undefined
      : { content: new RequestBody(Buffer.alloc(0), undefined, undefined), complete: true });
  // These repeat what the body says, and their values are not on record.
  const headers = filterHeaders(head.action.headers, (name) => name !== 'mcp-method' && name !== 'mcp-name');
  const result = judgeBody({ ...head, action: { ...head.action, headers }, candidates: [match] }, agent, content);
  if (lack !== undefined && !(result instanceof Refusal && BY_NAME.has(result.reason))) return lack;
  return result instanceof Refusal ? result : true;
}

function predictRest(head: Head, call: Call, agent: Agent): Prediction {
  const bytes = likeBody(call);
  const type = call.operations ? 'application/json' : call.contentType;
  const body = bytes && { content: new RequestBody(bytes, type, undefined), complete: true };
  const recorded = parseDestination(call.address ?? '');
  const destinations = destinationsOf(head.action.origin.host, recorded ? [recorded] : []);
  const sure: Match[] = [];
  let doubt: Prediction | undefined;
  let refusal: Refusal | undefined;
  for (const match of head.candidates) {
    const reachable = judgeAddresses([match], head.action, destinations);
    const answer = reachable instanceof Refusal ? reachable : weigh(head, match, agent, call, body);
    if (answer instanceof Refusal) refusal ??= answer;
    else if (answer === true) sure.push(match);
    else doubt ??= unknown(answer, match.rule.key);
  }
  const [first] = sure;
  if (!first || (doubt && first.rule.permission.spec.exception)) return doubt ?? denied(refusal as Refusal, call);
  if (sure.length > 1 && first.autoAttached) {
    const agreed = judgeBody({ ...head, candidates: sure }, agent, body);
    if (agreed instanceof Refusal && agreed.reason === 'credential-ambiguous') return denied(agreed, call);
  }
  const bindings = head.bindings.filter(
    ({ rule }) => rule.spec.approval && rule.permission.credentialKey === first.credential?.key,
  );
  const lacks = bindings.map(({ rule, loose }) => (loose ? undefined : lackedBy(rule.spec.approval?.when, call)));
  const asks = bindings.some(
    ({ rule, params, loose }, at) =>
      lacks[at] === undefined &&
      (loose || rule.inspection.asksApproval({ agent, action: head.action, params, body: body?.content })),
  );
  if (asks || first.rule.permission.spec.exception) return { verdict: 'ask', rule: first.rule.key };
  const lack = lacks.find(Boolean);
  return lack === undefined
    ? { verdict: 'allow', rule: first.rule.key }
    : unknown(`${lack}, to tell whether a person is asked`, first.rule.key);
}

/** What the gateway would do with a recorded call that had this path. */
export function predict(call: Call, path: string, agent: Agent, grants: Grants, now: number): Prediction {
  const head = headOf(call, path, grants, now);
  if (head instanceof Refusal) return denied(head, call);
  const turnsOnIds = [...head.candidates, ...head.bindings].some(({ rule }) => readsPath(rule.spec));
  return { ...predictRest(head, call, agent), turnsOnIds };
}
