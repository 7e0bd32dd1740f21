import { type Description, fieldsOf } from './description.ts';
import type { Definition } from './operations.ts';

/** What an operation asks of its caller. Operations with the same `text` share a permission. */
export interface Requirement {
  /** `unstated` is common where nearly everything needs a key, as at GitHub. */
  readonly kind: 'none' | 'unstated' | 'key';
  readonly text: string;
  /** For the permission's name. */
  readonly words: string;
}

export function requirementOf({ security }: Definition): Requirement {
  if (!security) return { kind: 'unstated', text: 'The description does not say whether these need a key.', words: '' };
  const choices = security.map((choice) => Object.entries(choice)).filter((choice) => choice.length > 0);
  const choice = choices.find((schemes) => schemes.some(([, scopes]) => scopes?.length)) ?? choices[0];
  if (!choice) return { kind: 'none', text: 'These need no key, so no credential is attached.', words: 'public' };
  const schemes = choice
    .map(([name, scopes]) => ({ name, scopes: [...new Set(scopes)].sort() }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const needs = schemes.map(({ name, scopes }) => (scopes.length > 0 ? `${name} (${scopes.join(', ')})` : name));
  // Google's scopes are URLs that differ only at their ends.
  const words = schemes.flatMap(({ name, scopes }) =>
    scopes.length > 0 ? scopes.map((scope) => scope.replace(/^https?:.*\/(?=.)/, '')) : name,
  );
  return { kind: 'key', text: `These need ${needs.join(' and ')}.`, words: words.join(' ') };
}

/** Where the description's API keys go, as `header x-api-key` or `query key`. The gateway fills those in. */
export function keyPlaces(description: Description): ReadonlySet<string> {
  const { components, securityDefinitions } = description.root;
  const schemes = Object.values(fieldsOf(fieldsOf(components).securitySchemes ?? securityDefinitions));
  return new Set(
    schemes.flatMap((each) => {
      const { type, name, in: place } = fieldsOf(description.follow(each, () => {}));
      return type === 'apiKey' && typeof name === 'string' ? `${String(place)} ${name.toLowerCase()}` : [];
    }),
  );
}
