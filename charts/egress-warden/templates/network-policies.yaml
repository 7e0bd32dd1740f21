apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "egress-warden.metadata" (list . "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "egress-warden.selector" "gateway" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    # The canary is as open as the proxy, so that only a pod's own egress policy can make it unreachable.
    - from:
        - namespaceSelector: {}
      ports:
        - {port: 3128, protocol: TCP}
        - {port: 3129, protocol: TCP}
    {{- with .Values.networkPolicy.adminFrom }}
    - from:
        {{- toYaml . | nindent 8 }}
      ports:
        - {port: 9090, protocol: TCP}
    {{- end }}
  # Permissions and the address guard say where it goes. This keeps a default-deny policy from cutting it off.
  egress:
    - {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "egress-warden.metadata" (list . "controller") | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "egress-warden.selector" "controller" | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - {port: 9443, protocol: TCP}
      {{- with .Values.networkPolicy.webhookFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  # It calls only the API server, whose address and port differ in every cluster.
  egress:
    - {}
