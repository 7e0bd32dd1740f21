{{/* Takes a component's name. These never change, as selectors and claim templates cannot. */}}
{{- define "egress-warden.selector" -}}
app.kubernetes.io/name: egress-warden
app.kubernetes.io/component: {{ . }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "egress-warden.labels" -}}
{{- $root := first . -}}
{{ include "egress-warden.selector" (last .) }}
app.kubernetes.io/instance: {{ $root.Release.Name | quote }}
app.kubernetes.io/version: {{ $root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{- define "egress-warden.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* Takes (list FLAG VALUES), and gives one argument for each value. */}}
{{- define "egress-warden.repeat" -}}
{{- range last . }}
- {{ printf "%s=%s" (first $) . | quote }}
{{- end }}
{{- end }}

{{/* The gateway and the controller compile under the same ceilings. */}}
{{- define "egress-warden.ceilings" -}}
- --namespace={{ .Release.Namespace }}
{{- include "egress-warden.repeat" (list "--tenant-networks" .Values.tenantNetworks) }}
{{- include "egress-warden.repeat" (list "--tenant-origins" .Values.tenantOrigins) }}
{{- include "egress-warden.repeat" (list "--deny-origins" .Values.denyOrigins) }}
{{- end }}

{{/* Takes (list ROOT PORT). */}}
{{- define "egress-warden.listen" -}}
{{ eq (first .).Values.cluster.listenAddress "::" | ternary "[::]" "0.0.0.0" }}:{{ last . }}
{{- end }}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "egress-warden.podLabels" -}}
{{- $ours := include "egress-warden.labels" . | fromYaml -}}
{{ merge $ours (get (first .).Values (last .)).podLabels | toYaml }}
{{- end }}

{{/* What all of our pods share. Takes (list ROOT COMPONENT SETTINGS). */}}
{{- define "egress-warden.pod" -}}
{{- $root := first . }}
{{- $settings := last . -}}
securityContext:
  {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
  {{- merge (deepCopy $settings.podSecurityContext) $restricted | toYaml | nindent 2 }}
{{- with $root.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $settings $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels:
        {{- include "egress-warden.selector" (index $ 1) | nindent 8 }}
  {{- end }}
{{- end }}

{{/* What all of our containers share. */}}
{{- define "egress-warden.container" -}}
image: {{ include "egress-warden.image" . | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* Takes (list ROOT COMPONENT). */}}
{{- define "egress-warden.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "egress-warden.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "egress-warden.selector" (last .) | nindent 6 }}
{{- end }}

{{/* For an object of the cluster that is named after its component. Takes (list ROOT COMPONENT). */}}
{{- define "egress-warden.clusterMetadata" -}}
name: egress-warden-{{ last . }}
labels:
  {{- include "egress-warden.labels" . | nindent 2 }}
{{- end }}

{{/* The same, in our namespace. */}}
{{- define "egress-warden.metadata" -}}
namespace: {{ (first .).Release.Namespace | quote }}
{{ include "egress-warden.clusterMetadata" . }}
{{- end }}

{{/* A component's service account, bound to the Role and the ClusterRole of its name. Takes (list ROOT COMPONENT). */}}
{{- define "egress-warden.account" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "egress-warden.metadata" . | nindent 2 }}
{{- range $kind, $metadata := dict "Role" "egress-warden.metadata" "ClusterRole" "egress-warden.clusterMetadata" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include $metadata $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: egress-warden-{{ last $ }}
subjects:
  - kind: ServiceAccount
    name: egress-warden-{{ last $ }}
    namespace: {{ (first $).Release.Namespace | quote }}
{{- end }}
{{- end }}

{{/* Selects enforced namespaces. Our own is never one, or our pods could not start. */}}
{{- define "egress-warden.enforced" -}}
matchExpressions:
  - {key: egress-warden.dev/mode, operator: Exists}
  - {key: egress-warden.dev/mode, operator: NotIn, values: [observe]}
  - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}
{{- end }}

{{/* A policy's binding, and then the policy up to its spec's first field. Takes (list ROOT NAME). */}}
{{- define "egress-warden.admissionPolicy" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "egress-warden.clusterMetadata" . | nindent 2 }}
spec:
  policyName: egress-warden-{{ last . }}
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "egress-warden.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
{{- end }}

{{- define "egress-warden.isController" -}}
request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:egress-warden-controller'
{{- end }}
