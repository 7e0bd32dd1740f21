import { LRUCache } from 'lru-cache';
import { type Agent, type Labels, localAgent } from '../../api/agent.ts';
import { Grants } from '../../policy/grants.ts';
import type { Permission } from '../../policy/model.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import { coversAgent } from '../../policy/subjects.ts';
import { type Call, fateOf } from '../traffic/call.ts';
import { OperationTree, type Tally } from '../traffic/operation-tree.ts';
import { hidesPath, possiblePaths } from './paths.ts';
import { predict, type Prediction, unknown } from './predict.ts';

/** Finding the paths that an event may stand for goes through every rule, and the same few recur. */
const REMEMBERED_PATHS = 10_000;

/** Records hold no labels. Those given here are taken for every pod's and namespace's. */
export interface Assumptions {
  readonly labels: Labels | undefined;
  readonly namespaceLabels: Labels | undefined;
}

/** The calls of one operation that had the same fate, and would have the same one. */
export interface ReplayRow extends Prediction {
  readonly agent: string;
  readonly credential: string | undefined;
  readonly origin: string;
  readonly method: string;
  readonly path: string;
  readonly before: ReturnType<typeof fateOf>;
  readonly calls: number;
}

class Count implements Tally<Count> {
  calls = 0;
  /** Of the first call, as an example. */
  detail: string | undefined;

  absorb(other: Count): void {
    this.calls += other.calls;
  }
}

interface Caller {
  readonly agent: Agent;
  readonly grants: Grants;
  /** With the permissions that labels may add, if there are any. */
  readonly atMost: Grants | undefined;
  readonly paths: LRUCache<string, { readonly paths: string[] | undefined }>;
}

interface Group {
  readonly shared: Omit<ReplayRow, 'method' | 'path' | 'calls' | 'detail'>;
  readonly tree: OperationTree<Count>;
}

function callerOf(
  snapshot: Snapshot,
  { namespace, serviceAccount }: Call,
  { labels, namespaceLabels }: Assumptions,
): Caller {
  const base = localAgent('default/default') as Agent;
  const own = { ...namespaceLabels, 'kubernetes.io/metadata.name': namespace };
  const agent = { ...base, namespace, serviceAccount, labels: labels ?? {}, namespaceLabels: own };
  const covers = ({ spec, namespace: home }: Permission, benefit: boolean): boolean =>
    spec.subjects.some(({ podSelector, namespaceSelector, ...fields }) => {
      const unsure = (selector: object | undefined, known: Labels | undefined): boolean =>
        !known && Object.keys(selector ?? {}).length > 0;
      const [pod, space] = [unsure(podSelector, labels), unsure(namespaceSelector, namespaceLabels)];
      const subject = {
        ...fields,
        podSelector: pod ? {} : podSelector,
        namespaceSelector: space ? {} : namespaceSelector,
      };
      return (benefit || !(pod || space)) && coversAgent(subject, home, agent);
    });
  const [grants, atMost] = [false, true].map((benefit) => {
    const permissions = [...snapshot.permissions.values()].filter((permission) => covers(permission, benefit));
    return new Grants(permissions, snapshot.credentials, [], snapshot.ceilings);
  }) as [Grants, Grants];
  const paths: Caller['paths'] = new LRUCache({ maxSize: REMEMBERED_PATHS, sizeCalculation: () => 1 });
  return { agent, grants, atMost: atMost.permissions.length > grants.permissions.length ? atMost : undefined, paths };
}

/** Holds recorded calls against a policy, keeping only counts. */
export class Replay {
  readonly #snapshot: Snapshot;
  readonly #assumptions: Assumptions;
  readonly #now: number;
  readonly #callers = new Map<string, Caller>();
  readonly #groups = new Map<string, Group>();

  constructor(snapshot: Snapshot, assumptions: Assumptions, now: number) {
    this.#snapshot = snapshot;
    this.#assumptions = assumptions;
    this.#now = now;
  }

  add(call: Call): void {
    const { credential, origin } = call;
    const agent = `${call.namespace}/${call.serviceAccount}`;
    let caller = this.#callers.get(agent);
    if (!caller) this.#callers.set(agent, (caller = callerOf(this.#snapshot, call, this.#assumptions)));
    const { verdict, rule, reason, detail } = this.#predict(call, caller);
    const before = fateOf(call);
    const key = `${agent} ${origin} ${credential} ${before} ${verdict} ${rule} ${reason ?? detail}`;
    let group = this.#groups.get(key);
    if (!group) {
      const shared = { agent, credential, origin, before, verdict, rule, reason };
      this.#groups.set(key, (group = { shared, tree: new OperationTree(() => new Count()) }));
    }
    const count = group.tree.tallyOf(call);
    count.calls += 1;
    count.detail ??= detail;
  }

  rows(): ReplayRow[] {
    const sorted = [...this.#groups].sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.flatMap(([, { shared, tree }]) =>
      tree
        .operations()
        .map(({ method, path, tally }) => ({ ...shared, method, path, calls: tally.calls, detail: tally.detail })),
    );
  }

  /** A verdict only if it is the same for every path and every set of labels that the record leaves open. */
  #predict(call: Call, caller: Caller): Prediction {
    const { agent, grants, atMost } = caller;
    const paths = this.#pathsOf(call, caller);
    if (!paths) return unknown('the whole path');
    const across = (granted: Grants): Prediction => {
      const all = paths.map((path) => predict(call, path, agent, granted, this.#now));
      const [first] = all as [Prediction];
      return all.every(({ verdict }) => verdict === first.verdict)
        ? first
        : unknown('the exact path, which the sealed log has', all.find(({ rule }) => rule)?.rule);
    };
    const sure = across(grants);
    const possible = atMost ? across(atMost) : sure;
    return possible.verdict === sure.verdict
      ? possible
      : unknown('labels: give --label or --namespace-label', possible.rule);
  }

  #pathsOf(call: Call, { grants, atMost, paths }: Caller): string[] | undefined {
    if (!hidesPath(call)) return [call.path];
    const key = `${call.origin}${call.path} ${call.rule} ${call.observed ?? call.reason}`;
    let known = paths.get(key);
    if (!known) paths.set(key, (known = { paths: possiblePaths(call, atMost ?? grants) }));
    return known.paths;
  }
}
