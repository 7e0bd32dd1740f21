import type { Agent } from '../api/agent.ts';
import type { CredentialKind, CredentialSpec, SecretRef } from '../api/credential.ts';
import type { Problem } from '../api/manifest.ts';
import type { PermissionSpec, RuleSpec } from '../api/permission.ts';
import type { Inspection } from './body/inspection.ts';
import type { BodyLimits } from './body-limits.ts';
import type { HeaderRule } from './headers.ts';
import type { Network } from './network.ts';
import type { OriginPattern } from './origin.ts';
import type { PathPattern } from './path-pattern.ts';
import type { QueryRule } from './query.ts';

/** What the operator of a cluster lets permissions ask for. Files have no ceilings but `denyOrigins`. */
export interface Ceilings {
  /** The gateway's own namespace, whose permissions may name other namespaces. Absent with files: all may. */
  readonly namespace?: string;
  /** Absent: no ceiling. */
  readonly tenantNetworks?: readonly Network[];
  /** Absent: no ceiling. */
  readonly tenantOrigins?: readonly OriginPattern[];
  readonly denyOrigins?: readonly OriginPattern[];
}

export interface Compiled {
  /** `namespace/name`. */
  readonly key: string;
  readonly namespace: string;
  readonly name: string;
  /** A hash of key and spec, the same on every replica. */
  readonly fingerprint: string;
}

export interface Credential extends Compiled {
  readonly spec: CredentialSpec;
  readonly kind: CredentialKind;
  /** The header that a `header` credential declares, folded. */
  readonly header: string | undefined;
  readonly origins: readonly OriginPattern[];
  readonly expiresAt: number;
  readonly secretRefs: readonly SecretRef[];
}

export interface Permission extends Compiled {
  readonly spec: PermissionSpec;
  readonly covers: (agent: Agent) => boolean;
  readonly credentialKey: string | undefined;
  readonly origins: readonly OriginPattern[];
  readonly networks: readonly Network[];
  readonly expiresAt: number;
  readonly rules: readonly Rule[];
}

export interface Rule {
  readonly permission: Permission;
  readonly name: string;
  /** `namespace/permission/rule`. */
  readonly key: string;
  /** A hash of this rule and of its permission's other fields. Editing a sibling rule leaves it alone. */
  readonly fingerprint: string;
  readonly spec: RuleSpec;
  readonly origins: readonly OriginPattern[];
  readonly paths: readonly PathPattern[];
  readonly query: QueryRule;
  readonly headers: HeaderRule;
  readonly body: BodyLimits | undefined;
  readonly inspection: Inspection;
  readonly redirects: 'Deny' | 'Reauthorize';
}

/** An object that grants nothing. */
export class Invalid {
  readonly problems: readonly Problem[];

  constructor(problems: readonly Problem[]) {
    this.problems = problems;
  }
}
