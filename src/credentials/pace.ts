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

  /** How long until the next turn, if one is not to be had now. */
  waitMs(now: number): number {
    // A clock that is set back would otherwise put every turn off by as much.
    this.#restedAt = Math.min(this.#restedAt, now + this.#burst * this.#intervalMs);
    return Math.max(0, this.#restedAt - (this.#burst - 1) * this.#intervalMs - now);
  }

  /** Takes the next turn, and gives its time. */
  take(now: number): number {
    const at = now + this.waitMs(now);
    this.#restedAt = Math.max(now, this.#restedAt) + this.#intervalMs;
    return at;
  }
}
