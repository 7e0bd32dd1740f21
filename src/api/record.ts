import type { Outcome, Reason } from './reasons.ts';

/** What is known of a call before anything is sent. A call that stops early has only the first few. */
export interface CallFacts {
  readonly callId: string;
  /** When the call arrived, in milliseconds since 1970. */
  readonly time: number;
  readonly door: 'proxy' | 'tool';
  /** The caller's address. */
  readonly client: string;
  namespace: string | undefined;
  serviceAccount: string | undefined;
  pod: string | undefined;
  podUid: string | undefined;
  policyVersion: string | undefined;
  origin: string | undefined;
  method: string | undefined;
  /** The path as sent. Sealed log only. */
  path: string | undefined;
  /** The rule's pattern or, where no rule matched, the path with token-like segments masked. Events call it `path`. */
  route: string | undefined;
  queryNames: readonly string[] | undefined;
  /** Lower-cased. */
  headerNames: readonly string[] | undefined;
  /** The media type of a body that is not empty, without parameters. */
  contentType: string | undefined;
  websocket: true | undefined;
  /** `namespace/name`, only ever of a credential that exists and that this agent is granted. */
  credential: string | undefined;
  autoAttached: true | undefined;
  /** `namespace/name` and rule that allowed the call, or came nearest. */
  permission: string | undefined;
  rule: string | undefined;
  exception: true | undefined;
  /** What the body does: `query:viewer`, `mutation:addStar`, `tool:search` or `ref:refs/heads/main`. */
  operations: readonly string[] | undefined;
  /** Values by JSON pointer. Sealed log only. */
  evidence: Readonly<Record<string, unknown>> | undefined;
  address: string | undefined;
  /** The name was left for the upstream proxy to resolve, so no address was vetted. */
  resolvedByProxy: true | undefined;
  approval: string | undefined;
  approver: string | undefined;
  /** For a streamed body, set only once the body has passed. */
  digest: string | undefined;
  /** In observe mode, what enforcement would have done. */
  observed: 'allow' | 'ask' | Reason | undefined;
  /** In observe mode, a keyed fingerprint of a key that the agent sent itself. */
  agentKey: string | undefined;
  /** The recorder's own: how the call's event starts, once it has a decision record. */
  recorded: string | undefined;
}

/** How a call ended. */
export interface CallResult {
  readonly outcome: Outcome;
  readonly reason: Reason | undefined;
  /** Sealed log and console only: it may quote the request. */
  readonly detail: string | undefined;
  /** The status that the agent got, if it got one. */
  readonly status: number | undefined;
  /** Whether anything may have reached the upstream. */
  readonly sent: boolean;
  readonly durationMs: number;
  /** Time spent judging, without waits for the body, a person or the network. */
  readonly decisionMs: number;
  /** From sending to the upstream's status line. */
  readonly upstreamMs: number | undefined;
  readonly requestBytes: number;
  readonly responseBytes: number;
}

/** One line of the event stream, as it is read back. */
export type CallEvent = { readonly event: 'call'; readonly time: string } & Partial<
  Omit<CallFacts, 'time' | 'route' | 'evidence' | 'recorded'> & Omit<CallResult, 'detail'>
>;
