import { printable } from '../api/text.ts';
import { jsonLine } from '../audit/report.ts';

/** `1 call`, `2,000 calls`. */
export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** A cell wider than this pushes its own row out, and not the whole column. */
const WIDEST_COLUMN = 60;

export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [at, { length }] of row.entries())
      widths[at] = Math.max(widths[at] ?? 0, Math.min(length, WIDEST_COLUMN));
  }
  return rows.map((row) =>
    row
      .map((cell, at) => cell.padEnd(widths[at] as number))
      .join('  ')
      .trimEnd(),
  );
}

export function printLines(lines: readonly string[]): void {
  console.log(lines.map((line) => printable(line)).join('\n'));
}

export function printJson(value: unknown): void {
  console.log(jsonLine(value));
}
