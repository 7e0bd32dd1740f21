import type { DocumentNode, FragmentDefinitionNode, OperationDefinitionNode, ValueNode } from 'graphql';
import type { RuleSpec } from '../../api/permission.ts';
import { Refusal } from '../../api/refusal.ts';
import { errorMessage, printable, quote, quoteAll } from '../../api/text.ts';
import { NameList } from '../name-list.ts';
import { type Fields, foldCase, isFields, malformed } from './fields.ts';
import { graphqlLibrary } from './libraries.ts';
import { MAX_GRAPHQL_TOKENS, MAX_NESTING } from './limits.ts';
import { exactNumber } from './number.ts';

type GraphqlSpec = NonNullable<NonNullable<RuleSpec['body']>['graphql']>;

/** One root field of a selected operation. Conditions see a list of these as `graphql`. */
export interface RootField {
  readonly operation: 'query' | 'mutation' | 'subscription';
  readonly name: string;
  /** The name, if it has no alias. */
  readonly alias: string;
  readonly arguments: Fields;
}

/** What servers read from a body or, in preference to it, from the URL. */
export const GRAPHQL_PARAMETERS = ['query', 'variables', 'operationName', 'extensions', 'id', 'doc_id', 'documentId'];

const REQUEST_KEYS: ReadonlySet<string> = new Set(['query', 'variables', 'operationName', 'extensions']);

/** Servers differ on whether these end a comment, and so on whether what follows is part of the document. */
const UNCLEAR_LINE_END = /[\0-\b\v\f\x0e-\x1f\x85\u2028\u2029]|\r[^\n]/;

function notAllowed(detail: string): Refusal {
  return new Refusal('graphql-not-allowed', detail);
}

/** Indexes named nodes. Throws on a repeat, since servers differ on which one counts. */
function byName<T>(nodes: readonly T[], nameOf: (node: T) => string, what: string): Map<string, T> {
  const named = new Map<string, T>();
  for (const node of nodes) {
    if (named.has(nameOf(node))) throw new Error(`it has the ${what} ${quote(nameOf(node))} twice`);
    named.set(nameOf(node), node);
  }
  return named;
}

