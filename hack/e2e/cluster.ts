// node hack/e2e/cluster.ts COMMAND...: run by `init`, inside the node. Brings the cluster up, and then runs COMMAND.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { startAddons } from './addons.ts';
import { startControlPlane } from './control-plane.ts';
import {
  AGENT_IMAGE,
  NODE_ADDRESS,
  NODE_NAME,
  OUTSIDE,
  POD_NETWORK,
  PRODUCT_REPOSITORY,
  SERVICE_NETWORK,
} from './layout.ts';
import { daemon, must, statePath, untilSucceeds } from './processes.ts';
import { joinCluster, startRuntime } from './worker.ts';

/** The node's only links are to its pods and to the outside's namespace, and neither side has a default route. */
async function buildNetwork(): Promise<void> {
  const node = `link set lo up
    link add node0 type bridge
    address add ${NODE_ADDRESS}/32 dev node0
    link set node0 up
    route add ${SERVICE_NETWORK} dev node0 src ${NODE_ADDRESS}
    netns add outside
    link add outside0 type veth peer name eth0 netns outside
    address add ${OUTSIDE.router}/${OUTSIDE.prefix} dev outside0
    link set outside0 up`;
  const outside = `address add ${OUTSIDE.address}/${OUTSIDE.prefix} dev eth0
    link set eth0 up
    route add ${POD_NETWORK} via ${OUTSIDE.router}`;
  await must('hostname', [NODE_NAME]);
  await must('ip', ['-batch', '-'], node);
  await must('ip', ['-netns', 'outside', '-batch', '-'], outside);
  writeFileSync('/proc/sys/net/ipv4/ip_forward', '1');
  const server = ['node', join(import.meta.dirname, 'outside.ts'), statePath('outside.pem')];
  daemon('outside', ['--net=/run/netns/outside', ...server], 'nsenter');
}

if (process.ppid !== 1 || Object.keys(networkInterfaces()).length > 0) {
  throw new Error('This runs only in the empty network namespace that hack/e2e/main.ts makes.');
}

console.log('Starting the cluster');
await buildNetwork();
await Promise.all([startControlPlane(), startRuntime()]);
daemon('network-policy', [join(import.meta.dirname, 'network-policy.ts')], 'node');
await joinCluster();
await startAddons();
await untilSucceeds('nft', ['list', 'table', 'ip', 'policies']);
await untilSucceeds('curl', ['--fail', '--silent', `http://${OUTSIDE.address}/seen`]);
console.log(`The cluster is up after ${Math.round(process.uptime())} s`);

const [program, ...args] = process.argv.slice(2);
const env = { ...process.env, IMAGE: PRODUCT_REPOSITORY, AGENT_IMAGE, OUTSIDE_ADDRESS: OUTSIDE.address };
const [status] = await once(spawn(program, args, { env, stdio: 'inherit' }), 'exit');
process.exit(status ?? 1);
