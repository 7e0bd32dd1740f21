import { GROUP } from '../../api/group.ts';
import type { PermissionSpec, RuleSpec } from '../../api/permission.ts';
import { quoteAll } from '../../api/text.ts';
import { type Grantee, permissionFor, type Written } from '../grantee.ts';
import { claimName, slug } from '../names.ts';
import { type Description, fieldsOf } from './description.ts';
import type { Note } from './notes.ts';
import { type Operation, operationsOf } from './operations.ts';
import { type Route, RouteMap, routeOf } from './routes.ts';
import { RuleWriter } from './rules.ts';
import { type Requirement, requirementOf } from './security.ts';
import { basesOf, MAX_ORIGINS, type ServerChoice } from './servers.ts';

/** The rules of one permission as JSON. `kubectl apply` keeps a copy of the object in annotations of 256 KiB. */
export const MAX_PERMISSION_BYTES = 224 * 1024;

/** What a permission takes. */
export const MAX_RULES = 1000;

/** Marks the permissions of one import, so that `kubectl apply --prune` finds those that the next one no longer has. */
export const IMPORT_LABEL = `${GROUP}/import`;

const TITLE_LENGTH = 40;

export interface ImportOptions extends ServerChoice {
  readonly grantee: Grantee;
  readonly name?: string | undefined;
  readonly credential?: string | undefined;
  readonly operations?: readonly string[] | undefined;
  readonly tags?: readonly string[] | undefined;
  readonly methods?: readonly string[] | undefined;
}

interface Entry {
  readonly operation: Operation;
  readonly requirement: Requirement;
  readonly rule: RuleSpec;
}

export interface Part {
  readonly permission: Written<PermissionSpec>;
  /** One for each rule. */
  readonly entries: readonly Entry[];
}

export interface Import {
  readonly described: number;
  readonly imported: number;
  readonly parts: readonly Part[];
  readonly notes: readonly Note[];
}

function select(all: readonly Operation[], { operations, tags, methods }: ImportOptions): Operation[] {
  const filters = [
    ['operation', operations, ({ id, label }: Operation) => [id, label]],
    ['tag', tags, (operation: Operation) => operation.tags],
    ['method', methods, ({ method }: Operation) => [method]],
  ] as const;
  let selected = [...all];
  for (const [flag, wanted, valuesOf] of filters) {
    if (!wanted) continue;
    const known = new Set(all.flatMap(valuesOf));
    const unknown = wanted.filter((value) => !known.has(value));
    // Asking for GET and HEAD is reasonable where there is no HEAD.
    if (unknown.length > 0 && flag !== 'method') {
      const some = all.flatMap((operation) => (flag === 'tag' ? operation.tags : (operation.id ?? operation.label)));
      throw new Error(`--${flag}: the description has no ${quoteAll(unknown)}. It has ${quoteAll(some) || 'none'}.`);
    }
    selected = selected.filter((operation) => wanted.some((value) => valuesOf(operation).includes(value)));
  }
  if (selected.length === 0 && all.length > 0) throw new Error('No operation fits all of the filters.');
  return selected;
}

/** A misspelt variable would leave the real one with all of its values. */
function checkVariables(all: readonly Operation[], { serverVariables }: ImportOptions): void {
  const urls = all.flatMap(({ location }) => location?.servers?.map(({ url }) => url) ?? []);
  const unknown = [...(serverVariables?.keys() ?? [])].filter((name) => !urls.some((url) => url.includes(`{${name}}`)));
  if (unknown.length > 0) throw new Error(`--server-variable: no server has the variable ${quoteAll(unknown)}.`);
}

function routesOf(description: Description, operation: Operation, options: ImportOptions): Route[] {
  const { location, remark } = operation;
  if (!location) return [];
  return [...basesOf(description, location, options, remark)].flatMap(([base, origins]) => {
    const route = routeOf(description, operation, base, origins);
    if (typeof route !== 'string') return route;
    remark('inexpressible', `the path ${route}`);
    return [];
  });
}

/** kubectl writes `<`, `>`, `&` and two line separators as six characters each. */
function appliedBytes(rule: RuleSpec): number {
  return Buffer.byteLength(JSON.stringify(rule).replace(/[<>&\u2028\u2029]/g, '\\u0000')) + 1;
}

function split(entries: readonly Entry[]): Entry[][] {
  const parts: { entries: Entry[]; bytes: number; origins: Set<string> }[] = [];
  for (const entry of entries) {
    const bytes = appliedBytes(entry.rule);
    const origins = new Set(entry.rule.origins);
    const last = parts.at(-1);
    const joined = origins.union(last?.origins ?? origins);
    if (
      last &&
      last.entries.length < MAX_RULES &&
      last.bytes + bytes <= MAX_PERMISSION_BYTES &&
      joined.size <= MAX_ORIGINS
    ) {
      last.entries.push(entry);
      last.bytes += bytes;
      last.origins = joined;
    } else parts.push({ entries: [entry], bytes, origins });
  }
  return parts.map((part) => part.entries);
}

function partsOf(entries: readonly Entry[], title: string, { grantee, credential }: ImportOptions): Part[] {
  const names = new Set<string>();
  return [...Map.groupBy(entries, ({ requirement }) => requirement.text).values()].flatMap(split).map((part) => {
    const { kind, words } = (part[0] as Entry).requirement;
    const origins = [...new Set(part.flatMap(({ rule }) => rule.origins ?? []))];
    const rules = part.map(({ rule }) =>
      rule.origins?.length === origins.length ? { ...rule, origins: undefined } : rule,
    );
    const metadata = { name: claimName(slug(`${title} ${words}`), names), labels: { [IMPORT_LABEL]: title } };
    const spec = { credential: kind === 'none' ? undefined : credential, origins, rules };
    return { permission: permissionFor(grantee, metadata, spec), entries: part };
  });
}

export function importOpenApi(description: Description, options: ImportOptions): Import {
  const notes: Note[] = [];
  const all = operationsOf(description, notes);
  checkVariables(all, options);
  const selected = new Set(select(all, options));
  const routes = all.flatMap((operation) => routesOf(description, operation, options));
  const map = new RouteMap(routes);
  let granted = new Set([...selected].filter(({ definition }) => definition));
  const write = (): Entry[] => {
    const writer = new RuleWriter(description, map);
    return routes.flatMap((route) => {
      const { operation } = route;
      if (!granted.has(operation) || !operation.definition) return [];
      const requirement = requirementOf(operation.definition);
      if (requirement.kind === 'key' && options.credential === undefined) operation.remark('no-credential');
      const rules = writer.rulesOf(route, operation.definition, (other) => granted.has(other));
      return rules.map((rule) => ({ operation, requirement, rule }));
    });
  };
  let entries = write();
  // An operation that turned out to have no rule must be fenced off like one that a filter left out.
  const written = new Set(entries.map(({ operation }) => operation));
  if (routes.some(({ operation }) => granted.has(operation) && !written.has(operation))) {
    granted = written;
    entries = write();
  }
  const { title } = fieldsOf(description.root.info);
  const host = entries[0]?.rule.origins?.[0]?.replace(/^.*\//, '') ?? '';
  const name =
    options.name ??
    (slug(typeof title === 'string' ? title : '', TITLE_LENGTH) || slug(host, TITLE_LENGTH) || 'imported');
  return {
    described: all.length,
    imported: new Set(entries.map(({ operation }) => operation)).size,
    parts: partsOf(entries, name, options),
    notes: [...notes, ...[...selected].flatMap((operation) => operation.notes)],
  };
}
