import { objectName } from '../api/fields.ts';
import { API_VERSION, CREDENTIAL_LABEL, objectKey, PLURALS } from '../api/group.ts';
import type { FieldPath, Manifest, Problem } from '../api/manifest.ts';
import { quote } from '../api/text.ts';
import type { SecretData } from '../credentials/secret-store.ts';
import { type Fields, isFields } from '../policy/body/fields.ts';
import { faultAt, FileFaults, type Located, partOf } from './yaml-reader.ts';

/** A permission, credential or Secret, and where it is written. */
export interface FileObject {
  readonly manifest: Manifest;
  /** `namespace/name`. */
  readonly key: string;
  readonly source: Located;
  /** The values of a Secret that has opted in. */
  readonly secret?: SecretData;
}

type Report = (field: FieldPath, message: string) => void;

const OWN_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'spec', 'status']);
const SECRET_FIELDS = new Set(['apiVersion', 'kind', 'metadata', 'data', 'stringData', 'type', 'immutable']);
const METADATA_FIELDS = new Set([
  'annotations',
  'creationTimestamp',
  'deletionGracePeriodSeconds',
  'deletionTimestamp',
  'finalizers',
  'generateName',
  'generation',
  'labels',
  'managedFields',
  'name',
  'namespace',
  'ownerReferences',
  'resourceVersion',
  'selfLink',
  'uid',
]);

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

function mappingAt(parent: Fields, field: FieldPath, report: Report): Fields {
  const value = parent[field.at(-1) as string] ?? {};
  if (isFields(value)) return value;
  report(field, 'must be a mapping of keys to values');
  return {};
}

function checkFields(mapping: Fields, known: ReadonlySet<string>, base: FieldPath, report: Report): void {
  for (const key of Object.keys(mapping)) {
    if (!known.has(key)) report([...base, key], 'is not a known field here; check its spelling and indentation');
  }
}

function readMetadata(object: Fields, report: Report): Manifest['metadata'] {
  const metadata = mappingAt(object, ['metadata'], report);
  checkFields(metadata, METADATA_FIELDS, ['metadata'], report);
  const named = (field: string, value: unknown): string => {
    const [issue] = objectName.safeParse(value).error?.issues ?? [];
    if (typeof value !== 'string') report(['metadata', field], value === undefined ? 'is required' : 'must be text');
    else if (issue) report(['metadata', field], issue.message);
    return value as string;
  };
  const labels = mappingAt(metadata, ['metadata', 'labels'], report);
  for (const [key, value] of Object.entries(labels)) {
    if (typeof value !== 'string') report(['metadata', 'labels', key], 'must be text: put it in quotes');
  }
  const namespace = metadata.namespace === '' ? undefined : metadata.namespace;
  return {
    name: named('name', metadata.name),
    namespace: named('namespace', namespace ?? 'default'),
    labels: labels as Record<string, string>,
  };
}

/** As in the API server, `stringData` wins over `data`. */
function readSecret(object: Fields, report: Report): SecretData {
  const values = new Map<string, string>();
  for (const field of ['data', 'stringData']) {
    for (const [key, value] of Object.entries(mappingAt(object, [field], report))) {
      if (typeof value !== 'string') report([field, key], 'each value must be text: put it in quotes');
      else if (field === 'stringData') values.set(key, value);
      else {
        const encoded = value.replace(/[\r\n]/g, '');
        if (BASE64.test(encoded) && encoded.length % 4 === 0)
          values.set(key, Buffer.from(encoded, 'base64').toString());
        else report([field, key], 'a value is not base64; plain values go under stringData');
      }
    }
  }
  return values;
}

function hasOptInLabel({ metadata }: Fields): boolean {
  return isFields(metadata) && isFields(metadata.labels) && CREDENTIAL_LABEL in metadata.labels;
}

