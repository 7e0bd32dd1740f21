import { writeYaml } from '../../files/yaml-writer.ts';
import { counted } from '../print.ts';
import { CAUSES, type Cause, EFFECTS, type Note } from './notes.ts';
import type { Import, Part } from './openapi.ts';

/** True of every import, so said once. */
const EVERYWHERE = [
  'In paths, queries, headers and forms, names and listed values are checked. Types, bounds, patterns, the values in',
  'lists and most required parameters are left to the server. In JSON, oneOf is read as anyOf.',
  'Of a multipart form only the names are checked, and it is held in memory for that.',
  'A body may be 1 MiB if it is JSON or a URL-encoded form and 100 MiB if not, until you set body.maxBytes.',
];

/** A note on servers or keys often holds for every operation, and listing them all would bury the other notes. */
const LISTED_OPERATIONS = 10;

function describeCause(cause: Cause, notes: readonly Note[]): string[] {
  const [, text] = CAUSES[cause];
  const byOperation = Map.groupBy(notes, ({ operation }) => operation);
  const lines = [...byOperation].map(([operation, own]) => {
    const details = own.flatMap(({ detail }) => detail ?? []);
    return `    ${operation}${details.length > 0 ? `: ${details.join('; ')}` : ''}`;
  });
  const general = cause === 'own-key' || cause === 'no-credential';
  const shown = (general || cause.startsWith('server-')) && lines.length > LISTED_OPERATIONS ? 1 : lines.length;
  const more = shown < lines.length ? [`    and ${lines.length - shown} more, which -o json lists`] : [];
  return [`  [${cause}] ${text} (${counted(lines.length, 'operation')})`, ...lines.slice(0, shown), ...more];
}

/** For standard error. The totals come last, where they are seen. */
export function describeImport({ described, imported, parts, notes }: Import): string[] {
  const sections = Object.entries(EFFECTS).flatMap(([effect, heading]) => {
    const own = notes.filter((note) => note.effect === effect);
    const causes = [...Map.groupBy(own, ({ cause }) => cause)].flatMap(([cause, each]) => describeCause(cause, each));
    return causes.length > 0 ? [`${heading}:`, ...causes, ''] : [];
  });
  if (parts.length === 0) return sections;
  const origins = [...new Set(parts.flatMap(({ permission }) => permission.spec.origins))];
  const total = `${imported.toLocaleString('en')} of ${counted(described, 'operation')}`;
  return [
    ...sections,
    ...EVERYWHERE,
    `Imported ${total} into ${counted(parts.length, 'permission')} on ${origins.join(', ')}.`,
  ];
}

function partYaml({ permission, entries }: Part): string {
  const comments = entries.map(({ operation }, at) => ({
    field: ['spec', 'rules', at],
    lines:
      entries[at - 1]?.operation === operation
        ? []
        : operation.notes
            .filter(({ cause }) => cause !== 'no-credential')
            .map(({ cause, effect, detail }) => `${effect}: ${CAUSES[cause][1]}${detail ? ` (${detail})` : ''}`),
  }));
  return writeYaml(permission, [{ field: [], lines: [entries[0]?.requirement.text ?? ''] }, ...comments]);
}

export function importYaml({ parts }: Import): string {
  return parts.map(partYaml).join('');
}
