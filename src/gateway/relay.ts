import type { Duplex, Readable } from 'node:stream';
import { Refusal } from '../api/refusal.ts';
import { quote } from '../api/text.ts';
import { type HeaderList, headerValue } from '../policy/action.ts';
import type { ResponseSink } from '../upstream/response-sink.ts';
import type { Call } from './call.ts';
import { notePassed } from './spent-buffers.ts';
import type { Verdict } from './verdict.ts';

/** Further ones are dropped: nothing slows an upstream that sends them to a client that does not read. */
export const MAX_INTERIMS = 16;

/** Only the target's origin is told: its path and query may be a signed link. */
function redirectRefusal(status: number, location: string, base: string): Refusal {
  const target = URL.parse(location, base)?.origin ?? 'null';
  const where = target === 'null' ? 'a place that is not an http(s) URL' : quote(target);
  return new Refusal('redirect-denied', `The upstream answered ${status}, a redirect to ${where}.`);
}

/** Passes an upstream's answer to the agent, and tells the call how it went. */
export class Relay implements ResponseSink {
  readonly #call: Call;
  readonly #reply: ResponseSink;
  readonly #verdict: Verdict;
  #interims = 0;

  constructor(call: Call, verdict: Verdict) {
    this.#call = call;
    this.#reply = call.exchange.reply;
    this.#verdict = verdict;
  }

  interim(status: number, headers: HeaderList): void {
    if (!this.#call.ended && this.#interims++ < MAX_INTERIMS) this.#reply.interim(status, headers);
  }

  start(status: number, statusText: string, headers: HeaderList): void {
    if (this.#call.ended) return;
    const { decision, enforced, action } = this.#verdict;
    if (status >= 300 && status < 400 && status !== 304 && decision?.match.rule.redirects === 'Deny') {
      const location = headerValue(headers, 'location');
      if (location !== undefined && enforced)
        return this.#call.stop(redirectRefusal(status, location, action.origin.text));
      if (location !== undefined) this.#call.facts.observed = 'redirect-denied';
    }
    this.#reply.start(status, statusText, headers);
    this.#call.answered(status);
  }

  write(chunk: Buffer): boolean {
    if (this.#call.ended) return true;
    this.#call.responseBytes += chunk.length;
    notePassed(chunk.length);
    if (this.#reply.write(chunk)) return true;
    this.#call.behind();
    return false;
  }

  onDrain(listener: () => void): void {
    this.#reply.onDrain(() => {
      this.#call.caughtUp();
      listener();
    });
  }

  end(trailers: HeaderList): void {
    if (this.#call.ended) return;
    this.#reply.end(trailers);
    this.#call.complete();
  }

  /** The call stays open for as long as the WebSocket, so that revoking its grant ends it. */
  upgrade(headers: HeaderList, upstream: Duplex): void {
    const call = this.#call;
    upstream.on('error', () => call.stop(new Refusal('upstream-failed', 'The WebSocket broke off.')));
    if (call.ended) return void upstream.destroy();
    call.work = { cancel: () => upstream.destroy() };
    upstream.once('pipe', (agent: Readable) => agent.on('data', (chunk: Buffer) => (call.intake.size += chunk.length)));
    this.#reply.upgrade(headers, upstream);
    call.answered(101);
    upstream.on('data', (chunk: Buffer) => (call.responseBytes += chunk.length)).once('close', () => call.complete());
  }
}
