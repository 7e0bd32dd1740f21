import type { Action } from './action.ts';
import { allowsMethod, type Hit } from './fit.ts';
import type { Rule } from './model.ts';
import { matchPath, separatorIn } from './path-pattern.ts';
import { lenientSegments, trimSegment } from './path.ts';
import type { BindingRoute, Site } from './site.ts';
import { decodeAgain } from './spelling.ts';

/** A rule whose approval or rate limit holds for a request, whichever rule allows it. */
export interface Binding extends Hit {
  /** The path only fits as a lenient server reads it, so `params` cannot be trusted to spare it an approval. */
  readonly loose: boolean;
}

const NONE: readonly Binding[] = [];

/** Servers differ on whether an encoded slash splits a segment, and on whether they cut one short. */
function spellingsOf(segments: readonly string[]): string[][] {
  const readings = [lenientSegments(segments), segments.map((segment) => trimSegment(decodeAgain(segment))), segments];
  // After an encoded `?` or `#`, a server that decodes before it splits sees no more of the path.
  const end = segments.findIndex((segment) => /[?#]/.test(decodeAgain(segment)));
  if (end !== -1) readings.push(lenientSegments(segments.slice(0, end + 1)));
  const lowered = readings.map((reading) => reading.filter(Boolean).map((segment) => segment.toLowerCase()));
  return [...new Map(lowered.map((reading) => [reading.join('\n'), reading.length > 0 ? reading : ['']])).values()];
}

/** Whether what a `/**` matched is read alike by all servers, but for a final slash. */
function isPlainTail(tail: readonly string[]): boolean {
  const whole = tail.at(-1) === '' ? tail.slice(0, -1) : tail;
  return whole.every((segment) => segment !== '' && lenientSegments([segment]).join('\n') === segment);
}

/**
 * The bindings of every credential on this origin, method and path. A broader rule may let `/Refunds/` or `//refunds`
 * through, and many servers take those for `/refunds`, so they are bound too. So is HEAD by a rule for GET.
 */
export function findBindings(sites: readonly Site[], { method, segments }: Action): readonly Binding[] {
  if (!sites.some((site) => site.bindings)) return NONE;
  const bindings = new Map<Rule, Binding>();
  for (const spelling of spellingsOf(segments)) {
    const routes: BindingRoute[] = [];
    for (const site of sites) site.bindings?.collect(spelling, routes);
    for (const { rule, pattern, loose } of routes) {
      const bound = allowsMethod(rule, method) || (method === 'HEAD' && allowsMethod(rule, 'GET'));
      if (!bound || bindings.get(rule)?.loose === false) continue;
      const exact = matchPath(pattern, segments);
      const params = exact ?? matchPath(loose, spelling);
      const plain = exact && separatorIn(exact, rule.spec.encodedSlash === true) === undefined;
      const trusted = plain && isPlainTail(segments.slice(pattern.segments.length));
      if (params) bindings.set(rule, { rule, pattern, params, loose: !trusted });
    }
  }
  return [...bindings.values()].sort((a, b) => (a.rule.key < b.rule.key ? -1 : 1));
}
