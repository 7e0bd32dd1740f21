import { MASK } from '../../policy/mask-path.ts';
import { leadsToApi, namesTenant } from '../routes.ts';
import type { Call } from './call.ts';
import { fetchesPackage, isFromPattern, looksLikeId, segmentsOf, shapeOf } from './segments.ts';

/** No API has this many operations side by side, so such words are names. It also bounds memory. */
export const MAX_SIBLING_WORDS = 200;

/** Below a plural such as `/users`, this many words that are not plurals themselves are names. */
export const NAMES_IN_COLLECTION = 8;

/** Below `/simple`, a Python index has nothing but names (PEP 503). */
const NAMES_IN_INDEX = 2;

const ANY = '{}';

/** What is added up for each operation. */
export interface Tally<T> {
  absorb(other: T): void;
}

/** Why a segment became a `{param}`, where a person should check that. */
export type Widening = 'masked' | 'words' | 'tenant' | 'pattern' | 'borrowed' | 'leading';

export interface Operation<T> {
  readonly method: string;
  /** In the syntax of a rule's `paths`. */
  readonly path: string;
  readonly widenings: ReadonlySet<Widening>;
  /** A `{param}` held `%2F`. */
  readonly encodedSlash: boolean;
  readonly tally: T;
}

interface Leaf<T> {
  /** Each segment, for as long as it has had only one value. */
  readonly fixed: (string | undefined)[];
  readonly slashed: boolean[];
  readonly tally: T;
}

interface Node<T> {
  /** By literal segment, or by `shapeOf`. */
  readonly children: Map<string, Node<T>>;
  readonly leaves: Map<string, Leaf<T>>;
  /** The one value seen here, if there was only one. */
  only: string | undefined;
  /** Words were taken for values here. */
  named: boolean;
  /** Every word below is taken for a value. */
  collapsed: boolean;
}

function newNode<T>(only: string | undefined): Node<T> {
  return { children: new Map(), leaves: new Map(), only, named: false, collapsed: false };
}

function isWord(key: string): boolean {
  return key !== '' && key !== '-' && key !== '**' && !key.includes('{');
}

function isPlural(word: string): boolean {
  return /^[a-z_-]{3,}s$/i.test(word);
}

function adopt<T extends Tally<T>>(parent: Node<T>, key: string, node: Node<T>): void {
  const named = parent.collapsed && isWord(key);
  const home = named ? ANY : key;
  node.named ||= named;
  const into = parent.children.get(home);
  if (!into) {
    parent.children.set(home, node);
    if (parent.children.size > MAX_SIBLING_WORDS && !parent.collapsed) collapse(parent);
    return;
  }
  if (into.only !== node.only) into.only = undefined;
  into.named ||= node.named;
  if (node.collapsed) collapse(into);
  for (const [childKey, child] of node.children) adopt(into, childKey, child);
  for (const [method, leaf] of node.leaves) {
    const other = into.leaves.get(method);
    if (!other) into.leaves.set(method, leaf);
    else {
      for (const [at, segment] of leaf.fixed.entries()) {
        if (other.fixed[at] !== segment) other.fixed[at] = undefined;
        other.slashed[at] ||= leaf.slashed[at] as boolean;
      }
      other.tally.absorb(leaf.tally);
    }
  }
}

function collapse<T extends Tally<T>>(node: Node<T>): void {
  node.collapsed = true;
  for (const [key, child] of [...node.children].filter(([name]) => isWord(name))) {
    node.children.delete(key);
    adopt(node, key, child);
  }
}

function holdsNames(key: string, { children }: Node<unknown>): boolean {
  const words = [...children.keys()].filter(isWord);
  if (key === 'simple') return words.length >= NAMES_IN_INDEX;
  return isPlural(key) && !namesTenant(key) && words.filter((word) => !isPlural(word)).length >= NAMES_IN_COLLECTION;
}

