// node:test's mock timers ignore `refresh`, on which every limit of silence rests, in undici as in our own code.
import assert from 'node:assert/strict';
import { syncBuiltinESMExports } from 'node:module';
import type { TestContext } from 'node:test';
import promised from 'node:timers/promises';
import undiciTimers from 'undici/lib/util/timers.js';

const { setTimeout: realSleep, setImmediate: turn } = promised;
const realClear = clearTimeout;

/** `eventually` for a clock that stands still. */
export async function until<T>(check: () => T | Promise<T>) {
  for (let tries = 0; tries < 30_000; tries++) {
    const value = await check();
    if (value) return value;
    await realSleep(2);
  }
  throw new Error(`Never true: ${check.toString()}`);
}

/** Gives what was there before. */
function replace(parts: [owner: object, members: object][]): typeof parts {
  undiciTimers.reset();
  const before = parts.map(([owner, members]) => {
    const old = Object.fromEntries(Object.keys(members).map((name) => [name, owner[name]]));
    return [Object.assign(owner, members), old] as [object, object];
  });
  syncBuiltinESMExports();
  return before;
}

/** Until the test ends, time passes only when it says so. Sockets and files go on working. */
export function stopClock(t: TestContext) {
  const epoch = Date.now();
  let now = 1;
  const due = new Map<{ fire(): void }, number>();
  function schedule(repeats: boolean, callback: (...args: unknown[]) => void, ms = 1, ...args: unknown[]) {
    const timer = {
      ref: () => timer,
      unref: () => timer,
      refresh: () => (due.set(timer, now + Math.max(ms, 1)), timer),
      fire() {
        if (repeats) timer.refresh();
        else due.delete(timer);
        callback(...args);
      },
    };
    return timer.refresh();
  }
  function timeout(ms: number) {
    const controller = new AbortController();
    schedule(false, () => controller.abort(), ms);
    return controller.signal;
  }
  const sleep = (ms: number, value: unknown, { signal }: { signal?: AbortSignal } = {}) =>
    new Promise((resolve, reject) => {
      if (ms === 0) resolve(value);
      else schedule(false, resolve, ms, value);
      signal?.addEventListener('abort', () => reject(signal.reason));
    });
  const clear = (timer) => due.delete(timer) || realClear(timer);

  const [timeoutOf, intervalOf] = [schedule.bind(undefined, false), schedule.bind(undefined, true)];
  const real = replace([
    [globalThis, { setTimeout: timeoutOf, setInterval: intervalOf, clearTimeout: clear, clearInterval: clear }],
    [performance, { now: () => now }],
    [Date, { now: () => epoch + now }],
    [AbortSignal, { timeout }],
    [promised, { setTimeout: sleep }],
  ]);
  t.after(() => replace(real));

  /** Fires the timers that fall due, in order, and lets what each one starts run before the next. */
  async function pass(ms: number) {
    const end = now + ms;
    for (;;) {
      await turn();
      const [[timer, at] = []] = [...due].sort((a, b) => a[1] - b[1]);
      if (!timer || at > end) break;
      now = at;
      timer.fire();
    }
    now = end;
  }

  /** Asserts that `waiting` is still open just before `limitMs`, and gives what it has come to `slackMs` after. */
  async function endAt(limitMs: number, waiting: Promise<any>, slackMs = 0) {
    let open = true;
    const end = waiting.catch((error) => error).finally(() => (open = false));
    await pass(limitMs - 1);
    // Time for an early end to show. No outcome depends on it otherwise.
    await realSleep(10);
    assert.ok(open, `it ended before ${limitMs} ms`);
    await pass(1 + slackMs);
    await until(() => !open);
    return end;
  }

  return { pass, endAt };
}
