image:
  # No image is published: build one and name it here. It also runs as an init container in every enforced pod.
  repository: egress-warden
  # Default: the chart's appVersion.
  tag: ''
  # "sha256:...". Takes the place of the tag.
  digest: ''
  pullPolicy: IfNotPresent
  # Names of pull Secrets. Each must exist in this namespace and in every enforced one.
  pullSecrets: []

# Ceilings. The first two bind permissions outside this namespace.
# Non-public CIDRs that a tenant's `networks` may open. Empty: none.
tenantNetworks: []
# Origins that tenants may be granted. Empty: any.
tenantOrigins: []
# Origins that nobody may reach.
denyOrigins: []

observe:
  # Private CIDRs that observed pods may reach through the gateway.
  networks: []
  # More NO_PROXY entries for observed pods, such as the cluster's Service and pod CIDRs.
  direct: []

upstream:
  # Name servers (ADDRESS:PORT) to ask instead of the cluster's.
  dns: []
  # PEM certificates to trust beside the public roots.
  ca: ''
  proxy:
    # A company proxy. If its URL holds a password, use urlSecret instead.
    url: ''
    urlSecret: { name: '', key: url }
    # Hosts, *.domains and CIDRs that are reached without it.
    bypass: []
    # Leave names for that proxy to resolve. No address is then vetted.
    resolves: false

audit:
  # The age public key to seal logs for. Empty: the controller makes a key pair.
  recipient: ''
  # Such as 90d. Empty: nothing is deleted.
  retention: ''
  # Fixed at install, as a StatefulSet's claims are.
  persistence:
    # false: each sealed log is lost with its pod.
    enabled: true
    size: 10Gi
    # Empty: the cluster's default.
    storageClassName: ''

approvals:
  # How long a card waits, and how long a decision on one call then stands.
  ttl: 1h
  sessionTtl: 1h
  # A Secret with the URL that each new card is posted to.
  notifyUrlSecret: { name: '', key: url }

monitoring:
  # Put on the ServiceMonitor and the PrometheusRule, so that your Prometheus selects them.
  labels: {}
  # These two need the Prometheus Operator.
  serviceMonitor:
    enabled: false
    interval: 30s
  alerts:
    enabled: false
    refusalsInFiveMinutes: 100
    policyAgeSeconds: 300
    expiryDays: 14
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false

ca:
  # How long a rotated CA stays in the trust bundle.
  overlap: 1h

gate:
  # How long a new pod waits to be confined before its init container fails.
  timeoutSeconds: 120

cluster:
  domain: cluster.local
  # The pods that egress-warden.dev/allow-dns opens: NAMESPACE/LABEL=VALUE[:PORT].
  dnsPods: kube-system/k8s-app=kube-dns
  # '::' on an IPv6 cluster.
  listenAddress: 0.0.0.0

networkPolicy:
  # NetworkPolicy peers that may reach the gateways' admin port. Its metrics name every tenant's permissions.
  adminFrom:
    - namespaceSelector:
        matchExpressions:
          - { key: kubernetes.io/metadata.name, operator: In, values: [monitoring] }
          - { key: egress-warden.dev/mode, operator: DoesNotExist }
  # Peers that may connect to the webhooks. Empty: any, because no selector names the API server.
  # Only a caller that knows a webhook's secret path is answered.
  webhookFrom: []

gateway:
  replicas: 2
  # For all agents' connections and held bodies. Keep the memory limit about 512 MiB above it.
  memoryBudgetMiB: 256
  # With the API server out of reach for longer, no credential is attached.
  maxPolicyAge: 15m
  drain:
    # A stopping gateway goes on accepting for this long, while nodes take it out of the Service.
    delaySeconds: 5
    # Open calls then get this long to end. A model's answer can stream for minutes.
    timeoutSeconds: 600
  resources:
    requests: { cpu: 250m, memory: 256Mi }
    limits: { memory: 768Mi }
  podAnnotations: {}
  podLabels: {}
  # On OpenShift, set the ids to null.
  podSecurityContext: { runAsUser: 65532, runAsGroup: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch }
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}

controller:
  # No pod can be created in an enforced namespace while none is up.
  replicas: 2
  resources:
    requests: { cpu: 50m, memory: 256Mi }
    limits: { memory: 768Mi }
  podAnnotations: {}
  podLabels: {}
  podSecurityContext: { runAsUser: 65532, runAsGroup: 65532 }
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []
  affinity: {}
