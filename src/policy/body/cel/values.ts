import type { CelValue } from '@bufbuild/cel';
import type { Refusal } from '../../../api/refusal.ts';
import { Budget } from '../budget.ts';
import type { Fields, Naming } from '../fields.ts';
import { celLibrary } from '../libraries.ts';
import { MAX_CEL_STEPS } from '../limits.ts';

/** The library knows its lists and maps by these. */
const LIST = Symbol.for('@bufbuild/cel/list');
const MAP = Symbol.for('@bufbuild/cel/map');

/** Reading this many characters counts as one step. */
const CHARACTERS_PER_STEP = 32;

/** One part of a request, as a server may read its names. */
export interface Source {
  readonly naming: Naming;
  /** The answer to a key that could be read as `name`, and is not spelled so. */
  confused(key: string, name: string): Refusal;
  /** Why the field `name` cannot be trusted, whether or not it is there. */
  doubt?(name: string): Refusal | undefined;
}

/** What expressions share while they run on one request. */
export class Evaluation {
  readonly budget = new Budget(MAX_CEL_STEPS);
  /** Set once a value was read that a server could read otherwise. `||` can swallow an error, but not this. */
  doubt: Refusal | undefined;
  /** The strings written in the running expression, with which it may compare keys. */
  literals: readonly string[] = [];

  /** A JSON value, whose parts are converted when they are read. */
  wrap(value: unknown, source: Source | undefined): CelValue {
    if (typeof value !== 'object' || value === null || value instanceof MapView) return value as CelValue;
    const view = Array.isArray(value)
      ? new ListView(this, value, (item) => this.wrap(item, source))
      : new MapView(this, value as Fields, source);
    return view as unknown as CelValue;
  }

  /** Counts the work that a function could do on this argument. Views count for themselves, as they are read. */
  weigh(value: CelValue): CelValue {
    if (typeof value === 'string' || value instanceof Uint8Array) this.budget.spend(value.length / CHARACTERS_PER_STEP);
    else if (typeof value !== 'object' || value instanceof ListView || value instanceof MapView) return value;
    else if (celLibrary().isCelList(value) || celLibrary().isCelMap(value)) {
      this.budget.spend(value.size);
      for (const item of value.values()) this.weigh(item);
    }
    return value;
  }
}

export class ListView {
  readonly [LIST] = true;
  readonly #evaluation: Evaluation;
  readonly #items: unknown[];
  readonly #convert: ((item: unknown) => CelValue) | undefined;
  readonly size: number;

  constructor(evaluation: Evaluation, items: unknown[], convert?: (item: unknown) => CelValue) {
    this.#evaluation = evaluation;
    this.#items = items;
    this.#convert = convert;
    this.size = items.length;
  }

  /** `map` and `filter` add one item at a time, so a list that ends where its array does grows in place. */
  static concat(evaluation: Evaluation, left: Iterable<CelValue>, right: Iterable<CelValue>): ListView {
    const grows = left instanceof ListView && !left.#convert && left.size === left.#items.length;
    const items = grows ? left.#items : [...left];
    for (const item of right) items.push(item);
    return new ListView(evaluation, items);
  }

  get(index: number): CelValue | undefined {
    if (!Number.isInteger(index) || index < 0 || index >= this.size) return undefined;
    this.#evaluation.budget.spend(1);
    const item = this.#items[index];
    return this.#evaluation.weigh(this.#convert ? this.#convert(item) : (item as CelValue));
  }

  *values(): Generator<CelValue> {
    for (let at = 0; at < this.size; at++) yield this.get(at) as CelValue;
  }

  [Symbol.iterator](): Generator<CelValue> {
    return this.values();
  }
}

class MapView {
  readonly [MAP] = true;
  readonly #evaluation: Evaluation;
  readonly #fields: Fields;
  readonly #source: Source | undefined;

  constructor(evaluation: Evaluation, fields: Fields, source: Source | undefined) {
    this.#evaluation = evaluation;
    this.#fields = fields;
    this.#source = source;
  }

  #keys(): string[] {
    const keys = Object.keys(this.#fields);
    this.#evaluation.budget.spend(keys.reduce((steps, key) => steps + 2 + key.length / CHARACTERS_PER_STEP, 0));
    return keys;
  }

  /** `!has(body.admin)` must not hold for `{"Admin": true}`. */
  #compare(keys: readonly string[], names: readonly string[]): void {
    const source = this.#source;
    if (!source || names.length === 0) return;
    this.#evaluation.budget.spend(names.length);
    const wanted = new Map(names.map((name) => [source.naming.fold(name), name]));
    for (const key of keys) {
      const reading = source.naming.readings(key).find((folded) => wanted.has(folded));
      if (reading === undefined || names.includes(key)) continue;
      this.#evaluation.doubt ??= source.confused(key, wanted.get(reading) as string);
    }
  }

  get size(): number {
    return this.#keys().length;
  }

  has(name: unknown): boolean {
    if (typeof name !== 'string') return false;
    this.#evaluation.doubt ??= this.#source?.doubt?.(name);
    if (Object.hasOwn(this.#fields, name)) return true;
    this.#compare(this.#keys(), [name]);
    return false;
  }

  get(name: unknown): CelValue | undefined {
    this.#evaluation.budget.spend(1);
    if (!this.has(name)) return undefined;
    // Only a part's own top level can be replaced from elsewhere in the request.
    const source = this.#source?.doubt ? { ...this.#source, doubt: undefined } : this.#source;
    return this.#evaluation.weigh(this.#evaluation.wrap(this.#fields[name as string], source));
  }

  keys(): Iterable<string> {
    const keys = this.#keys();
    const { literals } = this.#evaluation;
    this.#compare(keys, literals);
    for (const name of literals) this.#evaluation.doubt ??= this.#source?.doubt?.(name);
    return keys;
  }

  *[Symbol.iterator](): Generator<[string, CelValue]> {
    for (const key of this.keys()) yield [key, this.get(key) as CelValue];
  }
}
