// What is written of a call. The public part is serialized once, and serves as the event and as the sealed record's core.
import type { Reason } from '../api/reasons.ts';
import type { CallEvent, CallFacts, CallResult } from '../api/record.ts';
import { isValueAsName, MASK } from '../policy/mask-path.ts';

/** A decision or an outcome: the call as the event stream has it, and beside it what only the sealed log may hold. */
export interface CallRecord extends Partial<Pick<CallFacts, 'path' | 'queryNames' | 'evidence'>> {
  readonly type: 'decision' | 'outcome';
  readonly call: CallEvent;
  readonly detail?: string;
}

/** Refusals beyond a pod's budget. */
export interface CountRecord extends Pick<CallFacts, 'client' | 'namespace' | 'serviceAccount' | 'pod' | 'podUid'> {
  readonly type: 'refusals';
  readonly time: string;
  until: string;
  readonly counts: Partial<Record<Reason, number>>;
}

/** A time in which the log could not be written. `lost` counts the records that did not fit in memory meanwhile. */
export interface OutageRecord {
  readonly type: 'outage';
  readonly time: string;
  readonly until: string;
  readonly error: string;
  readonly lost: number;
}

export type SealedRecord = CallRecord | CountRecord | OutageRecord;

let second = Number.NaN;
let upToSecond = '';

/** `toISOString` costs as much as serializing the rest of a call, so it runs once a second. */
export function isoTime(time: number): string {
  const ms = Math.floor(time) % 1000;
  if (Math.floor(time) - ms !== second) {
    second = Math.floor(time) - ms;
    upToSecond = new Date(second).toISOString().slice(0, -4);
  }
  return `${upToSecond}${ms < 10 ? '00' : ms < 100 ? '0' : ''}${ms}Z`;
}

/** The same lines of JSON, safe on a terminal: `stringify` leaves C1 controls and direction marks as they are. */
export function asciiJson(lines: string): string {
  return lines.replace(/[\x7f-\uffff]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

function toMicrosecond(ms: number | undefined): number | undefined {
  return ms === undefined ? undefined : Math.round(ms * 1000) / 1000;
}

/** The event's fields that can change once a call is on its way. */
type Late = 'address' | 'digest' | 'observed' | Exclude<keyof CallResult, 'detail'>;

/**
 * The start of a call's event, without the closing brace. Each field is named, so that a new fact stays out of the event
 * stream until somebody decides otherwise.
 */
export function eventStart(facts: CallFacts): string {
  const { queryNames } = facts;
  return JSON.stringify({
    event: 'call',
    time: isoTime(facts.time),
    callId: facts.callId,
    namespace: facts.namespace,
    serviceAccount: facts.serviceAccount,
    pod: facts.pod,
    podUid: facts.podUid,
    client: facts.client,
    door: facts.door,
    credential: facts.credential,
    autoAttached: facts.autoAttached,
    method: facts.method,
    origin: facts.origin,
    path: facts.route,
    queryNames: queryNames?.some(isValueAsName)
      ? queryNames.map((name) => (isValueAsName(name) ? MASK : name))
      : queryNames,
    headerNames: facts.headerNames,
    contentType: facts.contentType,
    websocket: facts.websocket,
    operations: facts.operations,
    permission: facts.permission,
    rule: facts.rule,
    exception: facts.exception,
    policyVersion: facts.policyVersion,
    resolvedByProxy: facts.resolvedByProxy,
    approval: facts.approval,
    approver: facts.approver,
    agentKey: facts.agentKey,
  } satisfies Record<Exclude<keyof CallEvent, Late>, unknown>).slice(0, -1);
}

export function eventJson(start: string, facts: CallFacts, result?: CallResult): string {
  const late = JSON.stringify({
    address: facts.address,
    digest: facts.digest,
    observed: facts.observed,
    outcome: result?.outcome,
    reason: result?.reason,
    status: result?.status,
    sent: result?.sent,
    durationMs: toMicrosecond(result?.durationMs),
    decisionMs: toMicrosecond(result?.decisionMs),
    upstreamMs: toMicrosecond(result?.upstreamMs),
    requestBytes: result?.requestBytes,
    responseBytes: result?.responseBytes,
  } satisfies Record<Late, unknown>);
  return late === '{}' ? `${start}}` : `${start},${late.slice(1)}`;
}

/** A `CallRecord` as one line. `call` comes from `eventJson`. */
export function sealedLine(type: CallRecord['type'], call: string, facts: CallFacts, detail?: string): string {
  let line = `{"type":"${type}","call":${call}`;
  if (facts.path !== undefined) line += `,"path":${JSON.stringify(facts.path)}`;
  if (facts.queryNames?.some(isValueAsName)) line += `,"queryNames":${JSON.stringify(facts.queryNames)}`;
  if (facts.evidence !== undefined) line += `,"evidence":${JSON.stringify(facts.evidence)}`;
  if (detail !== undefined) line += `,"detail":${JSON.stringify(detail)}`;
  return `${line}}\n`;
}
