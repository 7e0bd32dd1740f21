import type { AddressInfo } from 'node:net';
import type { V1Service } from '@kubernetes/client-node';
import { GROUP } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import type { Cluster } from '../kube/cluster.ts';
import type { KubeObject } from '../kube/list-watch.ts';
import type { Ceilings } from '../policy/model.ts';
import { keepServingCertificate } from './admission/certificate.ts';
import { namespaceWebhook } from './admission/namespaces.ts';
import { type PodSettings, podWebhook } from './admission/pods.ts';
import { policyWebhook } from './admission/policies.ts';
import { keepRegistrations } from './admission/registrations.ts';
import type { Webhook } from './admission/review.ts';
import { openWebhookServer, type WebhookServerOptions } from './admission/server.ts';
import { keepAuditKey } from './audit-key.ts';
import { keepAuthority } from './authority.ts';
import { Context } from './context.ts';
import { campaign } from './leadership.ts';
import { CA_SECRET, GATEWAY_SERVICE, WEBHOOK_SECRET } from './names.ts';
import { keepNetworkPolicies, keepConfigMaps, watchNamespaces } from './namespaces.ts';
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
  let webhookAt: WebhookServerOptions['webhookAt'] = () => undefined;
  let waitingFor = (): string | undefined => 'the start';
  const server = await openWebhookServer({
    listen: settings.listen,
    webhookAt: (path) => webhookAt(path),
    waitingFor: () => waitingFor(),
    log,
  });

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
  keepConfigMaps(context, namespaces, ca);
  keepSecretRoles(context, policies);
  keepStatus(context, policies);
  if (settings.auditKey) keepAuditKey(context);
  // Not the CA that gateways hold, so a gateway cannot pose as the webhook.
  const webhookCa = keepAuthority(context, WEBHOOK_SECRET, overlapMs);
  const registrations = keepRegistrations(context, webhookCa);
  const certified = keepServingCertificate(context, webhookCa, settings.webhookHosts, (certificate) =>
    server.setSecureContext(certificate),
  );

  const gatewayAddress = (): string | undefined => address.current();
  const webhooks = new Map<string | undefined, Webhook>([
    [`enforce.${GROUP}`, podWebhook(context, settings, gatewayAddress, 'enforce')],
    [`observe.${GROUP}`, podWebhook(context, settings, gatewayAddress, 'observe')],
    [`policies.${GROUP}`, policyWebhook(policies)],
    [`namespaces.${GROUP}`, namespaceWebhook(context)],
  ]);
  webhookAt = (path) => webhooks.get(registrations.nameAt(path));

  // Once ready, always ready: an upgrade that adds a webhook must not take every replica out of the Service.
  let ready = false;
  waitingFor = () => {
    if (ready) return undefined;
    if (!context.synced) return 'the API server';
    if (!certified() || !registrations.trusted()) return 'the webhook configurations and their CA';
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
