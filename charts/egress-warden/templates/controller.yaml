{{- $controller := .Values.controller }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "egress-warden.metadata" (list . "controller") | nindent 2 }}
spec:
  replicas: {{ $controller.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "egress-warden.selector" "controller" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "egress-warden.podLabels" (list . "controller") | nindent 8 }}
      {{- with $controller.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "egress-warden.pod" (list . "controller" $controller) | nindent 6 }}
      serviceAccountName: egress-warden-controller
      containers:
        - name: controller
          {{- include "egress-warden.container" . | nindent 10 }}
          args:
            - controller
            {{- include "egress-warden.ceilings" . | nindent 12 }}
            - --listen={{ include "egress-warden.listen" (list . 9443) }}
            - {{ printf "--gate-image=%s" (include "egress-warden.image" .) | quote }}
            - --gate-pull-policy={{ .Values.image.pullPolicy }}
            - --gate-timeout={{ int .Values.gate.timeoutSeconds }}
            - {{ printf "--dns-pods=%s" .Values.cluster.dnsPods | quote }}
            - {{ printf "--cluster-domain=%s" .Values.cluster.domain | quote }}
            - --ca-overlap={{ .Values.ca.overlap }}
            {{- if .Values.audit.recipient }}
            - --no-audit-key
            {{- end }}
            {{- range $flag, $values := dict "--gate-pull-secret" .Values.image.pullSecrets "--observe-direct" .Values.observe.direct }}
            {{- with $values }}
            {{- include "egress-warden.repeat" (list $flag .) | trim | nindent 12 }}
            {{- end }}
            {{- end }}
          ports:
            - {name: webhook, containerPort: 9443}
          startupProbe:
            httpGet: {path: /healthz, port: webhook, scheme: HTTPS}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: webhook, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: webhook, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # It answers until the API server has stopped sending it reviews.
            preStop:
              sleep: {seconds: 5}
          resources:
            {{- toYaml $controller.resources | nindent 12 }}
---
{{ include "egress-warden.disruptionBudget" (list . "controller") }}
