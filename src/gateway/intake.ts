import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import { Refusal } from '../api/refusal.ts';
import { tooLarge } from '../policy/body-limits.ts';
import type { Findings } from '../policy/body/request-body.ts';
import { sha256 } from '../policy/digest.ts';
import type { Account } from './budget.ts';
import { GATHER_BYTES, Gatherer } from './gatherer.ts';
import { notePassed } from './spent-buffers.ts';

/** While the gateway waits for a body that it must hold. A streamed one has the general idle limit. */
export const BODY_PAUSE_LIMIT_MS = 60_000;
/** What a chunk costs beside its bytes, which matters when a body comes one byte at a time. */
const CHUNK_OVERHEAD = 128;
/** The part of its share that a pod may fill with what only makes it faster. */
const SPARE = 0.1;
/** Joining and hashing this much holds other calls up for about a millisecond. More is done in turns. */
export const JOINED_AT_ONCE_BYTES = 1024 * 1024;
const NOTHING = Buffer.alloc(0);

export const CLIENT_GONE = new Refusal('client-gone', 'The client left before the call ended.');

interface StreamWatcher {
  stop(refusal: Refusal): void;
  /** The whole body has passed. */
  hashed(bodyHash: string): void;
}

/** A request's body, read once: first as much as must be held, then the rest as a stream. */
export class Intake {
  /** Bytes received so far. */
  size = 0;
  complete: boolean;
  /** In what is held. */
  found: Findings = {};
  readonly #open: () => Readable;
  readonly #length: number | undefined;
  readonly #account: Account;
  #source: Readable | undefined;
  #chunks: Buffer[] = [];
  #hash: string | undefined;
  #charged = 0;
  #released = false;
  #onChunk: ((chunk: Buffer) => void) | undefined;
  #onStop: ((refusal: Refusal | undefined) => void) | undefined;

  constructor(open: () => Readable, length: number | undefined, account: Account) {
    this.#open = open;
    this.#length = length;
    this.#account = account;
    this.complete = length === 0;
  }

