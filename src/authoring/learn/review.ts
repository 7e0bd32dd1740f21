import { quoteAll } from '../../api/text.ts';
import { isSafeMethod } from '../../policy/action.ts';
import { parameterMayCarryKey } from '../../policy/own-key.ts';
import { counted } from '../print.ts';
import type { Operation, Widening } from '../traffic/operation-tree.ts';
import { isTokenLike } from '../traffic/segments.ts';
import type { Raise } from './draft-rule.ts';
import type { Channel } from './inventory.ts';
import type { Usage } from './usage.ts';

/** So few calls may be a mistake, a probe or a one-off, and say little about what the operation needs. */
export const RARE_CALLS = 2;

/** What a person should look at, in the order in which it is listed. */
export const CONCERNS = {
  writes: 'Writes. Records hold no bodies, so add a schema, conditions or an approval where it matters',
  'private-addresses':
    'Private addresses. The draft opens each under networks; widen that to the range if the host moves',
  'own-keys': 'Keys that agents hold themselves. Move each into an EgressCredential, then name it under credential',
  'rare-calls': 'Rare calls. Delete the rule unless the work needs it',
  'open-bodies': 'Routes where the body chooses the operation, and the records do not say which',
  'wide-paths': 'Paths that may be wider than the work needs',
  'tokens-in-paths': 'Paths that hold an id or a key. If it is a key, write {id} in its place before you commit this',
  'existing-rules':
    'Calls that a rule already judges. Beside that rule, the draft would get round its limits on details',
  'not-drafted': 'Left out of the draft, so such calls will be refused',
  'unused-grants': 'Grants never used',
} as const;

export type Concern = keyof typeof CONCERNS;

export interface ReviewItem {
  readonly concern: Concern;
  readonly subject: string;
  readonly note?: string | undefined;
}

const WIDENINGS: Readonly<Record<Widening, string>> = {
  masked: 'events mask this id, and the sealed log would show whether it has only one value',
  words: 'a parameter stands for names, and takes any other word too',
  tenant: 'a parameter seems to choose the tenant',
  borrowed: 'this call had one value, and the parameter comes from other calls on that path',
  leading: "a parameter stands where the API's version or the operation's name usually does",
  pattern: 'events give the pattern of the rule that matched, and the sealed log has the paths',
};

export function reviewOperation(
  { method, path, widenings, tally }: Operation<Usage>,
  { ownKey, credential }: Channel,
  raise: Raise,
): void {
  const operations = tally.operations();
  // These two are reads that happen to be sent as POST.
  const reads =
    path.endsWith('/git-upload-pack') ||
    (operations.length > 0 && operations.every(([name]) => name.startsWith('query:')));
  if (!isSafeMethod(method) && !reads) raise('writes', operations.map(([name]) => name).join(', ') || undefined);
  if (tally.calls <= RARE_CALLS) raise('rare-calls', counted(tally.calls, 'call'));
  else
    for (const [name, calls] of operations)
      if (calls <= RARE_CALLS) raise('rare-calls', `${name}, ${counted(calls, 'call')}`);
  // The gateway cannot tell Google's `?key=` from the name of an item, and so records no fingerprint for it.
  const doubtful = ownKey || credential ? [] : [...tally.query].filter(parameterMayCarryKey);
  if (doubtful.length > 0) raise('own-keys', `perhaps in the query parameter ${quoteAll(doubtful)}`);
  if (tally.headers.has('cookie')) raise('own-keys', 'a cookie');
  for (const widening of widenings) raise('wide-paths', WIDENINGS[widening]);
  if (path.split('/').some((segment) => !/[{*]/.test(segment) && isTokenLike(segment))) raise('tokens-in-paths');
  if (tally.rules.size > 0) raise('existing-rules', [...tally.rules].sort().join(', '));
}
