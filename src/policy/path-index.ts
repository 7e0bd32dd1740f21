import type { PathPattern, Template } from './path-pattern.ts';

class Node<T> {
  literals?: Map<string, Node<T>>;
  /** For templates with no fixed ends, which nearly all are. */
  any?: Node<T>;
  /** Templates, grouped by the lengths of their fixed ends, so that one look-up serves each group. */
  templates?: { readonly prefix: number; readonly suffix: number; readonly byEnds: Map<string, Node<T>> }[];
  exact?: T[];
  below?: T[];
}

function ends(prefix: string, suffix: string): string {
  return prefix + suffix;
}

function child<T>(node: Node<T>, segment: string | Template): Node<T> {
  let children: Map<string, Node<T>>;
  let key: string;
  if (typeof segment === 'string') {
    children = node.literals ??= new Map();
    key = segment;
  } else {
    const prefix = segment.literals[0] as string;
    const suffix = segment.literals.at(-1) as string;
    if (prefix === '' && suffix === '') return (node.any ??= new Node());
    let group = node.templates?.find((other) => other.prefix === prefix.length && other.suffix === suffix.length);
    if (!group)
      (node.templates ??= []).push((group = { prefix: prefix.length, suffix: suffix.length, byEnds: new Map() }));
    children = group.byEnds;
    key = ends(prefix, suffix);
  }
  let next = children.get(key);
  if (!next) children.set(key, (next = new Node()));
  return next;
}

function visit<T>(
  node: Node<T>,
  segments: readonly string[],
  at: number,
  onNode: (node: Node<T>, at: number) => void,
): void {
  onNode(node, at);
  const segment = segments[at];
  if (segment === undefined) return;
  const literal = node.literals?.get(segment);
  if (literal) visit(literal, segments, at + 1, onNode);
  if (node.any && segment !== '') visit(node.any, segments, at + 1, onNode);
  if (!node.templates) return;
  for (const { prefix, suffix, byEnds } of node.templates) {
    if (segment.length <= prefix + suffix) continue;
    const next = byEnds.get(ends(segment.slice(0, prefix), segment.slice(segment.length - suffix)));
    if (next) visit(next, segments, at + 1, onNode);
  }
}

function* everything<T>(node: Node<T>): Generator<T> {
  yield* node.exact ?? [];
  yield* node.below ?? [];
  for (const next of node.literals?.values() ?? []) yield* everything(next);
  if (node.any) yield* everything(node.any);
  for (const { byEnds } of node.templates ?? []) for (const next of byEnds.values()) yield* everything(next);
}

/** A tree of path patterns. A look-up costs what the path is long, however many patterns there are. */
export class PathIndex<T> {
  readonly #root = new Node<T>();

  add(pattern: PathPattern, value: T): void {
    const node = pattern.segments.reduce<Node<T>>(child, this.#root);
    (pattern.tail ? (node.below ??= []) : (node.exact ??= [])).push(value);
  }

  /** Adds to `found` every value whose pattern may match. `matchPath` has the last word. */
  collect(segments: readonly string[], found: T[]): void {
    visit(this.#root, segments, 0, (node, at) => {
      if (node.below) for (const value of node.below) found.push(value);
      if (node.exact && at === segments.length) for (const value of node.exact) found.push(value);
    });
  }

  /** The values whose patterns share the longest start with the path. */
  near(segments: readonly string[]): Generator<T> {
    let deepest = this.#root;
    let depth = 0;
    visit(this.#root, segments, 0, (node, at) => {
      if (at > depth) [deepest, depth] = [node, at];
    });
    return everything(deepest);
  }
}
