import type { Approval } from '../api/approval.ts';
import type { Reason } from '../api/reasons.ts';
import { Refusal } from '../api/refusal.ts';
import { printable } from '../api/text.ts';
import { endOf } from './lifecycle.ts';

/** Short, because the repeat is itself held until somebody decides. */
const RETRY_AFTER_SECONDS = 5;

function about({ metadata, status }: Approval, reason: Reason, detail: string, retryAfterSeconds?: number): Refusal {
  return new Refusal(reason, detail, { approval: metadata.name, approver: status.decidedBy, retryAfterSeconds });
}

function until(approval: Approval): string {
  return new Date(endOf(approval)).toISOString();
}

export function pending(approval: Approval): Refusal {
  const detail = `The approval ${approval.metadata.name} waits for a person until ${until(approval)}.`;
  return about(approval, 'approval-pending', detail, RETRY_AFTER_SECONDS);
}

export function denied(approval: Approval): Refusal {
  const { decidedBy = 'A person', reason } = approval.status;
  const why = reason ? `: "${printable(reason)}"` : '';
  const detail = `${printable(decidedBy)} denied this${why}. The denial stands until ${until(approval)}.`;
  return about(approval, 'approval-denied', detail);
}

export function expired(approval: Approval): Refusal {
  const { decidedBy } = approval.status;
  const what =
    decidedBy === undefined ? 'Nobody decided before' : `${printable(decidedBy)} approved this, but that ended at`;
  return about(approval, 'approval-expired', `${what} ${until(approval)}.`);
}

export function voided(approval: Approval): Refusal {
  return about(approval, 'permission-revoked', 'The rule or the credential changed, so the approval is void.');
}

export function withdrawn(approval: Approval): Refusal {
  return about(approval, 'approval-expired', 'The approval was deleted before it was used.');
}

/** Whoever aborts may say why, as the pipeline does when the gateway stops. */
export function abandoned({ reason }: AbortSignal, approval: Approval | undefined): Refusal {
  const refusal =
    reason instanceof Refusal ? reason : new Refusal('client-gone', 'The agent left while its call was held.');
  return approval ? about(approval, refusal.reason, refusal.detail) : refusal;
}

export function unavailable(detail: string, approval?: Approval): Refusal {
  return approval ? about(approval, 'approval-unavailable', detail) : new Refusal('approval-unavailable', detail);
}
