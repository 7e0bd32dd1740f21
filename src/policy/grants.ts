import { isDeniedOrigin } from './ceilings.ts';
import type { Ceilings, Credential, Permission, Rule } from './model.ts';
import { coversOrigin, type Origin, patternsCovering } from './origin.ts';
import { Site } from './site.ts';
import type { Suspension } from './suspension.ts';

function append<T>(map: Map<string, T[]>, key: string, value: T): void {
  const values = map.get(key);
  if (!values) map.set(key, [value]);
  else if (values.at(-1) !== value) values.push(value);
}

/** What one agent is granted. Agents with the same permissions share one, and origins are indexed on first use. */
export class Grants {
  readonly permissions: readonly Permission[];
  readonly ceilings: Ceilings;
  /** By key: the valid credentials that these permissions name. */
  readonly credentials = new Map<string, Credential>();
  readonly #suspensions: readonly Suspension[];
  readonly #keysByName = new Map<string, string[]>();
  readonly #rulesByOrigin = new Map<string, Rule[]>();
  readonly #sitesByPattern = new Map<string, Site>();
  readonly #sitesByOrigin = new WeakMap<Origin, readonly Site[]>();

  constructor(
    permissions: readonly Permission[],
    credentials: ReadonlyMap<string, Credential>,
    suspensions: readonly Suspension[],
    ceilings: Ceilings,
  ) {
    this.permissions = permissions;
    this.ceilings = ceilings;
    this.#suspensions = suspensions;
    for (const { rules, credentialKey, namespace, spec } of permissions) {
      for (const rule of rules) for (const { text } of rule.origins) append(this.#rulesByOrigin, text, rule);
      if (credentialKey === undefined) continue;
      // Permissions come sorted by namespace, so a repeated key is always the last one.
      append(this.#keysByName, `${spec.credential}`, credentialKey);
      append(this.#keysByName, `${namespace}_${spec.credential}`, credentialKey);
      const credential = credentials.get(credentialKey);
      if (credential) this.credentials.set(credentialKey, credential);
    }
  }

  /** The keys of the credentials that the agent may mean by `NAME` or `NAMESPACE_NAME`. */
  keysNamed(name: string): readonly string[] {
    return this.#keysByName.get(name) ?? [];
  }

  /** The shortest name by which the agent can mean this credential and no other. */
  nameOf(key: string): string {
    const name = key.slice(key.indexOf('/') + 1);
    return this.keysNamed(name).length === 1 ? name : key.replace('/', '_');
  }

  /** The text of every origin pattern that has a rule. */
  origins(): Iterable<string> {
    return this.#rulesByOrigin.keys();
  }

  sitesAt(origin: Origin): readonly Site[] {
    let sites = this.#sitesByOrigin.get(origin);
    if (!sites) {
      const patterns = isDeniedOrigin(this.ceilings, origin) ? [] : patternsCovering(origin);
      this.#sitesByOrigin.set(origin, (sites = patterns.flatMap((pattern) => this.#site(pattern) ?? [])));
    }
    return sites;
  }

  needsProof(origin: Origin): boolean {
    return this.sitesAt(origin).some((site) => site.needsProof);
  }

  /** The invalid permission that holds up calls with this credential (or with none) to `origin`. */
  suspendedBy(credentialKey: string | undefined, origin: Origin): string | undefined {
    if (this.#suspensions.length === 0) return undefined;
    return this.#suspensions.find(
      (suspension) =>
        suspension.credentialKey === credentialKey &&
        (credentialKey !== undefined || suspension.origins.some((pattern) => coversOrigin(pattern, origin))),
    )?.key;
  }

  #site(pattern: string): Site | undefined {
    const rules = this.#rulesByOrigin.get(pattern);
    if (rules && !this.#sitesByPattern.has(pattern)) this.#sitesByPattern.set(pattern, new Site(rules));
    return this.#sitesByPattern.get(pattern);
  }
}
