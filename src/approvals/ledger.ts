import type { Approval, ApprovalSpec, ApprovalStatus } from '../api/approval.ts';
import { objectKey } from '../api/group.ts';
import { idOf, isOlder } from './lifecycle.ts';
import type { ApprovalName, ApprovalStore } from './store.ts';

/** `present` is false for an approval that has been deleted. */
type LedgerListener = (approval: Approval, present: boolean) => void;

/** A store's approvals in memory, kept current by its watch and by the answers to this process's own writes. */
export class Ledger {
  /** Resolves after the first complete read. */
  readonly synced: Promise<void>;
  readonly close: () => void;
  readonly #store: ApprovalStore;
  readonly #byId = new Map<string, Approval>();
  readonly #byKey = new Map<string, Map<string, Approval>>();
  readonly #listeners = new Set<LedgerListener>();

  constructor(store: ApprovalStore) {
    const { promise, resolve } = Promise.withResolvers<void>();
    this.synced = promise;
    this.#store = store;
    this.close = store.watch({
      replace: (approvals) => {
        const ids = new Set(approvals.map(idOf));
        for (const [id, { metadata }] of this.#byId) if (!ids.has(id)) this.#forget(metadata);
        for (const approval of approvals) this.#put(approval);
        resolve();
      },
      put: (approval) => this.#put(approval),
      remove: (name) => this.#forget(name),
    });
  }

  onChange(listener: LedgerListener): void {
    this.#listeners.add(listener);
  }

  all(): Approval[] {
    return [...this.#byId.values()];
  }

  get({ namespace, name }: ApprovalName): Approval | undefined {
    return this.#byId.get(objectKey(namespace, name));
  }

  /** The last attempt for a key. */
  latest(namespace: string, key: string): Approval | undefined {
    let latest: Approval | undefined;
    for (const approval of this.#byKey.get(objectKey(namespace, key))?.values() ?? []) {
      if (!latest || approval.spec.attempt > latest.spec.attempt) latest = approval;
    }
    return latest;
  }

  /** Undefined if another writer came first. The ledger then holds what that one wrote. */
  async create(name: ApprovalName, spec: ApprovalSpec): Promise<Approval | undefined> {
    return this.#settle(name, await this.#store.create(name, spec));
  }

  /** Undefined if another writer came first. The ledger then holds what that one wrote. */
  async change(approval: Approval, change: Partial<ApprovalStatus>): Promise<Approval | undefined> {
    return this.#settle(approval.metadata, await this.#store.setStatus(approval, { ...approval.status, ...change }));
  }

  async remove(approval: Approval): Promise<void> {
    await this.#store.remove(approval);
    await this.#settle(approval.metadata, undefined);
  }

  async #settle(name: ApprovalName, written: Approval | undefined): Promise<Approval | undefined> {
    const current = written ?? (await this.#store.read(name));
    if (current) this.#put(current);
    else this.#forget(name);
    return written;
  }

  #put(approval: Approval): void {
    const { namespace, name, resourceVersion } = approval.metadata;
    const known = this.get(approval.metadata);
    if (known && isOlder(approval, known)) return;
    if (known?.metadata.resourceVersion === resourceVersion && !isOlder(known, approval)) return;
    const key = objectKey(namespace, approval.spec.key);
    this.#byId.set(idOf(approval), approval);
    this.#byKey.set(key, (this.#byKey.get(key) ?? new Map<string, Approval>()).set(name, approval));
    for (const listener of this.#listeners) listener(approval, true);
  }

  #forget(name: ApprovalName): void {
    const known = this.get(name);
    if (!known) return;
    const key = objectKey(name.namespace, known.spec.key);
    const attempts = this.#byKey.get(key);
    attempts?.delete(name.name);
    if (attempts?.size === 0) this.#byKey.delete(key);
    this.#byId.delete(idOf(known));
    for (const listener of this.#listeners) listener(known, false);
  }
}
