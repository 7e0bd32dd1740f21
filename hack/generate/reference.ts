import { API_VERSION, PLURALS } from '../../src/api/group.ts';
import type { Resource } from './resources.ts';
import { type Schema, structuralSchema } from './structural.ts';

const INTRODUCTION = `# Field reference

Every field of the three resources in \`${API_VERSION}\`. All are namespaced. \`npm run generate\` writes this page
from the schemas in \`src/api\`, and \`kubectl explain\` shows the same text. \`kubectl get egress\` lists all three kinds.

A permission or credential with an unknown field, or with a field that has no value, is refused when it is applied,
whatever \`--validate\` says: dropping a misspelt \`approval\` would widen the grant. The API server names the place but
not the field, and \`egress-warden lint -f FILE\` names both. So write \`approval: {}\` and never a bare
\`approval:\`, and in a body schema \`type: "null"\` and never \`const: null\`.

Client-side \`kubectl apply\` drops a field without a value, but records it in an annotation. Admission refuses that, and
gateways treat an object that was stored that way as invalid. To a JSON merge patch, which \`kubectl patch --type merge\`,
\`kubectl edit\` and an upgrade with Helm 3 send, such a field means "remove it". The API server removes it before
admission, where it looks the same as leaving the field out. Admission warns if the object loses a guard that it had,
such as a rule's \`approval\`, but cannot tell for one that it never had. So prefer \`kubectl apply\`, or run \`lint\` first.
A body schema that nests a spec deeper than 256 levels counts as having no value.
`;

/** Shapes that several fields share, by their fields' names. Each is described once. */
const SHARED: Readonly<Record<string, string>> = {
  'name key': 'Secret reference',
  'matchLabels matchExpressions': 'Label selector',
  conditions: 'Status',
};

function sharedName({ properties = {} }: Schema): string | undefined {
  return SHARED[Object.keys(properties).join(' ')];
}

function typeOf(schema: Schema): string {
  const name = sharedName(schema);
  if (name) return `[${name}](#${name.toLowerCase().replace(' ', '-')})`;
  if (schema.enum) return schema.enum.map((value) => `\`${value}\``).join(', ');
  if (schema.items) return `list of ${typeOf(schema.items)}, at most ${schema.maxItems}`;
  if (schema.additionalProperties) return `map of ${typeOf(schema.additionalProperties)}`;
  return schema.format === 'date-time' ? 'time' : schema.type;
}

/** Descriptions are plain text, in which `*` and `_` would start emphasis. */
function markdown(text = ''): string {
  return text.replace(/[*_|<]/g, String.raw`\$&`);
}

function* rows(schema: Schema, prefix: string, shared: Map<string, Schema>): Generator<string> {
  for (const [name, field] of Object.entries(schema.properties ?? {})) {
    const required = schema.required?.includes(name) ? 'yes' : '';
    yield `| \`${prefix}${name}\` | ${typeOf(field)} | ${required} | ${markdown(field.description)} |`;
    const shape = sharedName(field);
    if (shape) shared.set(shape, field);
    else yield* rows(field.items ?? field, `${prefix}${name}${field.items ? '[]' : ''}.`, shared);
  }
}

function table(lines: Iterable<string>): string {
  return ['| Field | Type | Required | Meaning |', '| --- | --- | --- | --- |', ...lines, ''].join('\n');
}

export function referenceOf(resources: readonly Resource[]): string {
  const shared = new Map<string, Schema>();
  const sections = resources.map(({ kind, shortName, description, spec, status }) => {
    const statusField = { ...structuralSchema(status), description: 'What has become of it.' };
    const fields = [
      ...rows(structuralSchema(spec), 'spec.', shared),
      ...rows({ type: 'object', properties: { status: statusField } }, '', shared),
    ];
    return `## ${kind}\n\n${description}\nFor kubectl it is \`${PLURALS[kind]}\` or \`${shortName}\`.\n\n${table(fields)}`;
  });
  const shapes = [...shared].map(([name, schema]) => `## ${name}\n\n${table(rows(schema, '', shared))}`);
  return [INTRODUCTION, ...sections, ...shapes].join('\n');
}
