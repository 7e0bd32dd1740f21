import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ROOT, run, tool } from '../support/programs.ts';

export const CHART = join(ROOT, 'charts/egress-warden');
export const HOME = 'egress-warden';

/** `helm template`, which needs no cluster. */
export function template(values: object = {}, namespace = HOME) {
  const args = ['template', 'egress-warden', CHART, `--namespace=${namespace}`, '--values=-'];
  return run(tool('helm'), args, { input: JSON.stringify(values) });
}

export async function render(values?: object, namespace?: string): Promise<any[]> {
  const { status, stdout, stderr } = await template(values, namespace);
  if (status !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout)
    .map((document) => document.toJS())
    .filter(Boolean);
}

export function pick(objects: any[], kind: string, name?: string): any {
  return objects.find((object) => object.kind === kind && (name === undefined || object.metadata.name === name));
}

/** The arguments of a workload's one container. */
export function argsOf(objects: any[], kind: 'Deployment' | 'StatefulSet'): string[] {
  return pick(objects, kind).spec.template.spec.containers[0].args;
}
