const SPENT = new Error('the work limit was reached');

/** Bounds work by counting it, so that one request gets one answer on every machine. */
export class Budget {
  readonly steps: number;
  #left: number;

  constructor(steps: number) {
    this.steps = steps;
    this.#left = steps;
  }

  get spent(): boolean {
    return this.#left < 0;
  }

  /** Throws once the budget is spent, to leave a library's loop. */
  spend(steps: number): void {
    this.#left -= steps;
    if (this.#left < 0) throw SPENT;
  }
}
