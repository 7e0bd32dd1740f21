import { REASONS } from '../api/reasons.ts';
import type { CallFacts, CallResult } from '../api/record.ts';
import type { Refusal } from '../api/refusal.ts';
import type { Origin } from '../policy/origin.ts';
import type { Resolution } from '../upstream/resolver.ts';
import type { Progress } from '../upstream/transfer.ts';
import type { Upstreams } from '../upstream/upstreams.ts';
import { type Account, BACKLOG_BYTES } from './budget.ts';
import type { Exchange } from './exchange.ts';
import { newFacts, noteRefusal } from './facts.ts';
import type { GuardedSink } from './guard/guard.ts';
import { CLIENT_GONE, Intake } from './intake.ts';
import { refusalDocument } from './refusal-document.ts';
import type { Listed } from './roster.ts';
import type { Verdict } from './verdict.ts';

/** One call, from its arrival to its outcome. Whatever ends it first is its only outcome. */
export class Call implements Progress, Listed {
  slot = -1;
  readonly exchange: Exchange;
  readonly account: Account;
  readonly intake: Intake;
  readonly facts: CallFacts;
  ended = false;
  sent = false;
  responseBytes = 0;
  /** Set once it may go, and renewed when the policy changes. */
  verdict: Verdict | undefined;
  /** Gives back what it took from rate limits. */
  refund: (() => void) | undefined;
  sink: GuardedSink | undefined;
  /** What the call is waiting on, which is told when the call is stopped. */
  work: { cancel(): void } | undefined;
  readonly #onEnd: (call: Call, result: CallResult) => void;
  readonly #began = performance.now();
  #status: number | undefined;
  #behind = false;
  #waitedMs = 0;
  #decisionMs: number | undefined;
  #sentAt = 0;
  #upstreamMs: number | undefined;

  constructor(exchange: Exchange, account: Account, onEnd: (call: Call, result: CallResult) => void) {
    this.exchange = exchange;
    this.account = account;
    this.intake = new Intake(exchange.openBody, exchange.request.bodyLength, account);
    this.facts = newFacts(exchange.door, exchange.caller.address);
    this.#onEnd = onEnd;
  }

  /** Judging starts now. Until here the call only waited. */
  begin(): void {
    this.#waitedMs = performance.now() - this.#began;
  }

  /** Waits without counting the time as spent on judging. */
  async wait<T>(promise: Promise<T>): Promise<T> {
    const from = performance.now();
    const value = await promise;
    this.#waitedMs += performance.now() - from;
    return value;
  }

  lookUp(origin: Origin, upstreams: Upstreams): Promise<Resolution> {
    const { promise, resolve } = Promise.withResolvers<Resolution>();
    const start = (): Promise<void> =>
      Promise.resolve(upstreams.known(origin) ?? upstreams.lookUp(origin)).then(resolve);
    if (this.ended) resolve(CLIENT_GONE);
    // Joining a look-up that is under way takes no turn.
    else if (upstreams.isLookingUp(origin)) void start();
    else {
      const leave = this.account.queueLookUp(start);
      const cancel = (): void => {
        leave();
        resolve(CLIENT_GONE);
      };
      this.work = { cancel };
    }
    return this.wait(promise);
  }

  decided(): number {
    return (this.#decisionMs ??= performance.now() - this.#began - this.#waitedMs);
  }

  sending(address: string): void {
    this.sent = true;
    this.#sentAt = performance.now();
    if (!this.facts.resolvedByProxy) this.facts.address = address;
  }

  /** The agent has been given this status. */
  answered(status: number): void {
    this.#status = status;
    this.#upstreamMs = performance.now() - this.#sentAt;
  }

  /** The agent reads more slowly than the upstream writes, so buffers fill. */
  behind(): void {
    if (this.#behind || this.ended) return;
    const refusal = this.account.take(BACKLOG_BYTES, 3);
    if (refusal) this.stop(refusal);
    else this.#behind = true;
  }

  caughtUp(): void {
    if (this.#behind) this.account.give(BACKLOG_BYTES);
    this.#behind = false;
  }

  /** The upstream's answer has been passed on whole. */
  complete(): void {
    if (this.ended) return;
    this.ended = true;
    this.#report(undefined);
  }

  stop(refusal: Refusal): void {
    if (this.ended) return;
    this.ended = true;
    try {
      this.work?.cancel();
      noteRefusal(this.facts, refusal);
      if (refusal === CLIENT_GONE) return;
      const { reply } = this.exchange;
      const document = refusalDocument(refusal, this.facts.callId, this.sent);
      if (this.#status === undefined) this.#status = reply.refuse(document, this.intake.bytes);
      else reply.abort(document);
    } finally {
      this.#report(refusal);
    }
  }

  #report(refusal: Refusal | undefined): void {
    const status = this.#status;
    this.intake.release();
    this.caughtUp();
    this.#onEnd(this, {
      outcome: refusal ? REASONS[refusal.reason].outcome : (status ?? 0) >= 400 ? 'upstream-rejected' : 'completed',
      reason: refusal?.reason,
      detail: refusal?.detail,
      status,
      sent: this.sent,
      durationMs: performance.now() - this.#began,
      decisionMs: this.decided(),
      upstreamMs: this.#upstreamMs,
      requestBytes: this.intake.size,
      responseBytes: this.responseBytes,
    });
  }
}
