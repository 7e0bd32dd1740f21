// What the cluster needs from this machine, and the little that it makes outside its own namespaces.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../test/support/eventually.ts';
import { debian, ROOT, tool } from '../../test/support/programs.ts';

const RUNTIME_PACKAGES = ['containerd', 'runc', 'containernetworking-plugins', 'catatonit'];
const NETWORK_PACKAGES = ['iproute2', 'iptables', 'nftables', 'conntrack'];
const AGENT_PACKAGES = ['busybox-static', 'curl'];
const CONTROL_PLANE = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'];
const TOOLS = [...CONTROL_PLANE, 'kubelet', 'kube-proxy', 'coredns', 'kubectl', 'helm', 'openssl', 'node'];

export const NAMESPACES = ['--net', '--mount', '--pid', '--uts', '--ipc', '--cgroup'];

/** Settings that no namespace covers, and that kubelet and kube-proxy would change if they were let. */
const MACHINE_WIDE = [
  '/proc/sys/vm/overcommit_memory',
  '/proc/sys/vm/panic_on_oom',
  '/proc/sys/kernel/panic',
  '/proc/sys/kernel/panic_on_oops',
  '/proc/sys/kernel/keys/root_maxkeys',
  '/proc/sys/kernel/keys/root_maxbytes',
  '/proc/sys/net/netfilter/nf_conntrack_max',
];

/** Why this machine cannot run the cluster, if it cannot. */
export function obstacle(): string | undefined {
  if (process.platform !== 'linux') return 'it is not Linux';
  if (process.getuid?.() !== 0) return 'a kubelet needs root';
  if (!existsSync('/etc/debian_version')) return "containerd and the network plugins come from Debian's packages";
  if (!existsSync('/sys/fs/cgroup/memory/tasks')) return 'it has no cgroup v1 hierarchies, the only layout set up here';
  const { status, stderr, error } = spawnSync('unshare', [...NAMESPACES, '--fork', 'true'], { encoding: 'utf8' });
  return status === 0 ? undefined : `it cannot make namespaces (${error?.message ?? stderr.trim()})`;
}

/** Fetches what is missing, and links each program into `bin`. */
export function installPrograms(bin: string): void {
  debian(...RUNTIME_PACKAGES, ...NETWORK_PACKAGES, ...AGENT_PACKAGES);
  mkdirSync(bin);
  for (const name of TOOLS) symlinkSync(tool(name), join(bin, name));
  symlinkSync(join(ROOT, 'hack/egress-warden'), join(bin, 'egress-warden'));
}

export function machineWideSettings(): Map<string, string> {
  return new Map(MACHINE_WIDE.filter(existsSync).map((file) => [file, readFileSync(file, 'utf8')]));
}

/** One cgroup in each hierarchy, below the one that we are in, so that any limit on us covers the cluster. */
export function cgroupsNamed(name: string): string[] {
  return [...readFileSync('/proc/self/cgroup', 'utf8').matchAll(/^\d+:(?:name=)?(.*?):(.*)$/gm)]
    .map(([, controllers, path]) => join('/sys/fs/cgroup', controllers || 'unified', path))
    .filter(existsSync)
    .map((parent) => join(parent, name));
}

/** The node's own processes go in `system`, beside the pods' groups. */
export function makeCgroup(cgroup: string): void {
  for (const dir of [cgroup, join(cgroup, 'system')]) {
    mkdirSync(dir);
    // A new cpuset is empty, and takes no process until it is given processors and memory.
    for (const file of ['cpuset.cpus', 'cpuset.mems'].filter((name) => existsSync(join(dir, name)))) {
      writeFileSync(join(dir, file), readFileSync(join(dir, '..', file)));
    }
  }
}

function removeTree(cgroup: string): void {
  for (const entry of readdirSync(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) removeTree(join(cgroup, entry.name));
  }
  rmdirSync(cgroup);
}

/** A cgroup stays busy for a moment after its last process has been killed. */
export async function removeCgroup(cgroup: string): Promise<void> {
  await eventually(() => !existsSync(cgroup) || removeTree(cgroup));
}
