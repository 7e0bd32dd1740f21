/** Lets something happen `burst` times at once, and once every `intervalMs` in the long run. */
export class Pace {
  readonly #burst: number;
  readonly #intervalMs: number;
  /** When the whole burst is to be had again. */
  #restedAt = -Infinity;

  constructor(burst: number, intervalMs: number) {
    this.#burst = burst;
    this.#intervalMs = intervalMs;
  }

  /** The earliest time of the next turn, which may be past. */
  get nextAt(): number {
    return this.#restedAt - (this.#burst - 1) * this.#intervalMs;
  }

  /** Takes the next turn, and gives its time. */
  take(now: number): number {
    const at = Math.max(now, this.nextAt);
    this.#restedAt = Math.max(now, this.#restedAt) + this.#intervalMs;
    return at;
  }
}
