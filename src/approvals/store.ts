import type { Approval, ApprovalSpec, ApprovalStatus } from '../api/approval.ts';

export interface ApprovalName {
  readonly namespace: string;
  readonly name: string;
}

export interface ApprovalWatcher {
  /** Everything that there is. The first call comes before any other. */
  replace(approvals: readonly Approval[]): void;
  put(approval: Approval): void;
  remove(name: ApprovalName): void;
}

/** Where approvals are kept. A write that throws may or may not have happened. */
export interface ApprovalStore {
  list(): Promise<Approval[]>;
  read(name: ApprovalName): Promise<Approval | undefined>;
  /** Undefined if the name is taken. */
  create(name: ApprovalName, spec: ApprovalSpec): Promise<Approval | undefined>;
  /** Undefined if the approval is no longer the version given. Of several writers with one version, one succeeds. */
  setStatus(approval: Approval, status: ApprovalStatus): Promise<Approval | undefined>;
  remove(approval: Approval): Promise<void>;
  /** Returns the function that ends the watch. */
  watch(watcher: ApprovalWatcher): () => void;
  /** The name under which this process's decisions are recorded. */
  caller(): Promise<string>;
}
