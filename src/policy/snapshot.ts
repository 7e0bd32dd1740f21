import { LRUCache } from 'lru-cache';
import type { Agent } from '../api/agent.ts';
import type { Problem } from '../api/manifest.ts';
import { quote } from '../api/text.ts';
import { isTenant } from './ceilings.ts';
import { sha256 } from './digest.ts';
import { Grants } from './grants.ts';
import { type Ceilings, type Credential, Invalid, type Permission } from './model.ts';
import { coversOrigin } from './origin.ts';
import type { Suspension } from './suspension.ts';

export interface CompiledObject {
  readonly kind: 'EgressPermission' | 'EgressCredential';
  readonly key: string;
  /** A hash of what was compiled. */
  readonly source: string;
  readonly result: Permission | Credential | Invalid;
  readonly suspensions: readonly Suspension[];
}

interface InvalidObject extends Pick<CompiledObject, 'kind' | 'key'> {
  readonly problems: readonly Problem[];
}

/** Distinct sets of permissions whose indexes wait for the next pod that has the same set. */
const SHARED_GRANTS = 512;

/** The whole policy at one moment. Nothing in it depends on the order in which objects arrived. */
export class Snapshot {
  readonly version: string;
  readonly ceilings: Ceilings;
  readonly permissions: ReadonlyMap<string, Permission>;
  readonly credentials: ReadonlyMap<string, Credential>;
  readonly invalid: readonly InvalidObject[];
  readonly #suspensions: readonly Suspension[];
  readonly #byAgent = new WeakMap<Agent, Grants>();
  readonly #bySet = new LRUCache<string, Grants>({ max: SHARED_GRANTS });

  constructor(objects: readonly CompiledObject[], ceilings: Ceilings) {
    const sorted = objects.toSorted((a, b) => ((a.key === b.key ? a.kind < b.kind : a.key < b.key) ? -1 : 1));
    const permissions = new Map<string, Permission>();
    const credentials = new Map<string, Credential>();
    const invalid: InvalidObject[] = [];
    for (const { kind, key, result } of sorted) {
      if (result instanceof Invalid) invalid.push({ kind, key, problems: result.problems });
      else if ('rules' in result) permissions.set(key, result);
      else credentials.set(key, result);
    }
    this.version = sha256(sorted.map(({ source }) => source).join('')).slice(0, 16);
    this.ceilings = ceilings;
    this.permissions = permissions;
    this.credentials = credentials;
    this.invalid = invalid;
    this.#suspensions = sorted.flatMap(({ suspensions }) => suspensions);
  }

  grantsFor(agent: Agent): Grants {
    let grants = this.#byAgent.get(agent);
    if (grants) return grants;
    const permissions = [...this.permissions.values()].filter((permission) => permission.covers(agent));
    // One tenant's mistake never stops another.
    const suspensions = this.#suspensions.filter(
      ({ namespace }) => namespace === agent.namespace || !isTenant(this.ceilings, namespace),
    );
    const set = sha256([...permissions, ...suspensions].map(({ key }) => key).join(' '));
    grants = this.#bySet.get(set) ?? new Grants(permissions, this.credentials, suspensions, this.ceilings);
    this.#bySet.set(set, grants);
    this.#byAgent.set(agent, grants);
    return grants;
  }
}

/** What keeps a valid permission from working, in whole or in part. `credential` is the one that it names. */
export function unresolvedRefs(permission: Permission, credential: Credential | undefined): Problem[] {
  const name = permission.spec.credential;
  if (name === undefined) return [];
  if (!credential) {
    const message = `there is no valid EgressCredential ${quote(name)} in namespace ${permission.namespace}`;
    return [{ field: ['spec', 'credential'], message }];
  }
  return permission.origins.flatMap((origin, at) => {
    if (credential.origins.some((allowed) => coversOrigin(allowed, origin))) return [];
    const message = `${quote(origin.text)} is not within the origins of EgressCredential ${quote(name)}`;
    return [{ field: ['spec', 'origins', at], message }];
  });
}
