import { API_VERSION, CREDENTIAL_LABEL, objectKey } from '../api/group.ts';
import type { Manifest } from '../api/manifest.ts';
import type { ResourceStatus } from '../api/status.ts';
import { egressPath, resourcePath } from '../kube/cluster.ts';
import { specOf } from '../kube/stored-spec.ts';
import { Compiler } from '../policy/compiler.ts';
import type { Ceilings } from '../policy/model.ts';
import type { CompiledObject, Snapshot } from '../policy/snapshot.ts';
import type { Context, Watched } from './context.ts';
import type { Secret } from './own-secret.ts';

export type PolicyKind = CompiledObject['kind'];

export interface PolicyObject extends Manifest {
  readonly metadata: Manifest['metadata'] & { readonly generation?: number; readonly resourceVersion?: string };
  readonly status?: ResourceStatus;
}

/** The cluster's permissions and credentials, compiled as a gateway compiles them. */
export interface Policies {
  readonly objects: Readonly<Record<PolicyKind, Watched<PolicyObject>>>;
  /** The keys of each Secret that has opted in. Values are dropped on arrival. */
  readonly secretKeys: Watched<readonly string[]>;
  snapshot(): Snapshot;
}

export function watchPolicies(context: Context, ceilings: Ceilings): Policies {
  const compiler = new Compiler(ceilings);
  const watch = (kind: PolicyKind): Watched<PolicyObject> =>
    context.watch({
      path: egressPath(kind),
      keep: (object: PolicyObject): PolicyObject => {
        const { namespace, name, generation, resourceVersion } = object.metadata;
        const metadata = { namespace, name, generation, resourceVersion };
        return { apiVersion: API_VERSION, kind, metadata, spec: specOf(object), status: object.status };
      },
      onChange(changes) {
        for (const { key, after } of changes) {
          if (after) compiler.put(after);
          else compiler.remove(kind, key);
        }
      },
    });
  return {
    objects: { EgressPermission: watch('EgressPermission'), EgressCredential: watch('EgressCredential') },
    secretKeys: context.watch({
      path: resourcePath('v1', 'secrets'),
      labelSelector: `${CREDENTIAL_LABEL}=true`,
      keep: ({ data = {} }: Secret) => Object.keys(data).filter((key) => data[key]),
    }),
    snapshot: () => compiler.snapshot(),
  };
}

export function keysOfSecret({ secretKeys }: Policies, namespace: string, name: string): readonly string[] | undefined {
  return secretKeys.items.get(objectKey(namespace, name));
}
