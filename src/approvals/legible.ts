import { printable } from '../api/text.ts';
import { sha256 } from '../policy/digest.ts';

/** Spaces other than the plain one, and the blank Braille pattern. */
const ODD_BLANK = /[^\P{Zs} ]|\u2800/gu;
/** Enough blanks can push what follows out of sight, or onto what looks like a line of its own. */
const BLANK_RUN = / {4,}/g;
/** More marks than any writing stacks on a letter paint over the lines around it. */
const MARK_PILE = /(?<=\p{M}{3})\p{M}/gu;
const WORD = /[\p{L}\p{M}]+/gu;
const LATIN = /\p{Script=Latin}/u;
const LATIN_TWINS = /[\p{Script=Cyrillic}\p{Script=Greek}\p{Script=Armenian}\p{Script=Cherokee}]/gu;

function spell(character: string): string {
  return `\\u{${character.codePointAt(0)?.toString(16)}}`;
}

/** Untrusted text in which nothing is invisible, and no letter poses as a Latin one. */
export function undisguised(text: string): string {
  return printable(text)
    .replace(ODD_BLANK, spell)
    .replace(MARK_PILE, spell)
    .replace(WORD, (word) => (LATIN.test(word) ? word.replace(LATIN_TWINS, spell) : word));
}

interface Legible {
  readonly text: string;
  readonly shortened: boolean;
}

/**
 * Untrusted text for one line of a card: at most `max` characters, and under 64 more that say what was left out.
 * A long text keeps both ends, and a hash by which two that differ only in the middle can be told apart.
 */
export function legible(text: string, max: number): Legible {
  const show = (part: string): string => undisguised(part).replace(BLANK_RUN, (run) => ` [${run.length} spaces] `);
  const whole = text.length <= max ? show(text) : undefined;
  if (whole !== undefined && whole.length <= max) return { text: whole, shortened: false };
  const tailLength = max >> 2;
  const head = show(text.slice(0, max))
    .slice(0, max - tailLength)
    .toWellFormed();
  const tail = show(text.slice(-tailLength)).slice(-tailLength).toWellFormed();
  return {
    text: `${head} […${text.length} characters in all, #${sha256(text).slice(0, 16)}…] ${tail}`,
    shortened: true,
  };
}
