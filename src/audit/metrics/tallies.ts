import type { CallFacts, CallResult } from '../../api/record.ts';

/** Series in each labelled metric. Calls past this are counted under `OVERFLOW`, with their outcome and reason intact. */
export const MAX_SERIES = 5000;

/** No Kubernetes object can have this name. */
export const OVERFLOW = '_other';

/** A series that has not moved for this long is dropped, so that short-lived namespaces do not use up the room. */
export const SERIES_IDLE_MS = 24 * 3_600_000;

/** Upper bounds in seconds. Judging takes microseconds, and a model may think for minutes before its status line. */
const DECISION_BOUNDS = [0.00001, 0.000025, 0.00005, 0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25];
const UPSTREAM_BOUNDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300];

/** A counter whose series are keyed by their label values, joined by spaces. */
export class Tally {
  readonly #series = new Map<string, { value: number; seen: number; seenAt: number }>();

  /** `bounded` comes from closed sets. `named` holds the names of objects, and `overflow` stands for it if need be. */
  add(bounded: string, named: string, overflow: string, amount: number): void {
    const key = `${bounded} ${named}`;
    const series = this.#series.get(key);
    if (series) series.value += amount;
    else if (this.#series.size >= MAX_SERIES && named !== overflow) this.add(bounded, overflow, overflow, amount);
    else this.#series.set(key, { value: amount, seen: Number.NaN, seenAt: 0 });
  }

  *collect(now: number): Generator<[labels: string[], value: number]> {
    for (const [key, series] of this.#series) {
      if (series.value !== series.seen) Object.assign(series, { seen: series.value, seenAt: now });
      if (now - series.seenAt > SERIES_IDLE_MS) this.#series.delete(key);
      else yield [key.split(' '), series.value];
    }
  }
}

export class Distribution {
  readonly bounds: readonly number[];
  /** For each bound, and one more for what is above them all. Not cumulative. */
  readonly counts: Float64Array;
  sum = 0;

  constructor(bounds: readonly number[]) {
    this.bounds = bounds;
    this.counts = new Float64Array(bounds.length + 1);
  }

  add(seconds: number): void {
    let at = 0;
    while (at < this.bounds.length && seconds > (this.bounds[at] as number)) at++;
    (this.counts[at] as number)++;
    this.sum += seconds;
  }
}

const OVERFLOW_2 = `${OVERFLOW} ${OVERFLOW}`;
const OVERFLOW_3 = `${OVERFLOW_2} ${OVERFLOW}`;

/** Plain numbers, read at each scrape. Labels name Kubernetes objects or come from closed sets: never from a request. */
export class CallTallies {
  /** Outcome, reason, namespace, permission, credential. */
  readonly calls = new Tally();
  /** Reason, namespace, service account. */
  readonly refusals = new Tally();
  /** Verdict, namespace. */
  readonly observed = new Tally();
  readonly decision = new Distribution(DECISION_BOUNDS);
  readonly upstream = new Distribution(UPSTREAM_BOUNDS);
  requestBytes = 0;
  responseBytes = 0;

  add(facts: CallFacts, result: CallResult): void {
    const { namespace = '', serviceAccount = '', permission = '', credential = '' } = facts;
    const { outcome, reason = '' } = result;
    this.calls.add(`${outcome} ${reason}`, `${namespace} ${permission} ${credential}`, OVERFLOW_3, 1);
    // Each git client is challenged once, which is a handshake and no sign of trouble.
    if ((outcome === 'policy-denied' && reason !== 'proxy-auth-required') || outcome === 'human-denied') {
      this.refusals.add(reason, `${namespace} ${serviceAccount}`, OVERFLOW_2, 1);
    }
    if (facts.observed !== undefined) this.observed.add(facts.observed, namespace, OVERFLOW, 1);
    this.decision.add(result.decisionMs / 1000);
    if (result.upstreamMs !== undefined) this.upstream.add(result.upstreamMs / 1000);
    this.requestBytes += result.requestBytes;
    this.responseBytes += result.responseBytes;
  }
}
