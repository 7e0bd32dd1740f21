import type { KubeObject } from '../kube/list-watch.ts';
import type { Context, Write } from './context.ts';
import { type Content, Managed } from './managed.ts';
import { GATEWAY_ACCOUNT, SECRETS_ROLE } from './names.ts';
import { keysOfSecret, type Policies } from './policies.ts';

const RBAC_GROUP = 'rbac.authorization.k8s.io';
const RBAC = `${RBAC_GROUP}/v1`;

/** By namespace. No set is empty: a Role without `resourceNames` would grant every Secret. */
function referencedSecrets(policies: Policies): Map<string, Set<string>> {
  const referenced = new Map<string, Set<string>>();
  for (const { namespace, secretRefs } of policies.snapshot().credentials.values()) {
    for (const { name } of secretRefs) {
      if (!keysOfSecret(policies, namespace, name)) continue;
      referenced.set(namespace, (referenced.get(namespace) ?? new Set<string>()).add(name));
    }
  }
  return referenced;
}

/** Lets gateways read, by name, the Secrets that have opted in and that an accepted credential names. */
export function keepSecretRoles(context: Context, policies: Policies): void {
  const common = { apiVersion: RBAC, name: SECRETS_ROLE };
  const roles = new Managed(context, { ...common, kind: 'Role', plural: 'roles', fields: ['rules'] });
  const bindings = new Managed(context, {
    ...common,
    kind: 'RoleBinding',
    plural: 'rolebindings',
    fields: ['roleRef', 'subjects'],
  });
  // An uninstall deletes this ClusterRole, and the garbage collector then takes these grants back.
  const owner = context.watchOne(
    [RBAC, 'clusterroles', undefined, GATEWAY_ACCOUNT],
    ({ metadata: { name, uid } }: KubeObject) => ({ apiVersion: RBAC, kind: 'ClusterRole', name, uid }),
  );

  const inputs = [policies.objects.EgressCredential, policies.secretKeys, roles.watched, bindings.watched, owner];
  context.reconcile('secret-roles', inputs, function* (): Generator<Write> {
    const reference = owner.current();
    if (!reference) return;
    const metadata = { ownerReferences: [reference] };
    const binding: Content = {
      metadata,
      roleRef: { apiGroup: RBAC_GROUP, kind: 'Role', name: SECRETS_ROLE },
      subjects: [{ kind: 'ServiceAccount', name: GATEWAY_ACCOUNT, namespace: context.home }],
    };
    const referenced = referencedSecrets(policies);
    for (const [namespace, names] of referenced) {
      const rule = { apiGroups: [''], resources: ['secrets'], resourceNames: [...names].sort() };
      const role = { metadata, rules: [{ ...rule, verbs: ['get', 'list', 'watch'] }] };
      const writes = [...roles.apply([[namespace, role]]), ...bindings.apply([[namespace, binding]])];
      // In this order: the API server refuses a binding to a Role that it cannot find.
      yield async () => {
        for (const write of writes) await write();
      };
    }
    for (const managed of [roles, bindings]) yield* managed.prune((namespace) => referenced.has(namespace));
  });
}
