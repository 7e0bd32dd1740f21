import { resourcePath } from '../kube/cluster.ts';
import type { Annotated, Context, WatchedOne } from './context.ts';
import { MANAGED_LABELS } from './names.ts';

export interface Secret extends Annotated {
  readonly data?: Readonly<Record<string, string>>;
}

export function textOf(secret: Secret | undefined, key: string): string {
  return Buffer.from(secret?.data?.[key] ?? '', 'base64').toString();
}

export function watchOwnSecret(context: Context, name: string): WatchedOne<Secret> {
  return context.watchOne(['v1', 'secrets', context.home, name], (secret: Secret) => secret);
}

/** Refused if the Secret exists, so of two replicas' keys one wins. Helm does not own it, so it outlives an uninstall. */
export function createOwnSecret({ cluster, home }: Context, name: string, content: object): Promise<unknown> {
  const body = { ...content, metadata: { name, labels: MANAGED_LABELS } };
  return cluster.call('POST', resourcePath('v1', 'secrets', home), { body });
}
