import type { Writable } from 'node:stream';
import type { CallFacts, CallResult } from '../api/record.ts';
import type { Refusal } from '../api/refusal.ts';
import { EventStream } from './event-stream.ts';
import { LiveCalls } from './live-calls.ts';
import { formatHead } from './log/checkpoint.ts';
import { CallTallies } from './metrics/tallies.ts';
import type { Recorder } from './recorder.ts';
import { eventJson, eventStart, isoTime, sealedLine } from './records.ts';
import { RefusalBudget } from './refusal-budget.ts';
import { SealedLog, type SealedLogOptions } from './sealed-log.ts';

/** How long outcomes and events wait for company. A kill loses the outcomes of this long, and never a decision. */
export const LINGER_MS = 10;

/** How long a record may stay unsigned. Each checkpoint costs a sync, and a line in the event stream. */
export const CHECKPOINT_MS = 5000;

const ENDED_AT_ONCE = 128;

export interface AuditOptions extends Omit<SealedLogOptions, 'publish'> {
  /** Where events go. */
  readonly out: Writable;
}

/** Hands each call to the sealed log, the event stream, watchers and the metrics. */
export class Audit implements Recorder {
  readonly sealed: SealedLog;
  readonly events: EventStream;
  readonly live = new LiveCalls();
  readonly tallies = new CallTallies();
  readonly budget = new RefusalBudget();
  readonly #ended: [CallFacts, CallResult][] = [];
  readonly #linger = setTimeout(() => this.#flush(), LINGER_MS).unref();
  readonly #checkpoints = setInterval(() => void this.checkpoint(), CHECKPOINT_MS).unref();
  #lingering = true;

  static async open({ out, ...options }: AuditOptions): Promise<Audit> {
    const events = new EventStream(out, options.log);
    const sealed = await SealedLog.open({
      ...options,
      publish(head) {
        const { records } = head;
        events.add(JSON.stringify({ event: 'checkpoint', time: isoTime(Date.now()), records, head: formatHead(head) }));
        events.flush();
      },
    });
    return new Audit(sealed, events);
  }

  private constructor(sealed: SealedLog, events: EventStream) {
    this.sealed = sealed;
    this.events = events;
  }

  decided(facts: CallFacts, durable: boolean): Promise<Refusal | undefined> {
    const start = eventStart(facts);
    facts.recorded = start;
    return this.sealed.batcher.decide(sealedLine('decision', eventJson(start, facts), facts), durable);
  }

  finished(facts: CallFacts, result: CallResult): void {
    if (this.#ended.push([facts, result]) >= ENDED_AT_ONCE) this.catchUp();
    if (this.#lingering) return;
    this.#lingering = true;
    this.#linger.refresh();
  }

  /** Takes in the calls that have ended. Many in a row cost half of what they do one by one. */
  catchUp(): void {
    for (const [facts, result] of this.#ended.splice(0)) this.#record(facts, result);
  }

  #record(facts: CallFacts, result: CallResult): void {
    const { reason, detail } = result;
    const start = facts.recorded;
    // A refusal may add facts of its own, such as the rule that it came from.
    const event = eventJson(start !== undefined && reason === undefined ? start : eventStart(facts), facts, result);
    const line = sealedLine('outcome', event, facts, detail);
    const decided = start !== undefined && reason !== 'audit-unavailable';
    if (decided || result.sent || reason === undefined || this.budget.admits(facts, reason, line.length)) {
      this.sealed.batcher.add(line);
    }
    this.events.add(event);
    this.live.add(event, facts.path, detail);
    this.tallies.add(facts, result);
  }

  /** Resolves once all that is known so far is signed and on the disk, or that has failed and been reported. */
  checkpoint(): Promise<void> {
    this.#settle();
    return this.sealed.maintain();
  }

  async close(): Promise<void> {
    clearTimeout(this.#linger);
    clearInterval(this.#checkpoints);
    this.#settle();
    await this.sealed.close();
    await this.events.close();
  }

  #settle(): void {
    this.catchUp();
    for (const counts of this.budget.takeCounts()) this.sealed.batcher.add(`${JSON.stringify(counts)}\n`);
    this.#flush();
  }

  #flush(): void {
    this.#lingering = false;
    this.catchUp();
    this.sealed.batcher.flush();
    this.events.flush();
    this.live.flush();
  }
}
