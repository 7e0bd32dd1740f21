import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { Refusal } from '../api/refusal.ts';
import { errorMessage } from '../api/text.ts';
import { abandoned, denied, expired, pending, unavailable, voided, withdrawn } from './answers.ts';
import type { Approver, Ask, Granted } from './approver.ts';
import { Filing, type Lifetimes } from './filing.ts';
import { HeldRequests } from './held.ts';
import type { Ledger } from './ledger.ts';
import { endOf, idOf, stateAt, wasApproved } from './lifecycle.ts';
import { type Question, questionsOf } from './question.ts';

/** Each lost write shows a step that another writer took, and an approval has only a few. */
const MAX_LOST_WRITES = 8;
/** The policy can arrive a moment before the approvals do. */
const SYNC_WAIT_MS = 2000;

interface DeskOptions {
  readonly ledger: Ledger;
  readonly lifetimes: Lifetimes;
  /** Called once for each new card, on the replica that made it. */
  readonly onCard: (approval: Approval) => void;
  readonly log: Log;
  readonly now: () => number;
}

/** Puts calls to people, holds them meanwhile, and sees that a yes is used once. */
export class Desk implements Approver {
  readonly held = new HeldRequests();
  readonly #options: DeskOptions;
  readonly #ledger: Ledger;
  readonly #filing: Filing;
  /** Emits an approval's id when it changes. */
  readonly #changes = new EventEmitter().setMaxListeners(0);
  readonly #turns = new Map<string, Promise<unknown>>();
  #synced = false;

