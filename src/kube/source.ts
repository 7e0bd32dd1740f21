import { API_VERSION } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import { describeProblem, type Manifest } from '../api/manifest.ts';
import type { SecretStore } from '../credentials/secret-store.ts';
import { Compiler } from '../policy/compiler.ts';
import type { Ceilings, Credential } from '../policy/model.ts';
import type { CompiledObject, Snapshot } from '../policy/snapshot.ts';
import type { Identity, PolicySource } from '../policy/source.ts';
import { type Cluster, egressPath } from './cluster.ts';
import { PodIdentity } from './identity.ts';
import { type KubeObject, ListWatch } from './list-watch.ts';
import { NamedSecrets } from './secrets.ts';
import { specOf } from './stored-spec.ts';

interface KubeSourceOptions {
  readonly cluster: Cluster;
  readonly ceilings: Ceilings;
  readonly log: Log;
}

type KubeSource = PolicySource & SecretStore & Identity & { close(): void };

interface Resource extends KubeObject {
  readonly spec?: unknown;
  readonly status?: unknown;
}

/** Logs the policy's version, and each invalid object once. */
function logSnapshot(log: Log, snapshot: Snapshot, previous: Snapshot | undefined): void {
  const { version, permissions, credentials, invalid } = snapshot;
  const logged = new Set(previous?.invalid.map(({ problems }) => problems));
  for (const { kind, key, problems } of invalid) {
    if (!logged.has(problems)) log.warn({ kind, key, problems: problems.map(describeProblem) }, 'invalid object');
  }
  const counts = { permissions: permissions.size, credentials: credentials.size, invalid: invalid.length };
  log.info({ version, ...counts }, 'policy loaded');
}

/** Policy, Secrets and pods as the API server has them. While it is away, what was last seen stands. */
export function openKubeSource({ cluster, ceilings, log }: KubeSourceOptions): KubeSource {
  const compiler = new Compiler(ceilings);
  const listeners: (() => void)[] = [];
  let snapshot: Snapshot | undefined;
  let pending: NodeJS.Immediate | undefined;

  /** Events that arrive together cost one snapshot, and none if the policy is as it was. */
  function changed(): void {
    pending ??= setImmediate(() => {
      pending = undefined;
      if (!watches.every(({ synced }) => synced)) return;
      const previous = snapshot;
      snapshot = compiler.snapshot();
      if (snapshot !== previous) {
        secrets.follow(snapshot.credentials.values());
        logSnapshot(log, snapshot, previous);
      }
      for (const listener of listeners) listener();
    });
  }

  function watchKind(kind: CompiledObject['kind']): ListWatch<Resource, Manifest> {
    const isCredential = kind === 'EgressCredential';
    return new ListWatch<Resource, Manifest>({
      cluster,
      log,
      path: egressPath(kind),
      keep: (object) => ({
        apiVersion: API_VERSION,
        kind,
        metadata: { name: object.metadata.name, namespace: object.metadata.namespace ?? '' },
        spec: specOf(object),
        // A credential's status changes when its Secret appears or opts in, and the Role comes with it.
        status: isCredential ? object.status : undefined,
      }),
      onChange(changes) {
        for (const { key, after } of changes) {
          if (after) compiler.put(after);
          else compiler.remove(kind, key);
          const credential = isCredential && snapshot?.credentials.get(key);
          if (credential) secrets.retry(credential);
        }
        changed();
      },
    });
  }

  const secrets = new NamedSecrets(cluster, log, changed);
  const identity = new PodIdentity(cluster, log, changed);
  const watches = [watchKind('EgressPermission'), watchKind('EgressCredential'), identity.pods, identity.namespaces];

  return {
    current: () => snapshot,
    onChange: (listener) => void listeners.push(listener),
    ageMs: (credential?: Credential) =>
      watches.reduce((oldest, watch) => Math.max(oldest, watch.ageMs()), secrets.ageMs(credential)),
    read: (namespace, name) => secrets.read(namespace, name),
    identify: (caller) => identity.identify(caller),
    close() {
      clearImmediate(pending);
      for (const watch of watches) watch.close();
      secrets.follow([]);
    },
  };
}
