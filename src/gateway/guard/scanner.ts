import type { Span } from '../../credentials/search.ts';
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
  scan(chunk: Buffer, last = false): Span[] | undefined {
    const secrets = this.#secrets;
    const found = secrets.find(chunk, this.position);
    let end = chunk;
    if (this.#unfinished.length > 0 && secrets.maySpan(this.#unfinished, chunk)) {
      const seam = Buffer.concat([this.#unfinished, chunk.subarray(0, secrets.longest)]);
      secrets.find(seam, this.settled, found);
      if (chunk.length <= secrets.longest) end = seam;
    }
    const unfinished = last ? 0 : secrets.unfinished(end);
    this.#unfinished = unfinished === 0 ? NOTHING : Buffer.from(end.subarray(-unfinished));
    this.position += chunk.length;
    return found.length > 0 ? found : undefined;
  }

  finish(): void {
    this.#unfinished = NOTHING;
  }
}
