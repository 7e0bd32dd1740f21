import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { objectKey } from '../api/group.ts';
import { linesOf } from '../api/lines.ts';
import type { Log } from '../api/log.ts';
import { ApiError, type Cluster, describeFault, hasStatus, type Status } from './cluster.ts';

/** kubectl's page size. Only one page of whole objects is in memory at a time. */
export const PAGE_SIZE = 500;
/** The server is asked to end each watch after about this long, so that a longer silence means a stall. */
export const WATCH_SECONDS = 30;
/** The first retry is quick because a Role often follows its object by a moment. The last bounds catching up. */
export const MIN_BACKOFF_MS = 100;
export const MAX_BACKOFF_MS = 10_000;
/** Where a 403 is expected, it may last for ever, for each of many credentials whose Secret is missing. */
export const MAX_FORBIDDEN_BACKOFF_MS = 60_000;
/** A watch that ends sooner is treated as failing, or a server that ends each at once would be called in a loop. */
const SHORTEST_WATCH_MS = 500;
/** How often `hurry` may cut a pause short. */
const HURRY_INTERVAL_MS = 500;

export interface KubeObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly resourceVersion?: string;
    readonly labels?: Readonly<Record<string, string>>;
  };
}

export interface Change<Kept> {
  /** `namespace/name`, or the name alone of an object that has no namespace. */
  readonly key: string;
  readonly before: Kept | undefined;
  readonly after: Kept | undefined;
}

export interface ListWatchOptions<Raw, Kept> {
  readonly cluster: Cluster;
  readonly log: Log;
  /** A collection: see `resourcePath`. */
  readonly path: string;
  readonly fieldSelector?: string;
  readonly labelSelector?: string;
  /** What to hold of an object, or undefined to ignore it. An edit that leaves this equal is no change. */
  readonly keep: (object: Raw) => Kept | undefined;
  /** Called once `items` holds the changes: after each event that changes it, and after each whole list. */
  readonly onChange: (changes: readonly Change<Kept>[]) => void;
  /** Hold nothing while the server answers 403, instead of what was last seen. */
  readonly forgetWhenForbidden?: boolean;
  readonly watchSeconds?: number;
}

interface Page<Raw> {
  readonly metadata: { readonly resourceVersion: string; readonly continue?: string };
  readonly items: readonly Raw[];
}

type WatchEvent<Raw> =
  | { readonly type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; readonly object: Raw }
  | { readonly type: 'ERROR'; readonly object: Status };

function keyOf({ metadata: { namespace, name } }: KubeObject): string {
  return namespace === undefined ? name : objectKey(namespace, name);
}

/** A local copy of one collection, kept current from construction until `close`, whatever the server does. */
export class ListWatch<Raw extends KubeObject, Kept = Raw> {
  readonly #options: ListWatchOptions<Raw, Kept>;
  readonly #items = new Map<string, Kept>();
  #closed = false;
  /** Ends the current attempt, or the pause after it. */
  #interrupt = new AbortController();
  #pausedAt: number | undefined;
  #synced = false;
  #current = false;
  #lastContact = performance.now();
  #backoffMs = MIN_BACKOFF_MS;
  #lastFault: string | undefined;

  constructor(options: ListWatchOptions<Raw, Kept>) {
    this.#options = options;
    void this.#run();
  }

  get items(): ReadonlyMap<string, Kept> {
    return this.#items;
  }

  /** Whether a whole list has been read yet. */
  get synced(): boolean {
    return this.#synced;
  }

  /** Zero while the watch is healthy. Once it fails or stalls, the time since the server was last heard. */
  ageMs(): number {
    return this.#current ? 0 : performance.now() - this.#lastContact;
  }

