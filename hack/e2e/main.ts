// `npm run test:e2e [-- FILE...]`: the scenarios in test/e2e, on a one-node cluster that lives in namespaces of its own.
// With `-- --exec COMMAND...` it runs that in place of the scenarios: `--exec bash` gives a shell on the node.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { globSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createAuthority, issueServerCertificate } from '../../src/pki/issue.ts';
import { ROOT } from '../../test/support/programs.ts';
import { writeImages } from './images.ts';
import { OUTSIDE_HOSTS } from './layout.ts';
import * as machine from './machine.ts';

/** Several times what an idle machine needs. It only stops a run that hangs. */
const DEADLINE_MS = 60 * 60_000;
const LOGS = join(ROOT, '.state/e2e');

function command(args: string[]): string[] {
  if (args[0] === '--exec') return args.slice(1);
  const files = args.length > 0 ? args : globSync('test/e2e/*.test.ts', { cwd: ROOT });
  return ['node', '--test', '--test-concurrency=1', '--test-reporter=spec', ...files];
}

/** Everything in the cluster descends from one process. When that ends, the kernel ends the rest and drops its mounts. */
async function runNode(state: string, cgroups: string[], signal: AbortSignal): Promise<number> {
  const joinCgroups = 'for cgroup in $CGROUPS; do echo $$ >"$cgroup/cgroup.procs"; done; exec "$@"';
  const dieWithUs = ['setpriv', '--pdeathsig', 'KILL'];
  const isolate = ['unshare', ...machine.NAMESPACES, '--propagation=private', '--kill-child', '--mount-proc'];
  const init = [join(ROOT, 'hack/e2e/init'), 'node', 'hack/e2e/cluster.ts', ...command(process.argv.slice(2))];
  const PATH = `${join(state, 'bin')}:/usr/sbin:/usr/bin:/sbin:/bin`;
  const env = { PATH, HOME: state, TERM: process.env.TERM, STATE: state, LOGS, CGROUPS: cgroups.join(' ') };
  const node = spawn('sh', ['-ec', joinCgroups, 'sh', ...dieWithUs, ...isolate, ...init], {
    cwd: ROOT,
    env,
    stdio: 'inherit',
    signal,
    killSignal: 'SIGKILL',
  });
  const [status] = await once(node, 'exit');
  return status ?? 1;
}

const obstacle = machine.obstacle();
if (obstacle) {
  console.error(`This machine cannot run the end-to-end tests: ${obstacle}.`);
  process.exit(1);
}

const stop = new AbortController();
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort(`stopped by ${signal}`));
setTimeout(() => stop.abort('the run took too long'), DEADLINE_MS).unref();

const settings = machine.machineWideSettings();
// Not /tmp, which may be a file system that overlayfs cannot build on.
const state = mkdtempSync('/var/tmp/egress-warden-e2e-');
const cgroups = machine.cgroupsNamed(basename(state));
try {
  machine.installPrograms(join(state, 'bin'));
  console.log('Making images');
  const outsideAuthority = await createAuthority();
  const outside = await issueServerCertificate(outsideAuthority, OUTSIDE_HOSTS);
  writeFileSync(join(state, 'outside.pem'), outside.key + outside.cert);
  writeImages(join(state, 'images'), outsideAuthority.cert);
  rmSync(LOGS, { recursive: true, force: true });
  mkdirSync(LOGS, { recursive: true });
  for (const cgroup of cgroups) machine.makeCgroup(cgroup);
  process.exitCode = await runNode(state, cgroups, stop.signal);
} catch (error) {
  console.error(stop.signal.reason ?? error);
  process.exitCode = 1;
} finally {
  for (const cgroup of cgroups) await machine.removeCgroup(cgroup);
  rmSync(state, { recursive: true, force: true });
}

for (const [file, value] of machine.machineWideSettings()) {
  if (value === (settings.get(file) ?? value)) continue;
  console.error(`${file} changed during the run, from ${settings.get(file)?.trim()} to ${value.trim()}.`);
  process.exitCode = 1;
}
console.log(`The cluster is gone. Its logs are in ${LOGS}`);
