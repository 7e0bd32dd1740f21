import { setTimeout as sleep } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { splitUrl } from '../policy/canonical.ts';
import { type Origin, parseOrigin } from '../policy/origin.ts';
import { Pools, trustedRoots } from '../upstream/pools.ts';
import type { UpstreamOptions } from '../upstream/upstreams.ts';
import { slackMessage } from './slack-message.ts';
import { viewOf } from './view.ts';

const TIMEOUT_MS = 10_000;
/** The pauses before the second and third try. A card that was not announced still waits in the list. */
const RETRY_MS = [1000, 5000];

/** Posts new cards to a webhook. The operator chose it, so its address is not vetted. Its URL is a secret. */
export class Notifier {
  readonly #origin: Origin;
  readonly #path: string;
  readonly #pools: Pools;
  readonly #log: Log;
  readonly #closing = new AbortController();

  constructor(url: string, { dial, proxy, extraRoots }: UpstreamOptions, log: Log) {
    const parts = splitUrl(url.trim());
    const origin = parts && parseOrigin(parts.scheme, parts.authority);
    if (!parts || !origin) throw new Error('--notify-url must be an http or https URL.');
    const roots = trustedRoots(extraRoots);
    const trust = createSecureContext({ ca: roots });
    this.#origin = origin;
    this.#path = parts.target;
    this.#pools = new Pools(proxy?.dialler(dial, trust) ?? dial, roots, trust);
    this.#log = log;
  }

  /** Never rejects: a chat service that is down holds up no call. */
  async announce(approval: Approval): Promise<void> {
    const body = JSON.stringify(slackMessage(viewOf(approval, Date.now())));
    const { signal } = this.#closing;
    for (const pauseMs of [...RETRY_MS, undefined]) {
      const fault = await this.#post(body);
      if (!fault || signal.aborted) return;
      this.#log.warn({ approval: approval.metadata.name, error: fault.message }, 'cannot post to --notify-url');
      if (pauseMs === undefined || !fault.passing) return;
      await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
    }
  }

  close(): Promise<void> {
    this.#closing.abort();
    return this.#pools.close();
  }

  async #post(body: string): Promise<{ message: string; passing: boolean } | undefined> {
    try {
      const { pool } = this.#pools.line(this.#origin, this.#origin.host, 'h1', undefined);
      const { statusCode, body: answer } = await pool.request({
        method: 'POST',
        path: this.#path,
        headers: { 'content-type': 'application/json' },
        body,
        signal: AbortSignal.any([this.#closing.signal, AbortSignal.timeout(TIMEOUT_MS)]),
        reset: true,
      });
      await answer.dump();
      if (statusCode < 300) return undefined;
      return { message: `it answered ${statusCode}`, passing: statusCode === 429 || statusCode >= 500 };
    } catch (error) {
      return { message: errorMessage(error), passing: true };
    }
  }
}
