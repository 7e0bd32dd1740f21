export type Labels = Readonly<Record<string, string>>;

/** Who is calling. Immutable: a source hands out the same object until the pod or its namespace changes. */
export interface Agent {
  readonly namespace: string;
  readonly serviceAccount: string;
  readonly pod: string;
  /** The pod's UID, which is also its session. */
  readonly uid: string;
  readonly labels: Labels;
  readonly namespaceLabels: Labels;
  readonly mode: 'enforce' | 'observe';
}

/** The one agent of file mode and of offline commands, from `NAMESPACE/SERVICEACCOUNT`. */
export function localAgent(as: string, traits: Partial<Agent> = {}): Agent | undefined {
  const [, namespace, serviceAccount] = /^([a-z0-9-]{1,63})\/([a-z0-9.-]{1,253})$/.exec(as) ?? [];
  if (namespace === undefined || serviceAccount === undefined) return undefined;
  return {
    namespace,
    serviceAccount,
    pod: 'local',
    uid: 'local',
    labels: {},
    namespaceLabels: { 'kubernetes.io/metadata.name': namespace },
    mode: 'enforce',
    ...traits,
  };
}
