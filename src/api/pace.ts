/** A token bucket: `burst` turns at once, and one every `intervalMs` in the long run. */
export class Pace {
  readonly #burst: number;
  readonly #intervalMs: number;
  /** When the whole burst is to be had again. */
  #restedAt = -Infinity;

  constructor(burst: number, intervalMs: number) {
    this.#burst = burst;
    this.#intervalMs = intervalMs;
  }

  /** How long until this many turns are to be had. */
  waitMs(now: number, turns = 1): number {
    // A clock that is set back would otherwise put every turn off by as much.
    this.#restedAt = Math.min(this.#restedAt, now + this.#burst * this.#intervalMs);
    return Math.max(0, Math.max(0, this.#restedAt - now) - (this.#burst - turns) * this.#intervalMs);
  }

  /** Takes the next turns, and gives their time. */
  take(now: number, turns = 1): number {
    const at = now + this.waitMs(now, turns);
    this.#restedAt = Math.max(now, this.#restedAt) + turns * this.#intervalMs;
    return at;
  }

  /** Takes them only if they are to be had now. */
  admits(now: number, turns = 1): boolean {
    if (this.waitMs(now, turns) > 0) return false;
    this.take(now, turns);
    return true;
  }
}
