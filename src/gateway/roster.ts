export interface Listed {
  /** Its place in its roster, or -1. */
  slot: number;
}

/**
 * A set for things that come and go by the thousand each second. A Set or Map would do the same, but each table that
 * it outgrows still holds its entries and points to the next, so V8 would carry every finished call into its old
 * generation. That cost a third of the gateway's time.
 */
export class Roster<T extends Listed> {
  readonly #items: T[] = [];

  get size(): number {
    return this.#items.length;
  }

  add(item: T): void {
    item.slot = this.#items.push(item) - 1;
  }

  /** Whether it was there. */
  delete(item: T): boolean {
    if (item.slot === -1) return false;
    const last = this.#items.pop() as T;
    if (last !== item) this.#items[(last.slot = item.slot)] = last;
    item.slot = -1;
    return true;
  }

  /** A copy, so that items may leave while it is gone through. */
  all(): T[] {
    return [...this.#items];
  }
}
