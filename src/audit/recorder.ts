import type { CallFacts, CallResult } from '../api/record.ts';
import type { Refusal } from '../api/refusal.ts';

/** What the pipeline tells the audit log, the event stream and the metrics. */
export interface Recorder {
  /**
   * Called before anything is sent. Resolves once the record has reached the operating system or, if `durable`, the
   * disk; with a refusal if it could not be written.
   */
  decided(facts: CallFacts, durable: boolean): Promise<Refusal | undefined>;
  /**
   * Called exactly once for every call, whether or not `decided` was. Never throws. Unless the call ends in a refusal,
   * only `address`, `digest` and `observed` may have changed since `decided`.
   */
  finished(facts: CallFacts, result: CallResult): void;
}
