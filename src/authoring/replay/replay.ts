import { LRUCache } from 'lru-cache';
import { type Agent, type Labels, localAgent } from '../../api/agent.ts';
import { Grants } from '../../policy/grants.ts';
import type { Permission } from '../../policy/model.ts';
import type { Snapshot } from '../../policy/snapshot.ts';
import { coversAgent } from '../../policy/subjects.ts';
import { type Call, fateOf } from '../traffic/call.ts';
import { OperationTree, type Tally } from '../traffic/operation-tree.ts';
import { Likeness } from './likeness.ts';
import { possiblePaths } from './paths.ts';
import { predict, type Prediction, unknown } from './predict.ts';

/** Kinds of call whose verdict is kept: some tens of megabytes. Past it they are only judged again. */
const REMEMBERED_VERDICTS = 50_000;

/** Records hold no labels. Those given here are taken for every pod's and namespace's. */
interface Assumptions {
  readonly labels: Labels | undefined;
  readonly namespaceLabels: Labels | undefined;
}

/** The calls of one operation that had the same fate, and would have the same one. */
export interface ReplayRow extends Omit<Prediction, 'turnsOnIds'> {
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
}

interface Group {
  readonly shared: Omit<ReplayRow, 'method' | 'path' | 'calls' | 'detail'>;
  readonly tree: OperationTree<Count>;
}

interface Judged extends Pick<Prediction, 'detail' | 'turnsOnIds'> {
  readonly group: Group;
}

/** A verdict only if it is the same for every path and every set of labels that the record leaves open. */
function predictSurely(call: Call, { agent, grants, atMost }: Caller, now: number): Prediction {
  const paths = possiblePaths(call, atMost ?? grants);
  if (!paths) return unknown('the whole path');
  const across = (granted: Grants): Prediction[] => paths.map((path) => predict(call, path, agent, granted, now));
  const sure = across(grants);
  const possible = atMost ? across(atMost) : sure;
  const [first] = possible as [Prediction];
  const differs = ({ verdict }: Prediction): boolean => verdict !== first.verdict;
  const turnsOnIds = [...sure, ...possible].some((each) => each.turnsOnIds);
  const rule = possible.find((each) => each.rule)?.rule;
  if (possible.some(differs)) return { ...unknown('the exact path, which the sealed log has', rule), turnsOnIds };
  return { ...(sure.some(differs) ? unknown('labels: give --label or --namespace-label', rule) : first), turnsOnIds };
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
  return { agent, grants, atMost: atMost.permissions.length > grants.permissions.length ? atMost : undefined };
}

/** Holds recorded calls against a policy, keeping only counts. */
export class Replay {
  readonly #snapshot: Snapshot;
  readonly #assumptions: Assumptions;
  readonly #now: number;
  readonly #callers = new Map<string, Caller>();
  readonly #groups = new Map<string, Group>();
  readonly #likeness: Likeness;
  readonly #judged = new LRUCache<string, Judged>({ max: REMEMBERED_VERDICTS });

  constructor(snapshot: Snapshot, assumptions: Assumptions, now: number) {
    this.#snapshot = snapshot;
    this.#assumptions = assumptions;
    this.#now = now;
    this.#likeness = new Likeness(snapshot);
  }

  add(call: Call): void {
    const key = this.#likeness.keyOf(call);
    let judged = this.#judged.get(key);
    if (judged?.turnsOnIds) judged = this.#judged.get(key + call.path);
    if (!judged) {
      judged = this.#judge(call);
      this.#judged.set(key, judged);
      if (judged.turnsOnIds) this.#judged.set(key + call.path, judged);
    }
    const count = judged.group.tree.tallyOf(call);
    // A remembered detail may quote the path of another operation.
    if (count.calls++ === 0) count.detail = judged.detail && this.#judge(call).detail;
  }

  rows(): ReplayRow[] {
    const sorted = [...this.#groups].sort(([a], [b]) => (a < b ? -1 : 1));
    return sorted.flatMap(([, { shared, tree }]) =>
      tree
        .operations()
        .map(({ method, path, tally }) => ({ ...shared, method, path, calls: tally.calls, detail: tally.detail })),
    );
  }

  #judge(call: Call): Judged {
    const { credential, origin } = call;
    const agent = `${call.namespace}/${call.serviceAccount}`;
    let caller = this.#callers.get(agent);
    if (!caller) this.#callers.set(agent, (caller = callerOf(this.#snapshot, call, this.#assumptions)));
    const { verdict, rule, reason, detail, turnsOnIds } = predictSurely(call, caller, this.#now);
    const before = fateOf(call);
    const key = `${agent} ${origin} ${credential} ${before} ${verdict} ${rule} ${reason ?? detail}`;
    let group = this.#groups.get(key);
    if (!group) {
      const shared = { agent, credential, origin, before, verdict, rule, reason };
      this.#groups.set(key, (group = { shared, tree: new OperationTree(() => new Count()) }));
    }
    return { group, detail, turnsOnIds };
  }
}
