import type { ServerResponse } from 'node:http';
import type { CallEvent } from '../api/record.ts';
import { MAX_ROUTE_LENGTH } from '../policy/mask-path.ts';

/** One line of `GET /calls` on the operator channel. */
export type LiveCall = CallEvent & { readonly sentPath?: string; readonly detail?: string };

/** A watcher this far behind misses calls until it has caught up. */
export const MAX_WATCHER_BACKLOG_BYTES = 1024 * 1024;

/** Calls as they finish, for operators who are watching. Nothing is kept for those who come later. */
export class LiveCalls {
  readonly #watchers = new Set<ServerResponse>();
  #lines = '';

  watch(response: ServerResponse): void {
    response.writeHead(200, { 'content-type': 'application/x-ndjson' }).flushHeaders();
    this.#watchers.add(response);
    response.on('close', () => this.#watchers.delete(response));
  }

  add(event: string, path: string | undefined, detail: string | undefined): void {
    if (this.#watchers.size === 0) return;
    const more = JSON.stringify({ sentPath: path?.slice(0, MAX_ROUTE_LENGTH), detail });
    this.#lines += more === '{}' ? `${event}\n` : `${event.slice(0, -1)},${more.slice(1)}\n`;
  }

  flush(): void {
    if (this.#lines === '') return;
    for (const watcher of this.#watchers) {
      if (watcher.writableLength <= MAX_WATCHER_BACKLOG_BYTES) watcher.write(this.#lines);
    }
    this.#lines = '';
  }
}