function resolveFields(nodes: readonly { name: { value: string }; value: ValueNode }[], variables: Fields): Fields {
  byName(nodes, ({ name }) => foldCase(name.value), 'argument');
  const entries = nodes.map(({ name, value }) => [name.value, resolve(value, variables)] as const);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** Undefined for a variable that has no value. */
function resolve(node: ValueNode, variables: Fields): unknown {
  switch (node.kind) {
    case 'Variable':
      if (!Object.hasOwn(variables, node.name.value)) throw new Error(`it does not declare $${node.name.value}`);
      return variables[node.name.value];
    case 'IntValue':
    case 'FloatValue': {
      const value = exactNumber(node.value);
      if (value === undefined) throw new Error(`the number ${quote(node.value)} cannot be compared exactly`);
      return value;
    }
    case 'NullValue':
      return null;
    case 'ListValue':
      return node.values.map((item) => resolve(item, variables) ?? null);
    case 'ObjectValue':
      return resolveFields(node.fields, variables);
    default:
      return node.value;
  }
}

function declaredVariables({ variableDefinitions = [] }: OperationDefinitionNode, given: Fields): Fields {
  const declared = byName(variableDefinitions, ({ variable }) => variable.name.value, 'variable');
  const folded = new Set([...declared.keys()].map(foldCase));
  const stray = Object.keys(given).find((key) => !declared.has(key) && folded.has(foldCase(key)));
  if (stray !== undefined) throw new Error(`the variable ${quote(stray)} is declared in another letter case`);
  return Object.fromEntries(
    [...declared].map(([name, { defaultValue }]) => [
      name,
      Object.hasOwn(given, name) ? given[name] : defaultValue && resolve(defaultValue, {}),
    ]),
  );
}

function parseDocument(query: string, maxTokens: number): DocumentNode {
  // Comments are not counted as tokens, but are kept like them.
  if (query.split('#', maxTokens + 1).length > maxTokens) throw new Error('it is too long');
  const document = graphqlLibrary().parse(query, { maxTokens });
  let depth = 0;
  for (let token = document.loc?.startToken ?? null; token; token = token.next) {
    if (token.kind === '{' || token.kind === '[') depth++;
    else if (token.kind === '}' || token.kind === ']') depth--;
    else if (token.kind === 'Comment' && UNCLEAR_LINE_END.test(query.slice(token.start, token.end + 2))) {
      throw new Error('a comment must end with a line feed, and hold no other line break');
    }
    if (depth > MAX_NESTING) throw new Error(`it is nested more than ${MAX_NESTING} levels deep`);
  }
  return document;
}

function selectOperation({ definitions }: DocumentNode, name: string | undefined): OperationDefinitionNode {
  const operations = definitions.filter((node) => node.kind === 'OperationDefinition');
  const named = byName(operations, (node) => foldCase(node.name?.value ?? ''), 'operation');
  if (name === undefined && operations.length !== 1) throw new Error('it must have one operation, or an operationName');
  const selected = name === undefined ? operations[0] : named.get(foldCase(name));
  if (!selected || (name !== undefined && selected.name?.value !== name)) {
    throw new Error(`it has no operation ${quote(name ?? '')}`);
  }
  return selected;
}

/** Type conditions, `@skip` and `@include` are ignored: a field that might run is judged. */
function rootFields(document: DocumentNode, operation: OperationDefinitionNode, variables: Fields): RootField[] {
  const definitions = document.definitions.filter((node) => node.kind !== 'OperationDefinition');
  if (definitions.some(({ kind }) => kind !== 'FragmentDefinition')) throw new Error('it defines part of a schema');
  const fragments = byName(definitions as FragmentDefinitionNode[], ({ name }) => name.value, 'fragment');
  const fields: RootField[] = [];
  // A set also visits what is added during the loop, and each fragment once however often it is spread.
  const pending = new Set([operation.selectionSet]);
  for (const { selections } of pending) {
    for (const node of selections) {
      if (node.kind === 'Field') {
        const [name, alias] = [node.name.value, (node.alias ?? node.name).value];
        const resolved = resolveFields(node.arguments ?? [], variables);
        fields.push({ operation: operation.operation, name, alias, arguments: resolved });
      } else if (node.kind === 'InlineFragment') {
        pending.add(node.selectionSet);
      } else {
        const fragment = fragments.get(node.name.value);
        if (!fragment) throw new Error(`it has no fragment ${quote(node.name.value)}`);
        pending.add(fragment.selectionSet);
      }
    }
  }
  return fields;
}

/** Anything that could make the server run a stored document in place of `query`. */
function strayKeys(request: Fields): string[] {
  const { extensions } = request;
  const stray = Object.keys(request).filter((key) => !REQUEST_KEYS.has(key));
  if (!isFields(extensions)) return extensions === undefined || extensions === null ? stray : [...stray, 'extensions'];
  // Apollo Client sends its own name and version here.
  const others = Object.keys(extensions).filter((key) => key !== 'clientLibrary');
  return [...stray, ...others.map((key) => `extensions.${key}`)];
}

/** The root fields of a request, or of each in a batch. */
export function readGraphql(body: unknown): readonly RootField[] | Refusal {
  const requests: unknown[] = Array.isArray(body) ? body : [body];
  if (requests.length === 0) return notAllowed('The batch of GraphQL requests is empty.');
  const fields: RootField[][] = [];
  let tokens = MAX_GRAPHQL_TOKENS;
  for (const request of requests) {
    if (!isFields(request)) return notAllowed('The body must be a GraphQL request: {"query": "..."}.');
    const stray = strayKeys(request);
    if (stray.length > 0) {
      return notAllowed(`A GraphQL request may not have ${quoteAll(stray)}: send the whole document as "query".`);
    }
    const [query, name, given] = [request.query, request.operationName ?? '', request.variables ?? {}];
    if (typeof query !== 'string') return notAllowed('A GraphQL request must have its document in "query".');
    if (typeof name !== 'string' || !isFields(given)) {
      return malformed('In a GraphQL request, "operationName" must be a string and "variables" an object.');
    }
    try {
      const document = parseDocument(query, tokens);
      // Each request of a batch has work of its own, however short it is.
      tokens -= Math.max(document.tokenCount ?? 0, 50);
      const operation = selectOperation(document, name || undefined);
      fields.push(rootFields(document, operation, declaredVariables(operation, given)));
    } catch (error) {
      const fault =
        error instanceof RangeError ? `it is nested more than ${MAX_NESTING} levels deep` : errorMessage(error);
      return malformed(`The GraphQL document cannot be judged: ${printable(fault, 200).replace(/\.$/, '')}.`);
    }
  }
  return fields.flat();
}

export function graphqlOperations(fields: readonly RootField[]): string[] {
  return fields.map(({ operation, name }) => `${operation}:${name}`);
}

export function compileGraphql(spec: GraphqlSpec): (fields: readonly RootField[]) => Refusal | undefined {
  const lists = { query: NameList.of(spec.queries), mutation: NameList.of(spec.mutations) };
  return (fields) => {
    for (const { operation, name } of fields) {
      if (operation === 'subscription') return notAllowed('GraphQL subscriptions are not allowed.');
      // Clients add `__typename` by themselves, and it does nothing.
      if (name === '__typename' || lists[operation].has(name)) continue;
      const listed = (operation === 'query' ? spec.queries : spec.mutations) ?? [];
      const choice = listed.length > 0 ? `only ${quoteAll(listed)}` : 'nothing';
      return notAllowed(`A ${operation} may select ${choice}, not ${quote(name)}.`);
    }
    return undefined;
  };
}