  constructor(options: DeskOptions) {
    this.#options = options;
    this.#ledger = options.ledger;
    this.#filing = new Filing(options.ledger, options.lifetimes);
    void options.ledger.synced.then(() => (this.#synced = true));
    options.ledger.onChange((approval, present) => {
      if (!present || approval.status.state !== 'Pending') this.held.drop(idOf(approval));
      this.#changes.emit(idOf(approval));
    });
  }

  async obtain(ask: Ask): Promise<Granted | Refusal> {
    // Without the whole list, a standing denial could be missed.
    if (!this.#synced) await Promise.race([this.#ledger.synced, sleep(SYNC_WAIT_MS, undefined, { ref: false })]);
    if (!this.#synced) return unavailable('The gateway has not read its approvals yet.');
    if (ask.signal.aborted) return abandoned(ask.signal, undefined);
    const deadline = this.#options.now() + ask.waitMs;
    const questions = questionsOf(ask);
    const approvals: Approval[] = [];
    for (const question of questions) {
      const found = await this.#inTurn(question, () => this.#find(question));
      if (found instanceof Refusal) return found;
      approvals.push(found);
    }
    const granted = await this.#hold(ask, questions, approvals, deadline);
    if (granted instanceof Refusal) return granted;
    return {
      approval: granted.map(({ metadata }) => metadata.name).join(','),
      approver: [...new Set(granted.map(({ status }) => status.decidedBy))].join(','),
      consume: async () => {
        for (const [at, question] of questions.entries()) {
          const refusal = await this.#inTurn(question, () => this.#use(question, granted[at] as Approval));
          if (refusal) return refusal;
        }
        return undefined;
      },
    };
  }

  /** Calls with one key take turns, so that fifty repeats cost the store one write. */
  async #inTurn<T>({ key }: Question, task: () => Promise<T>): Promise<T | Refusal> {
    const before = this.#turns.get(key);
    const turn = (async () => {
      const outcome = await before;
      // Waiting out one timeout after another would hold the last in line for minutes.
      return outcome instanceof Refusal && outcome.reason === 'approval-unavailable' ? outcome : task();
    })().catch((error: unknown) => {
      this.#options.log.error({ error: errorMessage(error) }, 'cannot write an approval');
      return unavailable('The gateway could not make sure that the approval was recorded.');
    });
    this.#turns.set(key, turn);
    const result = await turn;
    if (this.#turns.get(key) === turn) this.#turns.delete(key);
    return result;
  }

  /** The approval that is pending or given for this question, filed now if there is none. */
  async #find(question: Question): Promise<Approval | Refusal> {
    for (let lost = 0; lost < MAX_LOST_WRITES; lost++) {
      const now = this.#options.now();
      const latest = this.#ledger.latest(question.namespace, question.key);
      if (latest) {
        const state = stateAt(latest, now);
        if (state === 'Pending' || state === 'Approved') return latest;
        if (state === 'Denied' && now < endOf(latest)) return denied(latest);
        // A session that has run its course is no news to the agent, so it is asked for again at once.
        const news = !latest.status.reported && !(question.scope === 'Session' && wasApproved(latest));
        if (state === 'Expired' && news) return this.#reportExpiry(latest);
      }
      const filed = await this.#filing.file(question, latest, now);
      if (filed === undefined) continue;
      if (!(filed instanceof Refusal)) this.#options.onCard(filed);
      return filed;
    }
    return unavailable('The name for this approval is taken by another object.');
  }

  /** The agent hears once that time ran out. Its next try then gets a new card. */
  async #reportExpiry(approval: Approval): Promise<Refusal> {
    for (let lost = 0; lost < MAX_LOST_WRITES; lost++) {
      const current = this.#ledger.get(approval.metadata);
      if (!current || current.status.reported || stateAt(current, this.#options.now()) !== 'Expired') break;
      await this.#ledger.change(current, { state: 'Expired', reported: true });
    }
    return expired(approval);
  }

  /** Waits until every approval is given, one is refused, the wait is over or the agent leaves. */
  async #hold(ask: Ask, questions: Question[], approvals: Approval[], deadline: number): Promise<Approval[] | Refusal> {
    for (;;) {
      const now = this.#options.now();
      const current: Approval[] = [];
      for (const [at, approval] of approvals.entries()) {
        const fresh = this.#ledger.get(approval.metadata);
        if (!fresh) return withdrawn(approval);
        const state = stateAt(fresh, now);
        if (state === 'Denied') return denied(fresh);
        if (state === 'Void') return voided(fresh);
        if (state === 'Expired') return this.#inTurn(questions[at] as Question, () => this.#reportExpiry(fresh));
        current.push(fresh);
      }
      const waiting = current.filter(({ status }) => status.state === 'Pending');
      if (ask.signal.aborted) return abandoned(ask.signal, waiting[0] ?? current[0]);
      // One that a twin of this call has just used counts as given here, and fails in `consume`.
      if (!waiting[0]) return current;
      const releases = waiting.map((approval) => this.held.hold(approval, ask));
      const over = now >= deadline;
      if (!over) await this.#nextChange(current, Math.min(deadline, ...current.map(endOf)) - now, ask.signal);
      for (const release of releases) release();
      if (over) return pending(waiting[0]);
    }
  }

  #nextChange(approvals: readonly Approval[], timeoutMs: number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        signal.removeEventListener('abort', wake);
        for (const approval of approvals) this.#changes.off(idOf(approval), wake);
        resolve();
      };
      const timer = setTimeout(wake, timeoutMs);
      signal.addEventListener('abort', wake);
      for (const approval of approvals) this.#changes.on(idOf(approval), wake);
    });
  }

  async #use(question: Question, granted: Approval): Promise<Refusal | undefined> {
    const { ask, scope } = question;
    for (let lost = 0; lost < MAX_LOST_WRITES; lost++) {
      const current = this.#ledger.get(granted.metadata);
      if (!current) return withdrawn(granted);
      // A yes is kept for the agent's next try, not spent on a call that nobody waits for.
      if (ask.signal.aborted) return abandoned(ask.signal, current);
      const state = stateAt(current, this.#options.now());
      if (state === 'Void') return voided(current);
      if (state === 'Expired') return this.#reportExpiry(current);
      if (state !== 'Approved') return this.#askAgain(question);
      if (scope === 'Session') return undefined;
      if (await this.#ledger.change(current, { state: 'Used', usedBy: ask.callId })) return undefined;
    }
    return unavailable('The approval kept changing while the gateway tried to use it.', granted);
  }

  /** A twin used the approval, so this call is a repeat like any later one, and needs a yes of its own. */
  async #askAgain(question: Question): Promise<Refusal> {
    const next = await this.#find(question);
    if (next instanceof Refusal) return next;
    if (next.status.state === 'Pending') this.held.hold(next, question.ask)();
    return pending(next);
  }
}
