import type { CredentialSpec } from '../../api/credential.ts';
import { API_VERSION, CREDENTIAL_LABEL } from '../../api/group.ts';
import { describeProblem } from '../../api/manifest.ts';
import type { PermissionSpec } from '../../api/permission.ts';
import { quote } from '../../api/text.ts';
import { writeYaml, yamlComment } from '../../files/yaml-writer.ts';
import { compile } from '../../policy/compiler.ts';
import { PLACEHOLDER_PREFIX } from '../../policy/naming.ts';
import { type Grantee, permissionFor, type Written } from '../grantee.ts';
import { slug } from '../names.ts';
import type { Preset } from './catalogue.ts';
import { fill, fillText, parseValue, type Value } from './template.ts';

interface PresetOptions {
  readonly grantee: Grantee;
  readonly name?: string | undefined;
  /** One that exists, or false for none. Otherwise one is written. */
  readonly credential?: string | false | undefined;
  readonly secret?: string | undefined;
  readonly parameters: Readonly<Record<string, readonly string[] | undefined>>;
}

interface Rendered {
  readonly credentials: Written<CredentialSpec>[];
  readonly permissions: Written<PermissionSpec>[];
  readonly notes: string[];
}

function valuesOf(preset: Preset, { parameters }: PresetOptions): Map<string, Value[]> {
  const values = new Map<string, Value[]>();
  for (const [name, parameter] of Object.entries(preset.parameters)) {
    const texts = parameters[name] ?? (parameter.default === undefined ? [] : fillText(parameter.default, values));
    if (texts.length > 1 && !parameter.repeatable) throw new Error(`--${name} may be given only once`);
    const parsed = [...new Set(texts)].map((text) => {
      const value = parseValue(parameter, text);
      // A URL is not quoted, since it may hold a password.
      if (!value)
        throw new Error(`--${name} must be ${parameter.expected}${parameter.url ? '' : `, not ${quote(text)}`}`);
      return value;
    });
    values.set(name, parsed);
  }
  return values;
}

/** Each value is valid by itself, but there may be more of them than a rule takes. */
function verify({ credentials, permissions }: Rendered): void {
  const manifests = [...credentials, ...permissions].map((object) => ({
    ...object,
    metadata: { name: object.metadata.name, namespace: 'default' },
  }));
  const faults = compile(manifests).invalid.flatMap(({ problems }) => problems.map(describeProblem));
  if (faults.length > 0) throw new Error(`These values give no valid permission:\n${faults.join('\n')}`);
}

function secretNotes(secret: string, namespace: string | undefined): string[] {
  const kubectl = namespace === undefined ? 'kubectl' : `kubectl -n ${namespace}`;
  return [
    `The key goes into the Secret ${secret}:`,
    `  ${kubectl} create secret generic ${secret} --from-file=token=FILE`,
    `  ${kubectl} label secret ${secret} ${CREDENTIAL_LABEL}=true`,
  ];
}

export function renderPreset(preset: Preset, options: PresetOptions): Rendered {
  const { grantee } = options;
  const values = valuesOf(preset, options);
  const name = options.name ?? slug(fill(preset.name, values) as string);
  const secret = options.credential === undefined ? (options.secret ?? preset.secret) : undefined;
  const credential = secret === undefined ? options.credential || undefined : name;
  if (secret !== undefined) values.set('secret', [{ '': secret }]);
  if (credential !== undefined) values.set('placeholder', [{ '': PLACEHOLDER_PREFIX + credential }]);
  const spec = fill(preset.credential, values) as CredentialSpec;
  const permissions = Object.entries(preset.permissions).flatMap(([suffix, template]) => {
    const filled = fill(template, values) as Pick<PermissionSpec, 'origins' | 'rules'> | undefined;
    if (!filled) return [];
    // An index may keep its files on another host, which must not get the key.
    const keyed = filled.origins.every((origin) => spec.origins.includes(origin));
    return permissionFor(
      grantee,
      { name: `${name}-${suffix}` },
      { ...filled, credential: keyed ? credential : undefined },
    );
  });
  const { namespace } = grantee;
  const rendered = {
    credentials:
      secret === undefined
        ? []
        : [{ apiVersion: API_VERSION, kind: 'EgressCredential', metadata: { name, namespace }, spec }],
    permissions,
    notes: [
      ...(fill(preset.notes, values) as string[]),
      ...(secret === undefined ? [] : secretNotes(secret, namespace)),
      ...fillText(preset.usage, values),
    ],
  };
  verify(rendered);
  return rendered;
}

export function presetYaml({ credentials, permissions, notes }: Rendered): string {
  return yamlComment(notes) + [...credentials, ...permissions].map((object) => writeYaml(object)).join('');
}
