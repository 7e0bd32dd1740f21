// A real etcd and kube-apiserver on loopback. Nothing else runs: no pod starts, and nothing is garbage collected.
import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { generateKeyPairSync, randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, globSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, parseAllDocuments } from 'yaml';
import { type Cluster, connect, hasStatus, resourcePath } from '../../src/kube/cluster.ts';
import { tool } from './programs.ts';

const ROOT = join(import.meta.dirname, '../..');
const START_TIMEOUT_MS = 180_000;

export interface ApiServerOptions {
  /** People who can sign in, with their groups. They have no rights until they are granted some. */
  users?: Record<string, string[]>;
  /** Whether to apply crds/. Default: true. */
  crds?: boolean;
  /** More flags for kube-apiserver. */
  flags?: string[];
}

export interface PodOptions {
  namespace: string;
  name: string;
  /** Its address, or one of each family. A client bound to 127.0.0.x is that pod to the gateway. */
  ip?: string | string[];
  serviceAccount?: string;
  labels?: Record<string, string>;
  phase?: string;
  spec?: object;
}

/** Neither program takes port 0. Below the ephemeral range, no client takes the port during a restart. */
async function freePort(): Promise<number> {
  const port = randomInt(15_000, 32_000);
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
  } catch {
    return freePort();
  }
  await once(probe.close(), 'close');
  return port;
}

async function end(child: ChildProcess | undefined): Promise<void> {
  if (child?.kill('SIGKILL')) await once(child, 'exit');
}

function pathOf({ apiVersion, kind, metadata }: any): string {
  const plural = `${kind.toLowerCase().replace(/y$/, 'ie').replace(/ss$/, 'sse')}s`;
  return resourcePath(apiVersion, plural, metadata.namespace, metadata.name);
}

