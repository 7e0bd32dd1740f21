import { isIP } from 'node:net';
import { API_VERSION } from '../../api/group.ts';
import { describeProblem, type Manifest } from '../../api/manifest.ts';
import type { PermissionSpec, RuleSpec } from '../../api/permission.ts';
import { quoteAll } from '../../api/text.ts';
import { parseDestination } from '../../policy/address.ts';
import { compilePermission } from '../../policy/compile-permission.ts';
import { splitUrl } from '../../policy/canonical.ts';
import { Invalid } from '../../policy/model.ts';
import { parseOrigin } from '../../policy/origin.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import { freshName } from '../names.ts';
import { draftRule, type Raise } from './draft-rule.ts';
import type { ChannelUse, Inventory } from './inventory.ts';
import { CONCERNS, type ReviewItem, reviewOperation } from './review.ts';

/** Well under the schema's 1,000, so that `kubectl apply` can keep its copy in an annotation of 256 KiB. */
export const RULES_PER_PERMISSION = 200;

/** What the schema takes. */
const MAX_NETWORKS = 64;

export interface InventoryRow {
  readonly agent: string;
  readonly credential: string | undefined;
  readonly ownKey: boolean;
  readonly origin: string;
  readonly method: string;
  readonly path: string;
  /** Calls by what their bodies did. */
  readonly operations: Readonly<Record<string, number>>;
  readonly calls: number;
}

export interface Draft {
  readonly calls: number;
  readonly leftOut: Inventory['leftOut'];
  readonly inventory: InventoryRow[];
  readonly review: ReviewItem[];
  readonly permissions: (Manifest & { readonly spec: PermissionSpec })[];
}

function privateNetworks({ operations }: ChannelUse): string[] {
  const networks = operations.flatMap(({ tally }) =>
    [...tally.addresses].flatMap((address) => {
      const destination = parseDestination(address);
      const text = destination?.reach === 'private' ? destination.judged.toString() : undefined;
      return text === undefined ? [] : `${text}/${isIP(text) === 4 ? 32 : 128}`;
    }),
  );
  return [...new Set(networks)].sort().slice(0, MAX_NETWORKS);
}

function draftChannel(channel: ChannelUse, names: Set<string>, draft: Draft): void {
  const { namespace, serviceAccount, origin, ownKey, operations } = channel;
  const agent = `${namespace}/${serviceAccount}`;
  // A permission names a credential of its own namespace, which may be the platform's and not the agent's.
  const [home = namespace, credential] = channel.credential?.split('/') ?? [];
  const networks = privateNetworks(channel);
  const shared = {
    subjects: [{ namespace: home === namespace ? undefined : namespace, serviceAccount }],
    credential,
    autoAttach: operations.some(({ tally }) => tally.traits.has('autoAttach')) || undefined,
    origins: [origin],
    networks: networks.length > 0 ? networks : undefined,
  };
  const manifest = (name: string, rules: RuleSpec[]): Draft['permissions'][number] => ({
    apiVersion: API_VERSION,
    kind: 'EgressPermission',
    metadata: { name, namespace: home },
    spec: { ...shared, rules },
  });
  const { scheme = '', authority = '' } = splitUrl(origin) ?? {};
  const oneOrigin = parseOrigin(scheme, authority)?.text === origin;
  const rules: RuleSpec[] = [];
  const ruleNames = new Set<string>();
  for (const operation of operations) {
    const { method, path, tally } = operation;
    const done = Object.fromEntries(tally.operations());
    draft.inventory.push({
      agent,
      credential: channel.credential,
      ownKey,
      origin,
      method,
      path,
      operations: done,
      calls: tally.calls,
    });
    const raise: Raise = (concern, note) =>
      draft.review.push({ concern, subject: `${agent} ${method} ${origin}${path}`, note });
    if (!oneOrigin || method === '*' || path.endsWith('…')) {
      raise('not-drafted', 'the record does not name one whole request');
      continue;
    }
    const rule = { name: freshName(`${method} ${path}`, ruleNames), ...draftRule(operation, channel, raise) };
    const compiled = compilePermission(manifest('draft', [rule]), {});
    if (compiled instanceof Invalid) raise('not-drafted', compiled.problems.map(describeProblem).join('; '));
    else {
      rules.push(rule);
      reviewOperation(operation, channel, raise);
    }
  }
  if (rules.length > 0 && networks.length > 0)
    draft.review.push({ concern: 'private-addresses', subject: `${agent} ${origin}`, note: networks.join(', ') });
  if (rules.length > 0 && ownKey) {
    const keys = [...new Set(operations.flatMap(({ tally }) => [...tally.keys]))].sort();
    const note = keys.length > 0 ? `fingerprint ${quoteAll(keys)}` : undefined;
    draft.review.push({ concern: 'own-keys', subject: `${agent} ${origin}`, note });
  }
  const words = `learned ${serviceAccount} ${authority} ${credential ?? (ownKey ? 'own key' : '')}`;
  for (let at = 0; at < rules.length; at += RULES_PER_PERMISSION) {
    draft.permissions.push(manifest(freshName(words, names), rules.slice(at, at + RULES_PER_PERMISSION)));
  }
}

/** `current` is the policy in force, if it is known. No draft takes the name of a permission that may exist. */
export function draftPolicy(inventory: Inventory, current: Snapshot | undefined): Draft {
  const { calls, leftOut, usedRules } = inventory;
  const draft: Draft = { calls, leftOut, inventory: [], review: [], permissions: [] };
  const existing = [...usedRules, ...(current?.permissions.keys() ?? [])];
  const names = new Set(existing.map((key) => key.split('/')[1] as string));
  for (const channel of inventory.channels()) draftChannel(channel, names, draft);
  for (const { rules } of current?.permissions.values() ?? []) {
    for (const { key } of rules) if (!usedRules.has(key)) draft.review.push({ concern: 'unused-grants', subject: key });
  }
  for (const subject of [...inventory.closedOrigins].sort()) {
    draft.review.push({
      concern: 'private-addresses',
      subject,
      note: 'refused, so not drafted: see --observe-networks',
    });
  }
  const order = Object.keys(CONCERNS);
  // One agent may reach an origin through several permissions.
  const distinct = new Map(draft.review.map((item) => [JSON.stringify(item), item]));
  const review = [...distinct.values()].sort((a, b) => order.indexOf(a.concern) - order.indexOf(b.concern));
  return { ...draft, review };
}
