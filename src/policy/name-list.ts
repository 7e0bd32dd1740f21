/** Names from a rule, where a final `*` makes a prefix and `*` alone is any. */
export class NameList {
  readonly #exact: ReadonlySet<string>;
  readonly #prefixes: readonly string[];

  static readonly EMPTY = new NameList([]);

  /** Most rules leave most lists out, and share the empty one. */
  static of(names: readonly string[] | undefined, fold: (name: string) => string = String): NameList {
    return names?.length ? new NameList(names.map(fold)) : NameList.EMPTY;
  }

  constructor(names: readonly string[]) {
    this.#exact = new Set(names.filter((name) => !name.endsWith('*')));
    this.#prefixes = names
      .filter((name) => name.endsWith('*'))
      .map((name) => name.slice(0, -1))
      .sort((a, b) => b.length - a.length);
  }

  /** 0 if the name is not listed, and greater the more narrowly it is. */
  fit(name: string): number {
    if (this === NameList.EMPTY) return 0;
    if (this.#exact.has(name)) return Number.POSITIVE_INFINITY;
    for (const prefix of this.#prefixes) if (name.startsWith(prefix)) return prefix.length + 1;
    return 0;
  }

  has(name: string): boolean {
    return this.fit(name) > 0;
  }
}
