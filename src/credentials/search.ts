import { GRAM_BYTES, GramSieve, PAIR_BYTES, PairSieve, runCount, type Sieve } from './sieves.ts';

/** One sample in each cache line: memory is the limit beyond that. */
const MAX_STRIDE = 64;
/** With a needle shorter than this, pairs are sampled. Longer strides gain too little to pay for their false alarms. */
const PAIRS_BELOW_BYTES = 24;

export type Span = readonly [start: number, end: number];

/** Where in a needle a sample's bytes are. */
interface Place {
  readonly value: number;
  readonly needle: Buffer;
  readonly offset: number;
}

function placesOf(needles: readonly Buffer[], width: number, mostEach: number): Map<number, Place[]> {
  const places: Place[] = [];
  for (const needle of needles) {
    for (let offset = 0; offset < runCount(needle, width, mostEach); offset++) {
      places.push({ value: needle.readIntLE(offset, width), needle, offset });
    }
  }
  return Map.groupBy(places, ({ value }) => value);
}

/** Whether `data` has the first `count` bytes of `needle` at `start`. */
function holds(data: Buffer, start: number, needle: Buffer, count: number): boolean {
  if (start < 0 || start + count > data.length) return false;
  // Nearly always a byte or two decide, which is less work than a call to `compare`.
  for (let at = count - 1; at >= 0; at--) if (data[start + at] !== needle[at]) return false;
  return true;
}

/**
 * Looks for several byte strings at once, each at least five bytes long. Any occurrence covers one of the samples
 * taken every few bytes, so only those are looked up, and a hundred needles cost little more than one.
 */
export class Search {
  readonly longest: number;
  readonly #needles: readonly Buffer[];
  readonly #shortest: number;
  readonly #sampled: GramSieve;
  readonly #anywhere: GramSieve;
  readonly #byFirstByte: ReadonlyMap<number | undefined, readonly Buffer[]>;
  #sieve: Sieve | undefined;
  #places: ReadonlyMap<number, readonly Place[]> | undefined;

  constructor(needles: readonly Buffer[]) {
    const lengths = needles.map(({ length }) => length);
    this.#needles = needles;
    this.#shortest = lengths.reduce((a, b) => Math.min(a, b), Infinity);
    this.longest = lengths.reduce((a, b) => Math.max(a, b), 0);
    const stride = this.#strideFor(GRAM_BYTES);
    this.#sampled = new GramSieve(needles, stride);
    this.#anywhere = this.longest < stride + GRAM_BYTES ? this.#sampled : new GramSieve(needles, Infinity);
    this.#byFirstByte = Map.groupBy(needles, (needle) => needle[0]);
  }

  /** Adds every occurrence to `found`, overlapping ones too, with `base` added to its place. */
  find(data: Buffer, base: number, found: Span[]): void {
    if (data.length < this.#shortest) return;
    const sieve = (this.#sieve ??= this.#chooseSieve());
    const stride = this.#strideFor(sieve.width);
    const view = new DataView(data.buffer, data.byteOffset, data.length);
    for (let at = -1; (at = sieve.next(view, at + stride, stride)) !== -1;) {
      this.#places ??= placesOf(this.#needles, sieve.width, stride);
      for (const { needle, offset } of this.#places.get(data.readIntLE(at, sieve.width)) ?? []) {
        const start = at - offset;
        if (holds(data, start, needle, needle.length)) found.push([base + start, base + start + needle.length]);
      }
    }
  }

  /** False only if no needle is in `text`, whose characters are bytes. */
  mayBeIn(text: string): boolean {
    const stride = this.#strideFor(GRAM_BYTES);
    for (let at = stride - 1; at <= text.length - GRAM_BYTES; at += stride) {
      let gram = 0;
      for (let byte = GRAM_BYTES - 1; byte >= 0; byte--) gram = (gram << 8) | text.charCodeAt(at + byte);
      if (this.#sampled.mayHave(gram)) return true;
    }
    return false;
  }

  /** False only if no needle has these four bytes, the first of them lowest. */
  mayHave(gram: number): boolean {
    return this.#anywhere.mayHave(gram);
  }

  /** Whether the first four bytes of `data` are anywhere in a needle. */
  continuedBy(data: Buffer): boolean {
    if (data.length < GRAM_BYTES || !this.#anywhere.mayHave(data.readInt32LE(0))) return false;
    return this.#needles.some((needle) => needle.includes(data.subarray(0, GRAM_BYTES)));
  }

  /** How many bytes at the end of `data` could be the beginning of a needle. */
  unfinished(data: Buffer): number {
    for (let count = Math.min(data.length, this.longest - 1, this.#reach(data)); count > 0; count--) {
      const start = data.length - count;
      const needles = this.#byFirstByte.get(data[start]);
      if (!needles) continue;
      for (const needle of needles) {
        if (count < needle.length && holds(data, start, needle, count)) return count;
      }
    }
    return 0;
  }

  /** No longer end of `data` is part of a needle, since it would hold a gram that none has. */
  #reach(data: Buffer): number {
    const most = Math.min(data.length, this.longest);
    let count = GRAM_BYTES;
    while (count <= most && this.#anywhere.mayHave(data.readInt32LE(data.length - count))) count += GRAM_BYTES;
    return count - 1;
  }

  #strideFor(width: number): number {
    return Math.min(MAX_STRIDE, this.#shortest - width + 1) | 0;
  }

  #chooseSieve(): Sieve {
    if (this.#shortest >= PAIRS_BELOW_BYTES) return this.#sampled;
    return new PairSieve(this.#needles, this.#strideFor(PAIR_BYTES), this.#anywhere);
  }
}
