import type { Labels } from '../api/agent.ts';
import { type Cluster, resourcePath } from './cluster.ts';
import type { KubeObject } from './list-watch.ts';
import { addressedPod, type Pod, type RawPod } from './pods.ts';

/** An answer stands this long, so one address costs the API server at most one look-up a second. */
export const LOOK_UP_LIFETIME_MS = 1000;
/** For all callers together. The watch brings pods anyway: a look-up only wins a race with it. */
export const MAX_LOOK_UPS = 20;
/** A caller is waiting. */
const LOOK_UP_TIMEOUT_MS = 3000;

/** What the API server said of one address a moment ago. */
export interface Sighting {
  readonly pods: readonly Pod[];
  /** Those of the first pod's namespace, if the watch did not have them. */
  readonly namespaceLabels: Labels | undefined;
}

interface LookUp {
  /** Undefined if the API server gave no answer. */
  readonly answer: Promise<Sighting | undefined>;
  /** The answer once it has come, until the watch has news of the address. */
  sighting: Sighting | undefined;
  overtaken: boolean;
}

/** Live questions about an address, for when the watch may be behind. Answers never enter the watch's own table. */
export class LookUps {
  readonly #cluster: Cluster;
  readonly #knowsNamespace: (name: string) => boolean;
  readonly #recent = new Map<string, LookUp>();

  constructor(cluster: Cluster, knowsNamespace: (name: string) => boolean) {
    this.#cluster = cluster;
    this.#knowsNamespace = knowsNamespace;
  }

  sighting(address: string): Sighting | undefined {
    return this.#recent.get(address)?.sighting;
  }

  /** The watch has news of this address, which outranks what was asked before it came. */
  overtake(address: string): void {
    const lookUp = this.#recent.get(address);
    if (lookUp) Object.assign(lookUp, { sighting: undefined, overtaken: true });
  }

  /** Joins a recent look-up or starts one. Undefined when too many are recent. */
  ask(address: string): LookUp | undefined {
    const recent = this.#recent.get(address);
    if (recent || this.#recent.size >= MAX_LOOK_UPS) return recent;
    const answer = this.#fetch(address)
      .catch(() => undefined)
      .then((sighting) => {
        if (!lookUp.overtaken) lookUp.sighting = sighting;
        setTimeout(() => this.#recent.delete(address), LOOK_UP_LIFETIME_MS).unref();
        return sighting;
      });
    const lookUp: LookUp = { answer, sighting: undefined, overtaken: false };
    this.#recent.set(address, lookUp);
    return lookUp;
  }

  /** The API server selects by a pod's first address only. Its second is known from the watch alone. */
  async #fetch(address: string): Promise<Sighting> {
    const claims = await this.#select<RawPod>('pods', `status.podIP=${address}`);
    const pods = claims.flatMap((pod) => addressedPod(pod) ?? []);
    const name = pods[0]?.namespace;
    const known = name === undefined || this.#knowsNamespace(name);
    const [namespace] = known ? [] : await this.#select<KubeObject>('namespaces', `metadata.name=${name}`);
    return { pods, namespaceLabels: namespace?.metadata.labels };
  }

  async #select<T>(plural: string, fieldSelector: string): Promise<T[]> {
    const options = { query: { fieldSelector }, signal: AbortSignal.timeout(LOOK_UP_TIMEOUT_MS) };
    return (await this.#cluster.call<{ items: T[] }>('GET', resourcePath('v1', plural), options)).items;
  }
}
