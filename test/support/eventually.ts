import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `check` returns something truthy, and gives that. A throw counts as "not yet", and explains a timeout. */
export async function eventually<T>(check: () => T | Promise<T>, { timeoutMs = 30_000, intervalMs = 20 } = {}) {
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    let cause;
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
    if (Date.now() > deadline) throw new Error(`Not true within ${timeoutMs} ms: ${check.toString()}`, { cause });
    await sleep(intervalMs);
  }
}
