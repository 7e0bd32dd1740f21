import type { Action } from './action.ts';
import { allowsMethod, type Hit } from './fit.ts';
import type { Rule } from './model.ts';
import { matchPath, separatorIn } from './path-pattern.ts';
import { lenientSegments } from './path.ts';
import type { BindingRoute, Site } from './site.ts';

/** A rule whose approval or rate limit holds for a request, whichever rule allows it. */
export interface Binding extends Hit {
  /** The path only fits as a lenient server reads it, so `params` cannot be trusted to spare it an approval. */
  readonly loose: boolean;
}

const NONE: readonly Binding[] = [];

/**
 * The bindings of every credential on this origin, method and path. A broader rule may let `/Refunds/` or `//refunds`
 * through, and many servers take those for `/refunds`, so they are bound too. So is HEAD by a rule for GET.
 */
export function findBindings(sites: readonly Site[], { method, segments }: Action): readonly Binding[] {
  if (!sites.some((site) => site.bindings)) return NONE;
  const lower = (list: readonly string[]): string[] => list.map((segment) => segment.toLowerCase());
  const bindings = new Map<Rule, Binding>();
  for (const spelling of [lower(lenientSegments(segments)), lower(segments.filter(Boolean))]) {
    const routes: BindingRoute[] = [];
    for (const site of sites) site.bindings?.collect(spelling, routes);
    for (const { rule, pattern, loose } of routes) {
      const bound = allowsMethod(rule, method) || (method === 'HEAD' && allowsMethod(rule, 'GET'));
      if (!bound || bindings.get(rule)?.loose === false) continue;
      const exact = matchPath(pattern, segments);
      const params = exact ?? matchPath(loose, spelling);
      const trusted = exact && separatorIn(exact, rule.spec.encodedSlash === true) === undefined;
      if (params) bindings.set(rule, { rule, pattern, params, loose: !trusted });
    }
  }
  return [...bindings.values()].sort((a, b) => (a.rule.key < b.rule.key ? -1 : 1));
}
