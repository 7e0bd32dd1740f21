import { GROUP } from '../../src/api/group.ts';
import type { ApiServer } from '../support/api-server.ts';

const GATEWAY = 'system:serviceaccount:egress-warden:gateway';
const verbs = ['list', 'watch'];

/** The kubeconfig file of a gateway with no more rights than it needs, and none on Secrets. */
export async function gatewayAccount(api: ApiServer): Promise<string> {
  await api.namespace('egress-warden');
  await api.grant(GATEWAY, [
    { apiGroups: [''], resources: ['pods', 'namespaces'], verbs },
    { apiGroups: [GROUP], resources: ['egresspermissions', 'egresscredentials', 'egressapprovals'], verbs },
  ]);
  return api.serviceAccount('egress-warden', 'gateway');
}

/** What the controller does: lets the gateway read these Secrets of a namespace, and no others. */
export function grantSecrets(api: ApiServer, namespace: string, resourceNames: string[]): Promise<void> {
  return api.grant(GATEWAY, [{ apiGroups: [''], resources: ['secrets'], verbs, resourceNames }], namespace);
}
