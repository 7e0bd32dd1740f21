import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { HELD_PATH, parseHeld } from '../approvals/full-request.ts';
import type { HeldRequest } from '../approvals/held.ts';
import { idOf } from '../approvals/lifecycle.ts';
import type { ApprovalStore } from '../approvals/store.ts';
import { APPROVALS_FOLDER, FileApprovals } from '../files/approvals.ts';
import { KubeApprovals } from '../kube/approvals.ts';
import { ApiError, connect, egressPath, hasStatus } from '../kube/cluster.ts';
import { localReplica, type Replica } from '../operator/client.ts';
import { clusterReplicas } from '../operator/cluster.ts';

export interface SeatOptions {
  /** Without it, the current kube context. */
  readonly stateDir?: string;
  readonly namespace?: string;
  readonly gatewayNamespace?: string;
}

/** Where a person oversees gateways from, with no rights but their own. */
export interface Seat {
  /** The folder, or the context and namespace. */
  readonly place: string;
  readonly store: ApprovalStore;
  replicas(): Promise<Replica[]>;
  close(): Promise<void>;
}

function folderSeat(stateDir: string, log: Log): Seat {
  if (!existsSync(join(stateDir, APPROVALS_FOLDER))) {
    throw new Error(`${stateDir} is not the state folder of a gateway that runs with -f, or you may not read it.`);
  }
  const store = new FileApprovals(stateDir, log);
  return { place: stateDir, store, replicas: async () => [localReplica(stateDir)], close: async () => {} };
}

async function clusterSeat(options: SeatOptions, log: Log): Promise<Seat> {
  const cluster = await connect().catch((error: unknown) => {
    throw new Error(`${errorMessage(error)} For a gateway that runs with -f, give its --state-dir.`);
  });
  // An approver for one namespace may not list them all.
  const widest = (): Promise<string | undefined> =>
    cluster.call('GET', egressPath('EgressApproval'), { query: { limit: 1 } }).then(
      () => undefined,
      (error: unknown) => (hasStatus(error, 403) ? (cluster.namespace ?? 'default') : Promise.reject(error)),
    );
  const namespace = options.namespace ?? (await widest());
  return {
    place: `${cluster.config.getCurrentContext()}, ${namespace ?? 'all namespaces'}`,
    store: new KubeApprovals(cluster, log, namespace),
    replicas: () => clusterReplicas(cluster, options.gatewayNamespace),
    close: () => cluster.close(),
  };
}

export async function openSeat(options: SeatOptions, log: Log): Promise<Seat> {
  return options.stateDir === undefined ? clusterSeat(options, log) : folderSeat(options.stateDir, log);
}

/** For the person at the seat, who may read the API server's own words. */
export function explain(error: unknown): string {
  return error instanceof ApiError ? error.explanation() : errorMessage(error);
}

/** Asks each replica in turn, since only those that the agent called have the request. */
export async function fetchHeld(seat: Seat, approval: Approval): Promise<HeldRequest> {
  let headOnly: HeldRequest | undefined;
  const faults: string[] = [];
  for (const replica of await seat.replicas()) {
    try {
      const response = await replica.request(HELD_PATH + idOf(approval));
      const bytes = await buffer(response);
      const held = response.statusCode === 200 ? parseHeld(bytes, approval) : undefined;
      if (held?.body) return held;
      headOnly ??= held;
    } catch (error) {
      faults.push(explain(error));
    }
  }
  if (headOnly) return headOnly;
  const why =
    'A gateway keeps it only while the card is pending, and after a restart only once the agent sends it again.';
  throw new Error(`The full request is not at hand. ${faults.join(' ') || why}`);
}
