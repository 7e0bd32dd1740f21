import { once } from 'node:events';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer, type Server } from 'node:net';
import { join } from 'node:path';
import type { Log } from '../../api/log.ts';
import { errorMessage } from '../../api/text.ts';
import { adminServer } from '../../gateway/admin.ts';
import { Gateway } from '../../gateway/gateway.ts';
import { sizeHeap } from '../../gateway/heap-room.ts';
import { openOperator } from '../../operator/server.ts';
import { parseDestination } from '../../policy/address.ts';
import type { Network } from '../../policy/network.ts';
import { hostAndPort } from '../../upstream/dialler.ts';
import { openLog } from '../log.ts';
import type { Endpoint } from '../options.ts';
import { openApprovals } from './approvals.ts';
import { openAudit } from './audit.ts';
import { openPolicy, PASSWORD_VARIABLE, type PolicyOptions } from './policy.ts';
import { type UpstreamFlags, upstreamFrom } from './upstream.ts';

type ServeOptions = PolicyOptions &
  UpstreamFlags &
  Parameters<typeof openAudit>[0] &
  Parameters<typeof openApprovals>[0] & {
    readonly listen: Endpoint;
    readonly adminListen: Endpoint;
    readonly canaryListen?: Endpoint;
    readonly operatorListen?: Endpoint;
    readonly observeNetworks?: Network[];
    readonly maxPolicyAge: number;
    readonly memoryBudget: number;
    readonly drainDelay: number;
    readonly drainTimeout: number;
  };

/** A package manager opens hundreds of connections at once. */
const BACKLOG = 4096;

async function listen(server: Server, { host, port }: Endpoint, flag: string): Promise<Endpoint> {
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (error) {
    throw new Error(`${errorMessage(error)}. Choose another address with ${flag}.`, { cause: error });
  }
  return { host, port: (server.address() as AddressInfo).port };
}

function refuseOpenProxy({ filename, listen: { host } }: ServeOptions): void {
  const loopback = host === 'localhost' || parseDestination(host)?.judged.range() === 'loopback';
  if (!filename || loopback || process.env[PASSWORD_VARIABLE]) return;
  throw new Error(`With -f every caller gets the same grants, so listening on ${host} needs ${PASSWORD_VARIABLE} set.`);
}

/** By default it lies in the working folder, where `git add .` would take its keys. One that exists is left alone. */
async function makeStateDir(stateDir: string): Promise<void> {
  const made = await mkdir(stateDir, { recursive: true, mode: 0o700 });
  if (made !== undefined) await writeFile(join(stateDir, '.gitignore'), '*\n');
}

/** For `env`. On a full disk the gateway still starts, so that its log can be pulled and pruned. */
async function publish(file: string, addresses: object, log: Log): Promise<void> {
  try {
    await writeFile(`${file}.new`, JSON.stringify(addresses));
    await rename(`${file}.new`, file);
  } catch (error) {
    await rm(file, { force: true });
    log.warn({ error: errorMessage(error) }, 'the addresses could not be saved, so env will not work');
  }
}

/** Starts the gateway, and ends the process once a signal has drained it. */
export async function serve(options: ServeOptions): Promise<never> {
  const { stateDir, operatorListen } = options;
  const log = openLog();
  refuseOpenProxy(options);
  sizeHeap();
  await makeStateDir(stateDir);
  const { ceilings, ...policy } = await openPolicy(options, log);
  const upstream = upstreamFrom(options, ceilings);
  const operator = await openOperator({ stateDir, listen: operatorListen, log });
  const context = { ...policy, stateDir, log, operator };
  const audit = await openAudit(options, { ...context, openConnections: () => gateway.door.connections.size });
  const approver = await openApprovals(options, context);
  const gateway: Gateway = new Gateway({
    ...policy,
    approver,
    recorder: audit.recorder,
    upstream,
    memoryBudgetBytes: options.memoryBudget * 1024 * 1024,
    maxPolicyAgeMs: options.maxPolicyAge,
    observeNetworks: options.observeNetworks ?? [],
    log,
  });

  const stopped = new Promise((resolve) => process.once('SIGTERM', resolve).once('SIGINT', resolve));
  const open = async (server: Server, endpoint: Endpoint, flag: string): Promise<Endpoint> => {
    const bound = await listen(server, endpoint, flag);
    // Running out of file descriptors fails one accept, and must not end the process.
    server.on('error', (error) => log.error({ error: error.message }, 'a connection could not be accepted'));
    upstream.own.addPort(bound.port);
    return bound;
  };
  const status = adminServer({ unready: () => gateway.unready(), metrics: () => audit.metrics() });
  if (operatorListen) upstream.own.addPort(operatorListen.port);
  if (options.canaryListen)
    await open(
      createServer((socket) => socket.destroy()),
      options.canaryListen,
      '--canary-listen',
    );
  const admin = await open(status, options.adminListen, '--admin-listen');
  const proxy = await open(gateway.door.server, options.listen, '--listen');
  upstream.own.addProxyPort(proxy.port);
  const addresses = { proxy: hostAndPort(proxy.host, proxy.port), admin: hostAndPort(admin.host, admin.port) };
  const published = join(stateDir, 'gateway.json');
  await publish(published, addresses, log);
  log.info(addresses, 'listening');

  await stopped;
  log.info({}, 'draining');
  await gateway.drain(options.drainDelay, options.drainTimeout);
  // Only one gateway can hold the audit log, so until that is closed the file is ours.
  await rm(published, { force: true });
  await approver.close();
  await audit.close();
  await operator.close();
  process.exit(0);
}
