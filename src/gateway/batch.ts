/**
 * Gathers items until the event loop has read from every socket, and then handles them in a row. The same code run for
 * many calls stays in the processor's caches, which a system call between any two of them would empty.
 */
export class Batch<T> {
  readonly #handle: (item: T) => void;
  #items: T[] = [];

  constructor(handle: (item: T) => void) {
    this.#handle = handle;
  }

  add(item: T): void {
    if (this.#items.push(item) === 1) setImmediate(this.flush);
  }

  readonly flush = (): void => {
    const items = this.#items;
    this.#items = [];
    for (const item of items) this.#handle(item);
  };
}
