import type { CelValue } from '@bufbuild/cel';
import { printable } from '../../../api/text.ts';
import { celLibrary } from '../libraries.ts';
import { MAX_SUMMARY_VALUE_LENGTH } from '../limits.ts';
import type { Expression } from './expression.ts';

/** The author's text, and the expressions between its pieces. */
export type Summary = readonly (string | Expression | undefined)[];

/** `compile` reports a bad expression itself. */
export function compileSummary(
  text: string,
  compile: (expression: string) => Expression | undefined,
  report: (message: string) => void,
): Summary {
  return text.split(/\{\{(.*?)\}\}(?!\})/s).map((piece, at) => {
    if (at % 2 === 1) return compile(piece.trim());
    if (piece.includes('{{')) report('has a "{{" without its "}}"');
    return piece;
  });
}

/** Stops soon after `room` characters, since a value may be as large as the body. */
function show(value: CelValue, room: number): string {
  const { isCelList, isCelMap, isCelUint } = celLibrary();
  if (isCelUint(value)) return String(value.value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (!isCelList(value) && !isCelMap(value)) throw new Error('it has no text');
  let text = '';
  for (const entry of value) {
    if (text.length > room) break;
    const [label, item] = Array.isArray(entry) ? [`${show(entry[0], room)}: `, entry[1]] : ['', entry];
    text += `${text && ', '}${label}${show(item, room - text.length - 2)}`;
  }
  return isCelList(value) ? `[${text}]` : `{${text}}`;
}

export function renderSummary(
  summary: Summary,
  evaluate: (expression: Expression, finish: (value: CelValue) => string) => unknown,
): string {
  const pieces = summary.map((piece) => {
    if (typeof piece === 'string') return piece;
    const text = piece && evaluate(piece, (value) => show(value, MAX_SUMMARY_VALUE_LENGTH));
    return typeof text === 'string' ? printable(text, MAX_SUMMARY_VALUE_LENGTH) : '(unknown)';
  });
  return pieces.join('');
}
