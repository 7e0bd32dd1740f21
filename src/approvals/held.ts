import type { Approval } from '../api/approval.ts';
import type { Ask } from './approver.ts';
import { shownHeaders } from './card.ts';
import { idOf } from './lifecycle.ts';

/** Room for thousands of API calls or a few uploads, beside the gateway's own memory budget. */
export const MAX_HELD_BYTES = 64 * 1024 * 1024;
/** One pod's uploads must not crowd out the requests of every other. */
export const MAX_HELD_BYTES_PER_POD = 16 * 1024 * 1024;

/** A request as it would be sent, before the secret. */
export interface HeldRequest {
  readonly digest: string;
  readonly method: string;
  readonly url: string;
  readonly headers: readonly (readonly [name: string, value: string])[];
  readonly bodyBytes: number;
  /** Undefined if it was too large to keep and its call is no longer waiting. */
  readonly body: Buffer | undefined;
}

interface Entry {
  readonly pod: string;
  readonly kept: HeldRequest | undefined;
  readonly bytes: number;
  /** Waiting calls are in memory anyway, so those can be shown whatever their size. */
  readonly waiting: Set<Ask>;
}

function requestOf({ action, headers, body, digest }: Ask): HeldRequest {
  const url = action.origin.text + action.target;
  return { digest, method: action.method, url, headers: shownHeaders(headers), bodyBytes: body.length, body };
}

/** The full requests behind pending cards, in this gateway's memory and nowhere else. */
export class HeldRequests {
  readonly #entries = new Map<string, Entry>();

  /** Returns the function to call when `ask` stops waiting. */
  hold(approval: Approval, ask: Ask): () => void {
    // Other calls can wait on a session's card, but only one of them is the call that it shows.
    if (ask.digest !== approval.spec.digest) return () => undefined;
    const id = idOf(approval);
    const entry = this.#entries.get(id) ?? this.#keep(ask);
    this.#entries.set(id, entry);
    entry.waiting.add(ask);
    return () => entry.waiting.delete(ask);
  }

  get(id: string): HeldRequest | undefined {
    const entry = this.#entries.get(id);
    const [waiting] = entry?.waiting ?? [];
    return waiting ? requestOf(waiting) : entry?.kept;
  }

  drop(id: string): void {
    this.#entries.delete(id);
  }

  /** The whole request if there is room, or else its head if there is room for that. */
  #keep(ask: Ask): Entry {
    const pod = ask.agent.uid;
    let [all, own] = [0, 0];
    for (const entry of this.#entries.values()) {
      all += entry.bytes;
      if (entry.pod === pod) own += entry.bytes;
    }
    const room = Math.min(MAX_HELD_BYTES - all, MAX_HELD_BYTES_PER_POD - own);
    const whole = requestOf(ask);
    const headBytes = whole.url.length + ask.headers.join('').length;
    const waiting = new Set<Ask>();
    if (headBytes + whole.bodyBytes <= room) return { pod, kept: whole, bytes: headBytes + whole.bodyBytes, waiting };
    if (headBytes <= room) return { pod, kept: { ...whole, body: undefined }, bytes: headBytes, waiting };
    return { pod, kept: undefined, bytes: 0, waiting };
  }
}
