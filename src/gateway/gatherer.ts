/** What a fast upload gains most from. node:http hands one over in pieces of 16 KiB. */
export const GATHER_BYTES = 256 * 1024;
/** A body can come one byte at a time, and each chunk costs far more than that to keep. */
export const MAX_GATHERED = 256;

/** Joins the chunks that arrive in one turn of the event loop, so that they leave in one write. */
export class Gatherer {
  readonly #pass: (bytes: Buffer) => void;
  readonly #chunks: Buffer[] = [];
  #size = 0;

  constructor(pass: (bytes: Buffer) => void) {
    this.#pass = pass;
  }

  add(chunk: Buffer): void {
    if (this.#chunks.push(chunk) === 1) setImmediate(this.flush);
    if ((this.#size += chunk.length) >= GATHER_BYTES || this.#chunks.length === MAX_GATHERED) this.flush();
  }

  readonly flush = (): void => {
    if (this.#chunks.length === 0) return;
    this.#size = 0;
    this.#pass(Buffer.concat(this.#chunks.splice(0)));
  };
}
