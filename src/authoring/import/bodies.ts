import type { RuleSpec } from '../../api/permission.ts';
import { quote } from '../../api/text.ts';
import { DEFAULT_STREAMED_BYTES } from '../../policy/body-limits.ts';
import { MULTIPART_TYPE } from '../../policy/body/multipart.ts';
import type { Fields } from '../../policy/body/fields.ts';
import { FORM_TYPE, JSON_TYPE } from '../../policy/body/request-body.ts';
import { stem } from '../../policy/body/shadowing.ts';
import type { Description } from './description.ts';
import { formSchema } from './form-schema.ts';
import { SchemaTranslator } from './json-schema.ts';
import { multipartFields } from './multipart-fields.ts';
import type { Remark } from './notes.ts';
import type { Definition } from './operations.ts';
import { fitSchema } from './schema-size.ts';
import { shapeOf } from './shape.ts';

type RequestBody = NonNullable<Definition['requestBody']>;

/** One way to send an operation's body. Each takes a rule, since a rule has one schema. */
export interface BodyChoice {
  readonly kind: 'json' | 'form' | 'multipart' | 'upload' | 'empty';
  readonly body?: RuleSpec['body'];
  /** The query parameters that are described under the name of one of its fields. */
  readonly shared?: readonly string[];
}

/** Swagger 2.0 has the body among the parameters. */
function swaggerBody({ parameters, consumes }: Definition): RequestBody | undefined {
  const under = (usual: string, media: Fields): RequestBody['content'] =>
    Object.fromEntries((consumes?.length ? consumes : [usual]).map((type) => [type, media]));
  const whole = parameters.find((parameter) => parameter.in === 'body');
  if (whole) return { required: whole.required, content: under('application/json', { schema: whole.schema }) };
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  if (fields.length === 0) return undefined;
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  const schemas = fields.map(
    ({ name, in: _in, required: _required, collectionFormat: _format, allowEmptyValue: _empty, ...schema }) => [
      name,
      schema,
    ],
  );
  const encoding = fields.map(({ name, collectionFormat }) => [name, { explode: collectionFormat === 'multi' }]);
  return {
    required: required.length > 0,
    content: under(fields.some(({ type }) => type === 'file') ? 'multipart/form-data' : FORM_TYPE, {
      schema: { type: 'object', required, properties: Object.fromEntries(schemas) },
      encoding: Object.fromEntries(encoding),
    }),
  };
}

export class Bodies {
  readonly #description: Description;
  readonly #translator: SchemaTranslator;

  constructor(description: Description) {
    this.#description = description;
    this.#translator = new SchemaTranslator(description);
  }

  choicesOf(definition: Definition, remark: Remark): BodyChoice[] {
    const { content = {}, required } = definition.requestBody ?? swaggerBody(definition) ?? {};
    const parsed = new Map<string, { kind: 'json' | 'form'; types: Set<string>; schema: Fields; shared: string[] }>();
    const unparsed = new Map<string, boolean>();
    let multipart: string[] | undefined;
    let mayBeEmpty = !required;
    for (const [written, media] of Object.entries(content)) {
      let type = (written.split(';', 1)[0] as string).trim().toLowerCase();
      const shape = shapeOf(this.#description, [media?.schema]);
      const fields = shape.isList ? shapeOf(this.#description, shape.items) : shape;
      const listsFields = fields.properties.size > 0;
      for (const reference of shape.broken) remark('broken-reference', reference);
      if (shape.broken.length > 0 && !listsFields) continue;
      if (type.includes('*') && listsFields) {
        remark('type-dropped', `${quote(type)}, but for JSON`);
        type = 'application/json';
      }
      const kind = type === FORM_TYPE ? 'form' : JSON_TYPE.test(type) ? 'json' : undefined;
      if (!kind) {
        const names = type === MULTIPART_TYPE ? multipartFields(this.#description, shape, remark) : undefined;
        if (names) multipart = names;
        else unparsed.set(type, listsFields);
        continue;
      }
      if (kind === 'form') mayBeEmpty ||= shape.required.length === 0;
      // Stripe gives each GET a form without fields.
      if (kind === 'form' && !listsFields && !shape.open) continue;
      if (fields.open && (fields.isObject || fields.isAny || kind === 'form')) remark('open-body');
      const stems = new Set(shape.properties.keys().map(stem));
      const shared = definition.parameters.flatMap(({ name, in: place }) =>
        place === 'query' && stems.has(stem(name)) ? name : [],
      );
      const schema =
        kind === 'form'
          ? formSchema(this.#description, shape, media?.encoding, remark)
          : this.#translator.translate(media?.schema ?? {}, remark);
      const key = JSON.stringify([kind, schema]);
      parsed.set(key, { kind, schema, shared, types: new Set(parsed.get(key)?.types).add(type) });
    }
    const streamed = [...unparsed].flatMap(([type, listsFields]) => {
      // A file can only be sent as multipart, whereas XML says what the JSON beside it would.
      const inParts = type.startsWith('multipart/');
      const checked = parsed.size > 0 || (multipart !== undefined && type.includes('*'));
      const dropped = checked && !inParts && (listsFields || type.includes('*'));
      if (dropped) remark('type-dropped', quote(type));
      else if (inParts) remark('multipart');
      else if (listsFields) remark('unparsed-body', quote(type));
      else if (type.includes('*')) remark('open-body');
      return dropped ? [] : type;
    });
    const choices = [...parsed.values()].map(({ kind, types, schema, shared }): BodyChoice => ({
      kind,
      shared,
      body: { contentTypes: [...types], schema: fitSchema(schema, remark) },
    }));
    // An upload is as large whether or not its fields are checked.
    if (multipart?.length)
      choices.push({ kind: 'multipart', body: { multipart: { fields: multipart }, maxBytes: DEFAULT_STREAMED_BYTES } });
    // An empty body fails any schema, and passes the other rules.
    if (streamed.length > 0) choices.push({ kind: 'upload', body: { contentTypes: streamed } });
    else if (!multipart?.length && (mayBeEmpty || choices.length === 0)) choices.push({ kind: 'empty' });
    return choices;
  }
}
