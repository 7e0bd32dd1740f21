import { CREDENTIAL_LABEL, objectKey } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import type { SecretData, SecretStore } from '../credentials/secret-store.ts';
import type { Credential } from '../policy/model.ts';
import { type Cluster, resourcePath } from './cluster.ts';
import { type KubeObject, ListWatch } from './list-watch.ts';

/** How long after a credential appears its calls wait for the controller to grant the Secret, instead of failing. */
export const FIRST_READ_WAIT_MS = 3000;
/** There is one watch for each Secret, so they are renewed less often than the others. */
const SECRET_WATCH_SECONDS = 300;

export interface Secret extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

function optedInData({ metadata, data = {} }: Secret): SecretData | undefined {
  if (metadata.labels?.[CREDENTIAL_LABEL] !== 'true') return undefined;
  return new Map(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, 'base64').toString()]));
}

interface Followed {
  readonly watch: ListWatch<Secret, SecretData>;
  /** Until the first read ends or is given up on. */
  first: Promise<void> | undefined;
}

/** The Secrets that credentials name, each watched by name: RBAC allows that without the right to list the rest. */
export class NamedSecrets implements SecretStore {
  readonly #cluster: Cluster;
  readonly #log: Log;
  readonly #onChange: () => void;
  readonly #followed = new Map<string, Followed>();

  constructor(cluster: Cluster, log: Log, onChange: () => void) {
    this.#cluster = cluster;
    this.#log = log;
    this.#onChange = onChange;
  }

  read(namespace: string, name: string): ReturnType<SecretStore['read']> {
    const key = objectKey(namespace, name);
    const followed = this.#followed.get(key);
    followed?.watch.hurry();
    return followed?.watch.items.get(key) ?? followed?.first?.then(() => this.#followed.get(key)?.watch.items.get(key));
  }

  /** How long it is since the values that are held, of one credential or of all, were last known to be current. */
  ageMs(credential?: Credential): number {
    const keys = credential?.secretRefs.map(({ name }) => objectKey(credential.namespace, name));
    let oldest = 0;
    for (const key of keys ?? this.#followed.keys()) {
      const watch = this.#followed.get(key)?.watch;
      // One that is missing or forbidden has no value to grow old.
      if (watch?.items.size) oldest = Math.max(oldest, watch.ageMs());
    }
    return oldest;
  }

  /** Watches the Secrets of these credentials, and forgets all others. */
  follow(credentials: Iterable<Credential>): void {
    const unnamed = new Map(this.#followed);
    for (const { namespace, secretRefs } of credentials) {
      for (const { name } of secretRefs) {
        const key = objectKey(namespace, name);
        unnamed.delete(key);
        if (!this.#followed.has(key)) this.#followed.set(key, this.#start(namespace, name));
      }
    }
    for (const [key, { watch }] of unnamed) {
      watch.close();
      this.#followed.delete(key);
    }
  }

  /** Asks again for those of this credential's Secrets that were refused. */
  retry({ namespace, secretRefs }: Credential): void {
    for (const { name } of secretRefs) this.#followed.get(objectKey(namespace, name))?.watch.resetBackoff();
  }

  #start(namespace: string, name: string): Followed {
    const { promise, resolve } = Promise.withResolvers<void>();
    const settle = (): void => {
      clearTimeout(timer);
      followed.first = undefined;
      resolve();
    };
    const timer = setTimeout(settle, FIRST_READ_WAIT_MS).unref();
    const watch = new ListWatch<Secret, SecretData>({
      cluster: this.#cluster,
      log: this.#log,
      path: resourcePath('v1', 'secrets', namespace),
      fieldSelector: `metadata.name=${name}`,
      keep: optedInData,
      forgetWhenForbidden: true,
      watchSeconds: SECRET_WATCH_SECONDS,
      onChange: (changes) => {
        settle();
        if (changes.length > 0) this.#onChange();
      },
    });
    const followed: Followed = { watch, first: promise };
    return followed;
  }
}
