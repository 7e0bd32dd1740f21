// What runs pods: containerd with routed pod networking, kubelet and kube-proxy.
import { globSync, mkdirSync, writeFileSync } from 'node:fs';
import { CLUSTER_CA, identity } from './control-plane.ts';
import { DNS_SERVICE_ADDRESS, NODE_ADDRESS, NODE_NAME, PAUSE_IMAGE, POD_NETWORK } from './layout.ts';
import { configFile, daemon, must, statePath, untilSucceeds } from './processes.ts';

const CONTAINERD_CONFIG = `version = 2
# The first would write to /opt, and the others probe for file systems.
disabled_plugins = [
  "io.containerd.internal.v1.opt",
  "io.containerd.snapshotter.v1.aufs",
  "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper",
  "io.containerd.snapshotter.v1.zfs",
]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
# Root in a sandbox may lack CAP_SYS_RESOURCE.
restrict_oom_score_adj = true
disable_apparmor = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "${statePath('cni')}" }
`;

export async function startRuntime(): Promise<void> {
  mkdirSync(statePath('cni'));
  // ptp routes every packet through the node, where network-policy.ts can filter it.
  const ipam = { type: 'host-local', subnet: POD_NETWORK, routes: [{ dst: '0.0.0.0/0' }] };
  configFile('cni/pods.conflist', { cniVersion: '1.0.0', name: 'pods', plugins: [{ type: 'ptp', ipam }] });
  writeFileSync(statePath('containerd.toml'), CONTAINERD_CONFIG);
  daemon('containerd', ['--config', statePath('containerd.toml')]);
  await untilSucceeds('ctr', ['version']);
  for (const archive of globSync(statePath('images/*.tar'))) {
    await must('ctr', ['--namespace=k8s.io', 'images', 'import', archive]);
  }
}

export async function joinCluster(): Promise<void> {
  const kubelet = await identity('kubelet', `/O=system:nodes/CN=system:node:${NODE_NAME}`, `IP:${NODE_ADDRESS}`);
  const kubeletConfig = configFile('kubelet.json', {
    apiVersion: 'kubelet.config.k8s.io/v1beta1',
    kind: 'KubeletConfiguration',
    containerRuntimeEndpoint: 'unix:///run/containerd/containerd.sock',
    address: NODE_ADDRESS,
    tlsCertFile: kubelet.cert,
    tlsPrivateKeyFile: kubelet.key,
    authentication: { x509: { clientCAFile: CLUSTER_CA } },
    clusterDNS: [DNS_SERVICE_ADDRESS],
    clusterDomain: 'cluster.local',
    resolvConf: '',
    volumePluginDir: '/var/lib/kubelet/volume-plugins',
    failSwapOn: false,
    // Fail rather than write a machine-wide setting, and ask for nothing above our own limits.
    protectKernelDefaults: true,
    oomScoreAdj: 0,
    maxOpenFiles: Number(await must('sh', ['-c', 'ulimit -Hn'])),
    enforceNodeAllocatable: [],
    // A full disk elsewhere on the machine must not evict pods, or collect images that cannot be pulled again.
    imageGCHighThresholdPercent: 100,
    evictionHard: { 'memory.available': '0%', 'nodefs.available': '0%', 'imagefs.available': '0%' },
  });
  daemon('kubelet', [`--config=${kubeletConfig}`, `--kubeconfig=${kubelet.kubeconfig}`, `--node-ip=${NODE_ADDRESS}`]);
  await untilSucceeds('kubectl', ['wait', '--for=condition=Ready', `node/${NODE_NAME}`]);

  const proxyConfig = configFile('kube-proxy.json', {
    apiVersion: 'kubeproxy.config.k8s.io/v1alpha1',
    kind: 'KubeProxyConfiguration',
    clientConnection: { kubeconfig: (await identity('proxy', '/CN=system:kube-proxy')).kubeconfig },
    mode: 'iptables',
    clusterCIDR: POD_NETWORK,
    oomScoreAdj: 0,
    iptables: { localhostNodePorts: false },
    // Zero leaves connection tracking, whose size is machine-wide, as it is.
    conntrack: { maxPerCore: 0, min: 0, tcpEstablishedTimeout: '0s', tcpCloseWaitTimeout: '0s' },
  });
  daemon('kube-proxy', [`--config=${proxyConfig}`]);
}
