# Approvals are all that the gateway writes. It has no `approve`, and cannot update a card.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: egress-warden-gateway-approvals
  labels:
    {{- include "egress-warden.labels" (list . "gateway") | nindent 4 }}
rules:
  - apiGroups: [egress-warden.dev]
    resources: [egressapprovals]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [egress-warden.dev]
    resources: [egressapprovals/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: egress-warden-gateway-approvals
  labels:
    {{- include "egress-warden.labels" (list . "gateway") | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: egress-warden-gateway-approvals
subjects:
  - kind: ServiceAccount
    name: egress-warden-gateway
    namespace: {{ .Release.Namespace | quote }}
