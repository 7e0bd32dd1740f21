// Whether the network plugin acts on the NetworkPolicy. No API says so: only a pod can find out, and the gate does.
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { quoteAll } from '../api/text.ts';
import { UNCONFINED } from '../controller/gate.ts';
import { GATE_CONTAINER } from '../controller/names.ts';
import { resourcePath } from '../kube/cluster.ts';
import { failed, ok, type Patient, refusalIn, type Result, unknown, warning } from './finding.ts';
import { isFinished } from '../kube/pods.ts';
import { gateReason, nameOf, passedGate, pathOf, whyStuck } from './pod-state.ts';

/** Plugins that enforce late do so within a few seconds of a pod's start. */
export const LATE_ENFORCEMENT_MS = 10_000;
/** A namespace whose gateway is down may hold hundreds of pods for one reason, and each log is a call. */
export const MAX_GATES_READ = 10;
const POLL_MS = 500;

const CHANGE_PLUGIN = 'Install a network plugin that enforces egress NetworkPolicy, or turn that on in yours.';

export interface ProbeOptions {
  readonly timeoutSeconds: number;
  /** Ends the wait early. The pod is still deleted. */
  readonly signal: AbortSignal;
}

/** It fits Pod Security `restricted` and a quota, has no token, and ends by itself if we never get to delete it. */
function probePod(image: string, timeoutSeconds: number): V1Pod {
  return {
    metadata: { generateName: 'egress-warden-doctor-' },
    spec: {
      restartPolicy: 'Never',
      activeDeadlineSeconds: timeoutSeconds,
      terminationGracePeriodSeconds: 1,
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
      containers: [
        {
          name: 'probe',
          image,
          imagePullPolicy: 'IfNotPresent',
          args: ['--version'],
          resources: { requests: { cpu: '50m', memory: '64Mi' }, limits: { cpu: '1', memory: '128Mi' } },
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
        },
      ],
    },
  };
}

async function follow({ cluster }: Patient, path: string, { timeoutSeconds, signal }: ProbeOptions): Promise<Result> {
  const deadline = performance.now() + timeoutSeconds * 1000;
  let unconfinedSince = Number.POSITIVE_INFINITY;
  for (; ; await sleep(POLL_MS, undefined, { signal })) {
    const pod = await cluster.call<V1Pod>('GET', path);
    const where = `A test pod on node ${pod.spec?.nodeName}`;
    if (passedGate(pod)) return ok(`${where} reached the gateway, and could not reach its canary port.`);
    const unconfined = (await gateReason(cluster, pod)) === UNCONFINED;
    const now = performance.now();
    unconfinedSince = unconfined ? Math.min(unconfinedSince, now) : Number.POSITIVE_INFINITY;
    const over = now > deadline || isFinished(pod);
    if (unconfined && (over || now - unconfinedSince > LATE_ENFORCEMENT_MS)) {
      return failed(`${where} reached a port that the policy closes: NetworkPolicy is not enforced.`, CHANGE_PLUGIN);
    }
    if (over) return unknown(`A test pod did not get through the gate. ${(await whyStuck(cluster, pod)) ?? ''}`.trim());
  }
}

async function probe(patient: Patient, options: ProbeOptions): Promise<Result> {
  const path = resourcePath('v1', 'pods', patient.namespace);
  const create = (image: string, dryRun?: 'All'): Promise<V1Pod> =>
    patient.cluster.call('POST', path, { body: probePod(image, options.timeoutSeconds), query: { dryRun } });
  // The gate's is the one image that is sure to be at hand here, and a dry run tells its name.
  const { spec } = await create('unknown', 'All');
  const image = spec?.initContainers?.find(({ name }) => name === GATE_CONTAINER)?.image;
  if (image === undefined) return failed('New pods get no gate: the pod webhook does not cover this namespace.');
  const pod = await create(image);
  try {
    return await follow(patient, pathOf(pod), options);
  } finally {
    await patient.cluster.call('DELETE', pathOf(pod)).catch(refusalIn);
  }
}

function fromPassedGates(pods: readonly V1Pod[]): Result {
  const passed = pods.filter(passedGate);
  if (passed.length > 0)
    return ok(`The gate found NetworkPolicy in force when ${quoteAll(passed.map(nameOf))} started.`);
  return unknown('No pod here has been through the gate, so nothing shows that NetworkPolicy is enforced.');
}

/** Without `options` nothing is created, and the evidence is what the gates of `pods` found. */
export async function checkEnforcement(
  patient: Patient,
  pods: readonly V1Pod[],
  options: ProbeOptions | undefined,
): Promise<Result[]> {
  const waiting = pods.filter((pod) => !passedGate(pod)).slice(0, MAX_GATES_READ);
  const reasons = await Promise.all(waiting.map((pod) => gateReason(patient.cluster, pod)));
  const exposed = waiting.filter((_, index) => reasons[index] === UNCONFINED).map(nameOf);
  if (exposed.length > 0) {
    return [failed(`NetworkPolicy is not enforced for ${quoteAll(exposed)}, which the gate holds.`, CHANGE_PLUGIN)];
  }
  if (!options) return [fromPassedGates(pods)];
  try {
    return [await probe(patient, options)];
  } catch (error) {
    return [warning(`No test pod could be run: ${refusalIn(error)}`), fromPassedGates(pods)];
  }
}
