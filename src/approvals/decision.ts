import { type Approval, MAX_REASON_LENGTH } from '../api/approval.ts';
import { printable, quote } from '../api/text.ts';
import { idOf, stateAt } from './lifecycle.ts';
import type { ApprovalStore } from './store.ts';

interface Verdict {
  readonly state: 'Approved' | 'Denied';
  readonly reason?: string;
}

/** `name` is NAME or NAMESPACE/NAME, in full: a prefix could fit a card that the person never saw. */
export async function findApproval(store: ApprovalStore, name: string): Promise<Approval> {
  const [found, second] = (await store.list()).filter((one) => one.metadata.name === name || idOf(one) === name);
  if (!found) throw new Error(`There is no approval ${quote(name)}. "egress-warden approvals" lists them.`);
  if (second) throw new Error(`Several namespaces have an approval ${quote(name)}. Give NAMESPACE/NAME.`);
  return found;
}

export function requirePending(approval: Approval, now: number): void {
  const { name } = approval.metadata;
  const { decidedBy } = approval.status;
  const state = stateAt(approval, now);
  if (state === 'Pending') return;
  if (decidedBy !== undefined) {
    throw new Error(`${name} was already ${state === 'Denied' ? 'denied' : 'approved'} by ${printable(decidedBy)}.`);
  }
  if (state === 'Void') throw new Error(`${name} is void: its rule or credential has changed.`);
  throw new Error(`${name} is ${state.toLowerCase()} and can no longer be decided.`);
}

/** Records a verdict on the very version of the card that the person was shown. */
export async function decide(store: ApprovalStore, shown: Approval, { state, reason }: Verdict): Promise<Approval> {
  if (reason !== undefined && reason.length > MAX_REASON_LENGTH) {
    throw new Error(`The reason has ${reason.length} characters, and may have ${MAX_REASON_LENGTH}.`);
  }
  const decidedBy = await store.caller();
  const now = Date.now();
  requirePending(shown, now);
  const decidedAt = new Date(now).toISOString();
  const decided = await store.setStatus(shown, { state, decidedBy, decidedAt, reason: reason || undefined });
  if (decided) return decided;
  const current = await store.read(shown.metadata);
  if (current) requirePending(current, now);
  throw new Error(`${shown.metadata.name} ${current ? 'changed meanwhile. Read it again' : 'has been deleted'}.`);
}
