// Preloaded into the gateway. On SIGUSR2 it collects garbage, and logs what is left.
import { createHook } from 'node:async_hooks';
import { readdirSync, writeSync } from 'node:fs';

// process.getActiveResourcesInfo leaves out unreferenced timers, which nearly all of the gateway's are.
const timers = new Map<number, WeakRef<any>>();
createHook({
  init: (id, type, _cause, timer) => type === 'Timeout' && timers.set(id, new WeakRef(timer)),
  destroy: (id) => void timers.delete(id),
  trackPromises: false,
} as any).enable();

process.on('SIGUSR2', () => {
  globalThis.gc?.();
  const { heapUsed, external, rss } = process.memoryUsage();
  const [heapMib, buffersMib, residentMib] = [heapUsed, external, rss].map((bytes) => bytes / 2 ** 20);
  const longTimers = [...timers.values()].filter((timer) => timer.deref()?._idleTimeout > 60_000).length;
  const gauges = {
    heapMib,
    buffersMib,
    residentMib,
    descriptors: readdirSync('/dev/fd').length,
    timers: timers.size,
    longTimers,
  };
  writeSync(2, `${JSON.stringify({ gauges })}\n`);
});
