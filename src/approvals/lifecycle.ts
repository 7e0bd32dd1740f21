import type { Approval, ApprovalState } from '../api/approval.ts';
import { objectKey } from '../api/group.ts';

export function idOf({ metadata }: Approval): string {
  return objectKey(metadata.namespace, metadata.name);
}

/** When the wait for a decision ends or, once there is one, when it stops standing. */
export function endOf({ spec, status }: Approval): number {
  const deadline = Date.parse(spec.expiresAt);
  if (status.decidedAt === undefined) return deadline;
  // The time comes from the approver's clock, which must not stretch or cut a decision beyond the card's own life.
  const decided = Math.min(Math.max(Date.parse(status.decidedAt), Date.parse(spec.askedAt)), deadline);
  return decided + spec.validForSeconds * 1000;
}

/** Whether it is, as written, waiting for a person or for its call. */
export function isOpen({ status: { state } }: Approval): boolean {
  return state === 'Pending' || state === 'Approved';
}

/** Expiry holds from the moment that it is due, whether or not a gateway has written it down yet. */
export function stateAt(approval: Approval, now: number): ApprovalState {
  return isOpen(approval) && now >= endOf(approval) ? 'Expired' : approval.status.state;
}

export function wasApproved({ status }: Approval): boolean {
  return status.decidedBy !== undefined && status.state !== 'Denied';
}

const PROGRESS: Readonly<Record<ApprovalState, number>> = {
  Pending: 0,
  Approved: 1,
  Denied: 1,
  Used: 2,
  Expired: 2,
  Void: 2,
};

/** An approval only moves forward, so of two copies the one that has come less far is the older. */
export function isOlder(copy: Approval, than: Approval): boolean {
  if (copy.spec.askedAt !== than.spec.askedAt) return copy.spec.askedAt < than.spec.askedAt;
  const progress = ({ status }: Approval): number => PROGRESS[status.state] + (status.reported ? 1 : 0);
  return progress(copy) < progress(than);
}
