import { Pace } from '../api/pace.ts';
import { Refusal } from '../api/refusal.ts';
import type { HeaderList } from '../policy/action.ts';
import type { Permit } from '../policy/permit.ts';
import { type Attached, type Attacher, withHeaders } from './attached.ts';
import { Secrets } from './secrets.ts';

/** A token is not sent in its last tenth, within these bounds: it must arrive alive, and servers round to seconds. */
const MIN_MARGIN_MS = 1500;
const MAX_MARGIN_MS = 30_000;
/** Its successor is fetched in the last fifth of the time before that, while calls go on using it. */
const MAX_REFRESH_LEAD_MS = 5 * 60_000;
/** After an early refresh fails, the endpoint is left alone this long, as the token in hand still works. */
export const REFRESH_RETRY_MS = 5000;
/** A replaced token may still be good, and an upstream that logs requests can echo it later. */
export const MASKED_TOKENS = 3;
/**
 * An agent may be able to provoke 401s, and issuers ration or bill tokens. Past this pace a token is dropped when its
 * turn comes and used until then, since refusing calls would let one agent shut out all who share the credential.
 */
export const DROP_BURST = 5;
export const DROP_INTERVAL_MS = 10_000;
/** Past this pace of failures, calls get the last one again, so that retries cannot keep a failing endpoint down. */
export const FAILURE_BURST = 10;
export const FAILURE_INTERVAL_MS = 1000;

export interface Issued {
  readonly lifetimeMs: number;
  /** The token in each form that is sent, and the assertion that bought it. */
  readonly masked: readonly string[];
  readonly headersFor: (permit: Permit) => HeaderList;
}

interface Held {
  readonly headersFor: Issued['headersFor'];
  readonly secrets: Secrets;
  usableUntil: number;
  refreshAt: number;
  readonly drop: () => void;
}

/** Attaches a token that `issue` fetches, once however many calls wait. `stored` is masked along with it. */
export function cachedToken(
  issue: (permit: Permit) => Promise<Issued | Refusal>,
  stored: readonly string[],
  now: () => number,
): Attacher {
  let held: Held | undefined;
  let flight: { readonly permit: Permit; readonly result: Promise<Held | Refusal> } | undefined;
  let recent: Issued['masked'][] = [];
  let failure: Refusal | undefined;
  const drops = new Pace(DROP_BURST, DROP_INTERVAL_MS);
  const failures = new Pace(FAILURE_BURST, FAILURE_INTERVAL_MS);

  function hold({ lifetimeMs, masked, headersFor }: Issued, askedAt: number): Held {
    const margin = Math.min(Math.max(lifetimeMs / 10, MIN_MARGIN_MS), MAX_MARGIN_MS, lifetimeMs / 2);
    const usable = lifetimeMs - margin;
    recent = [masked, ...recent].slice(0, MASKED_TOKENS);
    let dropped = false;
    const token: Held = {
      headersFor,
      secrets: Secrets.of([...stored, ...recent.flat()]),
      usableUntil: askedAt + usable,
      refreshAt: askedAt + usable - Math.min(usable / 5, MAX_REFRESH_LEAD_MS),
      drop: () => {
        // A late 401 for an older token says nothing of its successor.
        if (held !== token || dropped) return;
        dropped = true;
        const time = now();
        token.usableUntil = Math.min(token.usableUntil, drops.take(time));
        if (token.usableUntil <= time) held = undefined;
      },
    };
    return token;
  }

  async function fetchToken(permit: Permit): Promise<Held | Refusal> {
    const askedAt = now();
    // An exception's message could quote a key or the endpoint's answer.
    const issued = await issue(permit).catch(
      () => new Refusal('token-request-failed', "The credential's token request could not be made."),
    );
    flight = undefined;
    failure = undefined;
    if (!(issued instanceof Refusal)) return (held = hold(issued, askedAt));
    if (issued.reason === 'token-request-failed') {
      failure = issued;
      failures.take(now());
    }
    if (held) held.refreshAt = now() + REFRESH_RETRY_MS;
    return issued;
  }

  async function refresh(permit: Permit): Promise<Held | Refusal> {
    const joined = (flight ??= { permit, result: fetchToken(permit) });
    const result = await joined.result;
    // Another permission's networks say nothing of where this one may reach.
    const barred = result instanceof Refusal && result.reason !== 'token-request-failed';
    return barred && joined.permit.networks !== permit.networks ? refresh(permit) : result;
  }

  function attach(token: Held, ...[permit, body, length]: Parameters<Attacher>): Attached {
    const outgoing = withHeaders(permit, token.headersFor(permit), body, length);
    return { outgoing, secrets: token.secrets, onUnauthorized: token.drop };
  }

  return (permit, body, length) => {
    const time = now();
    if (held && time < held.usableUntil) {
      if (time >= held.refreshAt && !flight) void refresh(permit);
      return attach(held, permit, body, length);
    }
    const retryAfterSeconds = Math.ceil(failures.waitMs(time) / 1000);
    if (failure && retryAfterSeconds > 0) return new Refusal(failure.reason, failure.detail, { retryAfterSeconds });
    return refresh(permit).then((token) => (token instanceof Refusal ? token : attach(token, permit, body, length)));
  };
}
