# `helm test` runs the gate under a policy like an agent's. It passes only if a gateway answers, knows the pod, and the
# network plugin enforces the policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "egress-warden.metadata" (list . "test") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "egress-warden.selector" "test" | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              {{- include "egress-warden.selector" "gateway" | nindent 14 }}
      ports:
        - {port: 3128, protocol: TCP}
---
apiVersion: v1
kind: Pod
metadata:
  {{- include "egress-warden.metadata" (list . "test") | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation
spec:
  {{- include "egress-warden.pod" (list . "test" .Values.controller) | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: gate
      {{- include "egress-warden.container" . | nindent 6 }}
      args:
        - gate
        - --proxy=http://pod:$(POD_UID)@{{ eq .Values.cluster.listenAddress "::" | ternary "[$(EGRESS_WARDEN_SERVICE_HOST)]" "$(EGRESS_WARDEN_SERVICE_HOST)" }}:3128
        - --canary-port=3129
        - --timeout=30
      env:
        - name: POD_UID
          valueFrom:
            fieldRef: {fieldPath: metadata.uid}
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 128Mi}
