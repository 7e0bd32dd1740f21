/** How long one caller's judgements may run before the event loop gets to serve the others. */
export const SLICE_MS = 5;

/** One judgement is bounded by its rule's limits. This keeps a burst of them from adding up to a stall. */
export class Turns {
  #usedMs = 0;
  #resting = false;
  #waiting: (() => void)[] = [];

  /** Runs `work` at once, unless this caller has used up its slice. */
  run<T>(work: () => T): T | Promise<T> {
    if (!this.#resting) return this.#timed(work);
    return new Promise((resolve) =>
      this.#waiting.push(() => resolve(Promise.try(() => this.#timed(work)) as Promise<T>)),
    );
  }

  #timed<T>(work: () => T): T {
    const began = performance.now();
    try {
      return work();
    } finally {
      this.#usedMs += performance.now() - began;
      if (this.#usedMs >= SLICE_MS && !this.#resting) {
        this.#resting = true;
        setImmediate(this.#resume);
      }
    }
  }

  readonly #resume = (): void => {
    this.#usedMs = 0;
    this.#resting = false;
    let done = 0;
    while (done < this.#waiting.length && !this.#resting) this.#waiting[done++]?.();
    this.#waiting = this.#waiting.slice(done);
  };
}