/** Names each parameter once, as a pattern must. */
function numbered(path: string): string {
  const seen = new Set<string>();
  return path.replace(/\{([^{}]*)\}/g, (_, given: string) => {
    const stem = given || 'id';
    let name = stem;
    for (let count = 2; seen.has(name); count++) name = `${stem}${count}`;
    seen.add(name);
    return `{${name}}`;
  });
}

function operationOf<T>(trail: readonly (readonly [string, Node<T>])[], method: string, leaf: Leaf<T>): Operation<T> {
  const widenings = new Set<Widening>();
  let encodedSlash = false;
  const segments = trail.map(([key, node], at) => {
    if (isFromPattern(key) && !key.startsWith(ANY)) widenings.add('pattern');
    if (!key.startsWith(ANY)) return key;
    const fixed = leaf.fixed[at];
    const tenant = namesTenant(leaf.fixed[at - 1] ?? '');
    // An id that other operations vary is a parameter here too. A word or a tenant needs proof of its own.
    if (fixed !== undefined && fixed !== MASK && (node.only !== undefined || tenant || !looksLikeId(fixed)))
      return fixed;
    if (tenant) widenings.add('tenant');
    if (fixed === MASK) widenings.add('masked');
    else if (fixed !== undefined) widenings.add('borrowed');
    if (node.named) widenings.add('words');
    else if (trail.slice(0, at).every(([before]) => leadsToApi(before))) widenings.add('leading');
    encodedSlash ||= leaf.slashed[at] as boolean;
    return key;
  });
  return { method, path: numbered(`/${segments.join('/')}`), widenings, encodedSlash, tally: leaf.tally };
}

function* walk<T extends Tally<T>>(
  node: Node<T>,
  trail: readonly (readonly [string, Node<T>])[],
): Generator<Operation<T>> {
  if (holdsNames(trail.at(-1)?.[0] ?? '', node)) collapse(node);
  for (const [method, leaf] of node.leaves) yield operationOf(trail, method, leaf);
  for (const entry of node.children) yield* walk(entry[1], [...trail, entry]);
}

/** Groups the calls to one origin into operations as they arrive, so that memory follows operations and not calls. */
export class OperationTree<T extends Tally<T>> {
  readonly #root = newNode<T>(undefined);
  readonly #newTally: () => T;

  constructor(newTally: () => T) {
    this.#newTally = newTally;
  }

  tallyOf(call: Call): T {
    const segments = segmentsOf(call);
    const packaged = fetchesPackage(call);
    let node = this.#root;
    for (const segment of segments) node = this.#child(node, segment, packaged);
    let leaf = node.leaves.get(call.method);
    if (!leaf) node.leaves.set(call.method, (leaf = { fixed: [...segments], slashed: [], tally: this.#newTally() }));
    for (let at = 0; at < segments.length; at++) {
      const segment = segments[at] as string;
      if (leaf.fixed[at] !== segment) leaf.fixed[at] = undefined;
      leaf.slashed[at] ||= segment.includes('%') && /%2f/i.test(segment);
    }
    return leaf.tally;
  }

  /** In the order of their paths, whatever the order of the calls. */
  operations(): Operation<T>[] {
    const order = ({ path, method }: Operation<T>): string => `${path} ${method}`;
    return [...walk(this.#root, [])].sort((a, b) => (order(a) < order(b) ? -1 : 1));
  }

  #child(parent: Node<T>, segment: string, packaged: boolean): Node<T> {
    const known = packaged ? undefined : parent.children.get(segment);
    if (known) return known;
    const word = isWord(segment);
    const name = word && packaged && !/^@[^%]*$/.test(segment);
    const id = segment === MASK || (word && looksLikeId(segment));
    if (word && !id && !name && !parent.collapsed && parent.children.size >= MAX_SIBLING_WORDS) collapse(parent);
    const named = name || (word && !id && parent.collapsed);
    const key = name && !segment.endsWith('.tgz') ? ANY : id || name ? shapeOf(segment) : named ? ANY : segment;
    let node = parent.children.get(key);
    if (!node) parent.children.set(key, (node = newNode(segment)));
    if (node.only !== segment || segment === MASK) node.only = undefined;
    node.named ||= named;
    return node;
  }
}
