apiVersion: v1
kind: Service
metadata:
  name: egress-warden
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "egress-warden.labels" (list . "gateway") | nindent 4 }}
  annotations:
    # Running agents have its ClusterIP in their environment, and would be cut off by a reinstall that changed it.
    helm.sh/resource-policy: keep
spec:
  # Rate limits are counted on each replica, so a pod stays with one.
  sessionAffinity: ClientIP
  selector:
    {{- include "egress-warden.selector" "gateway" | nindent 4 }}
  ports:
    - {name: proxy, port: 3128, targetPort: proxy}
    - {name: canary, port: 3129, targetPort: canary}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "egress-warden.metadata" (list . "gateway") | nindent 2 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    {{- include "egress-warden.selector" "gateway" | nindent 4 }}
  ports:
    - {name: admin, port: 9090, targetPort: admin}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "egress-warden.metadata" (list . "controller") | nindent 2 }}
spec:
  selector:
    {{- include "egress-warden.selector" "controller" | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
