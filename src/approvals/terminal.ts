import { styleText } from 'node:util';
import { type CardView, roughly, type Row } from './view.ts';

const LABEL_WIDTH = 24;
const DEFAULT_COLUMNS = 100;
const MIN_TEXT_WIDTH = 16;

/** No terminal gives a character more than two cells, and all give ASCII one. */
function cellsOf(character: string): number {
  return character <= '~' ? 1 : 2;
}

/** If the terminal did the wrapping, a long value could put text of its choice at the start of a line. */
function wrap(text: string, width: number): string[] {
  const lines: string[] = [];
  let line = '';
  let cells = 0;
  for (const character of text) {
    if (cells + cellsOf(character) > width) {
      const space = line.lastIndexOf(' ') + 1;
      const cut = space > width / 2 ? space : line.length;
      lines.push(line.slice(0, cut));
      line = line.slice(cut);
      cells = Array.from(line, cellsOf).reduce((sum, one) => sum + one, 0);
    }
    line += character;
    cells += cellsOf(character);
  }
  return [...lines, line];
}

/** `text` behind `lead` on its first line, and behind a bar on the others. */
function hanging(lead: string, text: string, columns: number): string[] {
  const width = Math.max(MIN_TEXT_WIDTH, columns - lead.length - 1);
  return wrap(text, width).map((line, at) => (at === 0 ? lead : '| '.padStart(lead.length)) + line);
}

function rowLines({ label, text, was }: Row, width: number, columns: number): string[] {
  const mark = was === undefined ? '  ' : '* ';
  const fits = label.length <= width && /^[ -~]*$/.test(label);
  const lines = [
    ...(fits ? [] : hanging(mark, label, columns)),
    ...hanging(fits ? `${mark}${label.padEnd(width)}  ` : ' '.repeat(width + 4), text, columns),
  ];
  if (was === undefined) return lines;
  const before = hanging('was '.padStart(width + 4), was, columns);
  return [...lines.map((line) => styleText('yellow', line)), ...before.map((line) => styleText('dim', line))];
}

function standing({ state, decidedBy, reason, endsAt }: CardView, now: number): string {
  if (state === 'Pending') return `Pending, expires in ${roughly((Date.parse(endsAt) - now) / 1000)}`;
  const decision = decidedBy === undefined ? '' : `, decided by ${decidedBy}`;
  return `${state}${decision}${reason ? `: ${reason}` : ''}`;
}

export function standingText(view: CardView, now: number, columns = DEFAULT_COLUMNS): string {
  return hanging('  ', `${view.name}: ${standing(view, now)}`, columns).join('\n');
}

export function cardText(view: CardView, now: number, columns = DEFAULT_COLUMNS): string {
  const rows = [...view.facts, ...view.fields];
  const width = Math.max(...rows.map(({ label }) => (label.length > LABEL_WIDTH ? 0 : label.length)));
  const section = (part: readonly Row[]): string[] => part.flatMap((row) => rowLines(row, width, columns));
  const changed = rows.some(({ was }) => was !== undefined);
  const sections = [
    hanging('> ', view.summary, columns).map((line) => styleText('bold', line)),
    view.warnings.flatMap((warning) => hanging('! ', warning, columns)).map((line) => styleText('red', line)),
    section(view.facts),
    [
      ...section(view.fields),
      ...(changed ? [styleText('dim', "  (* differs from this rule's last approved call)")] : []),
    ],
    [...hanging('  ', view.effect, columns), standingText(view, now, columns)],
  ];
  return sections
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join('\n'))
    .join('\n\n');
}

/** Lines of untrusted text, each behind a bar, so that none can pose as part of a card. */
export function quotedText(lines: readonly string[], columns = DEFAULT_COLUMNS): string {
  return lines.flatMap((line) => hanging('  | ', line, columns)).join('\n');
}

export function listText(views: readonly CardView[], now: number, columns = DEFAULT_COLUMNS): string {
  const table = [
    ['NAME', 'STATE', 'AGE', 'AGENT', 'SUMMARY'],
    ...views.map(({ name, state, askedAt, agent, summary }) => {
      return [name, state, roughly((now - Date.parse(askedAt)) / 1000), agent, summary];
    }),
  ];
  const widths = [0, 1, 2, 3].map((at) => Math.max(...table.map((cells) => cells[at]?.length ?? 0)));
  return table
    .flatMap((cells) => {
      const lead = widths.map((width, at) => `${cells[at]?.padEnd(width)}  `).join('');
      const summary = cells[4] ?? '';
      if (columns - lead.length > 2 * MIN_TEXT_WIDTH) return hanging(lead, summary, columns);
      return cells === table[0] ? lead.trimEnd() : [lead.trimEnd(), ...hanging('  > ', summary, columns)];
    })
    .join('\n');
}
