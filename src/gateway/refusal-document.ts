import { STATUS_CODES } from 'node:http';
import { type Coordinate, type Reason, REASONS } from '../api/reasons.ts';
import type { Refusal } from '../api/refusal.ts';

/** A refusal as the agent reads it (RFC 9457). */
export interface RefusalDocument {
  readonly title: string;
  readonly status: number;
  readonly reason: Reason;
  readonly coordinate: Coordinate;
  readonly detail: string;
  readonly hint: string;
  readonly callId: string;
  readonly sent: boolean;
  readonly approval?: string;
  readonly retryAfterSeconds?: number;
  /** Octokit, the AWS SDKs and many hand-written clients show this field and no other. */
  readonly message: string;
  /** Without this, Stripe's SDK takes a 403 for success and OpenAI's shows nothing. */
  readonly error: { readonly type: string; readonly code: Reason; readonly message: string };
}

export function refusalDocument({ reason, detail, notes }: Refusal, callId: string, sent: boolean): RefusalDocument {
  const { coordinate, hint } = REASONS[reason];
  const status = notes.challenge ? 401 : REASONS[reason].status;
  const message = `egress-warden: ${reason}: ${detail} ${hint}`;
  return {
    title: STATUS_CODES[status] ?? 'Cancelled',
    status,
    reason,
    coordinate,
    detail,
    hint,
    callId,
    sent,
    approval: notes.approval,
    retryAfterSeconds: notes.retryAfterSeconds,
    message,
    error: { type: 'egress_refusal', code: reason, message },
  };
}