  /** What is held. */
  get bytes(): Buffer {
    if (this.#chunks.length > 1) this.#chunks = [Buffer.concat(this.#chunks)];
    return this.#chunks[0] ?? NOTHING;
  }

  /** Of what is held. */
  get hash(): string {
    return (this.#hash ??= sha256(this.bytes));
  }

  /** Runs a small piece of work on the body once its caller has a turn, unless the call has ended by then. */
  inTurn<T>(work: () => T): T | Refusal | Promise<T | Refusal> {
    return this.#account.turns.run(() => (this.#released ? CLIENT_GONE : work()));
  }

  /** Counts memory against the caller until the call ends. */
  reserve(bytes: number, leeway?: number): Refusal | undefined {
    const refusal = this.#released ? CLIENT_GONE : this.#account.take(bytes, leeway);
    if (!refusal) this.#charged += bytes;
    return refusal;
  }

  giveBack(bytes: number): void {
    if (this.#released) return;
    this.#charged -= bytes;
    this.#account.give(bytes);
  }

  /** Holds the body until it ends, passes `limit`, or is `enough`. */
  hold(limit: number, enough?: (bytes: Buffer) => boolean): Promise<Refusal | undefined> | undefined {
    if (this.complete || this.size > limit || (this.size > 0 && enough?.(this.bytes))) return undefined;
    return new Promise((resolve) => {
      const timer = setTimeout(
        () => stop(new Refusal('client-timeout', 'The body stopped arriving.')),
        BODY_PAUSE_LIMIT_MS,
      );
      const stop = (refusal: Refusal | undefined): void => {
        clearTimeout(timer);
        this.#onChunk = this.#onStop = undefined;
        this.#source?.pause();
        resolve(this.size > JOINED_AT_ONCE_BYTES ? this.#join().then((gone) => refusal ?? gone) : refusal);
      };
      // Asking only when the size has doubled keeps the work linear.
      let askAt = 0;
      this.#listen(stop, (chunk) => {
        const refusal = this.reserve(chunk.length + CHUNK_OVERHEAD);
        if (refusal) return stop(refusal);
        this.#chunks.push(chunk);
        this.found = {};
        this.#hash = undefined;
        timer.refresh();
        if (this.size > limit) return stop(undefined);
        if (!enough || this.size < askAt) return;
        askAt = 2 * this.size;
        if (enough(this.bytes)) stop(undefined);
      });
    });
  }

  /** Holds what has arrived already, and waits for no more. */
  async holdArrived(limit: number): Promise<Refusal | undefined> {
    const due = setImmediate(() => this.#onStop?.(undefined));
    const refusal = await this.hold(limit);
    clearImmediate(due);
    return refusal;
  }

  /** What is held and all that follows. It never ends cleanly unless the agent's body did, within `maxBytes`. */
  stream(maxBytes: number, watcher: StreamWatcher): Readable {
    const hash = createHash('sha256').update(this.bytes);
    let gatherer: Gatherer | undefined;
    const pass = (bytes: Buffer): void => {
      if (!body.destroyed && !body.push(bytes)) this.#source?.pause();
    };
    const onStop = (refusal: Refusal | undefined): void => {
      if (refusal) return void body.destroy();
      gatherer?.flush();
      if (this.size !== this.#length) watcher.hashed(hash.digest('hex'));
      body.push(null);
    };
    const onChunk = (chunk: Buffer): void => {
      if (this.size > maxBytes) return watcher.stop(tooLarge(maxBytes));
      hash.update(chunk);
      // With its declared length the upstream has it all, whether or not the agent ever ends it.
      if (this.size === this.#length) watcher.hashed(hash.digest('hex'));
      // It is queued, being encrypted and being sent at once. A pod that is short of memory goes without.
      if (this.size > GATHER_BYTES && !gatherer && !this.reserve(3 * GATHER_BYTES, SPARE))
        gatherer = new Gatherer(pass);
      if (gatherer) gatherer.add(chunk);
      else pass(chunk);
    };
    const body: Readable = new Readable({ read: () => this.#listen(onStop, onChunk) }).on('error', () => {});
    if (this.size === this.#length) watcher.hashed(hash.digest('hex'));
    if (this.size > 0) body.push(this.bytes);
    return body;
  }

  /** The rest is read and thrown away, since many clients look at no answer until they have sent all. */
  release(): void {
    this.#released = true;
    this.#account.give(this.#charged);
    this.#charged = 0;
    if (!this.complete) this.#onStop?.(CLIENT_GONE);
    this.#onChunk = this.#onStop = undefined;
    this.#source?.resume();
  }

  async #join(): Promise<Refusal | undefined> {
    const chunks = this.#chunks;
    const whole = Buffer.allocUnsafe(chunks.reduce((sum, { length }) => sum + length, 0));
    const hash = createHash('sha256');
    let size = 0;
    for (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += JOINED_AT_ONCE_BYTES) {
        const piece = chunk.subarray(at, at + JOINED_AT_ONCE_BYTES);
        const copied = await this.inTurn(() => (hash.update(piece), piece.copy(whole, size)));
        if (copied instanceof Refusal) return copied;
        size += copied;
      }
    }
    this.#chunks = [whole];
    this.#hash = hash.digest('hex');
    return undefined;
  }

  #listen(onStop: (refusal: Refusal | undefined) => void, onChunk: (chunk: Buffer) => void): void {
    if (this.#released || this.complete) return onStop(this.complete ? undefined : CLIENT_GONE);
    this.#onStop = onStop;
    this.#onChunk = onChunk;
    this.#source ??= this.#open()
      .on('data', (chunk: Buffer) => {
        this.size += chunk.length;
        notePassed(chunk.length);
        this.#onChunk?.(chunk);
      })
      .on('end', () => {
        this.complete = true;
        this.#onStop?.(undefined);
      });
    // Node ends an empty body whether or not anybody listens.
    if (!this.#source.readableEnded) return void this.#source.resume();
    this.complete = true;
    onStop(undefined);
  }
}
