import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { resourcePath } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import { type Context, Input } from './context.ts';
import { CONTROLLER, MANAGED_LABELS } from './names.ts';

/** The timings of Kubernetes' own controllers. A crashed leader is replaced after the first of them. */
export const LEASE_MS = 15_000;
/** A leader that cannot renew stops writing well before another may start. */
const HOLD_MS = 10_000;
const RENEW_MS = 2000;

const COORDINATION = 'coordination.k8s.io/v1';

interface Lease extends KubeObject {
  readonly spec?: { readonly holderIdentity?: string };
}

/**
 * Lets one replica write at a time. Every write is safe to repeat, but during an upgrade two versions want different
 * things, and would undo each other's work in a loop. Gives the function that steps down.
 */
export function campaign(context: Context): () => Promise<void> {
  const { cluster, log, home } = context;
  const me = `${hostname()}_${randomUUID()}`;
  const lease = context.watchOne([COORDINATION, 'leases', home, CONTROLLER], (object: Lease) => object);
  // Only this machine's clock is read: the lease has run out once it has not been seen to change for a while.
  let changedAt = performance.now();
  let heldAt = -Infinity;
  let held: Promise<Lease | undefined> = Promise.resolve(undefined);
  let resigned = false;
  lease.onChange(() => (changedAt = performance.now()));
  context.leading = () => !resigned && performance.now() - heldAt < HOLD_MS;

  /** Refused if somebody has written since `seen`. */
  function write(seen: Lease | undefined, holderIdentity: string | undefined): Promise<Lease> {
    const metadata = { name: CONTROLLER, labels: MANAGED_LABELS, resourceVersion: seen?.metadata.resourceVersion };
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const body = { metadata, spec: { holderIdentity, renewTime, leaseDurationSeconds: LEASE_MS / 1000 } };
    const path = resourcePath(COORDINATION, 'leases', home, seen && CONTROLLER);
    return cluster.call(seen ? 'PUT' : 'POST', path, { body, timeoutMs: RENEW_MS * 2 });
  }

  const clock = new Input();
  const ticker = setInterval(() => clock.changed(), RENEW_MS);
  context.task('lease', [lease, clock], async () => {
    const now = performance.now();
    const holder = lease.current()?.spec?.holderIdentity;
    if (resigned || now - heldAt < RENEW_MS / 2 || (holder && holder !== me && now - changedAt < LEASE_MS)) return;
    const written = write(lease.current(), me);
    held = written.catch(() => undefined);
    await written;
    const wasLeading = context.leading();
    heldAt = now;
    if (wasLeading) return;
    log.info({}, 'leading');
    context.everything.changed();
  });

  return async () => {
    resigned = true;
    clearInterval(ticker);
    const last = await held;
    // If this fails, the lease runs out by itself.
    if (last) await write(last, undefined).catch(() => undefined);
  };
}
