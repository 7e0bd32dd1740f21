import { Search, type Span } from './search.ts';
import { GRAM_BYTES } from './sieves.ts';
import { MIN_MASKED_BYTES, spellingsOf } from './spellings.ts';

/** What stands in for each byte of a secret. It is legal in a URL, JSON and UTF-8. */
export const MASK = '*';

/** Every spelling of one credential's secrets, ready to be searched for. None holds a line feed. */
export class Secrets {
  readonly #searches: readonly Search[];
  /** As they would be in a header's name, shortest first. */
  readonly #lowerCased: readonly string[];
  readonly longest: number;

  static of(values: readonly string[]): Secrets {
    const spellings = [...new Set(values.flatMap(spellingsOf))];
    return new Secrets(
      [new Search(spellings.map((text) => Buffer.from(text)))],
      spellings.map((text) => text.toLowerCase()),
    );
  }

  private constructor(searches: readonly Search[], lowerCased: readonly string[]) {
    this.#searches = searches;
    this.#lowerCased = lowerCased.toSorted((a, b) => a.length - b.length);
    this.longest = Math.max(...searches.map(({ longest }) => longest));
  }

  /** These and a hexadecimal one, for a single call. */
  plus(hex: string): Secrets {
    return new Secrets([...this.#searches, new Search([Buffer.from(hex)])], [...this.#lowerCased, hex]);
  }

  /** Adds every occurrence to `found`, with `base` added to its place. */
  find(data: Buffer, base = 0, found: Span[] = []): Span[] {
    for (const search of this.#searches) search.find(data, base, found);
    return found;
  }

  /** How many bytes at the end of `data` could be the beginning of a secret. */
  unfinished(data: Buffer): number {
    return this.#searches.reduce((most, search) => Math.max(most, search.unfinished(data)), 0);
  }

  /** False only if no secret that starts in `before`, which is not empty, runs on into `after`. */
  maySpan(before: Buffer, after: Buffer): boolean {
    const ahead = GRAM_BYTES - 1;
    if (before.length + ahead > MIN_MASKED_BYTES || after.length < ahead) return true;
    const gram = (before[before.length - 1] as number) | (after.readUIntLE(0, ahead) << 8);
    return this.#searches.some((search) => search.mayHave(gram));
  }

  /** Whether `data` starts like the rest of a secret whose beginning was lost. */
  continuedBy(data: Buffer): boolean {
    return this.#searches.some((search) => search.continuedBy(data));
  }

  /** A header's value or a status text, masked. Its characters are bytes. */
  maskText(text: string): string {
    if (!this.#searches.some((search) => search.mayBeIn(text))) return text;
    const data = Buffer.from(text, 'latin1');
    const found = this.find(data);
    for (const [start, end] of found) data.fill(MASK, start, end);
    return found.length > 0 ? data.toString('latin1') : text;
  }

  /** Header names arrive lower-cased, which hides little of a secret. */
  isInName(name: string): boolean {
    for (const spelling of this.#lowerCased) {
      if (spelling.length > name.length) break;
      if (name.includes(spelling)) return true;
    }
    return false;
  }
}
