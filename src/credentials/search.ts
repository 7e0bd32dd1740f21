const GRAM_BYTES = 4;
/** One sample in each cache line: memory is the limit beyond that. */
const MAX_STRIDE = 64;
/** So that about one sample in this many is looked at for nothing. */
const FILTER_BITS_EACH = 256;
/** 32 KiB, which stays in the processor's nearest caches. */
const MAX_FILTER_BITS_LOG = 18;

export type Span = readonly [start: number, end: number];

/** A run of four bytes, and where it is in a needle. */
interface Gram {
  readonly value: number;
  readonly needle: Buffer;
  readonly offset: number;
}

function gramCount(needle: Buffer, most: number): number {
  return Math.min(most, needle.length - GRAM_BYTES + 1);
}

/** Says of a gram that it is surely not among those added, or that it may be. */
class GramFilter {
  readonly #shift: number;
  readonly #words: Int32Array;

  /** Of the first `mostEach` grams of each needle. */
  constructor(needles: readonly Buffer[], mostEach: number) {
    const count = needles.reduce((sum, needle) => sum + gramCount(needle, mostEach), 0);
    const bitsLog = Math.min(MAX_FILTER_BITS_LOG, Math.ceil(Math.log2(FILTER_BITS_EACH * (count + 1))));
    this.#shift = 32 - bitsLog;
    this.#words = new Int32Array(2 ** (bitsLog - 5));
    for (const needle of needles) {
      for (let offset = gramCount(needle, mostEach) - 1; offset >= 0; offset--) {
        const bit = this.#bitOf(needle.readInt32LE(offset));
        this.#words[bit >> 5] = (this.#words[bit >> 5] as number) | (1 << bit);
      }
    }
  }

  mayHave(gram: number): boolean {
    const bit = this.#bitOf(gram);
    return ((this.#words[bit >> 5] as number) & (1 << bit)) !== 0;
  }

  /** The first of `from`, `from + stride` and so on whose gram may be among them, or -1. */
  next(data: DataView, from: number, stride: number): number {
    for (let at = from, last = data.byteLength - GRAM_BYTES; at <= last; at += stride) {
      if (this.mayHave(data.getInt32(at, true))) return at;
    }
    return -1;
  }

  #bitOf(gram: number): number {
    return Math.imul(gram, 0x9e3779b1) >>> this.#shift;
  }
}

function gramsOf(needles: readonly Buffer[], mostEach: number): Gram[] {
  const grams: Gram[] = [];
  for (const needle of needles) {
    for (let offset = 0; offset < gramCount(needle, mostEach); offset++) {
      grams.push({ value: needle.readInt32LE(offset), needle, offset });
    }
  }
  return grams;
}

/** Whether `data` has the first `count` bytes of `needle` at `start`. */
function holds(data: Buffer, start: number, needle: Buffer, count: number): boolean {
  const end = start + count;
  if (data[start] !== needle[0] || data[end - 1] !== needle[count - 1]) return false;
  return data.compare(needle, 0, count, start, end) === 0;
}

/**
 * Looks for several byte strings at once, each at least four bytes long. Any occurrence covers one of the four-byte
 * samples taken every `stride` bytes, so only those are looked up, and a hundred needles cost little more than one.
 */
export class Search {
  readonly longest: number;
  readonly #needles: readonly Buffer[];
  readonly #shortest: number;
  readonly #stride: number;
  readonly #sampled: GramFilter;
  readonly #anywhere: GramFilter;
  readonly #byFirstByte: ReadonlyMap<number | undefined, readonly Buffer[]>;
  #places: ReadonlyMap<number, readonly Gram[]> | undefined;

  constructor(needles: readonly Buffer[]) {
    const lengths = needles.map(({ length }) => length);
    this.#needles = needles;
    this.#shortest = lengths.reduce((a, b) => Math.min(a, b), Infinity);
    this.longest = lengths.reduce((a, b) => Math.max(a, b), 0);
    this.#stride = Math.min(MAX_STRIDE, this.#shortest - GRAM_BYTES + 1);
    this.#sampled = new GramFilter(needles, this.#stride);
    const sampledWhole = this.longest <= this.#stride + GRAM_BYTES - 1;
    this.#anywhere = sampledWhole ? this.#sampled : new GramFilter(needles, Infinity);
    this.#byFirstByte = Map.groupBy(needles, (needle) => needle[0]);
  }

  /** Adds every occurrence to `found`, overlapping ones too, with `base` added to its place. */
  find(data: Buffer, base: number, found: Span[]): void {
    if (data.length < this.#shortest) return;
    const stride = this.#stride;
    const view = new DataView(data.buffer, data.byteOffset, data.length);
    for (let at = -1; (at = this.#sampled.next(view, at + stride, stride)) !== -1;) {
      this.#places ??= Map.groupBy(gramsOf(this.#needles, stride), ({ value }) => value);
      for (const { needle, offset } of this.#places.get(view.getInt32(at, true)) ?? []) {
        const start = at - offset;
        if (holds(data, start, needle, needle.length)) found.push([base + start, base + start + needle.length]);
      }
    }
  }

  /** False only if no needle is in `text`, whose characters are bytes. */
  mayBeIn(text: string): boolean {
    for (let at = this.#stride - 1; at <= text.length - GRAM_BYTES; at += this.#stride) {
      let gram = 0;
      for (let byte = GRAM_BYTES - 1; byte >= 0; byte--) gram = (gram << 8) | text.charCodeAt(at + byte);
      if (this.#sampled.mayHave(gram)) return true;
    }
    return false;
  }

  /** Whether the first four bytes of `data` are anywhere in a needle. */
  continuedBy(data: Buffer): boolean {
    if (data.length < GRAM_BYTES || !this.#anywhere.mayHave(data.readInt32LE(0))) return false;
    return this.#needles.some((needle) => needle.includes(data.subarray(0, GRAM_BYTES)));
  }

  /** How many bytes at the end of `data` could be the beginning of a needle. */
  unfinished(data: Buffer): number {
    const far = data.length >= GRAM_BYTES && this.#anywhere.mayHave(data.readInt32LE(data.length - GRAM_BYTES));
    for (let count = Math.min(data.length, (far ? this.longest : GRAM_BYTES) - 1); count > 0; count--) {
      const start = data.length - count;
      for (const needle of this.#byFirstByte.get(data[start]) ?? []) {
        if (count < needle.length && holds(data, start, needle, count)) return count;
      }
    }
    return 0;
  }
}
