import type { Span } from '../../credentials/search.ts';
import { MASK, type Secrets } from '../../credentials/secrets.ts';
import { Scanner } from './scanner.ts';

interface Piece {
  bytes: Buffer;
  /** Its place in the scanned stream. Framing takes up none. */
  start: number;
  readonly end: number;
}

/**
 * Masks a stream at the same length. A chunk that ends in what could be a secret's beginning waits for the next one,
 * and waits whole: were it cut there, an agent could learn from the framing that it had guessed a beginning right.
 */
export class Masker {
  readonly #scanner: Scanner;
  readonly #emit: (bytes: Buffer) => void;
  readonly #waiting: Piece[] = [];

  constructor(secrets: Secrets, emit: (bytes: Buffer) => void) {
    this.#scanner = new Scanner(secrets);
    this.#emit = emit;
  }

  /** How many pieces are held back. */
  get waiting(): number {
    return this.#waiting.length;
  }

  /** `last` says that no secret runs on past this chunk. */
  write(chunk: Buffer, last = false): void {
    const start = this.#scanner.position;
    const found = this.#scanner.scan(chunk, last);
    const { position: end, settled } = this.#scanner;
    if (!found && settled === end && this.#waiting.length === 0) return this.#emit(chunk);
    this.#waiting.push({ bytes: chunk, start, end });
    if (found) for (const piece of this.#waiting) mask(piece, found);
    this.#emitUpTo(settled);
  }

  /** Bytes between the scanned ones, which only keep their turn. */
  writeFraming(bytes: Buffer): void {
    const { position } = this.#scanner;
    if (this.#waiting.length === 0) this.#emit(bytes);
    else this.#waiting.push({ bytes, start: position, end: position });
  }

  /** The stream has paused: passes on all that can be. */
  hurry(): void {
    const { passable } = this.#scanner;
    this.#emitUpTo(passable);
    const [piece] = this.#waiting;
    if (!piece || piece.start >= passable) return;
    const head = piece.bytes.subarray(0, passable - piece.start);
    piece.bytes = piece.bytes.subarray(head.length);
    piece.start = passable;
    this.#emit(head);
  }

  /** The stream, or one message in it, has ended. */
  finish(): void {
    this.#scanner.finish();
    this.#emitUpTo(this.#scanner.position);
  }

  #emitUpTo(position: number): void {
    while (this.#waiting[0] && this.#waiting[0].end <= position) this.#emit((this.#waiting.shift() as Piece).bytes);
  }
}

function mask(piece: Piece, found: readonly Span[]): void {
  const within = found.filter(([start, end]) => start < piece.end && end > piece.start && piece.end > piece.start);
  // The chunk's memory is the upstream socket's.
  if (within.length > 0) piece.bytes = Buffer.from(piece.bytes);
  for (const [start, end] of within) {
    piece.bytes.fill(MASK, Math.max(start, piece.start) - piece.start, Math.min(end, piece.end) - piece.start);
  }
}
