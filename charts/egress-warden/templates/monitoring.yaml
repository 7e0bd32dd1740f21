{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (include "egress-warden.labels" (list . "monitoring") | fromYaml) $monitoring.labels }}
{{- if $monitoring.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: egress-warden
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "egress-warden.selector" "gateway" | nindent 6 }}
  endpoints:
    - port: admin
      interval: {{ $monitoring.serviceMonitor.interval | quote }}
      # Or the agent's namespace would become exported_namespace, and the gateway's would take its place.
      honorLabels: true
{{- end }}
{{- if $monitoring.alerts.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: egress-warden
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
spec:
  {{- $rules := .Files.Get "files/alerts.yaml" }}
  {{- range $name, $value := omit $monitoring.alerts "enabled" }}
  {{- $rules = replace (printf "${%s}" $name) (int64 $value | toString) $rules }}
  {{- end }}
  {{- fromYaml $rules | toYaml | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: egress-warden-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
data:
  egress-warden.json: {{ .Files.Get "files/dashboard.json" | mustFromJson | toJson | quote }}
{{- end }}
