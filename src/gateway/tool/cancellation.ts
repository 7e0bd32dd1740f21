import { z } from 'zod';

const requestId = z.union([z.string(), z.number()]);
const cancellation = z.object({ method: z.literal('notifications/cancelled'), params: z.object({ requestId }) });

export type RequestId = z.infer<typeof requestId>;

/**
 * The MCP calls under way. A client cancels one with a message of its own and leaves the call's connection open, so
 * without this a held call would still go out on a later yes.
 */
export class Cancellations {
  readonly #open = new Map<string, Set<() => void>>();

  /** Runs `call`, whose signal aborts if this client cancels this id meanwhile. */
  async during<T>(client: string, id: RequestId, call: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const key = JSON.stringify([client, id]);
    const cancelled = new AbortController();
    const cancel = (): void => cancelled.abort();
    const twins = this.#open.get(key) ?? new Set();
    this.#open.set(key, twins.add(cancel));
    try {
      return await call(cancelled.signal);
    } finally {
      twins.delete(cancel);
      if (twins.size === 0) this.#open.delete(key);
    }
  }

  /** `body` is one JSON-RPC message of any kind, or a batch. */
  hear(client: string, body: unknown): void {
    for (const message of [body].flat()) {
      const id = cancellation.safeParse(message).data?.params.requestId;
      if (id !== undefined) for (const cancel of this.#open.get(JSON.stringify([client, id])) ?? []) cancel();
    }
  }
}
