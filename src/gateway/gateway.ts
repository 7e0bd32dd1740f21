import { createHmac } from 'node:crypto';
import { Server as NetServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../api/log.ts';
import type { Approver } from '../approvals/approver.ts';
import type { Recorder } from '../audit/recorder.ts';
import { Credentials } from '../credentials/attach.ts';
import type { SecretStore } from '../credentials/secret-store.ts';
import type { AuthoritySource } from '../pki/authority.ts';
import type { Network } from '../policy/network.ts';
import type { Identity, PolicySource } from '../policy/source.ts';
import { type UpstreamOptions, Upstreams } from '../upstream/upstreams.ts';
import { Budget } from './budget.ts';
import { Certificates } from './certificates.ts';
import { Judge } from './judge.ts';
import { Pipeline } from './pipeline.ts';
import { DRAIN_IDLE_MS } from './proxy/connections.ts';
import { ProxyDoor } from './proxy/door.ts';
import { ToolDoor } from './tool/door.ts';
import { turningAway } from './turn-away.ts';

export interface GatewayOptions {
  readonly source: PolicySource & SecretStore & Identity;
  readonly authority: AuthoritySource;
  readonly approver: Approver;
  readonly recorder: Recorder;
  readonly upstream: UpstreamOptions;
  readonly memoryBudgetBytes: number;
  readonly maxPolicyAgeMs: number;
  readonly observeNetworks: readonly Network[];
  readonly log: Log;
}

const DRAIN_POLL_MS = 20;
/** How many more drain delays a load balancer that is late may take. */
const LATE_DELAYS = 2;

/** The pipeline behind its doors. `door.server` is not yet listening. */
export class Gateway {
  readonly door: ProxyDoor;
  readonly #options: GatewayOptions;
  readonly #pipeline: Pipeline;
  readonly #upstreams: Upstreams;
  #draining = false;

  constructor(options: GatewayOptions) {
    const { source, authority, approver, recorder, maxPolicyAgeMs, observeNetworks, log } = options;
    const upstreams = new Upstreams(options.upstream);
    const budget = new Budget(options.memoryBudgetBytes);
    // Replicas share the CA's key, so they all give one fingerprint for one key.
    const fingerprint = (key: string): string =>
      createHmac('sha256', authority.current()?.key ?? '')
        .update(key)
        .digest('hex')
        .slice(0, 16);
    const judge = new Judge({ source, upstreams, maxPolicyAgeMs, observeNetworks, fingerprint });
    const credentials = new Credentials({ secrets: source, tokenFetch: upstreams.tokenFetch, now: Date.now });
    const pipeline = new Pipeline({ source, judge, approver, recorder, credentials, upstreams, budget, log });
    const turnAway = turningAway(recorder, judge);
    const { own } = options.upstream;
    const tools = new ToolDoor({ judge, pipeline, budget, own, turnAway });
    this.door = new ProxyDoor({
      judge,
      certificates: new Certificates(authority),
      budget,
      turnAway,
      log,
      own,
      handle: (exchange) => pipeline.handle(exchange),
      handleLocal: (request) => tools.handle(request),
    });
    this.#options = options;
    this.#pipeline = pipeline;
    this.#upstreams = upstreams;
  }

  unready(): string | undefined {
    if (this.#draining) return 'stopping';
    if (!this.#options.source.current()) return 'the policy has not been read yet';
    return this.#options.authority.current() ? undefined : 'the CA has not been read yet';
  }

  /**
   * Goes on accepting for `delayMs`, while a load balancer learns that it should stop sending, and then gives open
   * calls `timeoutMs` to end.
   */
  async drain(delayMs: number, timeoutMs: number): Promise<void> {
    const { server, connections } = this.door;
    this.#draining = true;
    connections.discourage();
    await sleep(delayMs);
    const deadline = performance.now() + timeoutMs;
    // Connections that still come show that it has not learnt yet. Open calls keep at least half of their time.
    const latest = performance.now() + Math.min(LATE_DELAYS * delayMs, timeoutMs / 2);
    while (performance.now() < Math.min(latest, connections.admittedAt + DRAIN_IDLE_MS)) await sleep(DRAIN_POLL_MS);
    // http.Server's own `close` would also cut idle connections at once, under a request that is on its way.
    NetServer.prototype.close.call(server);
    connections.closeIdle();
    this.#pipeline.releaseHeld();
    while (connections.size > 0 && performance.now() < deadline) await sleep(DRAIN_POLL_MS);
    // A call that is held for a lull has yet to enter the pipeline, where it gets its outcome.
    connections.sendAway();
    this.#pipeline.stopAll();
    await this.#upstreams.close();
  }
}
