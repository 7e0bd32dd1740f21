# Bound to nobody, and aggregated into no built-in role: whoever may edit a Deployment must not be able to widen its egress.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "egress-warden.clusterMetadata" (list . "viewer") | nindent 2 }}
rules:
  - apiGroups: [egress-warden.dev]
    resources: [egresspermissions, egresscredentials]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "egress-warden.clusterMetadata" (list . "author") | nindent 2 }}
rules:
  - apiGroups: [egress-warden.dev]
    resources: [egresspermissions]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [egress-warden.dev]
    resources: [egresscredentials]
    verbs: [get, list, watch]
---
# Writing a credential also needs `get` on its Secrets, which this does not give.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "egress-warden.clusterMetadata" (list . "credential-owner") | nindent 2 }}
rules:
  - apiGroups: [egress-warden.dev]
    resources: [egresscredentials]
    verbs: [get, list, watch, create, update, patch, delete, use]
---
# Fetches the sealed logs and the key that opens them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "egress-warden.metadata" (list . "auditor") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [egress-warden-audit-identity]
    verbs: [get]
