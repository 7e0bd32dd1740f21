import type { Command } from 'commander';
import { objectName } from '../api/fields.ts';
import { jsonLine } from '../audit/report.ts';
import { describeDiagnosis } from '../doctor/describe.ts';
import { connect } from '../kube/cluster.ts';
import { DEFAULT_GATEWAY_NAMESPACE } from '../operator/cluster.ts';
import { gateSeconds } from './gate.ts';
import { argument, outputOption } from './options.ts';

interface Options {
  readonly namespace?: string;
  readonly gatewayNamespace: string;
  readonly probe: boolean;
  readonly timeout: number;
  readonly output: 'text' | 'json';
}

const name = argument((text) => objectName.safeParse(text).data, 'a Kubernetes name');
const podName = (text: string): string => name(text.replace(/^pods?\//, ''));

async function run(pod: string | undefined, options: Options): Promise<void> {
  const [cluster, { diagnose }] = await Promise.all([connect(), import('../doctor/diagnose.ts')]);
  const interrupt = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interrupt.abort());
  const namespace = options.namespace ?? cluster.namespace ?? 'default';
  const probe = options.probe ? { timeoutSeconds: options.timeout, signal: interrupt.signal } : undefined;
  const diagnosis = await diagnose({ cluster, namespace, home: options.gatewayNamespace }, { pod, probe });
  await cluster.close();
  console.log(options.output === 'json' ? jsonLine(diagnosis) : describeDiagnosis(diagnosis));
  if (!diagnosis.confined) process.exitCode = 1;
}

export function define(command: Command): void {
  command
    .argument('[pod]', 'also say which permissions this pod has, and why it is stuck', podName)
    .option('-n, --namespace <name>', "the namespace to examine (default: the current context's)", name)
    .option('--gateway-namespace <name>', 'where the chart is installed', name, DEFAULT_GATEWAY_NAMESPACE)
    .option('--no-probe', 'start no test pod, and rely on what the gates of running pods found')
    .option('--timeout <seconds>', 'how long to wait for the test pod', gateSeconds, 90)
    .addOption(outputOption())
    .addHelpText('after', '\nExit status: 0 confined, 1 not confined or not shown to be, 2 bad input or no cluster.')
    .action(run);
}
