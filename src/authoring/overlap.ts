import type { SubjectSpec } from '../api/permission.ts';
import { allowsMethod } from '../policy/fit.ts';
import type { Permission, Rule } from '../policy/model.ts';
import { coversOrigin } from '../policy/origin.ts';
import { matchPath, type PathPattern, type Template } from '../policy/path-pattern.ts';

type Segment = string | Template;

function fits(part: Segment, text: string): boolean {
  return matchPath({ text: '', segments: [part], tail: false }, [text]) !== undefined;
}

function ends({ literals }: Template): [prefix: string, suffix: string] {
  return [literals[0] as string, literals.at(-1) as string];
}

/** A segment that both fit, if there is one. `filler` stands for what neither fixes. */
function commonSegment(a: Segment, b: Segment, filler: string): string | undefined {
  const texts = [a, b].map((part) => (typeof part === 'string' ? part : part.literals.join(filler)));
  if (typeof a !== 'string' && typeof b !== 'string') {
    texts.push(ends(a)[0] + filler + ends(b)[1], ends(b)[0] + filler + ends(a)[1]);
  }
  return texts.find((text) => fits(a, text) && fits(b, text));
}

/** The segments of a path that both patterns match, if there is one. */
export function commonPath(a: PathPattern, b: PathPattern, filler = '\0'): string[] | undefined {
  const short = a.segments.length <= b.segments.length ? a : b;
  const long = short === a ? b : a;
  if (short.segments.length < long.segments.length && !short.tail) return undefined;
  // Lint asks this of every pair of rules, and nearly all differ in a literal.
  for (let at = short.segments.length - 1; at >= 0; at--) {
    const [ours, theirs] = [short.segments[at], long.segments[at]];
    if (typeof ours === 'string' && typeof theirs === 'string' && ours !== theirs) return undefined;
  }
  const path: string[] = [];
  for (const [at, part] of long.segments.entries()) {
    const text = commonSegment(part, short.segments[at] ?? part, filler);
    if (text === undefined) return undefined;
    path.push(text);
  }
  return path;
}

/** Whether `outer` matches every path that `inner` does. */
export function coversPath(outer: PathPattern, inner: PathPattern): boolean {
  if (inner.tail && !outer.tail) return false;
  // No literal holds a NUL, so only a parameter can take one.
  const anyValue = inner.segments.map((part) => (typeof part === 'string' ? part : part.literals.join('\0')));
  return matchPath(outer, anyValue) !== undefined;
}

export function shareOrigin(a: Pick<Rule, 'origins'>, b: Pick<Rule, 'origins'>): boolean {
  return a.origins.some((x) => b.origins.some((y) => coversOrigin(x, y) || coversOrigin(y, x)));
}

export function shareMethod(a: Rule, b: Rule): boolean {
  return a.spec.methods.some((method) => method === '*' || allowsMethod(b, method));
}

/** Undefined where a selector leaves it open. */
export function namespaceOf(subject: SubjectSpec, { namespace }: Permission): string | undefined {
  return subject.namespace ?? (subject.namespaceSelector ? undefined : namespace);
}

function couldAgree(a: string | undefined, b: string | undefined): boolean {
  return a === undefined || b === undefined || a === b;
}

/** Whether some pod could be granted both. */
export function shareAgent(a: Permission, b: Permission): boolean {
  return a.spec.subjects.some((x) =>
    b.spec.subjects.some(
      (y) =>
        couldAgree(namespaceOf(x, a), namespaceOf(y, b)) &&
        couldAgree(x.serviceAccount, y.serviceAccount) &&
        Object.entries(x.podSelector?.matchLabels ?? {}).every(([key, value]) =>
          couldAgree(value, y.podSelector?.matchLabels?.[key]),
        ),
    ),
  );
}
