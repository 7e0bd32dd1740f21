import type { V1Container, V1EnvFromSource, V1EnvVar } from '@kubernetes/client-node';
import { LIST_VARIABLES, mergeVariable } from '../../clients/settings.ts';
import { DEFAULTS_CONFIG_MAP } from '../names.ts';

export const POD_UID = 'EGRESS_WARDEN_POD_UID';

/** A pod has no UID yet when it is admitted, so the kubelet fills it in. */
export const POD_UID_VARIABLE: V1EnvVar = { name: POD_UID, valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } };

/**
 * The kubelet leaves `$(NAME)` as it is if NAME is not set, and a JVM does not start with that among its options. So
 * a container whose lists may be unset takes these first. No NO_PROXY entry is empty, since clients differ on that.
 */
export const LIST_DEFAULTS = { NO_PROXY: 'localhost', no_proxy: 'localhost', JAVA_TOOL_OPTIONS: '' };

/** Where a list that the pod takes from a ConfigMap or Secret goes, so that ours can refer to it. */
const OWN = 'EGRESS_WARDEN_OWN_';

/** Clients prefer one case of NO_PROXY to the other, and ours must not hide the one that the pod set. */
const isNoProxy = (name: string): boolean => name.toUpperCase() === 'NO_PROXY' && LIST_VARIABLES.has(name);

/** Both cases as `envFrom` left them, taken before ours replace either. */
const INHERITED_NO_PROXY = { name: `${OWN}NO_PROXIES`, value: '$(NO_PROXY),$(no_proxy)' };

/** The lists that `env` lacks. Admission cannot see what `envFrom` holds, but the kubelet's `$(NAME)` can. */
function missingLists(
  kept: readonly V1EnvVar[],
  lists: readonly { name: string; value: string }[],
  inherits: boolean,
): V1EnvVar[] {
  const twin = kept.find(({ name }) => isNoProxy(name));
  const added = lists
    .filter(({ name }) => !kept.some((variable) => variable.name === name))
    .map(({ name, value }) => {
      const source = isNoProxy(name) && !twin ? INHERITED_NO_PROXY.name : name;
      const rest = (isNoProxy(name) && twin?.value) || value;
      return { name, value: mergeVariable(name, inherits ? `$(${source})` : undefined, rest) };
    });
  return inherits && !twin ? [INHERITED_NO_PROXY, ...added] : added;
}

/** Later sources win, so the defaults come first. */
function withDefaults(sources: readonly V1EnvFromSource[], env: readonly V1EnvVar[]): V1EnvFromSource[] {
  const configMapRef = { name: DEFAULTS_CONFIG_MAP };
  const mayBeUnset = env.some(
    ({ name, valueFrom }) => name.startsWith(OWN) && Object.values(valueFrom ?? {}).some((from) => from?.optional),
  );
  return [
    ...(mayBeUnset ? [{ prefix: OWN, configMapRef }] : []),
    ...(sources.length > 0 ? [{ configMapRef }, ...sources] : []),
  ];
}

/**
 * A container's variables with ours. `$(NAME)` sees only earlier entries, so single values come first, where the pod's
 * own can use them, and a list that extends the pod's stays where that was. `replaced` names the values that were lost.
 */
export function withVariables(
  { env: theirs = [], envFrom = [] }: V1Container,
  ours: Readonly<Record<string, string>>,
): { env: V1EnvVar[]; envFrom: V1EnvFromSource[]; replaced: string[] } {
  const entries = Object.entries(ours).map(([name, value]) => ({ name, value }));
  const singles = [POD_UID_VARIABLE, ...entries.filter(({ name }) => !LIST_VARIABLES.has(name))];
  const lists = entries.filter(({ name }) => LIST_VARIABLES.has(name));
  const replaced: string[] = [];
  const kept = theirs.flatMap((variable): V1EnvVar[] => {
    const { name, value, valueFrom } = variable;
    const single = singles.find((entry) => entry.name === name);
    if (single && single.value !== value) replaced.push(name);
    if (single) return [];
    const list = lists.find((entry) => entry.name === name);
    if (!list) return [variable];
    const merged = { name, value: mergeVariable(name, valueFrom ? `$(${OWN}${name})` : value, list.value) };
    return valueFrom ? [{ name: OWN + name, valueFrom }, merged] : [merged];
  });
  const sources = envFrom.filter(({ configMapRef }) => configMapRef?.name !== DEFAULTS_CONFIG_MAP);
  const env = [...singles, ...kept, ...missingLists(kept, lists, sources.length > 0)];
  return { env, envFrom: withDefaults(sources, env), replaced };
}
