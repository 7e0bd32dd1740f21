import type { Labels } from '../api/agent.ts';
import { objectKey } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { type Cluster, hasStatus, resourcePath } from '../kube/cluster.ts';
import { type KubeObject, ListWatch, type ListWatchOptions } from '../kube/list-watch.ts';

/** A failed pass is tried again soon, and then ever more rarely. Any change starts one at once. */
const MIN_RETRY_MS = 250;
const MAX_RETRY_MS = 30_000;
/** Passes also run by the clock, for what changes with time alone: the CA's age, a certificate's renewal. */
export const RESYNC_MS = 60_000;
/** Keeps one large install from using up the API server's share for this client. */
const PARALLEL_WRITES = 8;

export type Write = () => Promise<unknown>;

export interface Annotated extends KubeObject {
  readonly metadata: KubeObject['metadata'] & { readonly annotations?: Labels; readonly deletionTimestamp?: string };
}

/** Something that a task reads. */
export class Input {
  readonly #listeners: (() => void)[] = [];

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  changed(): void {
    for (const listener of this.#listeners) listener();
  }
}

export interface Watched<Kept> extends Input {
  readonly items: ReadonlyMap<string, Kept>;
}

export interface WatchedOne<Kept> extends Input {
  current(): Kept | undefined;
}

/** Runs the controller's watches and tasks. A task looks at the whole state each time, never at what changed. */
export class Context {
  readonly cluster: Cluster;
  readonly log: Log;
  /** The gateway's namespace. */
  readonly home: string;
  readonly #watches: { readonly synced: boolean; close(): void }[] = [];
  /** Starts every task. */
  readonly everything = new Input();
  /** Whether this replica may write. */
  leading: () => boolean = () => false;
  readonly #resync = setInterval(() => this.everything.changed(), RESYNC_MS);
  #synced = false;
  #closed = false;

  constructor(cluster: Cluster, log: Log, home: string) {
    this.cluster = cluster;
    this.log = log;
    this.home = home;
  }

  /** Until every watch has listed, a missing object proves nothing, and no task runs. */
  get synced(): boolean {
    return this.#synced;
  }

  watch<Raw extends KubeObject, Kept = Raw>(
    options: Pick<ListWatchOptions<Raw, Kept>, 'path' | 'keep' | 'fieldSelector' | 'labelSelector'> &
      Partial<Pick<ListWatchOptions<Raw, Kept>, 'onChange'>>,
  ): Watched<Kept> {
    const input = new Input();
    const watch = new ListWatch<Raw, Kept>({
      ...options,
      cluster: this.cluster,
      log: this.log,
      onChange: (changes) => {
        options.onChange?.(changes);
        input.changed();
        if (this.#synced || !this.#watches.every(({ synced }) => synced)) return;
        this.#synced = true;
        this.everything.changed();
      },
    });
    this.#watches.push(watch);
    return Object.assign(input, { items: watch.items });
  }

  /** RBAC can limit a watch to one name only if the watch itself asks for that name. */
  watchOne<Raw extends KubeObject, Kept = Raw>(
    [apiVersion, plural, namespace, name]: [string, string, string | undefined, string],
    keep: (object: Raw) => Kept | undefined,
  ): WatchedOne<Kept> {
    const path = resourcePath(apiVersion, plural, namespace);
    const watched = this.watch({ path, fieldSelector: `metadata.name=${name}`, keep });
    const key = namespace === undefined ? name : objectKey(namespace, name);
    return Object.assign(watched, { current: () => watched.items.get(key) });
  }

  /** `plan` gives the writes that would bring the cluster into line. Only the leader plans. */
  reconcile(name: string, inputs: readonly Input[], plan: () => Iterable<Write>): void {
    this.task(name, inputs, async () => {
      if (!this.leading()) return;
      const writes = [...plan()].values();
      const faults: unknown[] = [];
      const worker = async (): Promise<void> => {
        // One namespace's failure does not hold up the others.
        for (const write of writes) if (this.leading()) await write().catch((error: unknown) => faults.push(error));
      };
      await Promise.all(Array.from({ length: PARALLEL_WRITES }, worker));
      if (faults.length > 0) throw faults.find((fault) => !hasStatus(fault, 404, 409)) ?? faults[0];
    });
  }

  /** Runs `pass` after each change to `inputs`, never twice at once. */
  task(name: string, inputs: readonly Input[], pass: () => Promise<void>): void {
    let running = false;
    let wanted = false;
    let retryMs = MIN_RETRY_MS;
    let retry: NodeJS.Timeout | undefined;
    const run = async (): Promise<void> => {
      while (wanted && this.#synced && !this.#closed) {
        wanted = false;
        clearTimeout(retry);
        try {
          await pass();
          retryMs = MIN_RETRY_MS;
        } catch (error) {
          // Losing a race to another writer, or to a deletion, is routine unless it goes on.
          if ((!hasStatus(error, 404, 409) || retryMs === MAX_RETRY_MS) && !this.#closed) {
            this.log.warn({ task: name, error: errorMessage(error) }, 'could not reconcile; retrying');
          }
          retry = setTimeout(start, retryMs).unref();
          retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
        }
      }
      running = false;
    };
    const start = (): void => {
      wanted = true;
      if (running) return;
      running = true;
      setImmediate(() => void run());
    };
    for (const input of [...inputs, this.everything]) input.onChange(start);
  }

  close(): void {
    this.#closed = true;
    clearInterval(this.#resync);
    for (const watch of this.#watches) watch.close();
  }
}