/** What an object is to us. One that is nearly ours is reported, since ignoring it could drop an approval. */
function classify(object: Fields, report: Report): 'policy' | 'secret' | 'other' {
  const { apiVersion, kind } = object;
  if (typeof apiVersion !== 'string' || typeof kind !== 'string') {
    report([typeof apiVersion === 'string' ? 'kind' : 'apiVersion'], 'is required in a manifest');
    return 'other';
  }
  if (apiVersion === 'v1' && kind === 'Secret') return 'secret';
  if (hasOptInLabel(object) && ('data' in object || 'stringData' in object)) {
    report([kind === 'Secret' ? 'apiVersion' : 'kind'], 'must make this a Secret: "apiVersion: v1", "kind: Secret"');
  } else if (/egress.?warden/i.test(apiVersion) || /^\s*egress.?(?:perm|cred)/i.test(kind)) {
    if (apiVersion !== API_VERSION) report(['apiVersion'], `must be ${API_VERSION}, not ${quote(apiVersion)}`);
    if (!Object.hasOwn(PLURALS, kind))
      report(['kind'], `must be EgressPermission or EgressCredential, not ${quote(kind)}`);
    if (kind !== 'EgressApproval') return 'policy';
  }
  return 'other';
}

function readObject(source: Located, object: Fields, problems: Problem[]): FileObject | undefined {
  const report: Report = (field, message) => problems.push({ field, message });
  const role = classify(object, report);
  if (role === 'other') return undefined;
  // A Secret that has not opted in is somebody else's. Its name is kept, to say why a credential cannot use it.
  const ours = role === 'policy' || hasOptInLabel(object);
  const metadata = readMetadata(object, ours ? report : () => {});
  if (typeof metadata.name !== 'string' || typeof metadata.namespace !== 'string') return undefined;
  const { apiVersion, kind, spec } = object as Fields & Manifest;
  const found = {
    manifest: { apiVersion, kind, metadata, spec },
    key: objectKey(metadata.namespace, metadata.name),
    source,
  };
  if (!ours) return found;
  problems.push(...source.ambiguities);
  checkFields(object, role === 'secret' ? SECRET_FIELDS : OWN_FIELDS, [], report);
  return role === 'secret' && metadata.labels?.[CREDENTIAL_LABEL] === 'true'
    ? { ...found, secret: readSecret(object, report) }
    : found;
}

/** The items of a `List` or of a JSON array, or else the document itself. */
function flatten(source: Located): Located[] {
  const { value } = source;
  if (Array.isArray(value)) return value.flatMap((item, at) => flatten(partOf(source, [at], item)));
  const list = isFields(value) && typeof value.kind === 'string' && value.kind.endsWith('List') && 'items' in value;
  return list ? flatten(partOf(source, ['items'], value.items ?? [])) : [source];
}

/** Whether any document is meant as a manifest. A folder may also hold Helm values or test cases. */
export function holdsManifests(documents: readonly Located[]): boolean {
  const marks = ['apiVersion', 'kind', 'metadata', 'spec'];
  return documents.flatMap(flatten).some(({ value }) => isFields(value) && marks.some((mark) => mark in value));
}

/** With a quote or a space missing, a Secret's value is read as a key. So its keys are not named either. */
function discreetFault(source: Located, { field, message }: Problem): string {
  const shown = field[0] === 'data' || field[0] === 'stringData' ? field.slice(0, 1) : field;
  return faultAt({ ...source, lineOf: () => source.lineOf(field) }, { field: shown, message });
}

/** The objects that concern us. Throws `FileFaults` if any could be misread. */
export function objectsIn(documents: readonly Located[]): FileObject[] {
  const faults: string[] = [];
  const objects = documents.flatMap(flatten).flatMap((source) => {
    const problems: Problem[] = [];
    const object = isFields(source.value) ? readObject(source, source.value, problems) : undefined;
    if (!isFields(source.value))
      problems.push({ field: [], message: 'this is not a manifest with apiVersion and kind' });
    faults.push(...problems.map((problem) => discreetFault(source, problem)));
    return object ?? [];
  });
  if (faults.length > 0) throw new FileFaults(faults);
  return objects;
}
