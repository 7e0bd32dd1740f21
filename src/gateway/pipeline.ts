import type { Readable } from 'node:stream';
import type { Log } from '../api/log.ts';
import type { CallResult } from '../api/record.ts';
import { Refusal } from '../api/refusal.ts';
import type { Approver, Granted } from '../approvals/approver.ts';
import type { Recorder } from '../audit/recorder.ts';
import type { Attached, Credentials } from '../credentials/attach.ts';
import { isSafeMethod } from '../policy/action.ts';
import { digestOf, EMPTY_BODY_HASH } from '../policy/digest.ts';
import type { Permit } from '../policy/permit.ts';
import { RateLimits } from '../policy/rate-limits.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import type { PolicySource } from '../policy/source.ts';
import type { Upstreams } from '../upstream/upstreams.ts';
import { ask } from './asking.ts';
import { Batch } from './batch.ts';
import { type Budget, CALL_BYTES } from './budget.ts';
import { Call } from './call.ts';
import type { Exchange } from './exchange.ts';
import { noteAgent } from './facts.ts';
import { guardResponse } from './guard/guard.ts';
import { CLIENT_GONE } from './intake.ts';
import type { Judge } from './judge.ts';
import { isSearched, OverrideSearch } from './override-search.ts';
import { Relay } from './relay.ts';
import { renew } from './revocation.ts';
import { Roster } from './roster.ts';
import type { Verdict } from './verdict.ts';

interface PipelineOptions {
  readonly source: PolicySource;
  readonly judge: Judge;
  readonly approver: Approver;
  readonly recorder: Recorder;
  readonly credentials: Credentials;
  readonly upstreams: Upstreams;
  readonly budget: Budget;
  readonly log: Log;
}

/** Grants also end with time, of which no source tells. */
const REVIEW_MS = 1000;
const STOPPING = new Refusal('shutting-down', 'The gateway is stopping.');

/** Takes each call through judging, approval, recording, attaching and sending, whichever door it came by. */
export class Pipeline {
  readonly #options: PipelineOptions;
  readonly #rates = new RateLimits(() => performance.now());
  readonly #open = new Roster<Call>();
  readonly #arrived = new Batch<Call>((call) => this.#follow(call, this.#run(call)));
  readonly #stopping = new AbortController();

  constructor(options: PipelineOptions) {
    this.#options = options;
    let due: NodeJS.Immediate | undefined;
    const review = (): void => {
      due = undefined;
      for (const call of this.#open.all()) void this.#review(call);
    };
    options.source.onChange(() => (due ??= setImmediate(review)));
    setInterval(review, REVIEW_MS).unref();
  }

  /** Gives the call's id. */
  handle(exchange: Exchange): string {
    const account = this.#options.budget.accountOf(exchange.caller.address);
    const call = new Call(exchange, account, this.#ended);
    exchange.reply.onGone((refusal = CLIENT_GONE) => {
      // So that the record says who it was, and what it asked for.
      this.#arrived.flush();
      call.stop(refusal);
    });
    const full = account.take(CALL_BYTES);
    if (full) this.#follow(call, this.#unjudged(call, full));
    else {
      this.#open.add(call);
      this.#arrived.add(call);
    }
    return call.facts.callId;
  }

  /** Held calls are answered now, so that their agents ask a gateway that will stay. */
  releaseHeld(): void {
    this.#stopping.abort(STOPPING);
  }

  stopAll(): void {
    // So that each record says who it was, and what it asked for.
    this.#arrived.flush();
    for (const call of this.#open.all()) call.stop(STOPPING);
  }

  readonly #ended = (call: Call, result: CallResult): void => {
    call.sink?.release?.();
    if (!call.sent) call.refund?.();
    if (this.#open.delete(call)) call.account.give(CALL_BYTES);
    this.#options.recorder.finished(call.facts, result);
  };

  #follow(call: Call, stages: Promise<Refusal | undefined>): void {
    const fail = (error: unknown): void => this.#fail(call, error);
    stages.then((refusal) => {
      // Writing a refused push's report is work too.
      if (refusal) Promise.try(() => call.account.turns.run(() => call.stop(refusal))).catch(fail);
    }, fail);
  }

  async #unjudged(call: Call, refusal: Refusal): Promise<Refusal> {
    const agent = await this.#options.judge.agentAt(call.exchange.caller.address);
    if (agent) noteAgent(call.facts, agent);
    return refusal;
  }

  /** Resolves once the call is on its way, or with the reason why it is not. */
  async #run(call: Call): Promise<Refusal | undefined> {
    const { judge, approver, recorder, source, credentials } = this.#options;
    call.begin();
    let verdict = await judge.judge(call);
    // The policy moved on while the body or the address was awaited.
    if (!(verdict instanceof Refusal) && verdict.snapshot !== source.current()) verdict = await judge.judge(call);
    if (verdict instanceof Refusal) return verdict;

    let granted: Granted | undefined;
    if (verdict.enforced && verdict.decision?.needs.length) {
      // Nobody is asked about a call that a rate limit would stop anyway.
      const approved =
        this.#rates.check(verdict.decision.charges, verdict.agent) ??
        (await ask(call, verdict, judge, approver, this.#stopping.signal));
      if (approved instanceof Refusal) return approved;
      ({ verdict, granted } = approved);
    }
    if (call.ended) return undefined;
    const limited = this.#charge(call, verdict);
    const unusable = limited ?? (granted && (await call.wait(granted.consume())));
    if (unusable || call.ended) return unusable;

    call.verdict = verdict;
    const permit = this.#permit(call, verdict, granted !== undefined);
    const body = this.#body(call, verdict);
    call.decided();
    const unrecorded = await recorder.decided(call.facts, permit.approved || !isSafeMethod(permit.action.method));
    if (unrecorded || call.ended) return unrecorded;

    const length = call.intake.complete ? call.intake.size : permit.action.bodyLength;
    let attached = permit.credential && credentials.attach(permit, body, length);
    if (attached instanceof Promise) attached = await attached;
    if (attached instanceof Refusal || call.ended) return attached instanceof Refusal ? attached : undefined;
    this.#send(
      call,
      verdict,
      permit,
      attached ?? { outgoing: { target: permit.action.target, headers: permit.headers, body, length } },
    );
    return undefined;
  }

  #charge(call: Call, { decision, agent, enforced }: Verdict): Refusal | undefined {
    if (!decision?.charges.length) return undefined;
    const taken = this.#rates.take(decision.charges, agent);
    if (!(taken instanceof Refusal)) call.refund = taken;
    else if (enforced) return taken;
    else call.facts.observed = taken.reason;
    return undefined;
  }

