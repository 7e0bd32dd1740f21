// What the chart, the controller and `doctor` call things. A cluster has one install, so the names are fixed.
import { GROUP } from '../api/group.ts';

export const APP = 'egress-warden';

export const GATEWAY_SERVICE = APP;
/** The gateways' service account, and the ClusterRole that goes with it. */
export const GATEWAY_ACCOUNT = `${APP}-gateway`;
export const GATEWAY_LABELS = { 'app.kubernetes.io/name': APP, 'app.kubernetes.io/component': 'gateway' };
export const PROXY_PORT = 3128;
export const CANARY_PORT = 3129;

/** The controller's Service and Lease. */
export const CONTROLLER = `${APP}-controller`;
/** Both webhook configurations. */
export const WEBHOOKS = APP;
export const CA_SECRET = `${APP}-ca`;
export const WEBHOOK_SECRET = `${APP}-webhook-ca`;
export const AUDIT_SECRET = `${APP}-audit-identity`;
export const AUDIT_CONFIG_MAP = `${APP}-audit-recipient`;

export const NETWORK_POLICY = APP;
export const TRUST_CONFIG_MAP = `${APP}-trust`;
export const DEFAULTS_CONFIG_MAP = `${APP}-defaults`;
export const SECRETS_ROLE = `${APP}-secrets`;
export const GATE_CONTAINER = `${APP}-gate`;

/** The ValidatingAdmissionPolicies, and their bindings, without which a tenant could undo confinement. */
export const CONFINING_POLICIES = [`${APP}-network-policies`, `${APP}-plugin-policies`, `${APP}-pods`];

export const MANAGED_BY = 'app.kubernetes.io/managed-by';
/** On everything that the controller makes. */
export const MANAGED_LABELS = { [MANAGED_BY]: APP };

export const ANNOTATIONS = {
  /** On a namespace. */
  allowDns: `${GROUP}/allow-dns`,
  allowPeers: `${GROUP}/allow-peers`,
  allowCidrs: `${GROUP}/allow-cidrs`,
  /** On a pod: "false" leaves the image's own certificate files alone. */
  systemTrust: `${GROUP}/system-trust`,
  /** On a CA's Secret. */
  rotate: `${GROUP}/rotate`,
  overlapUntil: `${GROUP}/overlap-until`,
} as const;
