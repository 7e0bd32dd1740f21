import type { AddressInfo } from 'node:net';
import type { V1Service } from '@kubernetes/client-node';
import type { Log } from '../api/log.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import type { Ceilings } from '../policy/model.ts';
import { keepServingCertificate } from './admission/certificate.ts';
import { namespaceWebhook } from './admission/namespaces.ts';
import { type PodSettings, podWebhook } from './admission/pods.ts';
import { policyWebhook } from './admission/policies.ts';
import type { Webhook } from './admission/review.ts';
import { openWebhookServer, type WebhookServerOptions } from './admission/server.ts';
import { keepAuditKey } from './audit-key.ts';
import { keepAuthority } from './authority.ts';
import { Context } from './context.ts';
import { campaign } from './leadership.ts';
import { CA_SECRET, GATEWAY_SERVICE } from './names.ts';
import { keepNetworkPolicies, keepTrustBundles, watchNamespaces } from './namespaces.ts';
import type { Peer } from './openings.ts';
import { watchPolicies } from './policies.ts';
import { keepSecretRoles } from './secret-roles.ts';
import { keepStatus } from './status.ts';

interface ControllerSettings extends PodSettings {
  readonly ceilings: Ceilings & { readonly namespace: string };
  readonly listen: WebhookServerOptions['listen'];
  /** The names by which the API server calls the webhooks. */
  readonly webhookHosts: readonly string[];
  readonly dnsPods: Peer;
  readonly caOverlapMs: number;
  /** False when the operator brings a recipient. */
  readonly auditKey: boolean;
}

interface Controller {
  readonly port: number;
  close(): Promise<void>;
}

export async function startController(cluster: Cluster, log: Log, settings: ControllerSettings): Promise<Controller> {
  const { ceilings, caOverlapMs: overlapMs } = settings;
  const webhooks = new Map<string, Webhook>();
  let waitingFor = (): string | undefined => 'the start';
  const server = await openWebhookServer({ listen: settings.listen, webhooks, waitingFor: () => waitingFor(), log });

  const context = new Context(cluster, log, ceilings.namespace);
  const resign = campaign(context);
  const ca = keepAuthority(context, CA_SECRET, overlapMs);
  const namespaces = watchNamespaces(context);
  const policies = watchPolicies(context, ceilings);
  const address = context.watchOne(
    ['v1', 'services', context.home, GATEWAY_SERVICE],
    (service: KubeObject & V1Service) => service.spec?.clusterIP,
  );
  keepNetworkPolicies(context, namespaces, settings.dnsPods);
  keepTrustBundles(context, namespaces, ca);
  keepSecretRoles(context, policies);
  keepStatus(context, policies);
  if (settings.auditKey) keepAuditKey(context);
  const trusted = keepServingCertificate(context, { hosts: settings.webhookHosts, overlapMs }, (certificate) =>
    server.setSecureContext(certificate),
  );

  webhooks
    .set(
      '/pods',
      podWebhook(context, settings, () => address.current()),
    )
    .set('/policies', policyWebhook(policies))
    .set('/namespaces', namespaceWebhook(context));

  // Once ready, always ready: an upgrade that adds a webhook must not take every replica out of the Service.
  let ready = false;
  waitingFor = () => {
    if (ready) return undefined;
    if (!context.synced) return 'the API server';
    if (!trusted()) return 'the webhook configurations and their CA';
    if (address.current() === undefined) return `the Service ${GATEWAY_SERVICE}`;
    ready = true;
    return undefined;
  };

  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      await Promise.all([resign(), server[Symbol.asyncDispose]()]);
      context.close();
    },
  };
}