  /** The only place where a Permit is made. */
  #permit({ facts }: Call, { agent, action, headers, decision, destinations }: Verdict, approved: boolean): Permit {
    const addresses = this.#options.upstreams.order(destinations, action.origin);
    facts.address = addresses[0];
    if (addresses.length === 0) facts.resolvedByProxy = true;
    const credential = decision?.match.credential;
    const networks = decision?.match.rule.permission.networks ?? [];
    return { agent, action, headers, credential, approved, addresses, networks } as unknown as Permit;
  }

  #body(call: Call, verdict: Verdict): Buffer | Readable | undefined {
    const { agent, action, headers, decision, enforced } = verdict;
    const { intake, facts } = call;
    const hashed = (bodyHash: string): void => {
      facts.digest = digestOf(agent, decision?.match.credential?.key, action, headers, bodyHash);
    };
    if (intake.complete) {
      if (facts.digest === undefined) hashed(intake.size === 0 ? EMPTY_BODY_HASH : intake.hash);
      return intake.size === 0 ? undefined : intake.bytes;
    }
    const rule = enforced ? decision?.match.rule : undefined;
    const maxBytes = rule ? (rule.body?.maxBytes ?? 0) : Number.POSITIVE_INFINITY;
    const stop = (refusal: Refusal): void => call.stop(refusal);
    const body = intake.stream(maxBytes, { hashed, stop });
    return isSearched(verdict) ? new OverrideSearch(intake, action).through(body, stop) : body;
  }

  #send(call: Call, verdict: Verdict, permit: Permit, attached: Partial<Attached> & Pick<Attached, 'outgoing'>): void {
    const relay = new Relay(call, verdict);
    const rule = verdict.enforced ? verdict.decision?.match.rule : undefined;
    const guarding = rule && { secrets: attached.secrets, rule, method: permit.action.method, account: call.account };
    const sink = guarding ? guardResponse(relay, guarding, (refusal) => call.stop(refusal)) : relay;
    call.sink = sink;
    const transfer = this.#options.upstreams.transfer(permit, attached.outgoing, sink, call);
    transfer.onUnauthorized = attached.onUnauthorized;
    call.work = transfer;
    transfer.start();
  }

  async #review(call: Call): Promise<void> {
    const { verdict } = call;
    if (!verdict) return;
    const { judge, credentials } = this.#options;
    try {
      const who = await judge.identify(call.exchange.caller);
      if (who instanceof Refusal) return call.stop(new Refusal('permission-revoked', who.detail));
      const credential = verdict.decision?.match.credential;
      const gone = credential && call.sent && !credentials.available(credential);
      if (gone) return call.stop(new Refusal('permission-revoked', "The credential's Secret is gone."));
      const renewed = await call.account.turns.run(() =>
        renew(call.verdict ?? verdict, call.intake, judge.policy() as Snapshot, who.agent, Date.now()),
      );
      if (renewed instanceof Refusal) call.stop(renewed);
      else call.verdict = renewed;
    } catch (error) {
      this.#fail(call, error);
    }
  }

  #fail(call: Call, error: unknown): void {
    // The message could quote a header, so only the place is logged.
    const { name, stack = '' } = error as Error;
    const frames = stack.split('\n').filter((line) => /^\s+at /.test(line));
    this.#options.log.error({ callId: call.facts.callId, error: name, frames }, 'a call failed inside the gateway');
    call.stop(new Refusal('internal-error', 'The gateway failed while handling the call.'));
  }
}
