export const [OLD, NEW, ZERO] = ['1', '2', '0'].map((digit) => digit.repeat(40));

/** Lines in git's framing, and a flush packet. */
export function section(...lines: string[]): string {
  return `${lines.map((line) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line).join('')}0000`;
}

/** The commands of a push that updates `refs`. */
export function commands(refs: string[], capabilities = ' report-status side-band-64k'): string {
  return section(...refs.map((ref, at) => `${OLD} ${NEW} ${ref}${at === 0 ? `\0${capabilities}` : ''}`));
}
