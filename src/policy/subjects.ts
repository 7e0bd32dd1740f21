import type { Agent, Labels } from '../api/agent.ts';
import type { LabelSelector } from '../api/fields.ts';
import type { SubjectSpec } from '../api/permission.ts';

export function selects({ matchLabels = {}, matchExpressions = [] }: LabelSelector, labels: Labels): boolean {
  const label = (key: string): string | undefined => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(matchLabels).every(([key, value]) => label(key) === value) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const value = label(key);
      const holds =
        value !== undefined && (operator === 'Exists' || operator === 'DoesNotExist' || values.includes(value));
      return operator === 'In' || operator === 'Exists' ? holds : !holds;
    })
  );
}

/** Whether a subject of a permission in `home` takes in this agent. Every field that it has must hold. */
export function coversAgent(subject: SubjectSpec, home: string, agent: Agent): boolean {
  const namespace = subject.namespace ?? (subject.namespaceSelector ? agent.namespace : home);
  return (
    namespace === agent.namespace &&
    (subject.serviceAccount === undefined || subject.serviceAccount === agent.serviceAccount) &&
    (!subject.namespaceSelector || selects(subject.namespaceSelector, agent.namespaceLabels)) &&
    (!subject.podSelector || selects(subject.podSelector, agent.labels))
  );
}