export class ApiServer {
  readonly dir = mkdtempSync(join(tmpdir(), 'api-server-'));
  url = '';
  /** The administrator's kubeconfig file, and a connection made with it. */
  kubeconfig = '';
  cluster!: Cluster;
  #etcdUrl = '';
  #etcd: ChildProcess | undefined;
  #server: ChildProcess | undefined;
  #flags: string[] = [];
  readonly #tokens = new Map<string, string>();
  readonly #cleanUp = () => {
    this.#server?.kill('SIGKILL');
    this.#etcd?.kill('SIGKILL');
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  };

  async start({ users = {}, crds = true, flags = [] }: ApiServerOptions): Promise<void> {
    process.once('exit', this.#cleanUp);
    const peer = `http://127.0.0.1:${await freePort()}`;
    this.#etcdUrl = `http://127.0.0.1:${await freePort()}`;
    this.url = `https://127.0.0.1:${await freePort()}`;
    this.#etcd = this.#spawn('etcd', [
      '--data-dir=etcd',
      '--unsafe-no-fsync',
      '--heartbeat-interval=20',
      '--election-timeout=200',
      `--listen-client-urls=${this.#etcdUrl}`,
      `--advertise-client-urls=${this.#etcdUrl}`,
      `--listen-peer-urls=${peer}`,
      `--initial-advertise-peer-urls=${peer}`,
      `--initial-cluster=default=${peer}`,
    ]);
    const lines = Object.entries({ admin: ['system:masters'], ...users }).map(([name, groups]) => {
      this.#tokens.set(name, randomUUID());
      return `${this.#tokens.get(name)},${name},${name}${groups.length > 0 ? `,"${groups.join(',')}"` : ''}\n`;
    });
    writeFileSync(join(this.dir, 'tokens.csv'), lines.join(''));
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(join(this.dir, 'accounts.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    this.#flags = [
      `--etcd-servers=${this.#etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${new URL(this.url).port}`,
      '--cert-dir=.',
      '--token-auth-file=tokens.csv',
      '--authorization-mode=RBAC',
      '--service-account-key-file=accounts.key',
      '--service-account-signing-key-file=accounts.key',
      '--service-account-issuer=https://kubernetes.default.svc',
      '--service-cluster-ip-range=10.96.0.0/24',
      '--allow-privileged',
      // Nothing here makes the default service account that this plugin would wait for.
      '--disable-admission-plugins=ServiceAccount',
      '--endpoint-reconciler-type=none',
      // A webhook's Service then resolves to its endpoints, so no cluster address is ever dialled from this machine.
      '--enable-aggregator-routing',
      ...flags,
    ];
    this.kubeconfig = this.user('admin');
    this.cluster = await connect(this.kubeconfig);
    await this.restart();
    if (crds) await this.#applyCrds();
  }

  /** Server-side apply, as the administrator, of objects or YAML text. Resolves with the last object as stored. */
  async apply(...manifests: (object | string)[]): Promise<any> {
    const objects = manifests.flatMap((m) => (typeof m === 'string' ? parseAllDocuments(m).map((d) => d.toJS()) : m));
    let stored;
    for (const body of objects.filter(Boolean)) {
      const query = { fieldManager: 'test', force: true };
      stored = await this.cluster
        .call('PATCH', pathOf(body), { query, body, contentType: 'application/apply-patch+yaml' })
        .catch((error) => Promise.reject(Object.assign(error, { message: error.explanation() })));
    }
    return stored;
  }

  /** The stored version of an object, named by its apiVersion, kind and metadata. */
  async get(object: object): Promise<any> {
    return this.cluster.call('GET', pathOf(object)).catch((e) => (hasStatus(e, 404) ? undefined : Promise.reject(e)));
  }

  async delete(object: object): Promise<void> {
    await this.cluster.call('DELETE', pathOf(object), { query: { gracePeriodSeconds: 0 } });
  }

  /** Never rejects: look at `code`. */
  kubectl(args: string[], { input = '', kubeconfig = this.kubeconfig } = {}) {
    const own = [`--kubeconfig=${kubeconfig}`, `--cache-dir=${join(this.dir, 'cache')}`];
    return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
      const child = execFile(tool('kubectl'), [...own, ...args], { maxBuffer: 2 ** 26 }, (_, stdout, stderr) =>
        resolve({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin?.on('error', () => {}).end(input);
    });
  }

  namespace(name: string, labels: Record<string, string> = {}): Promise<any> {
    return this.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
  }

  /** Creates or updates a pod, and reports its status as a kubelet would. */
  async pod({ namespace, name, ip = [], serviceAccount = 'default', labels, phase = 'Running', spec }: PodOptions) {
    const pod = await this.apply({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { namespace, name, labels },
      spec: { serviceAccountName: serviceAccount, containers: [{ name: 'agent', image: 'agent' }], ...spec },
    });
    const podIPs = [ip].flat().map((address) => ({ ip: address }));
    const status = { phase, podIP: podIPs[0]?.ip, podIPs };
    return this.cluster.call<any>('PATCH', `${pathOf(pod)}/status`, { body: { status } });
  }

  /** The kubeconfig file of one of the `users`. */
  user(name: string): string {
    const token = this.#tokens.get(name);
    if (token === undefined) throw new Error(`Pass ${name} in "users" to startApiServer`);
    return this.#writeKubeconfig(name, token);
  }

  /** The kubeconfig file of a service account, which is created if need be. */
  async serviceAccount(namespace: string, name: string): Promise<string> {
    const account = await this.apply({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { namespace, name } });
    const { status } = await this.cluster.call<any>('POST', `${pathOf(account)}/token`, { body: { spec: {} } });
    return this.#writeKubeconfig(`${namespace}.${name}`, status.token, namespace);
  }

  /**
   * Sets the rights of a user, or of `system:serviceaccount:NAMESPACE:NAME`, in one namespace or in all.
   * A second call for the same user and namespace replaces the first.
   */
  async grant(user: string, rules: object[], namespace?: string): Promise<void> {
    const apiGroup = 'rbac.authorization.k8s.io';
    const kind = namespace === undefined ? 'ClusterRole' : 'Role';
    const common = { apiVersion: `${apiGroup}/v1`, metadata: { name: `test:${user}`, namespace } };
    const binding = { roleRef: { apiGroup, kind, name: `test:${user}` }, subjects: [{ kind: 'User', name: user }] };
    await this.apply({ ...common, kind, rules }, { ...common, kind: `${kind}Binding`, ...binding });
  }

  /** SIGKILL for kube-apiserver. etcd keeps its data. */
  kill(): Promise<void> {
    return end(this.#server);
  }

  /** Kills kube-apiserver if it runs, and starts it on the same port. */
  async restart(): Promise<void> {
    await this.kill();
    this.#server = this.#spawn('kube-apiserver', this.#flags);
    await this.#until(() => this.cluster.stream('/readyz').then((body) => Array.fromAsync(body)));
    await this.#until(() => this.cluster.call('GET', '/api/v1/namespaces/default'));
  }

  /** Freezes kube-apiserver: its connections stay open and say nothing. */
  pause(): void {
    this.#server?.kill('SIGSTOP');
  }

  resume(): void {
    this.#server?.kill('SIGCONT');
  }

  /** Makes etcd forget its history up to now. */
  async compact(): Promise<void> {
    const { metadata } = await this.namespace('default', { compacted: randomUUID() });
    execFileSync(tool('etcdctl'), [`--endpoints=${this.#etcdUrl}`, 'compact', '--physical', metadata.resourceVersion]);
  }

  async stop(): Promise<void> {
    await this.cluster?.close();
    await Promise.all([end(this.#server), end(this.#etcd)]);
    process.off('exit', this.#cleanUp);
    this.#cleanUp();
  }

  #spawn(name: string, flags: string[]): ChildProcess {
    const log = openSync(join(this.dir, `${name}.log`), 'a');
    // A short-lived server can spend memory to save processor time.
    const child = spawn(tool(name), flags, { cwd: this.dir, env: { GOGC: '300' }, stdio: ['ignore', log, log] });
    closeSync(log);
    return child;
  }

  async #until(attempt: () => Promise<unknown>): Promise<void> {
    for (const deadline = Date.now() + START_TIMEOUT_MS; ; await sleep(100)) {
      try {
        await attempt();
        return;
      } catch (cause) {
        if (Date.now() < deadline && this.#server?.exitCode === null && this.#etcd?.exitCode === null) continue;
        const logs = globSync(join(this.dir, '*.log')).map((file) => readFileSync(file, 'utf8').slice(-2000));
        throw new Error(`The API server did not start:\n${logs.join('\n')}`, { cause });
      }
    }
  }

  async #applyCrds(): Promise<void> {
    const crds = globSync(join(ROOT, 'crds/*.yaml')).map((file) => parse(readFileSync(file, 'utf8')));
    await this.apply(...crds);
    for (const { spec } of crds) {
      const path = resourcePath(`${spec.group}/${spec.versions[0].name}`, spec.names.plural);
      await this.#until(() => this.cluster.call('GET', path));
    }
  }

  #writeKubeconfig(name: string, token: string, namespace?: string): string {
    const file = join(this.dir, `${name}.kubeconfig`);
    const cluster = { server: this.url, 'certificate-authority': join(this.dir, 'apiserver.crt') };
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'test',
      contexts: [{ name: 'test', context: { cluster: 'test', user: name, namespace } }],
      clusters: [{ name: 'test', cluster }],
      users: [{ name, user: { token } }],
    };
    writeFileSync(file, JSON.stringify(config), { mode: 0o600 });
    return file;
  }
}

export async function startApiServer(options: ApiServerOptions = {}): Promise<ApiServer> {
  const server = new ApiServer();
  try {
    await server.start(options);
  } catch (error) {
    await server.stop();
    throw error;
  }
  return server;
}
