import type { Log } from '../api/log.ts';
import { Refusal } from '../api/refusal.ts';
import { errorMessage } from '../api/text.ts';
import { isoTime, type OutageRecord } from './records.ts';

/** A batch this long is written at once. It bounds the pause for one write, and the cost of each try at a full disk. */
export const BATCH_LENGTH = 256 * 1024;

/** Records that wait in memory for a disk that is full: some ten thousand outcomes. Further ones are only counted. */
export const MAX_BACKLOG_LENGTH = 8 * 1024 * 1024;

const UNAVAILABLE = new Refusal('audit-unavailable', 'The audit log cannot be written, so the call was not sent.');

interface BatchTarget {
  /** Returns once the lines have reached the operating system, or throws and has written none. */
  append(lines: string, count: number): void;
  sync(): Promise<void>;
}

type Waiters = PromiseWithResolvers<Refusal | undefined>;

/** Gathers records into batches. All decisions that are made in a row share one write and one promise. */
export class Batcher {
  /** Failed writes and syncs, and records that were given up. */
  failures = 0;
  lost = 0;
  readonly #target: BatchTarget;
  readonly #log: Log;
  #decisions = '';
  #decisionCount = 0;
  #written: Waiters | undefined;
  #durable: Waiters | undefined;
  /** Records that nobody waits for. They leave with the next decision, or at the next `flush`. */
  #others = '';
  #otherCount = 0;
  readonly #backlog: { lines: string; count: number }[] = [];
  #backlogLength = 0;
  #outage: { since: number; error: string; lostBefore: number } | undefined;
  /** Written, and waiting for the next sync to start. */
  #unsynced: Waiters[] = [];
  #syncing = false;

  constructor(target: BatchTarget, log: Log) {
    this.#target = target;
    this.#log = log;
  }

  get failing(): boolean {
    return this.#outage !== undefined;
  }

  get backlogLength(): number {
    return this.#backlogLength;
  }

  decide(line: string, durable: boolean): Promise<Refusal | undefined> {
    if (this.#decisionCount++ === 0) process.nextTick(this.#flushDecisions);
    this.#decisions += line;
    const { promise } = durable
      ? (this.#durable ??= Promise.withResolvers())
      : (this.#written ??= Promise.withResolvers());
    if (this.#decisions.length > BATCH_LENGTH) this.flush();
    return promise;
  }

  add(line: string): void {
    this.#others += line;
    this.#otherCount++;
    if (this.#others.length > BATCH_LENGTH) this.flush();
  }

  flush(): void {
    const written = this.#written;
    const durable = this.#durable;
    try {
      if (this.#outage) this.#catchUp(this.#outage);
      const count = this.#decisionCount + this.#otherCount;
      // Decisions first: a client may have left while its decision waited.
      if (count > 0) this.#target.append(this.#decisions + this.#others, count);
      written?.resolve(undefined);
      if (durable) this.#unsynced.push(durable);
      if (durable && !this.#syncing) void this.#sync();
    } catch (error) {
      this.fail(error);
      this.#keepOthers();
      written?.resolve(UNAVAILABLE);
      durable?.resolve(UNAVAILABLE);
    }
    this.#decisions = this.#others = '';
    this.#decisionCount = this.#otherCount = 0;
    this.#written = this.#durable = undefined;
  }

  /** Notes that the disk failed. The outage lasts until its own record can be written. */
  fail(error: unknown): void {
    this.failures++;
    if (this.#outage) return;
    this.#outage = { since: Date.now(), error: errorMessage(error), lostBefore: this.lost };
    this.#log.error({ error: this.#outage.error }, 'the audit log cannot be written: no call is sent until it can');
  }

  readonly #flushDecisions = (): void => {
    if (this.#decisionCount > 0) this.flush();
  };

  #keepOthers(): void {
    if (this.#backlogLength + this.#others.length > MAX_BACKLOG_LENGTH) this.lost += this.#otherCount;
    else if (this.#otherCount > 0) {
      this.#backlog.push({ lines: this.#others, count: this.#otherCount });
      this.#backlogLength += this.#others.length;
    }
  }

  #catchUp({ since, error, lostBefore }: { since: number; error: string; lostBefore: number }): void {
    for (let next = this.#backlog[0]; next; next = this.#backlog[0]) {
      this.#target.append(next.lines, next.count);
      this.#backlogLength -= next.lines.length;
      this.#backlog.shift();
    }
    const lost = this.lost - lostBefore;
    const record: OutageRecord = { type: 'outage', time: isoTime(since), until: isoTime(Date.now()), error, lost };
    this.#target.append(`${JSON.stringify(record)}\n`, 1);
    this.#outage = undefined;
    this.#log.info({ lost }, 'the audit log is being written again');
  }

  /** One sync at a time serves all who were written before it began. */
  async #sync(): Promise<void> {
    this.#syncing = true;
    while (this.#unsynced.length > 0) {
      const waiters = this.#unsynced.splice(0);
      let refusal: Refusal | undefined;
      try {
        await this.#target.sync();
      } catch (error) {
        this.fail(error);
        refusal = UNAVAILABLE;
      }
      for (const { resolve } of waiters) resolve(refusal);
    }
    this.#syncing = false;
  }
}
