import { type Approval, approvalObject, type ApprovalSpec, type ApprovalStatus } from '../api/approval.ts';
import { API_VERSION } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import type { ApprovalName, ApprovalStore, ApprovalWatcher } from '../approvals/store.ts';
import { type Cluster, egressPath, hasStatus } from './cluster.ts';
import { type KubeObject, ListWatch } from './list-watch.ts';

/** An agent waits on each of these calls, so they give up sooner than others. */
export const APPROVAL_CALL_TIMEOUT_MS = 10_000;

const KIND = 'EgressApproval';

function pathOf({ namespace, name }: ApprovalName): string {
  return egressPath(KIND, namespace, name);
}

/** Approvals as EgressApprovals. The API server's resource versions make writes conditional. */
export class KubeApprovals implements ApprovalStore {
  readonly #cluster: Cluster;
  readonly #log: Log;
  readonly #path: string;

  /** Lists and watches one namespace or, by default, all. */
  constructor(cluster: Cluster, log: Log, namespace?: string) {
    this.#cluster = cluster;
    this.#log = log;
    this.#path = egressPath(KIND, namespace);
  }

  async list(): Promise<Approval[]> {
    const { items } = await this.#cluster.call<{ items: KubeObject[] }>('GET', this.#path);
    return items.flatMap((object) => this.#parseOrSkip(object) ?? []);
  }

  read(name: ApprovalName): Promise<Approval | undefined> {
    return this.#call('GET', pathOf(name), undefined, [404]);
  }

  create(name: ApprovalName, spec: ApprovalSpec): Promise<Approval | undefined> {
    const object = { apiVersion: API_VERSION, kind: KIND, metadata: name, spec };
    return this.#call('POST', egressPath(KIND, name.namespace), object, [409]);
  }

  setStatus({ metadata }: Approval, status: ApprovalStatus): Promise<Approval | undefined> {
    const patch = { metadata: { resourceVersion: metadata.resourceVersion }, status };
    return this.#call('PATCH', `${pathOf(metadata)}/status`, patch, [404, 409]);
  }

  async remove({ metadata }: Approval): Promise<void> {
    const body = { preconditions: { resourceVersion: metadata.resourceVersion } };
    await this.#cluster.call('DELETE', pathOf(metadata), { body }).catch((error: unknown) => {
      if (!hasStatus(error, 404, 409)) throw error;
    });
  }

  watch(watcher: ApprovalWatcher): () => void {
    let listed = false;
    const watch: ListWatch<KubeObject, Approval> = new ListWatch({
      cluster: this.#cluster,
      log: this.#log,
      path: this.#path,
      keep: (object) => this.#parseOrSkip(object),
      onChange: (changes) => {
        if (!listed) watcher.replace([...watch.items.values()]);
        for (const { before, after } of listed ? changes : []) {
          if (after) watcher.put(after);
          else if (before) watcher.remove(before.metadata);
        }
        listed = true;
      },
    });
    return () => watch.close();
  }

  async caller(): Promise<string> {
    const apiVersion = 'authentication.k8s.io/v1';
    const { status } = await this.#cluster.call<{ status: { userInfo: { username: string } } }>(
      'POST',
      `/apis/${apiVersion}/selfsubjectreviews`,
      { body: { apiVersion, kind: 'SelfSubjectReview' } },
    );
    return status.userInfo.username;
  }

  /** `certainMisses` are the statuses that prove that nothing was written. */
  async #call(method: string, path: string, body: unknown, certainMisses: number[]): Promise<Approval | undefined> {
    try {
      return approvalObject.parse(
        await this.#cluster.call(method, path, { body, timeoutMs: APPROVAL_CALL_TIMEOUT_MS }),
      );
    } catch (error) {
      if (hasStatus(error, ...certainMisses)) return undefined;
      throw error;
    }
  }

  #parseOrSkip(object: KubeObject): Approval | undefined {
    const { data } = approvalObject.safeParse(object);
    const { namespace, name } = object.metadata;
    if (!data) this.#log.warn({ namespace, name }, 'skipped an unreadable approval');
    return data;
  }
}
