import { type PathPattern, parsePathPattern } from '../../policy/path-pattern.ts';
import { commonPath, coversPath } from '../overlap.ts';
import { celText, type Condition, listedValues, literalPattern } from './conditions.ts';
import type { Description } from './description.ts';
import { fixedQuery, type Operation } from './operations.ts';
import { shapeOfParameter } from './parameters.ts';

/** Characters of one pattern of other operations' paths. Escaped, it must still fit an expression. */
const EXCLUSION_LENGTH = 1800;

/** An operation under one base path. */
export interface Route {
  readonly operation: Operation;
  readonly origins: readonly string[];
  readonly pattern: PathPattern;
  /** The parameters that may hold slashes. */
  readonly slashed: readonly string[];
  /** On the values of the parameters. */
  readonly conditions: readonly Condition[];
}

/** The route, or why a rule cannot have its path. */
export function routeOf(
  description: Description,
  operation: Operation,
  base: string,
  origins: readonly string[],
): Route | string {
  const names = new Set<string>();
  const slashed: string[] = [];
  const conditions: Condition[] = [];
  // Descriptions add a fragment or a query to tell apart the operations that share a path.
  const path = operation.path.replace(/[?#].*/s, '').replace(/\{([^{}]+)\}/g, (_, written: string) => {
    // `{+name}` is from RFC 6570, `{name+}` from Amazon and `x-multi-segment` from GitHub.
    const bare = written.replace(/^[+*]|[+*]$/g, '');
    const parameter = operation.definition?.parameters.find(
      (each) => each.in === 'path' && [written, bare].includes(each.name),
    );
    let name = bare.replace(/[^\w.-]/g, '_').replace(/^(?![A-Za-z])/, 'p');
    while (names.has(name)) name += '_';
    names.add(name);
    if (bare !== written || parameter?.['x-multi-segment'] === true) slashed.push(name);
    const shape = parameter && shapeOfParameter(description, parameter, operation.remark);
    if (shape?.values && !shape.isList) conditions.push(listedValues('params', name, shape.values, true));
    return `{${name}}`;
  });
  if (!operation.path.startsWith('/')) return 'must start with "/"';
  // In a description a star is a star, and in a rule it could be every path below.
  const pattern = (base + path).includes('*') ? 'has a "*"' : parsePathPattern(base + path);
  return typeof pattern === 'string' ? pattern : { operation, origins, pattern, slashed, conditions };
}

function expressionOf({ pattern, slashed }: Route): string {
  const value = (name: string | undefined): string =>
    name === undefined ? '' : slashed.includes(name) ? '.+' : '[^/]+';
  const segments = pattern.segments.map((part) =>
    typeof part === 'string'
      ? literalPattern(part)
      : part.literals.map((literal, at) => literalPattern(literal) + value(part.names[at])).join(''),
  );
  return `/${segments.join('/')}`;
}

/** Whether a call with the query that `other` has in its path would get past the rule of `operation`. */
function couldPassFor(operation: Operation, other: Operation): boolean {
  const own = new Map(fixedQuery(operation));
  return fixedQuery(other).every(([name, value]) =>
    own.has(name) ? own.get(name) === value : operation.definition?.parameters.some((each) => each.name === name),
  );
}

/** Without case and with a final slash, as many servers route. */
function excluding(rivals: readonly Route[]): Condition[] {
  const groups: string[] = [];
  for (const expression of new Set(rivals.map(expressionOf))) {
    const last = groups.at(-1);
    if (last === undefined || last.length + expression.length > EXCLUSION_LENGTH) groups.push(expression);
    else groups[groups.length - 1] = `${last}|${expression}`;
  }
  return groups.map((group) => ({
    expression: `!request.path.matches(${celText(`(?i)^(?:${group})/*$`)})`,
    message: 'This path belongs to another operation',
  }));
}

/** All the routes of a description, granted or not. `/users/{id}` must not let a call through to `/users/export`. */
export class RouteMap {
  readonly #routes: readonly Route[];
  readonly #byLength: ReadonlyMap<number, readonly Route[]>;

  constructor(routes: readonly Route[]) {
    this.#routes = routes;
    this.#byLength = Map.groupBy(routes, ({ pattern }) => pattern.segments.length);
  }

  #meeting(route: Route, pattern: PathPattern, among: readonly Route[]): Route[] {
    return among.filter(
      (other) =>
        other !== route &&
        commonPath(pattern, other.pattern) !== undefined &&
        other.origins.some((origin) => route.origins.includes(origin)),
    );
  }

  /** The paths of a rule for `route`, and the conditions that keep other operations out of it. */
  fence(route: Route, granted: (operation: Operation) => boolean): { path: string; conditions: Condition[] } {
    const { operation, pattern, slashed } = route;
    const { length } = pattern.segments;
    const below = { ...pattern, tail: true };
    const near =
      slashed.length > 0
        ? this.#meeting(route, below, this.#routes)
        : this.#meeting(route, pattern, this.#byLength.get(length) ?? []);
    const rivals = near.filter((other) => {
      const leftOut = other.operation.method === operation.method && !granted(other.operation);
      if (!coversPath(other.pattern, pattern)) return leftOut || coversPath(below, other.pattern);
      const same = leftOut && coversPath(pattern, other.pattern) && couldPassFor(operation, other.operation);
      if (same) operation.remark('same-route', other.operation.label);
      return false;
    });
    const ends = slashed.some((name) => pattern.text.endsWith(`/{${name}}`));
    const tail = ends && near.every((other) => other.pattern.segments.length === length);
    if (slashed.length > Number(tail)) operation.remark('encoded-slash', slashed.join(', '));
    return { path: pattern.text + (tail ? '/**' : ''), conditions: excluding(rivals) };
  }
}
