import { GROUP, PLURALS, VERSION } from '../../src/api/group.ts';
import type { Resource } from './resources.ts';
import { addChecks, refuseStrayFields, type Schema, structuralSchema, walk } from './structural.ts';

function objectSchema({ description, authored, checks, keyedLists, ...resource }: Resource): Schema {
  const spec = structuralSchema(resource.spec);
  const status = structuralSchema(resource.status);
  // Defaults apply only within an object that exists.
  if (Object.values(status.properties ?? {}).some((field) => field.default !== undefined)) status.default = {};
  const fields = new Map([...walk(spec, 'spec'), ...walk(status, 'status')]);
  const at = (path: string): Schema => {
    const field = fields.get(path);
    if (!field) throw new Error(`${resource.kind} has no field ${path}`);
    return field;
  };
  for (const [path, list] of Object.entries(checks)) addChecks(at(path), ...list);
  for (const [path, key] of Object.entries(keyedLists)) {
    Object.assign(at(path), { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': [key] });
  }
  const root: Schema = {
    description,
    type: 'object',
    required: ['spec'],
    properties: {
      apiVersion: { type: 'string' },
      kind: { type: 'string' },
      metadata: { type: 'object' },
      spec,
      status,
    },
  };
  if (!authored) return root;
  for (const [, field] of walk(spec, 'spec')) refuseStrayFields(field);
  // An `expiresAt` that is indented too little lands here. Listing every field as required keeps them non-nullable.
  root.required = Object.keys(root.properties ?? {});
  refuseStrayFields(root);
  return { ...root, required: ['spec'] };
}

export function crdOf(resource: Resource, annotations?: Record<string, string>): object {
  const { kind, shortName, columns } = resource;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${PLURALS[kind]}.${GROUP}`, labels: { 'app.kubernetes.io/name': 'egress-warden' }, annotations },
    spec: {
      group: GROUP,
      scope: 'Namespaced',
      names: {
        kind,
        plural: PLURALS[kind],
        singular: kind.toLowerCase(),
        shortNames: [shortName],
        categories: ['egress'],
      },
      versions: [
        {
          name: VERSION,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [
            ...columns.map((column) => ({ ...column, type: 'string' })),
            { name: 'Age', jsonPath: '.metadata.creationTimestamp', type: 'date' },
          ],
          schema: { openAPIV3Schema: objectSchema(resource) },
        },
      ],
    },
  };
}
