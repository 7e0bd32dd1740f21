import { MODE_LABEL } from '../api/group.ts';
import { TRUST_FILES } from '../clients/settings.ts';
import { trustFiles } from '../clients/trust.ts';
import { resourcePath } from '../kube/cluster.ts';
import { LIST_DEFAULTS } from './admission/environment.ts';
import type { Annotated, Context, Input, Watched, WatchedOne } from './context.ts';
import { type Governed, governedOf, readGoverned } from './governed.ts';
import { type Content, Managed } from './managed.ts';
import { DEFAULTS_CONFIG_MAP, NETWORK_POLICY, TRUST_CONFIG_MAP } from './names.ts';
import { confinement, NETWORKING } from './network-policy.ts';
import type { Peer } from './openings.ts';
import type { Lineage } from './rotation.ts';

export function watchNamespaces(context: Context): Watched<Governed> {
  return context.watch({
    path: resourcePath('v1', 'namespaces'),
    labelSelector: MODE_LABEL,
    keep: (namespace: Annotated) => governedOf(namespace, context.home),
    onChange(changes) {
      for (const { key, after } of changes) {
        for (const problem of after?.openings.problems ?? [])
          context.log.warn({ namespace: key, problem }, 'not opened');
      }
    },
  });
}

export function keepNetworkPolicies(context: Context, namespaces: Watched<Governed>, dnsPods: Peer): void {
  const policies = new Managed(context, {
    apiVersion: NETWORKING,
    kind: 'NetworkPolicy',
    plural: 'networkpolicies',
    name: NETWORK_POLICY,
    fields: ['spec'],
  });
  context.reconcile('network-policies', [namespaces, policies.watched], () => [
    ...policies.apply(
      [...namespaces.items]
        .filter(([, { mode, terminating }]) => mode === 'enforce' && !terminating)
        .map(([name, { openings }]) => [name, { spec: confinement(context.home, dnsPods, openings) }]),
    ),
    // Deleting one sets agents free, so it never rests on the watch alone.
    ...policies.prune(
      (name) => namespaces.items.get(name)?.mode === 'enforce',
      async (name) => (await readGoverned(context, name))?.mode === 'enforce',
    ),
  ]);
}

function trustContent(roots: readonly string[]): Content {
  const { [TRUST_FILES.java]: java, ...texts } = trustFiles(roots);
  return {
    data: Object.fromEntries(Object.entries(texts).map(([name, bytes]) => [name, bytes.toString()])),
    binaryData: { [TRUST_FILES.java]: java?.toString('base64') },
  };
}

/** The ConfigMaps that the pod webhook makes pods refer to. */
export function keepConfigMaps(context: Context, namespaces: Watched<Governed>, ca: WatchedOne<Lineage>): void {
  function keep(name: string, inputs: readonly Input[], current: () => Content | undefined): void {
    const kind = { apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', name, fields: ['data', 'binaryData'] };
    const maps = new Managed(context, kind);
    context.reconcile(name, [namespaces, maps.watched, ...inputs], () => {
      const content = current();
      return [
        ...maps.apply(
          [...namespaces.items].flatMap(([where, { terminating }]) =>
            content && !terminating ? [[where, content]] : [],
          ),
        ),
        ...maps.prune((where) => namespaces.items.has(where)),
      ];
    });
  }
  let trust: Content | undefined;
  ca.onChange(() => {
    const roots = ca.current()?.roots;
    trust = roots && trustContent(roots);
  });
  keep(TRUST_CONFIG_MAP, [ca], () => trust);
  keep(DEFAULTS_CONFIG_MAP, [], () => ({ data: LIST_DEFAULTS }));
}
