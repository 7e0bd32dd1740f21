import { MAX_NAMES } from '../../api/permission.ts';
import { type Call, grantOf, hasBody } from '../traffic/call.ts';
import type { Tally } from '../traffic/operation-tree.ts';

/** An operation seen under one name, or under several that one pattern covers. */
interface Family {
  only: string | undefined;
  calls: number;
}

/** `ref:refs/heads/agent/*` for each branch in that folder, and `ref:refs/heads/fix-*` for `fix-12`. */
function familyOf(operation: string): string {
  const [prefix] = /^(?:ref|delete):refs\/[^/]+\/(?:[^/]+\/|[^/\d]+(?=\d))/.exec(operation) ?? [];
  return prefix === undefined ? operation : `${prefix}*`;
}

const SETS = ['query', 'repeated', 'headers', 'contentTypes', 'addresses', 'keys', 'rules', 'traits'] as const;

type Trait = 'websocket' | 'autoAttach' | 'redirected' | 'asked' | 'overflow';

/** The reasons for which a rule that knows the operation refuses one call of it. */
const BY_CONTENT = /^(?:schema|condition)-failed$|^(?:graphql|mcp|git)-not-allowed$/;

/** What the calls of one operation had in them, up to as many names of each kind as a rule takes. */
export class Usage implements Tally<Usage> {
  calls = 0;
  largestBody = 0;
  readonly query = new Set<string>();
  readonly repeated = new Set<string>();
  readonly headers = new Set<string>();
  /** With `''` for a body that had no type. */
  readonly contentTypes = new Set<string>();
  readonly addresses = new Set<string>();
  /** Fingerprints of the agent's own keys. */
  readonly keys = new Set<string>();
  /** The rules that judged the calls at the time. */
  readonly rules = new Set<string>();
  readonly traits = new Set<Trait>();
  readonly #families = new Map<string, Family>();

  add(call: Call): void {
    const { queryNames, headerNames, operations, status = 0, observed } = call;
    this.calls += 1;
    if (queryNames) {
      for (const name of queryNames) this.#note(this.query, name);
      if (queryNames.length > 1)
        for (const name of queryNames.filter((each, at) => queryNames.indexOf(each) < at))
          this.#note(this.repeated, name);
    }
    if (headerNames) for (const name of headerNames) this.#note(this.headers, name);
    if (operations) for (const operation of operations) this.#count(familyOf(operation), { only: operation, calls: 1 });
    if (hasBody(call)) {
      this.#note(this.contentTypes, call.contentType ?? '');
      this.largestBody = Math.max(this.largestBody, call.requestBytes ?? 0);
    }
    // These two only inform, so running out of room for them loses no grant.
    if (call.address && this.addresses.size < MAX_NAMES) this.addresses.add(call.address);
    if (call.agentKey && this.keys.size < MAX_NAMES) this.keys.add(call.agentKey);
    const rule =
      grantOf(call) ?? (call.rule && BY_CONTENT.test(observed ?? '') ? `${call.permission}/${call.rule}` : undefined);
    if (rule) this.#note(this.rules, rule);
    if (call.websocket) this.traits.add('websocket');
    if (call.autoAttached) this.traits.add('autoAttach');
    if (call.approval !== undefined || observed === 'ask') this.traits.add('asked');
    if (status >= 300 && status < 400 && status !== 304) this.traits.add('redirected');
  }

  absorb(other: Usage): void {
    this.calls += other.calls;
    this.largestBody = Math.max(this.largestBody, other.largestBody);
    for (const set of SETS) for (const name of other[set]) this.#note(this[set], name);
    for (const [pattern, family] of other.#families) this.#count(pattern, family);
  }

  /** Calls by what their bodies did, as in `mutation:addStar`. */
  operations(): [string, number][] {
    const entries = Array.from(this.#families, ([pattern, { only, calls }]): [string, number] => [
      only ?? pattern,
      calls,
    ]);
    return entries.sort(([a], [b]) => (a < b ? -1 : 1));
  }

  #note(set: Set<string>, name: string): void {
    if (set.size < MAX_NAMES) set.add(name);
    else if (!set.has(name)) this.traits.add('overflow');
  }

  #count(pattern: string, { only, calls }: Family): void {
    const family = this.#families.get(pattern);
    if (family) {
      family.calls += calls;
      if (family.only !== only) family.only = undefined;
    } else if (this.#families.size < MAX_NAMES) this.#families.set(pattern, { only, calls });
    else this.traits.add('overflow');
  }
}