  /** Tries again now if it has been waiting to for a while. Any number of callers cause two tries a second. */
  hurry(): void {
    if (this.#pausedAt !== undefined && performance.now() - this.#pausedAt > HURRY_INTERVAL_MS) this.#interrupt.abort();
  }

  /** Starts the retries afresh, for a caller with reason to think that the fault is being mended. */
  resetBackoff(): void {
    this.#backoffMs = MIN_BACKOFF_MS;
    if (this.#pausedAt !== undefined) this.#interrupt.abort();
  }

  close(): void {
    this.#closed = true;
    this.#interrupt.abort();
  }

  /** Any failure leads to a new list: after a restore of etcd, resuming would wait for ever and say nothing. */
  async #run(): Promise<void> {
    while (!this.#closed) {
      try {
        let version = await this.#list();
        while (!this.#closed) version = await this.#watch(version);
      } catch (error) {
        if (!this.#closed) await this.#pauseAfter(error);
      }
    }
  }

  async #pauseAfter(error: unknown): Promise<void> {
    const { log, path, fieldSelector, forgetWhenForbidden } = this.#options;
    this.#current = false;
    const forgotten = forgetWhenForbidden && hasStatus(error, 403);
    if (forgotten && this.#items.size > 0) this.#replace(new Map());
    const fault = describeFault(error);
    // 410 is routine: the server no longer has the history to resume from.
    if (fault !== this.#lastFault && !hasStatus(error, 410)) {
      log.warn({ path, fieldSelector, error: fault }, 'cannot watch; retrying');
      this.#lastFault = fault;
    }
    // Jitter keeps replicas, and a thousand Secret watches, from returning at the same instant.
    const backoffMs = Math.min(this.#backoffMs, forgotten ? MAX_FORBIDDEN_BACKOFF_MS : MAX_BACKOFF_MS);
    const pauseMs = backoffMs * (0.5 + Math.random() / 2);
    this.#backoffMs = backoffMs * 2;
    this.#pausedAt = performance.now();
    await sleep(pauseMs, undefined, { signal: this.#interrupt.signal }).catch(() => undefined);
    this.#pausedAt = undefined;
    this.#interrupt = new AbortController();
  }

  async #list(): Promise<string> {
    const { cluster, log, path, fieldSelector, labelSelector, keep } = this.#options;
    const listed = new Map<string, Kept>();
    let page: Page<Raw> | undefined;
    do {
      const query = { fieldSelector, labelSelector, limit: PAGE_SIZE, continue: page?.metadata.continue };
      page = await cluster.call<Page<Raw>>('GET', path, { query, signal: this.#interrupt.signal });
      for (const object of page.items) {
        const kept = keep(object);
        if (kept !== undefined) listed.set(keyOf(object), kept);
      }
    } while (page.metadata.continue);
    if (this.#lastFault !== undefined) log.info({ path, fieldSelector }, 'caught up');
    this.#lastFault = undefined;
    this.#lastContact = performance.now();
    this.#synced = this.#current = true;
    this.#replace(listed);
    return page.metadata.resourceVersion;
  }

  /** Resolves with the version to resume from. */
  async #watch(resourceVersion: string): Promise<string> {
    const { cluster, path, fieldSelector, labelSelector, keep, watchSeconds = WATCH_SECONDS } = this.#options;
    const timeoutSeconds = Math.ceil(watchSeconds * (0.75 + Math.random() / 4));
    const started = performance.now();
    const chunks = await cluster.stream(path, {
      query: { watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds, fieldSelector, labelSelector },
      timeoutMs: timeoutSeconds * 1250 + 1000,
      signal: this.#interrupt.signal,
    });
    // A last line that was cut off is dropped, and the next watch starts before it.
    for await (const lines of linesOf(chunks)) {
      for (const line of lines) {
        const event = JSON.parse(line) as WatchEvent<Raw>;
        if (event.type === 'ERROR') throw new ApiError(`watch ${path}`, event.object);
        this.#lastContact = performance.now();
        resourceVersion = event.object.metadata.resourceVersion ?? resourceVersion;
        if (event.type === 'BOOKMARK') continue;
        const changes = this.#set(keyOf(event.object), event.type === 'DELETED' ? undefined : keep(event.object));
        if (changes.length > 0) this.#announce(changes);
      }
    }
    if (performance.now() - started < SHORTEST_WATCH_MS) throw new Error('the watch ended at once');
    this.#lastContact = performance.now();
    this.#backoffMs = MIN_BACKOFF_MS;
    return resourceVersion;
  }

  /** In one step, so that nobody sees half of a list. */
  #replace(listed: ReadonlyMap<string, Kept>): void {
    const keys = new Set([...this.#items.keys(), ...listed.keys()]);
    this.#announce([...keys].flatMap((key) => this.#set(key, listed.get(key))));
  }

  #set(key: string, after: Kept | undefined): Change<Kept>[] {
    const before = this.#items.get(key);
    if (isDeepStrictEqual(before, after)) return [];
    if (after === undefined) this.#items.delete(key);
    else this.#items.set(key, after);
    return [{ key, before, after }];
  }

  #announce(changes: readonly Change<Kept>[]): void {
    const { log, path, onChange } = this.#options;
    try {
      if (!this.#closed) onChange(changes);
    } catch (error) {
      log.error({ path, error: describeFault(error) }, 'could not act on a change');
    }
  }
}
