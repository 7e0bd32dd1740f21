import { once } from 'node:events';
import { type Command, Option } from 'commander';
import { duration, durationMs } from '../api/fields.ts';
import { CONTROLLER } from '../controller/names.ts';
import { type Peer, parsePeer } from '../controller/openings.ts';
import { connect } from '../kube/cluster.ts';
import type { Ceilings } from '../policy/model.ts';
import { gateSeconds } from './gate.ts';
import { openLog } from './log.ts';
import { argument, ceilingOptions, type Endpoint, endpoint, repeated } from './options.ts';

interface Options extends Ceilings {
  readonly namespace: string;
  readonly listen: Endpoint;
  readonly webhookHost?: string[];
  readonly gateImage: string;
  readonly gatePullPolicy: string;
  readonly gatePullSecret?: string[];
  readonly gateTimeout: number;
  readonly dnsPods: Peer;
  readonly clusterDomain: string;
  readonly observeDirect?: string[];
  readonly caOverlap: string;
  readonly auditKey: boolean;
}

const DNS_PODS = 'kube-system/k8s-app=kube-dns';

const period = argument((text) => duration.safeParse(text).data, 'a duration such as 90s or 1h');

async function run(options: Options): Promise<void> {
  const { namespace, tenantNetworks = [], tenantOrigins, denyOrigins } = options;
  const log = openLog();
  const [cluster, { startController }] = await Promise.all([connect(), import('../controller/controller.ts')]);
  const controller = await startController(cluster, log, {
    ...options,
    ceilings: { namespace, tenantNetworks, tenantOrigins, denyOrigins },
    webhookHosts: options.webhookHost ?? [`${CONTROLLER}.${namespace}.svc`],
    gate: {
      image: options.gateImage,
      pullPolicy: options.gatePullPolicy,
      pullSecrets: options.gatePullSecret ?? [],
      timeoutSeconds: options.gateTimeout,
    },
    observeDirect: options.observeDirect ?? [],
    caOverlapMs: durationMs(options.caOverlap),
  });
  log.info({ port: controller.port }, 'listening');
  await Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
  await controller.close();
  await cluster.close();
}

export function define(command: Command): void {
  command
    .requiredOption('--namespace <name>', "the gateway's own namespace")
    .addOption(
      new Option('--listen <host:port>', 'webhooks, /healthz and /readyz, over TLS')
        .argParser(endpoint)
        .default(endpoint('127.0.0.1:9443'), '127.0.0.1:9443'),
    )
    .option('--webhook-host <name>', "a name for the webhooks' certificate (default: the Service's)", repeated(String))
    .requiredOption('--gate-image <image>', 'the image of the injected init container')
    .addOption(
      new Option('--gate-pull-policy <policy>', "that image's pull policy")
        .choices(['Always', 'IfNotPresent', 'Never'])
        .default('IfNotPresent'),
    )
    .option('--gate-pull-secret <name>', "a pull Secret for it, in the pod's namespace (repeatable)", repeated(String))
    .option('--gate-timeout <seconds>', 'how long the gate waits before it fails', gateSeconds, 120)
    .addOption(
      new Option('--dns-pods <namespace/label=value[:port]>', 'the pods that allow-dns opens')
        .argParser(argument(parsePeer, DNS_PODS))
        .default(parsePeer(DNS_PODS), DNS_PODS),
    )
    .option('--cluster-domain <name>', "the cluster's DNS suffix", 'cluster.local')
    .option('--observe-direct <host-or-cidr>', 'one more NO_PROXY entry in observe mode (repeatable)', repeated(String))
    .option('--ca-overlap <duration>', 'how long a rotated CA stays in the trust bundle', period, '1h')
    .option('--no-audit-key', 'make no key pair, because gateways are given --audit-recipient')
    .action(run);
  for (const option of ceilingOptions()) command.addOption(option);
}
