import { stringify } from 'yaml';
import { PLURALS } from '../../src/api/group.ts';
import { crdOf } from './crd.ts';
import { headersPage, reasonsPage } from './pages.ts';
import { referenceOf } from './reference.ts';
import { RESOURCES } from './resources.ts';

const NOTICE = '# Written by `npm run generate` from src/api. Do not edit.\n';

/** Kubernetes reads YAML 1.1, in which more words need quotes. Long lines stay whole, for Helm's sake. */
function yaml(object: object): string {
  return stringify(object, { version: '1.1', lineWidth: 0, aliasDuplicateObjects: false, singleQuote: true });
}

/** Templates, because `helm upgrade` never touches a chart's crds/ folder, and kept, because they hold the policy. */
function chartTemplate(): string {
  const documents = RESOURCES.map((resource) => yaml(crdOf(resource, { 'helm.sh/resource-policy': 'keep' })));
  return NOTICE + documents.join('---\n').replaceAll('{{', '{{ "{{" }}');
}

/** The text of each generated file, by its path in the repository. */
export function generatedFiles(): Map<string, string> {
  return new Map([
    ...RESOURCES.map((resource) => [`crds/${PLURALS[resource.kind]}.yaml`, NOTICE + yaml(crdOf(resource))] as const),
    ['charts/egress-warden/templates/crds.yaml', chartTemplate()],
    ['docs/reference.md', referenceOf(RESOURCES)],
    ['docs/reasons.md', reasonsPage()],
    ['docs/headers.md', headersPage()],
  ]);
}
