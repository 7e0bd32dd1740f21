{{- /* The controller adds caBundle and a secret path, and Helm leaves alone a field that it never set. */}}
{{- define "egress-warden.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: 10
clientConfig:
  service:
    namespace: {{ .Release.Namespace | quote }}
    name: egress-warden-controller
{{- end }}
{{- define "egress-warden.podWebhook" -}}
{{ include "egress-warden.webhook" . }}
# Containers that later webhooks add get the settings too, and the gate moves back to the front.
reinvocationPolicy: IfNeeded
rules:
  - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: egress-warden
  labels:
    {{- include "egress-warden.labels" (list . "controller") | nindent 4 }}
webhooks:
  - name: enforce.egress-warden.dev
    {{- include "egress-warden.podWebhook" . | nindent 4 }}
    failurePolicy: Fail
    namespaceSelector:
      {{- include "egress-warden.enforced" . | nindent 6 }}
  - name: observe.egress-warden.dev
    {{- include "egress-warden.podWebhook" . | nindent 4 }}
    # Observing refuses no pod.
    failurePolicy: Ignore
    namespaceSelector:
      matchExpressions:
        - {key: egress-warden.dev/mode, operator: In, values: [observe]}
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [{{ quote .Release.Namespace }}]}
---
# These two only explain mistakes early. What is invalid grants and opens nothing anyway, and narrowing a grant must
# work while the controller is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: egress-warden
  labels:
    {{- include "egress-warden.labels" (list . "controller") | nindent 4 }}
webhooks:
  - name: policies.egress-warden.dev
    {{- include "egress-warden.webhook" . | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - apiGroups: [egress-warden.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [egresspermissions, egresscredentials]
    matchConditions:
      - name: spec-changes
        expression: oldObject == null || object.?spec != oldObject.?spec
  - name: namespaces.egress-warden.dev
    {{- include "egress-warden.webhook" . | nindent 4 }}
    failurePolicy: Ignore
    rules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [namespaces]}
    objectSelector:
      matchExpressions:
        - {key: egress-warden.dev/mode, operator: Exists}
