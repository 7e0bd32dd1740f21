import { Refusal } from '../../api/refusal.ts';

/** Is given a body piece by piece, as Latin-1, and refuses at the latest on the piece that completes the name. */
export type Watch = (piece: string) => Refusal | undefined;

export const OVERRIDDEN = new Refusal(
  'method-not-allowed',
  'The body has a field "_method", which could change the method. Use the method itself.',
);

/** A pattern for each of `characters`, plain or as its code after `escape`. It needs the flag `i`. */
export function spellings(characters: string, escape: string): string {
  const codes = Buffer.from(characters + characters.toUpperCase());
  return `(?:[${characters}]|${escape}(?:${[...new Set(codes)].map((code) => code.toString(16)).join('|')}))`;
}

/** The letters of the name, with `gap` between them. */
export function methodLetters(escape: string, gap = ''): string {
  return 'method'
    .split('')
    .map((letter) => spellings(letter, escape))
    .join(gap);
}

/** What Rails, Laravel and Spring take for `_method` in a form. PHP reads `.` as `_`. */
export function formName(gap = ''): string {
  return spellings('_.', '%') + gap + methodLetters('%', gap);
}
