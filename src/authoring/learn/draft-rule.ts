import { MAX_NAME_LENGTH, MAX_NAMES, type RuleSpec } from '../../api/permission.ts';
import { quoteAll } from '../../api/text.ts';
import { DEFAULT_STREAMED_BYTES } from '../../policy/body-limits.ts';
import { DEFAULT_INSPECTED_BYTES } from '../../policy/body/limits.ts';
import { FORBIDDEN, foldHeaderName } from '../../policy/header-lists.ts';
import { compileHeaderRule, headerFate } from '../../policy/headers.ts';
import { MASK } from '../../policy/mask-path.ts';
import { bodyProtocol } from '../routes.ts';
import type { Operation } from '../traffic/operation-tree.ts';
import type { Channel } from './inventory.ts';
import type { Concern } from './review.ts';
import type { Usage } from './usage.ts';

export type Raise = (concern: Concern, note?: string) => void;

const BASELINE_RULE = compileHeaderRule({} as RuleSpec);
const MIB = 1024 * 1024;

/** In a rule a final `*` is a wildcard, so a name that came with one would grant more than was seen. */
function exactNames(names: Iterable<string>, what: string, raise: Raise): string[] {
  const { exact = [], other } = Object.groupBy(names, (name) =>
    /\*|…$|^$/.test(name) || name === MASK || name.length > MAX_NAME_LENGTH ? 'other' : 'exact',
  );
  if (other) raise('not-drafted', `the ${what} ${quoteAll(other)} cannot be listed exactly`);
  return exact.sort();
}

function draftQuery({ query, repeated }: Usage, raise: Raise): RuleSpec['query'] {
  const allow = exactNames(query, 'query parameter', raise);
  const repeatable = allow.filter((name) => repeated.has(name));
  return allow.length === 0 ? undefined : { allow, repeatable: repeatable.length > 0 ? repeatable : undefined };
}

function draftHeaders({ headers }: Usage, { credential }: Channel, raise: Raise): RuleSpec['headers'] {
  const refused = [...headers].filter((name) => {
    if (name === 'range') return credential !== undefined;
    return name !== 'cookie' && headerFate(BASELINE_RULE, undefined, name) === 'refuse';
  });
  const { never, needed = [] } = Object.groupBy(refused, (name) =>
    FORBIDDEN.has(foldHeaderName(name)) ? 'never' : 'needed',
  );
  if (never) raise('not-drafted', `no rule can allow the header ${quoteAll(never)}`);
  const allow = exactNames(needed, 'header', raise);
  return allow.length > 0 ? { allow } : undefined;
}

function draftProtocol(
  usage: Usage,
  raise: Raise,
): Pick<NonNullable<RuleSpec['body']>, 'graphql' | 'mcp' | 'git'> | undefined {
  const all = usage.operations().map(([operation]) => operation);
  const named = (...kinds: string[]): string[] =>
    all
      .filter((operation) => kinds.includes(operation.split(':', 1)[0] as string))
      .map((operation) => operation.slice(operation.indexOf(':') + 1));
  const listed = (kind: string): string[] | undefined => {
    const names = exactNames(named(kind), kind, raise);
    return names.length > 0 ? names : undefined;
  };
  if (named('more').length > 0) raise('not-drafted', 'a call did more things than its record lists');
  if (named('subscription').length > 0) raise('not-drafted', 'no rule can allow a GraphQL subscription');
  // git forbids `*` in a ref, so the ones here are our own.
  const refs = [...new Set(named('ref', 'delete'))];
  if (refs.length > 0) return { git: { refs, allowDelete: named('delete').length > 0 || undefined } };
  if (named('tool').length > 0) return { mcp: { tools: listed('tool') } };
  if (named('query', 'mutation', 'subscription').length === 0) return undefined;
  return { graphql: { queries: listed('query'), mutations: listed('mutation') } };
}

function draftBody({ path, tally }: Operation<Usage>, raise: Raise): RuleSpec['body'] {
  if (tally.contentTypes.size === 0) return undefined;
  const contentTypes = exactNames(tally.contentTypes.difference(new Set([''])), 'content type', raise);
  if (tally.contentTypes.has(''))
    raise('not-drafted', 'a body had no Content-Type, which only contentTypes: ["*"] allows');
  if (contentTypes.length === 0) return undefined;
  const guessed = bodyProtocol(path, contentTypes);
  const protocol = draftProtocol(tally, raise) ?? (guessed === 'mcp' ? { mcp: {} } : undefined);
  if (!protocol && guessed) raise('open-bodies');
  const standard = protocol && !protocol.git ? DEFAULT_INSPECTED_BYTES : DEFAULT_STREAMED_BYTES;
  // Twice the largest, since the next one is unlikely to be the same size.
  const room = Math.ceil((2 * tally.largestBody) / MIB) * MIB;
  return { contentTypes, maxBytes: room > standard ? room : undefined, ...protocol };
}

/** The narrowest rule, but for its name, that allows the calls of one operation. */
export function draftRule(operation: Operation<Usage>, channel: Channel, raise: Raise): Omit<RuleSpec, 'name'> {
  const { method, path, tally, encodedSlash } = operation;
  const { traits, headers } = tally;
  if (traits.has('overflow')) raise('not-drafted', `its calls had more than ${MAX_NAMES} names of one kind`);
  return {
    methods: [method],
    paths: [path],
    encodedSlash: encodedSlash || undefined,
    query: draftQuery(tally, raise),
    headers: draftHeaders(tally, channel, raise),
    body: draftBody(operation, raise),
    redirects: channel.credential !== undefined && traits.has('redirected') ? 'Reauthorize' : undefined,
    approval: traits.has('asked') ? { scope: 'Call' } : undefined,
    websocket: traits.has('websocket') || undefined,
    cookies: headers.has('cookie') || undefined,
    agentCredentials: (channel.ownKey && headers.has('authorization')) || undefined,
  };
}
