import { isUtf8 } from 'node:buffer';
import {
  type Document,
  type ErrorCode,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  type Pair,
  parseAllDocuments,
  type Scalar,
  visit,
  type YAMLMap,
} from 'yaml';
import { describeProblem, type FieldPath, type Problem } from '../api/manifest.ts';

/** Far above any honest reuse of anchors, and below what nested aliases need to exhaust memory. */
export const MAX_ALIAS_EXPANSIONS = 10_000;

/** Each is `file:line: cause`. */
export class FileFaults extends Error {
  readonly faults: readonly string[];

  constructor(faults: readonly string[]) {
    super(faults.join('\n'));
    this.faults = faults;
  }
}

/** A value read from a file, and the way back from its fields to their lines. */
export interface Located {
  readonly value: unknown;
  readonly file: string;
  /** The line of the field, or of the nearest field above it that is there. */
  readonly lineOf: (field: FieldPath) => number;
  /** What kubectl, which reads YAML 1.1, or a person would take for something else. */
  readonly ambiguities: readonly Problem[];
}

export function faultAt({ file, lineOf }: Located, problem: Problem): string {
  return `${file}:${lineOf(problem.field)}: ${describeProblem(problem)}`;
}

/** The part of a document at `base`, as if it were a document of its own. */
export function partOf({ file, lineOf, ambiguities }: Located, base: FieldPath, value: unknown): Located {
  return {
    value,
    file,
    lineOf: (field) => lineOf([...base, ...field]),
    ambiguities: ambiguities
      .filter(({ field }) => base.every((step, at) => field[at] === step))
      .map(({ field, message }) => ({ field: field.slice(base.length), message })),
  };
}

const QUOTE_IT = 'if it is text, put it in quotes';

/** The library's own messages quote the source, which may be a Secret's value. */
const CAUSES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: 'a backslash in double quotes starts no known escape; use single quotes',
  BAD_INDENT: 'the indentation does not line up, or a bracket above is not closed',
  BAD_SCALAR_START: `a value starts with a character that YAML reserves; ${QUOTE_IT}`,
  BLOCK_AS_IMPLICIT_KEY: 'the indentation does not line up, or a value holds ": " and needs quotes',
  DUPLICATE_KEY: 'this key is given twice; remove one, or put "---" between two objects',
  MISSING_CHAR: 'a closing quote or bracket, a comma, a "-", a ":" or a space is missing',
  MULTILINE_IMPLICIT_KEY: 'a key lacks its ": ", or the indentation does not line up',
  RESOURCE_EXHAUSTION: 'the nesting is too deep',
  TAB_AS_INDENT: 'a tab is used to indent; use spaces',
  TAG_RESOLVE_FAILED: `a value starts with "!", which makes it a tag; ${QUOTE_IT}`,
};

const OLD_BOOLEAN = /^(?:[yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/;
const OLD_NUMBER = /^[-+]?(?:0\d+|0[bB][01_]+|\d[\d.]*_[\d_.]*|0[XO][\da-fA-F]+)$|^[-+]0[xo][\da-fA-F]+$/;

function ambiguityOf({ type, source = '', tag, value }: Scalar): string | undefined {
  if (tag !== undefined) return /:(?:str|int|float|bool|null)$/.test(tag) ? undefined : CAUSES.TAG_RESOLVE_FAILED;
  if (type !== 'PLAIN') return undefined;
  if (OLD_BOOLEAN.test(source))
    return `is a boolean in YAML 1.1 and text in YAML 1.2: write true or false, or ${QUOTE_IT}`;
  if (OLD_NUMBER.test(source))
    return `is read differently by YAML 1.1 and 1.2: write a plain decimal number, or ${QUOTE_IT}`;
  if (typeof value !== 'number') return undefined;
  const exact = Number.isFinite(value) && (!/^[-+]?\d+$/.test(source) || BigInt(source) === BigInt(value));
  return exact ? undefined : `is not a number that can be held exactly; ${QUOTE_IT}`;
}

function keyOf({ key }: Pair): string {
  if (!isScalar(key)) return '?';
  return typeof key.value === 'symbol' ? '<<' : String(key.value);
}

function fieldOf(ancestors: readonly unknown[], node: unknown): FieldPath {
  return ancestors.flatMap<string | number>((ancestor, at) => {
    if (isPair(ancestor)) return [keyOf(ancestor)];
    return isSeq(ancestor) ? [ancestor.items.indexOf(ancestors[at + 1] ?? node)] : [];
  });
}

/** The keys that a `<<` brings in. */
function mergedPairs(document: Document, source: unknown): Pair[] {
  const node = isAlias(source) ? source.resolve(document) : source;
  if (isSeq(node)) return node.items.flatMap((item) => mergedPairs(document, item));
  if (!isMap(node)) return [];
  return node.items.flatMap((pair) => (keyOf(pair) === '<<' ? mergedPairs(document, pair.value) : pair));
}

/** YAML lets a mapping's own key win wherever it stands, and kubectl lets the later one win. */
function keysBeforeMerge(document: Document, { items }: YAMLMap): string[] {
  const merge = items.findLastIndex((pair) => keyOf(pair) === '<<');
  if (merge <= 0) return [];
  const merged = new Set(mergedPairs(document, items[merge]?.value).map(keyOf));
  return items
    .slice(0, merge)
    .map(keyOf)
    .filter((key) => merged.has(key));
}

function offsetOf(document: Document, field: FieldPath): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of field) {
    if (isAlias(node)) node = node.resolve(document);
    const named = (pair: Pair): boolean => keyOf(pair) === step;
    const pair = isMap(node) ? (node.items.find(named) ?? mergedPairs(document, node).find(named)) : undefined;
    const item = isSeq(node) && typeof step === 'number' ? node.items[step] : undefined;
    const start = pair?.key ?? item;
    if (!isNode(start)) break;
    offset = start.range?.[0] ?? offset;
    node = pair ? pair.value : item;
  }
  return offset;
}

