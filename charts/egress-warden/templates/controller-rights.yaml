{{ include "egress-warden.account" (list . "controller") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "egress-warden.clusterMetadata" (list . "controller") | nindent 2 }}
rules:
  # RBAC cannot select by label, and lets an account grant only what it holds. So there is no `escalate` or `bind`.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  - apiGroups: [egress-warden.dev]
    resources: [egresspermissions, egresscredentials]
    verbs: [list, watch]
  - apiGroups: [egress-warden.dev]
    resources: [egresspermissions/status, egresscredentials/status]
    verbs: [patch]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    resourceNames: [egress-warden]
    verbs: [watch, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [egress-warden-trust, egress-warden-defaults]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings]
    resourceNames: [egress-warden-secrets]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [egress-warden-gateway]
    verbs: [list, watch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [egress-warden]
    verbs: [list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "egress-warden.metadata" (list . "controller") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [egress-warden-ca, egress-warden-webhook-ca]
    verbs: [patch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [egress-warden-audit-recipient]
    verbs: [list, watch, create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [egress-warden-controller]
    verbs: [list, watch, update]
