{{- $gateway := .Values.gateway }}
{{- $upstream := .Values.upstream }}
{{- $audit := .Values.audit }}
{{- $proxied := or $upstream.proxy.url $upstream.proxy.urlSecret.name }}
{{- if and $upstream.proxy.url $upstream.proxy.urlSecret.name }}
{{- fail "Set upstream.proxy.url or upstream.proxy.urlSecret.name, not both." }}
{{- else if and (not $proxied) (or $upstream.proxy.bypass $upstream.proxy.resolves) }}
{{- fail "upstream.proxy.bypass and upstream.proxy.resolves need upstream.proxy.url or upstream.proxy.urlSecret.name." }}
{{- end }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "egress-warden.metadata" (list . "gateway") | nindent 2 }}
spec:
  replicas: {{ $gateway.replicas }}
  serviceName: egress-warden-gateway
  # Replicas are independent, so none waits for another to start. Updates still go one at a time.
  podManagementPolicy: Parallel
  # Nodes get time to route to a new replica before the next one stops.
  minReadySeconds: 3
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  selector:
    matchLabels:
      {{- include "egress-warden.selector" "gateway" | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "egress-warden.podLabels" (list . "gateway") | nindent 8 }}
      annotations:
        {{- merge (dict "egress-warden.dev/upstream-ca" (sha256sum $upstream.ca)) $gateway.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- include "egress-warden.pod" (list . "gateway" $gateway) | nindent 6 }}
      serviceAccountName: egress-warden-gateway
      # An upstream's name is tried as it is first, not under each of the cluster's search domains.
      dnsConfig:
        options: [{name: ndots, value: "1"}]
      # The last seconds are for sealing the log.
      terminationGracePeriodSeconds: {{ add $gateway.drain.delaySeconds $gateway.drain.timeoutSeconds 15 }}
      containers:
        - name: gateway
          {{- include "egress-warden.container" . | nindent 10 }}
          args:
            - serve
            {{- include "egress-warden.ceilings" . | nindent 12 }}
            - --listen={{ include "egress-warden.listen" (list . 3128) }}
            - --canary-listen={{ include "egress-warden.listen" (list . 3129) }}
            - --admin-listen={{ include "egress-warden.listen" (list . 9090) }}
            - --operator-listen=127.0.0.1:9091
            - --state-dir=/var/lib/egress-warden
            - --ca-secret=egress-warden-ca
            # The kubelet puts the Service's ClusterIP here.
            - --own-address=$(EGRESS_WARDEN_SERVICE_HOST)
            {{- range list "" ".svc" (printf ".svc.%s" .Values.cluster.domain) }}
            - {{ printf "--own-address=egress-warden.%s%s" $.Release.Namespace . | quote }}
            {{- end }}
            - --memory-budget={{ int $gateway.memoryBudgetMiB }}
            - --max-policy-age={{ $gateway.maxPolicyAge }}
            - --drain-delay={{ int $gateway.drain.delaySeconds }}s
            - --drain-timeout={{ int $gateway.drain.timeoutSeconds }}s
            - --approval-ttl={{ .Values.approvals.ttl }}
            - --approval-session-ttl={{ .Values.approvals.sessionTtl }}
            {{- if $audit.recipient }}
            - --audit-recipient={{ $audit.recipient }}
            {{- else }}
            - --audit-recipient-file=/etc/egress-warden/audit/recipient
            {{- end }}
            {{- with $audit.retention }}
            - --audit-retention={{ . }}
            {{- end }}
            {{- if $upstream.ca }}
            - --upstream-ca=/etc/egress-warden/upstream/ca.crt
            {{- end }}
            {{- with $upstream.proxy.url }}
            - {{ printf "--upstream-proxy=%s" . | quote }}
            {{- end }}
            {{- if $upstream.proxy.resolves }}
            - --upstream-proxy-resolves
            {{- end }}
            {{- $lists := dict "--dns" $upstream.dns "--observe-networks" .Values.observe.networks "--upstream-proxy-bypass" $upstream.proxy.bypass }}
            {{- range $flag, $values := $lists }}
            {{- with $values }}
            {{- include "egress-warden.repeat" (list $flag .) | trim | nindent 12 }}
            {{- end }}
            {{- end }}
          {{- if or .Values.approvals.notifyUrlSecret.name $upstream.proxy.urlSecret.name }}
          env:
            {{- range $name, $secret := dict "NOTIFY_URL" .Values.approvals.notifyUrlSecret "UPSTREAM_PROXY" $upstream.proxy.urlSecret }}
            {{- if $secret.name }}
            - name: EGRESS_WARDEN_{{ $name }}
              valueFrom:
                secretKeyRef: {{ toJson $secret }}
            {{- end }}
            {{- end }}
          {{- end }}
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: canary, containerPort: 3129}
            - {name: admin, containerPort: 9090}
          startupProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            {{- toYaml $gateway.resources | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/egress-warden}
            {{- if not $audit.recipient }}
            - {name: audit-recipient, mountPath: /etc/egress-warden/audit, readOnly: true}
            {{- end }}
            {{- if $upstream.ca }}
            - {name: upstream-ca, mountPath: /etc/egress-warden/upstream, readOnly: true}
            {{- end }}
      {{- if or (not $audit.recipient) $upstream.ca (not $audit.persistence.enabled) }}
      volumes:
        {{- if not $audit.recipient }}
        # The controller makes it. Until then the pod waits.
        - {name: audit-recipient, configMap: {name: egress-warden-audit-recipient}}
        {{- end }}
        {{- if $upstream.ca }}
        - {name: upstream-ca, configMap: {name: egress-warden-upstream-ca}}
        {{- end }}
        {{- if not $audit.persistence.enabled }}
        - {name: state, emptyDir: {sizeLimit: {{ quote $audit.persistence.size }}}}
        {{- end }}
      {{- end }}
  {{- if $audit.persistence.enabled }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $audit.persistence.storageClassName }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $audit.persistence.size }}}
  {{- end }}
---
{{ include "egress-warden.disruptionBudget" (list . "gateway") }}
{{- with $upstream.ca }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "egress-warden.metadata" (list $ "upstream-ca") | nindent 2 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
