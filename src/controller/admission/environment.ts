import type { V1EnvVar } from '@kubernetes/client-node';
import { LIST_VARIABLES, mergeVariable } from '../../clients/settings.ts';

export const POD_UID = 'EGRESS_WARDEN_POD_UID';

/** A pod has no UID yet when it is admitted, so the kubelet fills it in. */
export const POD_UID_VARIABLE: V1EnvVar = { name: POD_UID, valueFrom: { fieldRef: { fieldPath: 'metadata.uid' } } };

/** Where a list that the pod takes from a ConfigMap or Secret goes, so that ours can refer to it. */
const ownName = (name: string): string => `EGRESS_WARDEN_OWN_${name}`;

/**
 * A container's variables with ours. `$(NAME)` sees only earlier entries, so single values come first, where the pod's
 * own can use them, and a list that extends the pod's stays where that was. `replaced` names the values that were lost.
 */
export function withVariables(
  theirs: readonly V1EnvVar[],
  ours: Readonly<Record<string, string>>,
): { env: V1EnvVar[]; replaced: string[] } {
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
    const merged = { name, value: mergeVariable(name, valueFrom ? `$(${ownName(name)})` : value, list.value) };
    return valueFrom ? [{ name: ownName(name), valueFrom }, merged] : [merged];
  });
  const added = lists
    .filter(({ name }) => !kept.some((variable) => variable.name === name))
    .map(({ name, value }) => {
      // Clients prefer one case of NO_PROXY to the other, and ours must not hide the one that the pod set.
      const twin = name.toUpperCase() === 'NO_PROXY' && kept.find((other) => /^(NO_PROXY|no_proxy)$/.test(other.name));
      return { name, value: (twin && twin.value) || value };
    });
  return { env: [...singles, ...kept, ...added], replaced };
}
