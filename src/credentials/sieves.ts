export const GRAM_BYTES = 4;
export const PAIR_BYTES = 2;
/** With two bits set for each gram, about one sample in 500 is looked at for nothing. */
const FILTER_BITS_EACH = 64;
/** 32 KiB, which stays in the processor's nearest caches. */
const MAX_FILTER_BITS_LOG = 18;

/** Rules out nearly all of the samples that are taken from a stream. */
export interface Sieve {
  /** How many bytes a sample has. */
  readonly width: number;
  /**
   * The first of `from`, `from + stride` and so on whose sample may be part of a needle, or -1. This is most of what
   * guarding a download costs, so the tight loops read no fields, and `| 0` keeps V8 from checking their sums.
   */
  next(data: DataView, from: number, stride: number): number;
}

/** How many runs of `width` bytes `needle` has, counting no further than `most`. */
export function runCount(needle: Buffer, width: number, most: number): number {
  return Math.min(most, needle.length - width + 1);
}

/** Its top bits, at most 13, choose a word of the filter. The ten below those choose two bits in that word. */
const hashOf = (gram: number): number => Math.imul(gram, 0x9e3779b1);

function isSet(words: Int32Array, shift: number, hash: number): boolean {
  const word = words[hash >>> shift] as number;
  return ((word >> (hash >> 14)) & (word >> (hash >> 9)) & 1) !== 0;
}

/** Says of a gram, a run of four bytes, that it is surely not among those added, or that it may be. */
export class GramSieve implements Sieve {
  readonly width = GRAM_BYTES;
  readonly #shift: number;
  readonly #words: Int32Array;

  /** Of the first `mostEach` grams of each needle. */
  constructor(needles: readonly Buffer[], mostEach: number) {
    const count = needles.reduce((sum, needle) => sum + runCount(needle, GRAM_BYTES, mostEach), 0);
    const bitsLog = Math.min(MAX_FILTER_BITS_LOG, Math.ceil(Math.log2(FILTER_BITS_EACH * (count + 1))));
    this.#shift = 32 - (bitsLog - 5);
    this.#words = new Int32Array(2 ** (bitsLog - 5));
    for (const needle of needles) {
      for (let offset = runCount(needle, GRAM_BYTES, mostEach) - 1; offset >= 0; offset--) {
        const hash = hashOf(needle.readInt32LE(offset));
        const at = hash >>> this.#shift;
        this.#words[at] = (this.#words[at] as number) | (1 << (hash >> 14)) | (1 << (hash >> 9));
      }
    }
  }

  mayHave(gram: number): boolean {
    return isSet(this.#words, this.#shift, hashOf(gram));
  }

  next(data: DataView, from: number, stride: number): number {
    const words = this.#words;
    const shift = this.#shift | 0;
    const step = stride | 0;
    const last = (data.byteLength - GRAM_BYTES) | 0;
    for (let at = from | 0; at <= last; at = (at + step) | 0) {
      if (isSet(words, shift, hashOf(data.getInt32(at, true)))) return at;
    }
    return -1;
  }
}

/** Passes over samples that are not in `pairs`. Four at a time share V8's checks of the arrays, which cost the most. */
function skipPairs(pairs: Uint8Array, data: DataView, from: number, stride: number): number {
  const step = stride | 0;
  const last = (data.byteLength - PAIR_BYTES - 3 * step) | 0;
  let at = from | 0;
  for (; at <= last; at = (at + 4 * step) | 0) {
    const any =
      (pairs[data.getUint16(at, true)] as number) |
      (pairs[data.getUint16((at + step) | 0, true)] as number) |
      (pairs[data.getUint16((at + 2 * step) | 0, true)] as number) |
      (pairs[data.getUint16((at + 3 * step) | 0, true)] as number);
    if (any !== 0) break;
  }
  return at;
}

/** Samples two bytes. That takes no hashing and allows a longer stride, which matters when a needle is short. */
export class PairSieve implements Sieve {
  readonly width = PAIR_BYTES;
  readonly #pairs = new Uint8Array(2 ** 16);
  readonly #grams: GramSieve;

  /** Of the first `mostEach` pairs of each needle. `grams` has all their grams. */
  constructor(needles: readonly Buffer[], mostEach: number, grams: GramSieve) {
    this.#grams = grams;
    for (const needle of needles) {
      for (let offset = 0; offset < runCount(needle, PAIR_BYTES, mostEach); offset++) {
        this.#pairs[needle.readUInt16LE(offset)] = 1;
      }
    }
  }

  next(data: DataView, from: number, stride: number): number {
    const pairs = this.#pairs;
    const last = data.byteLength - PAIR_BYTES;
    for (let at = from; (at = skipPairs(pairs, data, at, stride)) <= last;) {
      for (const end = Math.min(last, at + 3 * stride); at <= end; at += stride) {
        if (pairs[data.getUint16(at, true)] !== 0 && this.#inGram(data, at)) return at;
      }
    }
    return -1;
  }

  /** Text has many a pair by chance. In a needle of five bytes or more, each pair begins a gram or ends one. */
  #inGram(data: DataView, at: number): boolean {
    const before = at + PAIR_BYTES - GRAM_BYTES;
    if (before >= 0 && this.#grams.mayHave(data.getInt32(before, true))) return true;
    return at + GRAM_BYTES <= data.byteLength && this.#grams.mayHave(data.getInt32(at, true));
  }
}
