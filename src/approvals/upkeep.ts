import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import type { PolicySource } from '../policy/source.ts';
import { lastApproved, ruleOf } from './filing.ts';
import type { Ledger } from './ledger.ts';
import { endOf, idOf, isOpen, stateAt } from './lifecycle.ts';
import { stillBound } from './question.ts';

/** Expiry takes effect by the clock, so this only sets how soon `kubectl get` shows it. */
export const SWEEP_INTERVAL_MS = 5000;
/** A finished approval stays this long past its end, to be looked at. The sealed log is the lasting record. */
export const RETENTION_MS = 60 * 60_000;
/** A rule's last approved call stays longer: the next card is compared with it. */
export const LAST_APPROVED_RETENTION_MS = 30 * 24 * 60 * 60_000;
/** Another replica may have made a card under a policy that this one has not received yet. */
export const POLICY_LAG_MS = 30_000;

interface UpkeepOptions {
  readonly ledger: Ledger;
  readonly source: Pick<PolicySource, 'current' | 'ageMs'>;
  readonly log: Log;
  readonly now: () => number;
}

/** Writes down what time and policy have done to approvals, and deletes old ones. Any number of replicas may. */
export class Upkeep {
  readonly #options: UpkeepOptions;
  /** Approvals whose rules and credential this replica has seen as they were when the card was made. */
  readonly #seenBound = new Set<string>();
  #running: Promise<void> = Promise.resolve();
  #queued = false;

  constructor(options: UpkeepOptions) {
    this.#options = options;
    options.ledger.onChange((approval, present) => {
      if (present && isOpen(approval)) this.#isVoid(approval);
      else this.#seenBound.delete(idOf(approval));
    });
  }

  /** Never rejects. Sweeps do not overlap, and however many are asked for during one, one follows it. */
  sweep(): Promise<void> {
    if (this.#queued) return this.#running;
    this.#queued = true;
    this.#running = this.#running
      .then(() => this.#sweep())
      .catch((error: unknown) => this.#options.log.warn({ error: errorMessage(error) }, 'cannot tidy approvals'));
    return this.#running;
  }

  async #sweep(): Promise<void> {
    this.#queued = false;
    const { ledger, now } = this.#options;
    const all = ledger.all();
    const last = lastApproved(all);
    for (const approval of all) {
      const retention = last.get(ruleOf(approval)) === approval ? LAST_APPROVED_RETENTION_MS : RETENTION_MS;
      if (now() >= endOf(approval) + retention) await ledger.remove(approval);
      else if (!isOpen(approval)) continue;
      else if (stateAt(approval, now()) === 'Expired') await ledger.change(approval, { state: 'Expired' });
      else if (this.#isVoid(approval)) await ledger.change(approval, { state: 'Void' });
    }
  }

  #isVoid(approval: Approval): boolean {
    const { source, now } = this.#options;
    const snapshot = source.current();
    if (!snapshot) return false;
    if (stillBound(approval.spec, snapshot)) {
      this.#seenBound.add(idOf(approval));
      return false;
    }
    const knownCurrentAt = now() - source.ageMs();
    return this.#seenBound.has(idOf(approval)) || knownCurrentAt > Date.parse(approval.spec.askedAt) + POLICY_LAG_MS;
  }
}
