/** Leaves room for a number within the 128 characters of a rule's name. */
export const NAME_LENGTH = 100;

/** Any words as the name of an object. */
export function slug(words: string, maxLength = NAME_LENGTH): string {
  return words
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, maxLength)
    .replace(/^-|-$/g, '');
}

/** `stem`, with a number after it if it is taken. */
export function claimName(stem: string, taken: Set<string>): string {
  let name = stem;
  for (let count = 2; taken.has(name); count++) name = `${stem}-${count}`;
  taken.add(name);
  return name;
}

export function freshName(words: string, taken: Set<string>): string {
  return claimName(slug(words), taken);
}
