import type { Agent } from '../api/agent.ts';
import { MODE_LABEL } from '../api/group.ts';
import { resourcePath } from '../kube/cluster.ts';
import type { Annotated, Context } from './context.ts';
import { type Openings, openingsOf } from './openings.ts';

export interface Governed {
  readonly mode: Agent['mode'];
  readonly openings: Openings;
  /** Nothing can be created in it any more. */
  readonly terminating: boolean;
}

/** Undefined for a namespace that is not governed. `home`, the gateway's own, never is. */
export function governedOf({ metadata }: Annotated, home: string): Governed | undefined {
  const label = metadata.labels?.[MODE_LABEL];
  if (label === undefined || metadata.name === home) return undefined;
  return {
    // Admission refuses other values. One from before the install confines, as it does for the gateway.
    mode: label === 'observe' ? 'observe' : 'enforce',
    openings: openingsOf(metadata.annotations, home),
    terminating: metadata.deletionTimestamp !== undefined,
  };
}

/** From the API server itself, for when a watch that lags would be wrong. */
export async function readGoverned({ cluster, home }: Context, name: string): Promise<Governed | undefined> {
  return governedOf(await cluster.call<Annotated>('GET', resourcePath('v1', 'namespaces', undefined, name)), home);
}
