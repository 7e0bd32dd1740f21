import { randomUUID } from 'node:crypto';
import type { Agent } from '../api/agent.ts';
import type { CallFacts } from '../api/record.ts';
import type { Refusal } from '../api/refusal.ts';
import type { Action } from '../policy/action.ts';
import type { Decision } from '../policy/decide.ts';
import type { Grants } from '../policy/grants.ts';
import { maskPath } from '../policy/mask-path.ts';

/** Every field is there from the start, so that all records have one shape. */
export function newFacts(door: CallFacts['door'], client: string): CallFacts {
  return {
    callId: randomUUID(),
    time: Date.now(),
    door,
    client,
    namespace: undefined,
    serviceAccount: undefined,
    pod: undefined,
    podUid: undefined,
    policyVersion: undefined,
    origin: undefined,
    method: undefined,
    path: undefined,
    route: undefined,
    queryNames: undefined,
    headerNames: undefined,
    contentType: undefined,
    websocket: undefined,
    credential: undefined,
    autoAttached: undefined,
    permission: undefined,
    rule: undefined,
    exception: undefined,
    operations: undefined,
    evidence: undefined,
    address: undefined,
    resolvedByProxy: undefined,
    approval: undefined,
    approver: undefined,
    digest: undefined,
    observed: undefined,
    agentKey: undefined,
    recorded: undefined,
  };
}

export function noteAgent(facts: CallFacts, agent: Agent): void {
  facts.namespace = agent.namespace;
  facts.serviceAccount = agent.serviceAccount;
  facts.pod = agent.pod;
  facts.podUid = agent.uid;
}

export function noteAction(facts: CallFacts, action: Action, grants: Grants): void {
  const { headers, query, credentialName } = action;
  facts.origin = action.origin.text;
  facts.method = action.method;
  facts.path = action.path;
  // A parameter without a value may be a token.
  if (query.length > 0) facts.queryNames = query.map(({ name, raw }) => (raw.includes('=') ? name : maskPath(name)));
  const headerNames: string[] = [];
  for (let at = 0; at < headers.length; at += 2) headerNames.push(headers[at] as string);
  facts.headerNames = headerNames;
  facts.contentType = action.contentType;
  if (action.websocket) facts.websocket = true;
  if (credentialName === undefined) return;
  const keys = grants.keysNamed(credentialName);
  if (keys.length === 1) facts.credential = grants.credentials.get(keys[0] as string)?.key;
}

export function noteDecision(facts: CallFacts, { match, operations, evidence }: Decision): void {
  const { permission, name } = match.rule;
  facts.route = match.pattern.text;
  facts.credential = match.credential?.key;
  facts.autoAttached = match.autoAttached || undefined;
  facts.permission = permission.key;
  facts.rule = name;
  facts.exception = permission.spec.exception || undefined;
  facts.operations = operations ?? facts.operations;
  facts.evidence = evidence;
}

export function noteRefusal(facts: CallFacts, { notes }: Refusal): void {
  facts.permission ??= notes.permission;
  facts.rule ??= notes.rule;
  facts.route ??= notes.route ?? (facts.path && maskPath(facts.path));
  if (notes.approval !== undefined) [facts.approval, facts.approver] = [notes.approval, notes.approver];
}
