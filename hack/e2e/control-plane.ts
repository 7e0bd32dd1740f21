import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { API_SERVICE_ADDRESS, NODE_ADDRESS, SERVICE_NETWORK } from './layout.ts';
import { configFile, daemon, must, statePath, untilSucceeds } from './processes.ts';

const ETCD_URL = 'http://127.0.0.1:2379';

export const CLUSTER_CA = statePath('ca.crt');

async function certificate(name: string, subject: string, options: string[]) {
  const files = { cert: statePath(`${name}.crt`), key: statePath(`${name}.key`) };
  const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', files.key];
  await must('openssl', ['req', '-x509', '-days', '2', '-subj', subject, '-out', files.cert, ...key, ...options]);
  return files;
}

/** A certificate for one of the cluster's parts, as client and as server, and a kubeconfig that uses it. */
export async function identity(name: string, subject: string, alternativeNames = `DNS:${name}`) {
  const extensions = [
    'basicConstraints=critical,CA:FALSE',
    'extendedKeyUsage=serverAuth,clientAuth',
    `subjectAltName=${alternativeNames}`,
  ];
  const signer = ['-CA', CLUSTER_CA, '-CAkey', statePath('ca.key')];
  const { cert, key } = await certificate(name, subject, [...signer, ...extensions.flatMap((e) => ['-addext', e])]);
  const kubeconfig = configFile(`${name}.kubeconfig`, {
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'e2e',
    contexts: [{ name: 'e2e', context: { cluster: 'e2e', user: name } }],
    clusters: [{ name: 'e2e', cluster: { server: 'https://127.0.0.1:6443', 'certificate-authority': CLUSTER_CA } }],
    users: [{ name, user: { 'client-certificate': cert, 'client-key': key } }],
  });
  return { cert, key, kubeconfig };
}

/** Resolves once the API server is ready, with KUBECONFIG set to the administrator's. */
export async function startControlPlane(): Promise<void> {
  await certificate('ca', '/CN=e2e', ['-addext', 'keyUsage=critical,keyCertSign']);
  const admin = await identity('admin', '/O=system:masters/CN=admin');
  const addresses = `IP:127.0.0.1,IP:${NODE_ADDRESS},IP:${API_SERVICE_ADDRESS},DNS:kubernetes.default.svc`;
  const server = await identity('apiserver', '/CN=kube-apiserver', addresses);
  const tokenKey = statePath('service-accounts.key');
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  writeFileSync(tokenKey, privateKey.export({ type: 'pkcs8', format: 'pem' }));
  process.env.KUBECONFIG = admin.kubeconfig;

  // /run is memory, so a slow disk cannot make etcd miss its deadlines.
  daemon('etcd', ['--data-dir=/run/etcd', `--listen-client-urls=${ETCD_URL}`, `--advertise-client-urls=${ETCD_URL}`]);
  await untilSucceeds('curl', ['--fail', '--silent', `${ETCD_URL}/health`]);
  daemon('kube-apiserver', [
    `--etcd-servers=${ETCD_URL}`,
    `--advertise-address=${NODE_ADDRESS}`,
    `--service-cluster-ip-range=${SERVICE_NETWORK}`,
    `--tls-cert-file=${server.cert}`,
    `--tls-private-key-file=${server.key}`,
    `--client-ca-file=${CLUSTER_CA}`,
    `--service-account-key-file=${tokenKey}`,
    `--service-account-signing-key-file=${tokenKey}`,
    '--service-account-issuer=https://kubernetes.default.svc',
    '--authorization-mode=Node,RBAC',
    '--enable-admission-plugins=NodeRestriction',
    '--allow-privileged',
    '--kubelet-preferred-address-types=InternalIP',
    `--kubelet-certificate-authority=${CLUSTER_CA}`,
    `--kubelet-client-certificate=${admin.cert}`,
    `--kubelet-client-key=${admin.key}`,
  ]);
  await untilSucceeds('kubectl', ['get', '--raw=/readyz']);

  const alone = ['--leader-elect=false', '--secure-port=0'];
  daemon('kube-controller-manager', [
    ...alone,
    `--kubeconfig=${(await identity('manager', '/CN=system:kube-controller-manager')).kubeconfig}`,
    '--use-service-account-credentials',
    `--service-account-private-key-file=${tokenKey}`,
    `--root-ca-file=${CLUSTER_CA}`,
    '--flex-volume-plugin-dir=/var/lib/kubelet/volume-plugins',
    // On a busy machine the one node may report late, and there is nowhere to move its pods.
    '--node-monitor-grace-period=10m',
  ]);
  const scheduler = await identity('scheduler', '/CN=system:kube-scheduler');
  daemon('kube-scheduler', [...alone, `--kubeconfig=${scheduler.kubeconfig}`]);
}
