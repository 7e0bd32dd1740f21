import { API_VERSION } from '../api/group.ts';
import type { PermissionSpec } from '../api/permission.ts';

/** What a description or a preset cannot know: who is granted it, and where. */
export interface Grantee {
  readonly serviceAccounts: readonly string[];
  /** Absent: whichever namespace the output is applied to. */
  readonly namespace?: string | undefined;
  readonly networks?: string[] | undefined;
  readonly autoAttach?: boolean | undefined;
}

/** A manifest to print. */
export interface Written<Spec> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { name: string; namespace?: string | undefined; labels?: Record<string, string> | undefined };
  readonly spec: Spec;
}

export function permissionFor(
  { serviceAccounts, namespace, networks, autoAttach }: Grantee,
  { name, labels }: Written<unknown>['metadata'],
  { credential, origins, rules }: Pick<PermissionSpec, 'credential' | 'origins' | 'rules'>,
): Written<PermissionSpec> {
  return {
    apiVersion: API_VERSION,
    kind: 'EgressPermission',
    metadata: { name, namespace, labels },
    spec: {
      subjects: serviceAccounts.map((serviceAccount) => ({ serviceAccount })),
      credential,
      autoAttach: credential === undefined ? undefined : autoAttach,
      origins,
      networks,
      rules,
    },
  };
}
