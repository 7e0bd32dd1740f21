/* oxlint-disable typescript/no-misused-spread -- the library declares these types as classes, but the values are JSON */
import type { V1Container, V1Pod, V1PodSpec, V1VolumeMount } from '@kubernetes/client-node';
import type { Agent } from '../../api/agent.ts';
import { quoteAll } from '../../api/text.ts';
import { clientVariables, SYSTEM_PATHS } from '../../clients/settings.ts';
import { ANNOTATIONS, GATE_CONTAINER, PROXY_PORT, TRUST_CONFIG_MAP } from '../names.ts';
import { POD_UID, withVariables } from './environment.ts';
import { gateContainer, type GateSettings } from './gate-container.ts';
import type { Verdict } from './review.ts';

export const TRUST_DIR = '/etc/egress-warden';

interface Injection {
  readonly mode: Agent['mode'];
  /** The gateway Service's ClusterIP: a confined pod has no DNS. */
  readonly address: string;
  /** For NO_PROXY. */
  readonly direct: readonly string[];
  readonly gate: GateSettings;
}

const TRUST_MOUNT: V1VolumeMount = { name: TRUST_CONFIG_MAP, mountPath: TRUST_DIR, readOnly: true };
const SYSTEM_MOUNTS = Object.entries(SYSTEM_PATHS).map(([mountPath, subPath]) => ({
  ...TRUST_MOUNT,
  mountPath,
  subPath,
}));

function variablesFor({ address, direct }: Injection): Record<string, string> {
  return clientVariables({
    host: address,
    port: PROXY_PORT,
    userinfo: `pod:$(${POD_UID})`,
    trustDir: TRUST_DIR,
    direct,
  });
}

/** A mount inside one of the pod's own would hide its file, or stop the container if that volume is read-only. */
function withMounts(container: V1Container, ours: readonly V1VolumeMount[]): V1VolumeMount[] {
  const theirs = container.volumeMounts?.filter(({ name }) => name !== TRUST_CONFIG_MAP) ?? [];
  const isFree = ({ mountPath, subPath }: V1VolumeMount): boolean =>
    !theirs.some((their) => {
      const folder = their.mountPath.replace(/\/*$/, '/');
      return subPath === undefined ? `${mountPath}/` === folder : `${mountPath}/`.startsWith(folder);
    });
  return [...theirs, ...ours.filter(isFree)];
}

/** With NET_RAW, which runtimes grant by default, a pod could send packets from another pod's address. */
function withoutRawSockets({ securityContext }: V1Container): V1Container['securityContext'] {
  const drop = securityContext?.capabilities?.drop ?? [];
  if (drop.includes('ALL') || drop.includes('NET_RAW')) return securityContext;
  return { ...securityContext, capabilities: { ...securityContext?.capabilities, drop: [...drop, 'NET_RAW'] } };
}

function equip(
  container: V1Container,
  how: Injection,
  mounts: readonly V1VolumeMount[],
  warnings: string[],
): V1Container {
  const { replaced, ...variables } = withVariables(container, variablesFor(how));
  if (replaced.length > 0) warnings.push(`egress-warden replaced ${quoteAll(replaced)} in container ${container.name}`);
  const securityContext = how.mode === 'enforce' ? withoutRawSockets(container) : container.securityContext;
  return { ...container, ...variables, volumeMounts: withMounts(container, mounts), securityContext };
}

/** Whatever bears one of our names is rebuilt, so a second pass changes nothing and a forged gate does not survive. */
export function injectPod(pod: V1Pod & { spec: V1PodSpec }, how: Injection): Verdict {
  const { spec } = pod;
  const warnings: string[] = [];
  const system = pod.metadata?.annotations?.[ANNOTATIONS.systemTrust] !== 'false';
  const mounts = [TRUST_MOUNT, ...(system ? SYSTEM_MOUNTS : [])];
  const equipped = (containers: readonly V1Container[] = []): V1Container[] =>
    containers.map((container) => equip(container, how, mounts, warnings));
  const gated = how.mode === 'enforce';
  const gate = gated ? [gateContainer(spec, how.gate, variablesFor(how).HTTPS_PROXY ?? '')] : [];
  const pullSecrets = (gated ? how.gate.pullSecrets : [])
    .filter((name) => !spec.imagePullSecrets?.some((secret) => secret.name === name))
    .map((name) => ({ name }));
  const fields = {
    initContainers: [...gate, ...equipped(spec.initContainers?.filter(({ name }) => name !== GATE_CONTAINER))],
    containers: equipped(spec.containers),
    volumes: [
      ...(spec.volumes?.filter(({ name }) => name !== TRUST_CONFIG_MAP) ?? []),
      { name: TRUST_CONFIG_MAP, configMap: { name: TRUST_CONFIG_MAP } },
    ],
    imagePullSecrets: [...(spec.imagePullSecrets ?? []), ...pullSecrets],
  };
  return {
    warnings,
    patch: Object.entries(fields).map(([name, value]) => ({ op: 'add', path: `/spec/${name}`, value })),
  };
}

/** Only the new ones: an ephemeral container cannot be changed, and may not mount a single file. */
export function injectEphemeral({ spec }: V1Pod, before: V1Pod | null | undefined, how: Injection): Verdict {
  const warnings: string[] = [];
  const mounts = spec?.volumes?.some(({ name }) => name === TRUST_CONFIG_MAP) ? [TRUST_MOUNT] : [];
  const patch = (spec?.ephemeralContainers ?? []).flatMap((container, at) =>
    before?.spec?.ephemeralContainers?.some(({ name }) => name === container.name)
      ? []
      : { op: 'replace', path: `/spec/ephemeralContainers/${at}`, value: equip(container, how, mounts, warnings) },
  );
  return { warnings, patch };
}
