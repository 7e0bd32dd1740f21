import type { Reason } from './reasons.ts';

export interface RefusalNotes {
  /** `namespace/name` of the nearest permission, and its rule. */
  readonly permission?: string;
  readonly rule?: string;
  /** That rule's pattern, if the path fits it. */
  readonly route?: string;
  /** The EgressApproval concerned, and who decided it. */
  readonly approval?: string;
  readonly approver?: string;
  readonly retryAfterSeconds?: number;
  /** A `basic` or `github` credential would allow this, and git sends its password only when challenged. */
  readonly challenge?: boolean;
}

/** Why a call stops. It is a value that stages return, never an exception. */
export class Refusal {
  readonly reason: Reason;
  /** For the agent and the sealed log. It may quote the request, so it stays out of events and metrics. */
  readonly detail: string;
  readonly notes: RefusalNotes;

  constructor(reason: Reason, detail: string, notes: RefusalNotes = {}) {
    this.reason = reason;
    this.detail = detail;
    this.notes = notes;
  }
}
