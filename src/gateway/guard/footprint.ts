import type { Refusal } from '../../api/refusal.ts';
import type { Account } from '../budget.ts';

export type Memory = Pick<Account, 'take' | 'give'>;

/** The most memory that guarding one answer has needed, counted toward its pod's share until the answer is over. */
export class Footprint {
  readonly #account: Memory;
  #bytes = 0;
  #released = false;

  constructor(account: Memory) {
    this.#account = account;
  }

  reach(bytes: number): Refusal | undefined {
    if (bytes <= this.#bytes || this.#released) return undefined;
    const refusal = this.#account.take(bytes - this.#bytes);
    if (!refusal) this.#bytes = bytes;
    return refusal;
  }

  release(): void {
    if (!this.#released) this.#account.give(this.#bytes);
    this.#released = true;
  }
}
