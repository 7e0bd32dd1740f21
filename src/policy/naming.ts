import type { Grants } from './grants.ts';
import { foldHeaderName } from './header-lists.ts';
import type { Credential } from './model.ts';
import type { QueryParameter } from './query.ts';

export const PLACEHOLDER_PREFIX = 'egress-credential.';

/** It may follow a scheme, or a prefix that an SDK insists on. In SigV4 a `/` ends it. */
const PLACEHOLDER = /egress-credential\.([\w.-]{1,320})/g;
const NONE: readonly string[] = [];

function namesIn(text: string): readonly string[] {
  if (!text.includes(PLACEHOLDER_PREFIX)) return NONE;
  return Array.from(text.matchAll(PLACEHOLDER), (match) => match[1] as string);
}

/**
 * A placeholder counts only where its credential would go. An unknown name counts wherever one of the agent's
 * credentials would go, so that a typing mistake is reported as one.
 */
function namesAtHome(text: string, grants: Grants, isHome: (credential: Credential) => boolean): readonly string[] {
  return namesIn(text).filter((name) => {
    const keys = grants.keysNamed(name);
    if (keys.length === 0) return grants.credentials.values().some(isHome);
    return keys.some((key) => !grants.credentials.has(key) || isHome(grants.credentials.get(key) as Credential));
  });
}

/** The credentials that a header names. If there is any, the header is not forwarded. `name` is lower-cased. */
export function namedByHeader(name: string, value: string, grants: Grants): readonly string[] {
  if (name === 'egress-credential') return [value.trim()];
  if (name === 'authorization') {
    return namesIn(/^basic /i.test(value) ? Buffer.from(value.slice(6), 'base64').toString('latin1') : value);
  }
  if (!value.includes(PLACEHOLDER_PREFIX)) return NONE;
  return namesAtHome(value, grants, ({ header }) => header === foldHeaderName(name));
}

export function namedByParameter({ name, value }: QueryParameter, grants: Grants): readonly string[] {
  if (!value.includes(PLACEHOLDER_PREFIX)) return NONE;
  return namesAtHome(value, grants, ({ spec }) => spec.query?.name === name);
}
