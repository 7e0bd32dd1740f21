import { objectKey } from '../api/group.ts';
import { resourcePath } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import { sha256 } from '../policy/digest.ts';
import type { Context, Watched, Write } from './context.ts';
import { APP, MANAGED_BY, MANAGED_LABELS } from './names.ts';

interface ManagedKind {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
  readonly name: string;
  /** The top-level fields that we set. */
  readonly fields: readonly string[];
  /** Absent: objects of this name in every namespace. */
  readonly namespace?: string;
}

export interface Content {
  readonly metadata?: { readonly ownerReferences?: readonly object[] };
  readonly [field: string]: unknown;
}

/** A hash in place of the content, because a trust bundle is large and every governed namespace has one. */
interface Seen {
  readonly namespace: string;
  readonly ours: boolean;
  readonly fingerprint: string;
}

/** The API server writes fields in an order of its own. */
function inKeyOrder(_key: string, value: unknown): unknown {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function isManaged({ metadata }: KubeObject): boolean {
  return metadata.labels?.[MANAGED_BY] === APP;
}

/** The objects of one kind and name that the controller keeps, at most one in a namespace. */
export class Managed {
  readonly watched: Watched<Seen>;
  readonly #context: Context;
  readonly #kind: ManagedKind;
  readonly #fingerprints = new WeakMap<Content, string>();

  constructor(context: Context, kind: ManagedKind) {
    this.#context = context;
    this.#kind = kind;
    this.watched = context.watch({
      path: resourcePath(kind.apiVersion, kind.plural, kind.namespace),
      fieldSelector: `metadata.name=${kind.name}`,
      keep: (object: KubeObject & Content) => ({
        namespace: object.metadata.namespace ?? '',
        ours: isManaged(object),
        fingerprint: this.#fingerprint(object),
      }),
    });
  }

  /** The writes that make each of these namespaces hold this content. */
  *apply(wanted: Iterable<readonly [namespace: string, Content]>): Generator<Write> {
    const { apiVersion, kind, name } = this.#kind;
    for (const [namespace, content] of wanted) {
      const seen = this.watched.items.get(objectKey(namespace, name));
      if (seen?.ours && seen.fingerprint === this.#fingerprint(content)) continue;
      const metadata = { ...content.metadata, name, namespace, labels: MANAGED_LABELS };
      // Unlike a POST, an apply names its object to RBAC, so the right to create can be limited to this one name.
      yield () =>
        this.#context.cluster.call('PATCH', this.#path(namespace), {
          query: { fieldManager: APP, force: true },
          contentType: 'application/apply-patch+yaml',
          body: { apiVersion, kind, ...content, metadata },
        });
    }
  }

  /** The writes that delete ours wherever `isWanted` says no, and `isStillWanted`, asked just before, agrees. */
  *prune(
    isWanted: (namespace: string) => boolean,
    isStillWanted?: (namespace: string) => Promise<boolean>,
  ): Generator<Write> {
    for (const { namespace, ours } of this.watched.items.values()) {
      if (!ours || isWanted(namespace)) continue;
      yield async () => {
        if (!(await isStillWanted?.(namespace))) await this.#context.cluster.call('DELETE', this.#path(namespace));
      };
    }
  }

  #path(namespace: string): string {
    return resourcePath(this.#kind.apiVersion, this.#kind.plural, namespace, this.#kind.name);
  }

  #fingerprint(content: Content): string {
    const parts = [content.metadata?.ownerReferences, ...this.#kind.fields.map((name) => content[name])];
    const fingerprint = this.#fingerprints.get(content) ?? sha256(JSON.stringify(parts, inKeyOrder));
    this.#fingerprints.set(content, fingerprint);
    return fingerprint;
  }
}
