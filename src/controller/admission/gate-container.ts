import type { V1Container, V1PodSpec, V1ResourceRequirements } from '@kubernetes/client-node';
import { quantityToScalar } from '@kubernetes/client-node/dist/util.js';
import { CANARY_PORT, GATE_CONTAINER } from '../names.ts';
import { POD_UID_VARIABLE } from './environment.ts';

export interface GateSettings {
  readonly image: string;
  readonly pullPolicy: string;
  readonly pullSecrets: readonly string[];
  readonly timeoutSeconds: number;
}

/** The image's own user. */
const NON_ROOT = 65_532;
/** Node.js needs about half of this to run the gate. */
export const MIN_GATE_MEMORY = '64Mi';

/** The first container's, so that the gate changes neither the pod's QoS class nor what it takes from a quota. */
function resourcesFor({ containers }: V1PodSpec): V1ResourceRequirements {
  const { requests = {}, limits = {} } = containers[0]?.resources ?? {};
  const basic = (amounts: Record<string, string>): Record<string, string> =>
    Object.fromEntries(
      Object.entries(amounts).filter(([name]) => ['cpu', 'memory', 'ephemeral-storage'].includes(name)),
    );
  const tooSmall = limits.memory !== undefined && quantityToScalar(limits.memory) < quantityToScalar(MIN_GATE_MEMORY);
  return { requests: basic(requests), limits: { ...basic(limits), ...(tooSmall && { memory: MIN_GATE_MEMORY }) } };
}

/** Fits Pod Security `restricted`. */
export function gateContainer(spec: V1PodSpec, settings: GateSettings, proxyUrl: string): V1Container {
  return {
    name: GATE_CONTAINER,
    image: settings.image,
    imagePullPolicy: settings.pullPolicy,
    args: ['gate', `--proxy=${proxyUrl}`, `--canary-port=${CANARY_PORT}`, `--timeout=${settings.timeoutSeconds}`],
    env: [POD_UID_VARIABLE],
    resources: resourcesFor(spec),
    terminationMessagePolicy: 'FallbackToLogsOnError',
    securityContext: {
      runAsNonRoot: true,
      // Otherwise left open, because OpenShift hands out user ids and refuses any other.
      ...(spec.securityContext?.runAsUser === 0 && { runAsUser: NON_ROOT }),
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
}
