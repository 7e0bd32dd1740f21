import { spellingsOf } from './spellings.ts';

/** What stands in for each byte of a secret. It is legal in a header name, a URL, JSON and UTF-8. */
export const MASK = '*';

const GRAM_BYTES = 4;
/** A shorter spelling would make the samples so dense that searching for it alone is quicker. */
const MIN_SAMPLED_BYTES = 12;
/** One sample in each cache line: memory is the limit beyond that. */
const MAX_STRIDE = 64;
const FILTER_BITS = 14;
const LINE_FEED = 0x0a;

interface Spelling {
  readonly bytes: Buffer;
  /** The same bytes as node:http gives them in a header. */
  readonly latin1: string;
}

interface Index {
  readonly sampled: readonly Spelling[];
  readonly stride: number;
  readonly filter: Uint8Array;
  /** For each run of four bytes within `stride` of a spelling's start, where it is. */
  readonly grams: ReadonlyMap<number, readonly { readonly bytes: Buffer; readonly offset: number }[]>;
  readonly byFirstByte: readonly (readonly Buffer[] | undefined)[];
  readonly longest: number;
}

function spelling(text: string): Spelling {
  const bytes = Buffer.from(text);
  return { bytes, latin1: bytes.toString('latin1') };
}

function slotOf(gram: number): number {
  return Math.imul(gram, 0x9e3779b1) >>> (32 - FILTER_BITS);
}

function gramAt(data: Buffer, at: number): number {
  return (
    (data[at] as number) |
    ((data[at + 1] as number) << 8) |
    ((data[at + 2] as number) << 16) |
    ((data[at + 3] as number) << 24)
  );
}

function textGramAt(text: string, at: number): number {
  return (
    text.charCodeAt(at) |
    (text.charCodeAt(at + 1) << 8) |
    (text.charCodeAt(at + 2) << 16) |
    (text.charCodeAt(at + 3) << 24)
  );
}

/** How many bytes of `data`, from `start` on, are the first bytes of `bytes`. */
function agreement(data: Buffer, start: number, bytes: Buffer): number {
  const most = Math.min(bytes.length, data.length - start);
  let count = 0;
  while (count < most && data[start + count] === bytes[count]) count++;
  return count;
}

function buildIndex(sampled: readonly Spelling[]): Index {
  const lengths = sampled.map(({ bytes }) => bytes.length);
  const stride = Math.min(MAX_STRIDE, Math.min(...lengths) - GRAM_BYTES + 1);
  const filter = new Uint8Array(2 ** FILTER_BITS);
  const grams = new Map<number, { bytes: Buffer; offset: number }[]>();
  const byFirstByte = Array.from<Buffer[] | undefined>({ length: 256 });
  for (const { bytes } of sampled) {
    (byFirstByte[bytes[0] as number] ??= []).push(bytes);
    for (let offset = 0; offset < stride; offset++) {
      const gram = gramAt(bytes, offset);
      filter[slotOf(gram)] = 1;
      grams.set(gram, [...(grams.get(gram) ?? []), { bytes, offset }]);
    }
  }
  return { sampled, stride, filter, grams, byFirstByte, longest: Math.max(0, ...lengths) };
}

/**
 * Every spelling of one credential's secrets, ready to be searched for. None holds a line feed.
 *
 * Any occurrence covers one of the four-byte samples taken every `stride` bytes, so only those are looked up, and a
 * search costs the same for one spelling as for a hundred.
 */
export class Secrets {
  readonly #index: Index;
  /** Searched for one by one. */
  readonly #loose: readonly Spelling[];
  readonly #shortest: number;

  static of(values: readonly string[]): Secrets {
    const all = [...new Set(values.flatMap(spellingsOf))].map(spelling);
    return new Secrets(
      buildIndex(all.filter(({ bytes }) => bytes.length >= MIN_SAMPLED_BYTES)),
      all.filter(({ bytes }) => bytes.length < MIN_SAMPLED_BYTES),
    );
  }

  private constructor(index: Index, loose: readonly Spelling[]) {
    this.#index = index;
    this.#loose = loose;
    this.#shortest = Math.min(index.stride + GRAM_BYTES - 1, ...loose.map(({ bytes }) => bytes.length));
  }

  /** These and one more, in its one spelling, for a single call. */
  plus(text: string): Secrets {
    return new Secrets(this.#index, [...this.#loose, spelling(text)]);
  }

  /** The start and end of every occurrence, overlapping ones too, in no order. */
  find(data: Buffer): [start: number, end: number][] | undefined {
    const { stride, filter, grams } = this.#index;
    let found: [number, number][] | undefined;
    for (let at = stride - 1, last = data.length - GRAM_BYTES; at <= last; at += stride) {
      const gram = gramAt(data, at);
      if (filter[slotOf(gram)] === 0) continue;
      for (const { bytes, offset } of grams.get(gram) ?? []) {
        const start = at - offset;
        if (agreement(data, start, bytes) === bytes.length) (found ??= []).push([start, start + bytes.length]);
      }
    }
    for (const { bytes } of this.#loose) {
      for (let start = data.indexOf(bytes); start !== -1; start = data.indexOf(bytes, start + 1)) {
        (found ??= []).push([start, start + bytes.length]);
      }
    }
    return found;
  }

  /** How many bytes at the end of `data` could be the beginning of a secret. */
  unfinished(data: Buffer): number {
    const { byFirstByte, longest } = this.#index;
    let reach = longest;
    for (const { bytes } of this.#loose) reach = Math.max(reach, bytes.length);
    let found = 0;
    for (let count = 1; count < reach && count <= data.length; count++) {
      const start = data.length - count;
      const first = data[start] as number;
      if (first === LINE_FEED) break;
      const candidates = byFirstByte[first];
      if (candidates) {
        for (const bytes of candidates)
          if (count < bytes.length && agreement(data, start, bytes) === count) found = count;
      }
      for (const { bytes } of this.#loose) {
        if (count < bytes.length && agreement(data, start, bytes) === count) found = count;
      }
    }
    return found;
  }

  /** A header's value or a status text, masked. */
  maskText(text: string): string {
    if (text.length < this.#shortest || !this.#mayBeIn(text)) return text;
    const data = Buffer.from(text, 'latin1');
    const found = this.find(data);
    for (const [start, end] of found ?? []) data.fill(MASK, start, end);
    return found ? data.toString('latin1') : text;
  }

  /** Header names arrive lower-cased, which hides little of a secret. */
  isInName(name: string): boolean {
    if (name.length < this.#shortest) return false;
    const holds = ({ latin1 }: Spelling): boolean =>
      latin1.length <= name.length && name.includes(latin1.toLowerCase());
    return this.#index.sampled.some(holds) || this.#loose.some(holds);
  }

  #mayBeIn(text: string): boolean {
    const { stride, filter } = this.#index;
    for (let at = stride - 1; at <= text.length - GRAM_BYTES; at += stride) {
      if (filter[slotOf(textGramAt(text, at))] === 1) return true;
    }
    return this.#loose.some(({ latin1 }) => text.includes(latin1));
  }
}
