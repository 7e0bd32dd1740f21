import type { Agent } from '../api/agent.ts';
import { durationMs } from '../api/fields.ts';
import { Refusal } from '../api/refusal.ts';
import { quote } from '../api/text.ts';
import type { Rule } from './model.ts';
import type { Charge } from './obligations.ts';

/** Charges close in time share a slot, which bounds memory. A slot lapses with its latest charge, never early. */
const SLOTS_PER_PERIOD = 100;
const SWEEP_MS = 60_000;
/** So that costs such as 0.1 add up to a whole budget. */
const ROUNDING = 1e-9;

interface Slot {
  readonly opened: number;
  lapses: number;
  spent: number;
}

type Limit = NonNullable<Rule['spec']['rateLimit']>;

function ledgerKey({ key, spec }: Rule, agent: Agent): string {
  const scope = spec.rateLimit?.scope ?? 'Pod';
  return scope === 'Rule' ? key : `${key} ${agent.namespace} ${scope === 'Pod' ? agent.uid : ''}`;
}

/** Sliding windows: no stretch of time as long as `per` ever holds more than `requests`. */
export class RateLimits {
  readonly #now: () => number;
  readonly #ledgers = new Map<string, Slot[]>();
  #sweptAt = 0;

  /** `now` must not jump with the wall clock. */
  constructor(now: () => number) {
    this.#now = now;
  }

  check(charges: readonly Charge[], agent: Agent): Refusal | undefined {
    for (const { rule, cost } of charges) {
      const { requests, per } = rule.spec.rateLimit as Limit;
      const slots = this.#slots(ledgerKey(rule, agent));
      const spent = slots.reduce((sum, slot) => sum + slot.spent, 0);
      let excess = spent + cost - requests - ROUNDING;
      if (excess <= 0) continue;
      const freeing = slots.find((slot) => (excess -= slot.spent) <= 0);
      const budget = `The rule ${quote(rule.name)} of ${rule.permission.key} allows ${requests} in ${per}`;
      const state = freeing ? `${spent} is spent and this call costs ${cost}` : `this call alone costs ${cost}`;
      const retryAfterSeconds = freeing && Math.ceil((freeing.lapses - this.#now()) / 1000);
      return new Refusal('rate-limited', `${budget}; ${state}.`, { retryAfterSeconds });
    }
    return undefined;
  }

  /** Takes all of the charges or none. Gives the way to hand them back, for a call that is then not sent. */
  take(charges: readonly Charge[], agent: Agent): Refusal | (() => void) {
    const refusal = this.check(charges, agent);
    if (refusal) return refusal;
    const now = this.#now();
    if (now - this.#sweptAt > SWEEP_MS) {
      this.#sweptAt = now;
      for (const key of this.#ledgers.keys()) if (this.#slots(key).length === 0) this.#ledgers.delete(key);
    }
    const taken = charges.map(({ rule, cost }) => {
      const period = durationMs((rule.spec.rateLimit as Limit).per);
      const key = ledgerKey(rule, agent);
      const slots = this.#slots(key);
      let slot = slots.at(-1);
      if (!slot || now - slot.opened > period / SLOTS_PER_PERIOD)
        slots.push((slot = { opened: now, lapses: 0, spent: 0 }));
      slot.lapses = now + period;
      slot.spent += cost;
      this.#ledgers.set(key, slots);
      return { slot, cost };
    });
    return () => {
      for (const { slot, cost } of taken) slot.spent -= cost;
    };
  }

  #slots(key: string): Slot[] {
    const slots = this.#ledgers.get(key) ?? [];
    const now = this.#now();
    while (slots[0] && slots[0].lapses <= now) slots.shift();
    return slots;
  }
}
