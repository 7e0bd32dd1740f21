// What a cluster usually comes with: DNS and storage.
import { mkdirSync } from 'node:fs';
import { DNS_IMAGE, DNS_SERVICE_ADDRESS, NODE_NAME, OUTSIDE, OUTSIDE_HOSTS } from './layout.ts';
import { must, untilSucceeds } from './processes.ts';

/** Enough for every gateway replica that a scenario asks for. */
const VOLUMES = 6;

// With no "forward", no question leaves the cluster.
const DNS = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: coredns}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: coredns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: coredns, namespace: kube-system}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: coredns}
data:
  Corefile: |
    cluster.local {
      ready
      kubernetes
    }
    . {
      hosts /dev/null {
        ${OUTSIDE.address} ${OUTSIDE_HOSTS.join(' ')}
      }
    }
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns}
spec:
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec:
      serviceAccountName: coredns
      containers:
        - name: coredns
          image: ${DNS_IMAGE}
          args: [-conf, /config/Corefile]
          readinessProbe: {httpGet: {path: /ready, port: 8181}, periodSeconds: 2, failureThreshold: 100}
          volumeMounts: [{name: config, mountPath: /config}]
      volumes: [{name: config, configMap: {name: coredns}}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, labels: {k8s-app: kube-dns}}
spec:
  clusterIP: ${DNS_SERVICE_ADDRESS}
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}, {name: dns-tcp, port: 53, protocol: TCP}]
`;

/** A local volume, unlike a hostPath, belongs to root until a pod's fsGroup says otherwise, as a cloud's disk does. */
function volume(index: number): string {
  const path = `/var/lib/volumes/${index}`;
  mkdirSync(path, { recursive: true });
  return `
apiVersion: v1
kind: PersistentVolume
metadata: {name: volume-${index}}
spec:
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: ${path}}
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [${NODE_NAME}]}]}]
`;
}

export async function startAddons(): Promise<void> {
  const volumes = Array.from({ length: VOLUMES }, (_, index) => volume(index));
  await must('kubectl', ['apply', '--namespace=kube-system', '--filename=-'], [DNS, ...volumes].join('---'));
  const lookUp = ['nslookup', '-type=a', 'kubernetes.default.svc.cluster.local', DNS_SERVICE_ADDRESS];
  await untilSucceeds('timeout', ['2', 'busybox', ...lookUp]);
}
