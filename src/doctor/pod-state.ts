// What a pod's status, its gate's log and its events say about why it is not running.
import { text } from 'node:stream/consumers';
import type { CoreV1Event, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { GATE_CONTAINER } from '../controller/names.ts';
import { type Cluster, resourcePath } from '../kube/cluster.ts';
import { refusalIn } from './finding.ts';

/** States that every container passes through, and that explain nothing. */
const STARTING = ['PodInitializing', 'ContainerCreating'];

export function nameOf({ metadata }: V1Pod): string {
  return metadata?.name ?? '';
}

export function pathOf(pod: V1Pod): string {
  return resourcePath('v1', 'pods', pod.metadata?.namespace, nameOf(pod));
}

export function isReady({ status }: V1Pod): boolean {
  return status?.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True') ?? false;
}

export function hasGate({ spec }: V1Pod): boolean {
  return spec?.initContainers?.some(({ name }) => name === GATE_CONTAINER) ?? false;
}

function gateOf({ status }: V1Pod): V1ContainerStatus | undefined {
  return status?.initContainerStatuses?.find(({ name }) => name === GATE_CONTAINER);
}

export function passedGate(pod: V1Pod): boolean {
  return gateOf(pod)?.state?.terminated?.exitCode === 0;
}

/** The gate's last word on why it holds this pod. A gate that gave up left that in the pod's status. */
export async function gateReason(cluster: Cluster, pod: V1Pod): Promise<string | undefined> {
  const gate = gateOf(pod);
  if (!gate || passedGate(pod)) return undefined;
  const query = { container: GATE_CONTAINER, tailLines: 1 };
  const live = gate.state?.running
    ? await cluster.stream(`${pathOf(pod)}/log`, { query }).then(text, (error: unknown) => void refusalIn(error))
    : undefined;
  const said = live || (gate.state?.terminated ?? gate.lastState?.terminated)?.message;
  return said?.trim().split('\n').at(-1);
}

async function lastWarning(cluster: Cluster, { metadata }: V1Pod): Promise<string | undefined> {
  const query = { fieldSelector: `involvedObject.uid=${metadata?.uid},type=Warning` };
  const events = await cluster
    .call<{ items: CoreV1Event[] }>('GET', resourcePath('v1', 'events', metadata?.namespace), { query })
    .catch((error: unknown) => void refusalIn(error));
  return events?.items.at(-1)?.message;
}

/** Undefined for a pod whose containers all run, or have run. */
export async function whyStuck(cluster: Cluster, pod: V1Pod): Promise<string | undefined> {
  const { phase, conditions, initContainerStatuses = [], containerStatuses = [] } = pod.status ?? {};
  const unscheduled = conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
  if (unscheduled) return `No node will take it: ${unscheduled.message}`;
  const held = await gateReason(cluster, pod);
  if (held) return `The gate holds it. ${held}`;
  for (const { name, state } of [...initContainerStatuses, ...containerStatuses]) {
    const { reason, message = '' } = state?.waiting ?? {};
    if (reason && !STARTING.includes(reason)) return `Container ${name} is in ${reason}. ${message}`.trim();
  }
  if (phase !== 'Pending') return undefined;
  return (await lastWarning(cluster, pod)) ?? 'It is still starting.';
}
