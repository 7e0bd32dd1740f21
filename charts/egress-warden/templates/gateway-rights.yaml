{{ include "egress-warden.account" (list . "gateway") }}
---
# No Secret is here. The controller grants them one by one, through a Role in each namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "egress-warden.clusterMetadata" (list . "gateway") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [pods, namespaces]
    verbs: [list, watch]
  - apiGroups: [egress-warden.dev]
    resources: [egresspermissions, egresscredentials]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "egress-warden.metadata" (list . "gateway") | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [egress-warden-ca]
    verbs: [list, watch]
