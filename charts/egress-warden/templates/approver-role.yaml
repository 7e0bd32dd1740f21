# Bound to nobody, and aggregated into no built-in role. A RoleBinding makes an approver for one namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: egress-warden-approver
  labels:
    {{- include "egress-warden.labels" (list . "approvals") | nindent 4 }}
rules:
  - apiGroups: [egress-warden.dev]
    resources: [egressapprovals]
    verbs: [get, list, watch, approve]
  - apiGroups: [egress-warden.dev]
    resources: [egressapprovals/status]
    verbs: [get, patch]
---
# Opens the gateways' operator channel: full held requests, live calls and grants, of every namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: egress-warden-operator
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "egress-warden.labels" (list . "approvals") | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
