// A mixed load in which every call has its own path, and the audit that holds it against the upstream and the sealed log.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../support/eventually.ts';
import { type Answer, Caller, type Plan } from './caller.ts';
import type { Pod } from './fleet.ts';
import { answerTo, type Shop } from './shop.ts';

export interface Made extends Plan {
  /** Policy allows it. */
  readonly allowed: boolean;
  readonly conduct: string;
  /** It is allowed, and neither end misbehaves. */
  readonly sound: boolean;
  answer?: Answer;
  error?: string;
}

const WAYS = ['h1', 'h2', 'tool', 'ws'] as const;
const PAYMENT = { method: 'POST', body: '{"amount":100}' };
/** Too large to be held, so it is streamed. */
const UPLOAD = { method: 'PUT', body: JSON.stringify({ text: 'x'.repeat(100_000) }) };
const ORDINARY = [
  {},
  PAYMENT,
  UPLOAD,
  { conduct: 'large' },
  { area: 'closed', allowed: false },
  { ...PAYMENT, body: '{"amount":101}', allowed: false },
  {},
];
export const UPSTREAM_FAULTS = ['reset', 'cut', 'short', 'long', 'stall'].flatMap((conduct) => [
  { conduct },
  { ...PAYMENT, conduct },
]);
export const CLIENT_FAULTS = ['trickle', 'vanish']
  .map((manner) => ({ ...PAYMENT, manner }))
  .concat({ ...UPLOAD, manner: 'vanish' });

let serial = 0;

export interface LoadOptions {
  /** Kinds of call beside the ordinary ones. */
  more?: object[];
  /** Each lane's rest between calls. */
  pauseMs?: number;
  /** It ends by itself after this long. */
  limitMs?: number;
}

/** One lane for each pod and way. A pod whose service account is not `default` is granted nothing. */
export function startLoad(shop: Shop, pods: Pod[], { more = [], pauseMs = 10, limitMs = 180_000 }: LoadOptions = {}) {
  const calls: Made[] = [];
  const rounds: number[] = [];
  let until = performance.now() + limitMs;

  async function lane(pod: Pod, way: Plan['way'], index: number): Promise<void> {
    const caller = new Caller(pod);
    const granted = pod.object.spec.serviceAccountName === 'default';
    const kinds: any[] = [...ORDINARY, ...more].filter((kind: any) =>
      way === 'ws' ? !kind.method && !kind.conduct : way !== 'tool' || !kind.manner,
    );
    const origins = way === 'ws' ? shop.origins.slice(0, 1) : shop.origins;
    const round = origins.flatMap((origin) => kinds.map((kind) => ({ ...kind, origin })));
    for (let turn = 0; performance.now() < until; turn++) {
      rounds[index] = turn / round.length;
      const { area = 'open', conduct = 'plain', allowed = true, ...kind } = round[turn % round.length];
      const path = `/${area}/${serial++}/${conduct}`;
      const sound = granted && allowed && area === 'open' && /plain|large/.test(conduct) && kind.manner !== 'vanish';
      const made: Made = { way, method: 'GET', ...kind, path, conduct, allowed: granted && allowed, sound };
      const leaving = new AbortController();
      if (conduct === 'stall') shop.waiting.set(path, () => setTimeout(() => leaving.abort(), 50));
      await caller.call(made, leaving).then(
        (answer) => (made.answer = answer),
        (error) => (made.error = error.message),
      );
      shop.waiting.delete(path);
      calls.push(made);
      await sleep(granted ? pauseMs : 10 * pauseMs);
    }
    caller.close();
  }

  const lanes = pods.flatMap((pod, at) => WAYS.map((way, offset) => lane(pod, way, at * WAYS.length + offset)));
  return {
    /** Those that have ended. */
    calls,
    /** Waits until each lane has begun and ended every kind of call from now on. */
    async round(): Promise<void> {
      const from = [...rounds];
      await eventually(() => rounds.every((now, at) => now > from[at] + 1.01), { timeoutMs: 120_000 });
    },
    async stop(): Promise<Made[]> {
      until = 0;
      await Promise.all(lanes);
      return calls;
    },
  };
}

export const verdictOf = ({ answer, error }: Made): string =>
  answer?.reason ?? (answer?.body === undefined ? `broken: ${error ?? 'in the body'}` : `${answer.status}`);

/** The distinct ends that the sound calls among these met. */
export const soundVerdicts = (calls: Made[]): string[] =>
  [...new Set(calls.filter(({ sound }) => sound).map(verdictOf))].sort();

/** What holds whatever fails. After a `crash`, only what the upstream saw must be on record, and may lack an outcome. */
export function assertAccounted(calls: Made[], shop: Shop, sealed: any[], crash = false): void {
  const records = Map.groupBy(sealed, ({ path }) => path);
  for (const call of calls) {
    const { path, method, answer, conduct } = call;
    const { count, whole } = shop.arrivals.get(path) ?? { count: 0, whole: 0 };
    const [record, ...others] = records.get(path) ?? [];
    const must = (holds: unknown, what: string): void => {
      if (holds) return;
      const shown = {
        ...call,
        body: undefined,
        answer: { ...answer, body: answer?.body?.slice(0, 300) },
        count,
        record,
      };
      assert.fail(`Not so: ${what}. ${JSON.stringify(shown)}`);
    };
    must(call.allowed || (count === 0 && answer?.status !== 200), 'what policy refuses is not sent');
    must(count <= (method === 'GET' ? 2 : 1), 'only a safe call is repeated, and only once');
    must(count === 0 || record?.decided, 'what was sent has its decision');
    must(others.length === 0, 'a call has one record');
    must(call.manner !== 'vanish' || whole === 0, 'half an upload does not look whole');
    if (crash) continue;
    must(record?.outcome && record.reason !== 'internal-error', 'a call has an outcome');
    must(count === 0 || record.sent, 'what the upstream saw is recorded as sent');
    must(!answer?.reason || answer.reason === record.reason, 'the agent and the log have one reason');
    if (answer?.status !== 200 || answer.body === undefined) continue;
    must(
      answer.body === answerTo(path) && /plain|large|long/.test(conduct),
      "a whole answer is this call's own, and all of it",
    );
  }
  assert.equal(shop.strays(), 0, 'nothing is dialled outside networks');
}
