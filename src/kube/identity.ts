import type { Agent, Labels } from '../api/agent.ts';
import { MODE_LABEL } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import { Refusal } from '../api/refusal.ts';
import type { Caller, Identified, Identity } from '../policy/source.ts';
import { type Cluster, resourcePath } from './cluster.ts';
import { type Change, type KubeObject, ListWatch } from './list-watch.ts';
import { LookUps, type Sighting } from './look-ups.ts';
import { AddressBook, addressedPod, type Pod, type RawPod, standardAddress } from './pods.ts';

function agentOf({ namespace, serviceAccount, name, uid, labels }: Pod, namespaceLabels: Labels): Agent {
  const mode = namespaceLabels[MODE_LABEL] === 'observe' ? 'observe' : 'enforce';
  return { namespace, serviceAccount, pod: name, uid, labels, namespaceLabels, mode };
}

/** Knows a caller by its source address. The pod's UID, given as the proxy password, proves the rest. */
export class PodIdentity implements Identity {
  readonly pods: ListWatch<RawPod, Pod>;
  readonly namespaces: ListWatch<KubeObject, Labels>;
  readonly #book = new AddressBook();
  readonly #lookUps: LookUps;
  readonly #agents = new WeakMap<Pod, Agent>();

  constructor(cluster: Cluster, log: Log, onChange: () => void) {
    this.#lookUps = new LookUps(cluster, (name) => this.namespaces.items.has(name));
    this.namespaces = new ListWatch({
      cluster,
      log,
      path: resourcePath('v1', 'namespaces'),
      keep: ({ metadata }) => metadata.labels ?? {},
      onChange,
    });
    this.pods = new ListWatch({
      cluster,
      log,
      path: resourcePath('v1', 'pods'),
      fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed',
      keep: addressedPod,
      onChange: (changes) => {
        this.#record(changes);
        onChange();
      },
    });
  }

  identify(caller: Caller): ReturnType<Identity['identify']> {
    if (!this.pods.synced || !this.namespaces.synced) {
      return new Refusal('policy-unavailable', "The gateway has not read the cluster's pods yet.");
    }
    const address = this.#book.at(caller.address).length > 0 ? caller.address : standardAddress(caller.address);
    const known = this.#judge(address, caller.password, this.#lookUps.sighting(address));
    if (!(known instanceof Refusal)) return known;
    // A new pod's first request can beat the watch, which then shows no pod at the address, or the last one.
    const lookUp = this.#lookUps.ask(address);
    if (!lookUp || lookUp.sighting) return known;
    return lookUp.answer.then((answer) => {
      const result = this.#judge(address, caller.password, lookUp.sighting);
      if (answer || !(result instanceof Refusal) || this.#book.at(address).length > 0) return result;
      return new Refusal('policy-unavailable', `The API server did not say which pod has the address ${address}.`);
    });
  }

  #judge(address: string, password: string | undefined, sighting: Sighting | undefined): Identified | Refusal {
    // Finding nobody does not outrank the watch, because a look-up cannot see a dual-stack pod's second address.
    const pods = sighting?.pods.length ? sighting.pods : this.#book.at(address);
    if (pods.length > 1) return new Refusal('unknown-agent', `More than one pod claims the address ${address}.`);
    const [pod] = pods;
    // Without its namespace's labels, a selector such as NotIn would take the pod in wrongly.
    const labels = pod && (this.namespaces.items.get(pod.namespace) ?? sighting?.namespaceLabels);
    if (!pod || !labels) return new Refusal('unknown-agent', `No running pod has the address ${address}.`);
    if (password !== undefined && password !== pod.uid) {
      return new Refusal('proxy-auth-required', `The proxy password is not the UID of the pod at ${address}.`);
    }
    let agent = this.#agents.get(pod);
    if (agent?.namespaceLabels !== labels) this.#agents.set(pod, (agent = agentOf(pod, labels)));
    return { agent, proven: password !== undefined };
  }

  #record(changes: readonly Change<Pod>[]): void {
    for (const { before, after } of changes) {
      if (before) this.#book.remove(before);
      if (after) this.#book.add(after);
      for (const address of [before, after].flatMap((pod) => pod?.addresses ?? [])) this.#lookUps.overtake(address);
    }
  }
}
