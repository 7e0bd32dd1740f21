import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LiveCall } from '../audit/live-calls.ts';
import type { Replica } from '../operator/client.ts';
import { explain, type Seat } from './seat.ts';

/** How soon a replica that is new, or back after a restart, is followed. */
const LOOK_AGAIN_MS = 3000;

interface CallWatcher {
  call(call: LiveCall): void;
  /** Why some calls may be missing, or undefined once none are. */
  trouble(text: string | undefined): void;
}

/** Follows the live calls of every replica until `signal` aborts. Never rejects. */
export async function watchCalls(seat: Seat, watcher: CallWatcher, signal: AbortSignal): Promise<void> {
  const followed = new Set<string>();
  const follow = async (replica: Replica): Promise<void> => {
    const input = await replica.stream('/calls', { signal });
    followed.add(replica.name);
    void (async () => {
      for await (const line of createInterface({ input })) watcher.call(JSON.parse(line) as LiveCall);
    })()
      // A stream that breaks is dialled again below, and that reports the fault if it lasts.
      .catch(() => input.destroy())
      .finally(() => followed.delete(replica.name));
  };
  while (!signal.aborted) {
    try {
      const missing = (await seat.replicas()).filter(({ name }) => !followed.has(name));
      const failed = (await Promise.allSettled(missing.map(follow))).filter((one) => one.status === 'rejected');
      watcher.trouble(failed.map(({ reason }) => explain(reason)).join(' ') || undefined);
    } catch (error) {
      watcher.trouble(explain(error));
    }
    await sleep(LOOK_AGAIN_MS, undefined, { signal }).catch(() => undefined);
  }
}
