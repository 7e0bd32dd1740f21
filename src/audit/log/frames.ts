import { hash } from 'node:crypto';
import { closeSync, openSync, readSync } from 'node:fs';
import { Damage, HEADER_BYTES, LINK_BYTES, MAGIC, MAGIC_PREFIX, MAX_PAYLOAD_BYTES, PREAMBLE_BYTES } from './format.ts';

const READ_BYTES = 1024 * 1024;

/**
 * A cursor over one segment's frames, each checked against its link. It reads through one window, so the buffers that it
 * hands out last only until the next step.
 */
export class FrameReader implements Disposable {
  readonly file: string;
  type = 0;
  /** Where the current frame starts and ends in the file. */
  start = 0;
  end = PREAMBLE_BYTES;
  readonly #fd: number;
  #window = Buffer.allocUnsafe(READ_BYTES);
  /** The part of the file that is in the window. */
  #from = 0;
  #to = 0;

  constructor(file: string) {
    this.file = file;
    this.#fd = openSync(file, 'r');
  }

  /** Checks the preamble. Afterwards `link` is the one that the segment continues from. */
  begin(): void {
    if (this.#load(0, PREAMBLE_BYTES) && MAGIC.equals(this.#slice(0, MAGIC.length))) return;
    const version = /^\d+(?=\n)/.exec(
      this.#window.toString('latin1', MAGIC_PREFIX.length, Math.min(this.#to, 32)),
    )?.[0];
    const cause =
      version === undefined || version === '1'
        ? 'this is not the start of a segment'
        : `this release cannot read format ${version}`;
    throw new Damage(this.file, cause, [0, PREAMBLE_BYTES]);
  }

  /** False when no whole frame is left. */
  next(): boolean {
    const start = this.end;
    if (!this.#load(start - LINK_BYTES, start + HEADER_BYTES)) return false;
    const length = this.#window.readUInt32BE(start - this.#from);
    if (this.#window.readUInt32BE(start - this.#from + 4) !== ~length >>> 0 || length > MAX_PAYLOAD_BYTES) {
      throw new Damage(this.file, 'a frame has a broken header', [start, start + HEADER_BYTES]);
    }
    const end = start + HEADER_BYTES + length + LINK_BYTES;
    if (!this.#load(start - LINK_BYTES, end)) return false;
    const stored = this.#window.toString('latin1', end - LINK_BYTES - this.#from, end - this.#from);
    if (hash('sha256', this.#slice(start - LINK_BYTES, end - LINK_BYTES), 'binary') !== stored) {
      throw new Damage(this.file, 'a frame was changed, or does not follow the one before it', [start, end]);
    }
    this.type = this.#window[start - this.#from + 8] as number;
    this.start = start;
    this.end = end;
    return true;
  }

  get previous(): Buffer {
    return this.#slice(this.start - LINK_BYTES, this.start);
  }

  get payload(): Buffer {
    return this.#slice(this.start + HEADER_BYTES, this.end - LINK_BYTES);
  }

  /** The last link so far. */
  get link(): Buffer {
    return this.#slice(this.end - LINK_BYTES, this.end);
  }

  /** What is left over once `next` has returned false. */
  get tornBytes(): number {
    return this.#to - this.end;
  }

  damage(cause: string): Damage {
    return new Damage(this.file, cause, [this.start, this.end]);
  }

  [Symbol.dispose](): void {
    closeSync(this.#fd);
  }

  #slice(from: number, to: number): Buffer {
    return this.#window.subarray(from - this.#from, to - this.#from);
  }

  /** Brings this part of the file into the window, or returns false if the file ends first. */
  #load(from: number, to: number): boolean {
    if (to <= this.#to) return true;
    const kept = this.#slice(from, this.#to);
    if (to - from > this.#window.length) this.#window = Buffer.allocUnsafe(to - from);
    kept.copy(this.#window);
    this.#from = from;
    while (this.#to < to) {
      const filled = this.#to - from;
      const read = readSync(this.#fd, this.#window, filled, this.#window.length - filled, this.#to);
      if (read === 0) return false;
      this.#to += read;
    }
    return true;
  }
}
