/** Protocols in which the body, and not the method and path, says what a call does. */
export type BodyProtocol = 'graphql' | 'mcp' | 'git' | 'rpc';

const BY_PATH: readonly [RegExp, BodyProtocol][] = [
  [/\/(?:graphql|gql)(?:\.json|\/v\d+)?\/?$/i, 'graphql'],
  [/\/mcp(?:\/v\d+)?\/?$/i, 'mcp'],
  [/\/git-receive-pack$/, 'git'],
  [/^\/$|\/(?:(?:json|xml)[-_]?rpc(?:\.php)?|rpc|soap|sql|[$_]?batch|_?bulk|exec(?:ute)?)(?:\/v\d+)?\/?$/i, 'rpc'],
];

const BY_TYPE: readonly [RegExp, BodyProtocol][] = [
  [/^application\/graphql/i, 'graphql'],
  [/^application\/x-git-receive-pack/i, 'git'],
  [/^application\/(?:x-amz-json|json-?rpc|soap)/i, 'rpc'],
];

/** A guess from custom, for advice only. No decision rests on it. */
export function bodyProtocol(path: string, contentTypes: readonly string[]): BodyProtocol | undefined {
  const typed = BY_TYPE.find(([pattern]) => contentTypes.some((type) => pattern.test(type)));
  return (typed ?? BY_PATH.find(([pattern]) => pattern.test(path)))?.[1];
}

/** Whether a parameter's name, or the segment before it, suggests that it chooses whose data a call reaches. */
export function namesTenant(word: string): boolean {
  return /^(?:tenant|org|organi[sz]ation|account|workspace|project|owner|repo|repositor(?:y|ie)|team|bucket)s?(?:[-_]?(?:id|name|slug))?$/i.test(
    word,
  );
}

/** Whether a segment such as `api` or `v2` leads to a whole API, so that what follows it names the operation. */
export function leadsToApi(segment: string): boolean {
  return /^(?:apis?|rest|rpc|v\d+(?:\.\d+)?(?:[a-z]+\d*)?)$/i.test(segment);
}
