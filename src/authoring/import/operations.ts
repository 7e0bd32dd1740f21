import { z } from 'zod';
import { describeProblem, type FieldPath } from '../../api/manifest.ts';
import { quote } from '../../api/text.ts';
import { type Fields, isFields } from '../../policy/body/fields.ts';
import { type Description, fieldsOf } from './description.ts';
import { type Note, type Remark, remarkInto } from './notes.ts';

export const METHODS = ['GET', 'PUT', 'POST', 'DELETE', 'OPTIONS', 'HEAD', 'PATCH', 'TRACE'];

const PATH_ITEM_FIELDS = ['summary', 'description', 'servers', 'parameters'];

/** YAML reads an unquoted `443` or `2` as a number. */
const word = z.union([z.string(), z.number().transform(String)], 'must be text');
const words = z.array(word);

const server = z.object({
  url: z.string(),
  variables: z.record(z.string(), z.object({ default: word.optional(), enum: words.optional() })).nullish(),
});

const content = z.record(z.string(), z.object({ schema: z.unknown(), encoding: z.unknown() }).partial().nullable());

/** Loose, since in Swagger 2.0 a parameter is its own schema. */
const parameter = z.looseObject({
  name: word,
  in: z.enum(['path', 'query', 'header', 'cookie', 'body', 'formData']),
  required: z.boolean().optional(),
  explode: z.boolean().optional(),
  style: z.string().optional(),
});

const location = z.object({ servers: z.array(server).nullish(), schemes: words.nullish() });

/** What an operation has, or inherits from its path or the document. */
const definition = z.object({
  security: z.array(z.record(z.string(), words.nullable())).nullish(),
  consumes: words.nullish(),
  parameters: z.array(parameter),
  requestBody: z.object({ required: z.boolean().optional(), content }).nullish(),
});

export type Server = z.infer<typeof server>;
export type Parameter = z.infer<typeof parameter>;
export type Location = z.infer<typeof location>;
export type Definition = z.infer<typeof definition>;

export interface Operation {
  readonly label: string;
  readonly method: string;
  /** As written, which may be with a query or a fragment. */
  readonly path: string;
  readonly id: string | undefined;
  readonly tags: readonly string[];
  readonly statuses: readonly string[];
  /** Each is undefined if it is malformed. Without a definition, there is still a route that others must not reach. */
  readonly location: Location | undefined;
  readonly definition: Definition | undefined;
  readonly notes: readonly Note[];
  readonly remark: Remark;
}

/** The parameters that a description writes into a path, as in `/responses?beta=true`. */
export function fixedQuery({ path }: Operation): [name: string, value: string][] {
  return [...new URLSearchParams(/^[^#]*?\?([^#]*)/.exec(path)?.[1])];
}

function checked<T>(schema: z.ZodType<T>, value: unknown, remark: Remark): T | undefined {
  const { data, error } = schema.safeParse(value);
  for (const { path, message } of error?.issues ?? []) {
    remark('malformed', describeProblem({ field: path as FieldPath, message }));
  }
  return data;
}

function locate({ root }: Description, item: Fields, own: Fields, remark: Remark): Location | undefined {
  const servers = [own, item, root].map((each) => each.servers).find((list) => (Array.isArray(list) ? list[0] : list));
  return checked(location, { servers, schemes: own.schemes ?? root.schemes }, remark);
}

function define(description: Description, item: Fields, own: Fields, remark: Remark): Definition | undefined {
  const { root } = description;
  const follow = (value: unknown): unknown => description.follow(value, (ref) => remark('broken-reference', ref));
  const inherited = {
    security: own.security ?? root.security,
    consumes: own.consumes ?? root.consumes,
    parameters: [item.parameters ?? [], own.parameters ?? []].flat().map(follow).filter(Boolean),
    requestBody: follow(own.requestBody),
  };
  const parsed = checked(definition, inherited, remark);
  // An operation's parameter replaces its path's.
  const parameters = new Map(parsed?.parameters.map((each) => [`${each.in} ${each.name}`, each]));
  return parsed && { ...parsed, parameters: [...parameters.values()] };
}

function readOperation(description: Description, path: string, item: Fields, key: string): Operation {
  const method = key.toUpperCase();
  const label = `${method} ${path}`;
  const notes: Note[] = [];
  const remark = remarkInto(notes, label);
  const own = item[key];
  if (!isFields(own)) remark('malformed', 'must be a mapping');
  const { operationId, tags, responses } = fieldsOf(own);
  return {
    label,
    method,
    path,
    id: word.safeParse(operationId).data,
    tags: words.safeParse([tags].flat()).data ?? [],
    statuses: Object.keys(fieldsOf(responses)),
    location: locate(description, item, fieldsOf(own), remark),
    definition: isFields(own) ? define(description, item, own, remark) : undefined,
    notes,
    remark,
  };
}

/** In the description's order. What is wrong outside any operation goes into `notes`. */
export function operationsOf(description: Description, notes: Note[]): Operation[] {
  return Object.entries(fieldsOf(description.root.paths)).flatMap(([path, value]) => {
    if (path.startsWith('x-')) return [];
    const remark = remarkInto(notes, path);
    const item = description.follow(value, (reference) => remark('broken-reference', reference)) ?? {};
    if (!isFields(item)) remark('malformed', 'must be a mapping');
    return Object.keys(fieldsOf(item)).flatMap((key) => {
      if (METHODS.some((method) => method.toLowerCase() === key)) {
        return readOperation(description, path, item as Fields, key);
      }
      if (!PATH_ITEM_FIELDS.includes(key) && !key.startsWith('x-')) remark('malformed', `${quote(key)} is no method`);
      return [];
    });
  });
}
