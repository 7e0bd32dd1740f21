export const GROUP = 'egress-warden.dev';
export const VERSION = 'v1alpha1';
export const API_VERSION = `${GROUP}/${VERSION}`;

/** A Secret opts in to being used by credentials with this label set to "true". */
export const CREDENTIAL_LABEL = `${GROUP}/credential`;

/** A namespace is governed when this label is `enforce` or `observe`. */
export const MODE_LABEL = `${GROUP}/mode`;

export const PLURALS = {
  EgressPermission: 'egresspermissions',
  EgressCredential: 'egresscredentials',
  EgressApproval: 'egressapprovals',
} as const;

/** How objects are named in maps, records and messages. */
export function objectKey(namespace: string, name: string): string {
  return `${namespace}/${name}`;
}