/** Marks of text that was pasted from a web page or a chat, which the parser's own cause would not point to. */
function pastingCause(line: string): string | undefined {
  if (line.startsWith('```')) return 'this is a Markdown code fence; remove it';
  if (/^\s*\/[/*]/.test(line)) return 'JSON has no comments, and those of YAML start with "#"';
  return /^ *\u00a0|[:-]\u00a0/.test(line) ? 'a no-break space stands where YAML needs a plain one' : undefined;
}

function locate(document: Document, text: string, file: string, lines: LineCounter): Located {
  const fault = (offset: number, cause: string): FileFaults =>
    new FileFaults([`${file}:${lines.linePos(offset).line}: ${cause}`]);
  const [error] = document.errors;
  if (error) {
    const [offset] = error.pos;
    const line = text.split('\n')[lines.linePos(offset).line - 1] ?? '';
    throw fault(offset, pastingCause(line) ?? CAUSES[error.code] ?? `this is not valid YAML or JSON; ${QUOTE_IT}`);
  }
  const anchors = new Map<string, Node>();
  const ambiguities: Problem[] = [];
  const maps: [YAMLMap, readonly unknown[]][] = [];
  visit(document, {
    Node(role, node, ancestors) {
      const offset = node.range?.[0] ?? 0;
      if (isAlias(node)) {
        const anchor = anchors.get(node.source);
        if (!anchor) throw fault(offset, `a value starts with "*" and names no anchor in this document; ${QUOTE_IT}`);
        if (ancestors.includes(anchor)) throw fault(offset, 'an alias is inside its own anchor');
        return;
      }
      if (node.anchor !== undefined) anchors.set(node.anchor, node);
      if (role === 'key' && !isScalar(node))
        throw fault(offset, `a key is in braces or brackets; render a template first, or ${QUOTE_IT}`);
      if (isMap(node)) maps.push([node, ancestors]);
      const message = isScalar(node) ? ambiguityOf(node) : undefined;
      if (message !== undefined) ambiguities.push({ field: fieldOf(ancestors, node), message });
    },
  });
  let value: unknown;
  try {
    // The library counts the anchor too.
    value = document.toJS({ maxAliasCount: MAX_ALIAS_EXPANSIONS + 1 });
  } catch (cause) {
    const tooMany = `aliases expand more than ${MAX_ALIAS_EXPANSIONS} times`;
    throw fault(
      offsetOf(document, []),
      cause instanceof ReferenceError ? tooMany : 'a "<<" merges what is not a mapping',
    );
  }
  for (const [map, ancestors] of maps) {
    for (const key of keysBeforeMerge(document, map)) {
      const message = 'is also set by the "<<" below it, which kubectl would prefer: put "<<" first';
      ambiguities.push({ field: [...fieldOf(ancestors, map), key], message });
    }
  }
  return { value, file, ambiguities, lineOf: (field) => lines.linePos(offsetOf(document, field)).line };
}

export function decodeText(bytes: Uint8Array, file: string): string {
  const text = new TextDecoder().decode(bytes);
  if (isUtf8(bytes) && !bytes.includes(0)) return text;
  const bad = text.search(/[\uFFFD\0]/);
  throw new FileFaults([
    `${file}:${text.slice(0, bad).split('\n').length}: this is not UTF-8 text; save the file as UTF-8`,
  ]);
}

/** The documents of a YAML or JSON text that are not empty. Throws `FileFaults`, which never quote a value. */
export function readYaml(text: string, file: string): Located[] {
  const lineCounter = new LineCounter();
  const options = { lineCounter, merge: true, prettyErrors: false, logLevel: 'silent', schema: 'core' } as const;
  // Joining files that each start with a byte-order mark leaves one at the start of a line.
  const plain = text.replace(/\r\n?/g, '\n').replace(/^\uFEFF/gm, '');
  return parseAllDocuments(plain, options)
    .map((document) => locate(document, plain, file, lineCounter))
    .filter(({ value }) => value !== null);
}
