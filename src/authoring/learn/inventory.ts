import { type Call, fateOf, grantOf, hasOwnKey } from '../traffic/call.ts';
import { type Operation, OperationTree } from '../traffic/operation-tree.ts';
import { Usage } from './usage.ts';

/** One agent's calls to one origin with one credential. It becomes one permission. */
export interface Channel {
  readonly namespace: string;
  readonly serviceAccount: string;
  /** `namespace/name`. */
  readonly credential: string | undefined;
  readonly ownKey: boolean;
  readonly origin: string;
}

export interface ChannelUse extends Channel {
  readonly operations: readonly Operation<Usage>[];
}

export interface Selection {
  readonly includeRefused?: boolean | undefined;
  readonly onlyNew?: boolean | undefined;
}

/** Refusals that a draft cannot lift, or must not. */
const FINAL = /^(?:approval-denied|ambiguous-path|malformed-request|credential-ambiguous)$/;

export class Inventory {
  /** Calls that were refused or could not be read one way, and calls that a rule allowed already. */
  readonly leftOut = { refused: 0, granted: 0 };
  readonly usedRules = new Set<string>();
  /** `agent origin`, for the calls that the address guard stopped. */
  readonly closedOrigins = new Set<string>();
  calls = 0;
  readonly #selection: Selection;
  readonly #channels = new Map<string, { readonly channel: Channel; readonly tree: OperationTree<Usage> }>();

  constructor(selection: Selection) {
    this.#selection = selection;
  }

  add(call: Call): void {
    const { namespace, serviceAccount, credential, origin, reason, observed } = call;
    const grant = grantOf(call);
    this.calls += 1;
    if (grant !== undefined) this.usedRules.add(grant);
    if ((fateOf(call) === 'deny' && !this.#selection.includeRefused) || FINAL.test(reason ?? observed ?? '')) {
      this.leftOut.refused += 1;
      if (reason === 'address-not-allowed') this.closedOrigins.add(`${namespace}/${serviceAccount} ${origin}`);
      return;
    }
    if (grant !== undefined && this.#selection.onlyNew) {
      this.leftOut.granted += 1;
      return;
    }
    const ownKey = credential === undefined && hasOwnKey(call);
    const key = `${namespace} ${serviceAccount} ${origin} ${credential ?? ''} ${ownKey}`;
    let entry = this.#channels.get(key);
    if (!entry) {
      const channel = { namespace, serviceAccount, credential, ownKey, origin };
      this.#channels.set(key, (entry = { channel, tree: new OperationTree(() => new Usage()) }));
    }
    entry.tree.tallyOf(call).add(call);
  }

  channels(): ChannelUse[] {
    const sorted = [...this.#channels].sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.map(([, { channel, tree }]) => ({ ...channel, operations: tree.operations() }));
  }
}
