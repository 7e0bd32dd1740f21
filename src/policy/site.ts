import type { Rule } from './model.ts';
import { PathIndex } from './path-index.ts';
import { loosen, type PathPattern } from './path-pattern.ts';

/** One of a rule's paths. */
export interface Route {
  readonly rule: Rule;
  readonly pattern: PathPattern;
}

export interface BindingRoute extends Route {
  readonly loose: PathPattern;
}

/** An exception's approval covers only the calls that it allows itself. */
function binds({ spec, permission }: Rule): boolean {
  return (spec.approval !== undefined || spec.rateLimit !== undefined) && !permission.spec.exception;
}

/** An agent's rules for one origin pattern, indexed by path. */
export class Site {
  readonly routes = new PathIndex<Route>();
  /** The rules with an approval or a rate limit, by loosened path. Undefined if there are none. */
  readonly bindings: PathIndex<BindingRoute> | undefined;
  readonly credentialKeys = new Set<string | undefined>();
  /** A credential, `networks` or an approval is at stake, so an address alone does not identify the caller. */
  readonly needsProof: boolean = false;

  constructor(rules: readonly Rule[]) {
    for (const rule of rules) {
      const { credentialKey, networks, spec } = rule.permission;
      this.credentialKeys.add(credentialKey);
      if (credentialKey || networks.length > 0 || spec.exception || rule.spec.approval) this.needsProof = true;
      for (const pattern of rule.paths) {
        this.routes.add(pattern, { rule, pattern });
        if (!binds(rule)) continue;
        const loose = loosen(pattern);
        (this.bindings ??= new PathIndex()).add(loose, { rule, pattern, loose });
      }
    }
  }
}
