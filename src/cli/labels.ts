import { Option } from 'commander';
import { type Agent, localAgent } from '../api/agent.ts';
import { argument, repeated } from './options.ts';

export interface LabelOptions {
  readonly label?: [string, string][];
  readonly namespaceLabel?: [string, string][];
}

const label = argument((text): [string, string] | undefined => {
  const [, key, value = ''] = /^([\w./-]+)=([\w.-]*)$/.exec(text) ?? [];
  return key === undefined ? undefined : [key, value];
}, 'KEY=VALUE');

export function podLabelOption(): Option {
  return new Option('-l, --label <key=value>', "a label of the agent's pod (repeatable)").argParser(repeated(label));
}

export function namespaceLabelOption(): Option {
  const description = "a label of the agent's namespace (repeatable)";
  return new Option('--namespace-label <key=value>', description).argParser(repeated(label));
}

export function agentOf({ as, label = [], namespaceLabel = [] }: LabelOptions & { readonly as: string }): Agent {
  const agent = localAgent(as, { labels: Object.fromEntries(label) });
  if (!agent) throw new Error('--as must be NAMESPACE/SERVICEACCOUNT, such as agents/triage.');
  return { ...agent, namespaceLabels: { ...Object.fromEntries(namespaceLabel), ...agent.namespaceLabels } };
}
