import type { Secrets } from '../../credentials/secrets.ts';

/**
 * One stream in a few hundred pauses on a secret's first byte by chance, and must not wait for more. So this much of
 * a secret's start can be seen, if the upstream pauses just there.
 */
export const HARMLESS_BYTES = 3;

const NOTHING = Buffer.alloc(0);

/** Finds secrets in a stream, wherever its chunks end. Positions count from the stream's start. */
export class Scanner {
  readonly #secrets: Secrets;
  /** The last bytes read, if they could be the beginning of a secret. */
  #unfinished = NOTHING;
  position = 0;

  constructor(secrets: Secrets) {
    this.#secrets = secrets;
  }

  /** No secret that is still to be found starts before this. */
  get settled(): number {
    return this.position - this.#unfinished.length;
  }

  /** How far the stream may be passed on when it cannot wait. */
  get passable(): number {
    return this.#unfinished.length <= HARMLESS_BYTES ? this.position : this.settled;
  }

  /** `last` says that no secret runs on past this chunk. */
  scan(chunk: Buffer, last = false): [start: number, end: number][] | undefined {
    const base = this.settled;
    const data = this.#unfinished.length === 0 ? chunk : Buffer.concat([this.#unfinished, chunk]);
    const unfinished = last ? 0 : this.#secrets.unfinished(data);
    this.#unfinished = unfinished === 0 ? NOTHING : Buffer.from(data.subarray(-unfinished));
    this.position += chunk.length;
    return this.#secrets.find(data)?.map(([start, end]) => [base + start, base + end]);
  }

  finish(): void {
    this.#unfinished = NOTHING;
  }
}
