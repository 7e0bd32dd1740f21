import { Pace } from '../api/pace.ts';
import { Refusal } from '../api/refusal.ts';
import { Turns } from './turns.ts';

/** What an open connection and an open call are counted as, beside the bodies that they buffer. */
export const CONNECTION_BYTES = 24 * 1024;
export const CALL_BYTES = 8 * 1024;

/** What waits in buffers on both sides while a client is behind with its reading. */
export const BACKLOG_BYTES = 256 * 1024;

/** Each new host costs a certificate. A browser meets a few hundred in a burst. */
export const NEW_HOST_BURST = 400;
export const NEW_HOSTS_PER_SECOND = 20;
/** Look-ups share a few system threads, so one pod's slow names must not hold them all. */
export const CONCURRENT_LOOKUPS = 4;

/** What one caller's address holds of the gateway. */
export class Account {
  readonly #budget: Budget;
  readonly turns = new Turns();
  held = 0;
  readonly #hosts = new Pace(NEW_HOST_BURST, 1000 / NEW_HOSTS_PER_SECOND);
  #lookUps = 0;
  readonly #waiting = new Set<() => Promise<unknown>>();

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /**
   * A caller may hold as much as it leaves free. One alone gets half of the budget, two a third each, and so on: there
   * is always room for a caller that holds little. `leeway` stretches that for a call that is already under way.
   */
  take(bytes: number, leeway = 1): Refusal | undefined {
    const budget = this.#budget;
    if (this.held + bytes > leeway * (budget.free - bytes)) {
      return new Refusal(
        'agent-limit',
        "This pod's connections, calls and bodies fill its share of the gateway's memory.",
      );
    }
    this.held += bytes;
    budget.free -= bytes;
    return undefined;
  }

  give(bytes: number): void {
    this.held -= bytes;
    this.#budget.free += bytes;
  }

  takeCertificate(): Refusal | undefined {
    if (this.#hosts.admits(performance.now())) return undefined;
    return new Refusal('agent-limit', 'This pod names new hosts too quickly.', { retryAfterSeconds: 1 });
  }

  /** Calls `start` once this caller has a turn to look a name up. It gives the way to leave the queue before that. */
  queueLookUp(start: () => Promise<unknown>): () => void {
    this.#waiting.add(start);
    this.#nextLookUp();
    return () => this.#waiting.delete(start);
  }

  #nextLookUp(): void {
    const [start] = this.#waiting;
    if (!start || this.#lookUps >= CONCURRENT_LOOKUPS) return;
    this.#waiting.delete(start);
    this.#lookUps++;
    void start().finally(() => {
      this.#lookUps--;
      this.#nextLookUp();
    });
  }

  /** Forgetting it would give its caller nothing. */
  get blank(): boolean {
    return this.held === 0 && this.#hosts.waitMs(performance.now(), NEW_HOST_BURST) === 0;
  }
}

const SWEEP_MS = 60_000;

/** The memory that all callers share. */
export class Budget {
  free: number;
  readonly #accounts = new Map<string, Account>();

  constructor(bytes: number) {
    this.free = bytes;
    setInterval(() => {
      for (const [address, account] of this.#accounts) if (account.blank) this.#accounts.delete(address);
    }, SWEEP_MS).unref();
  }

  accountOf(address: string): Account {
    let account = this.#accounts.get(address);
    if (!account) this.#accounts.set(address, (account = new Account(this)));
    return account;
  }
}
