import { LRUCache } from 'lru-cache';
import { Pace } from '../api/pace.ts';
import type { Reason } from '../api/reasons.ts';
import type { CallFacts } from '../api/record.ts';
import { type CountRecord, isoTime } from './records.ts';

/** Room for some ten thousand refusals in a row, which is more than a whole package install that no rule allows. */
export const REFUSAL_BURST_LENGTH = 8 * 1024 * 1024;

/** About one refusal a second, for ever: under 90 MB a day for a pod that floods. */
export const REFUSAL_LENGTH_PER_SECOND = 1024;

/** More pods than a cluster runs under one gateway. The one that was refused longest ago is forgotten first. */
const MAX_BUDGETS = 20_000;

/** Keeps one pod's refusals from filling the disk, which would stop every other pod. It counts length, not records. */
export class RefusalBudget {
  /** Refusals that were only counted. */
  counted = 0;
  readonly #now: () => number;
  readonly #budgets = new LRUCache<string, Pace>({ max: MAX_BUDGETS });
  readonly #counts = new Map<string, CountRecord>();

  constructor(now = (): number => performance.now()) {
    this.#now = now;
  }

  /** Whether this refusal gets a record of its own. If not, it has been counted. */
  admits(facts: CallFacts, reason: Reason, length: number): boolean {
    const key = facts.podUid ?? facts.client;
    let budget = this.#budgets.get(key);
    if (!budget) this.#budgets.set(key, (budget = new Pace(REFUSAL_BURST_LENGTH, 1000 / REFUSAL_LENGTH_PER_SECOND)));
    if (budget.admits(this.#now(), length)) return true;
    const { client, namespace, serviceAccount, pod, podUid } = facts;
    const time = isoTime(facts.time);
    let record = this.#counts.get(key);
    if (!record) {
      record = { type: 'refusals', time, until: time, client, namespace, serviceAccount, pod, podUid, counts: {} };
      this.#counts.set(key, record);
    }
    record.until = time;
    record.counts[reason] = (record.counts[reason] ?? 0) + 1;
    this.counted++;
    return false;
  }

  takeCounts(): CountRecord[] {
    const records = [...this.#counts.values()];
    this.#counts.clear();
    return records;
  }
}
