/** One measured result. A file in topics/ exports `run(): Promise<Figure[]>`. */
export interface Figure {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  readonly atMost?: number;
  readonly atLeast?: number;
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

export function describeFigure({ name, value, unit, atMost, atLeast }: Figure): string {
  const missed = value > (atMost ?? Infinity) || value < (atLeast ?? -Infinity);
  const target = atMost === undefined ? (atLeast === undefined ? '' : `at least ${atLeast}`) : `at most ${atMost}`;
  const amount = value.toLocaleString('en', { maximumSignificantDigits: 3 });
  return `| ${name} | ${amount} ${unit} | ${target}${missed ? ' (missed)' : ''} |`;
}
