/** How the rules depart from the description, from the gravest. */
export const EFFECTS = {
  wider: 'Allows more than the description does',
  skipped: 'Left out',
  narrower: 'Refuses some requests that the description has',
  review: 'As described, and worth a look',
} as const;

export type Effect = keyof typeof EFFECTS;

export const CAUSES = {
  multipart: ['wider', 'this multipart body has no closed list of form fields, so its parts are not checked'],
  'part-unread': ['wider', 'a part of a multipart form has fields of its own, which are not checked'],
  'unparsed-body': ['wider', 'only JSON and forms are parsed, so the fields of this body are not checked'],
  'schema-cut': ['wider', 'the schema is too large for one rule, so its deepest fields are not checked'],
  'keyword-dropped': ['wider', 'a schema keyword is unknown, malformed or not RE2, and is not checked'],
  'values-dropped': ['wider', "a rule has no room for a parameter's listed values, so any pass"],
  'same-route': ['wider', 'an operation that was left out has the same method and path'],
  'any-cookie': ['wider', 'it needs a cookie, and cookies are allowed all or none'],
  malformed: ['skipped', 'this is not valid OpenAPI'],
  inexpressible: ['skipped', 'no rule can say this'],
  'no-server': ['skipped', 'it has no server with a whole http(s) URL; give --origin'],
  'broken-reference': ['narrower', 'a $ref leads nowhere or to another file, which is not read; bundle the files'],
  'server-dropped': ['narrower', 'a server is not granted; give --origin to use it'],
  'server-default': ['narrower', 'a server variable lists no values and has its default; see --server-variable'],
  'type-dropped': ['narrower', 'a content type is refused, since it would get round the schema'],
  'parameter-refused': ['narrower', 'a parameter cannot be allowed safely'],
  'fields-dropped': ['narrower', 'a rule has no room for more names of parts; swap in those that you need'],
  'repeated-field': ['narrower', 'a form may not repeat a name, so send lists as name[0], name[1]'],
  subtypes: ['narrower', 'a discriminator lists no oneOf, so only the fields of the base schema pass'],
  'encoded-slash': ['narrower', 'a path parameter takes slashes only as %2F, since others could lead elsewhere'],
  'open-body': ['review', 'the description does not limit the fields of the body, so any pass'],
  'shadowed-field': ['review', 'a body field may also come in the query, where the schema does not limit it'],
  'own-key': ['review', "a parameter seems to take a key, so the agent could bring an outsider's"],
  'no-credential': ['review', "it needs a key, and the agent's own is refused; give --credential"],
} as const satisfies Record<string, readonly [Effect, string]>;

export type Cause = keyof typeof CAUSES;

export interface Note {
  /** `METHOD /path`, as the description has it. */
  readonly operation: string;
  readonly effect: Effect;
  readonly cause: Cause;
  readonly detail?: string | undefined;
}

/** Notes one departure, for the operation that it was made for. */
export type Remark = (cause: Cause, detail?: string) => void;

export function remarkInto(notes: Note[], operation: string): Remark {
  const made = new Set<string>();
  return (cause, detail) => {
    if (made.has(`${cause} ${detail}`)) return;
    made.add(`${cause} ${detail}`);
    notes.push({ operation, effect: CAUSES[cause][0], cause, detail });
  };
}
