import { Option } from 'commander';
import { localAgent } from '../../api/agent.ts';
import type { Log } from '../../api/log.ts';
import type { SecretStore } from '../../credentials/secret-store.ts';
import { openFileAuthority } from '../../files/authority.ts';
import { openFileSource } from '../../files/source.ts';
import { openKubeAuthority } from '../../kube/authority.ts';
import { connect } from '../../kube/cluster.ts';
import { openKubeSource } from '../../kube/source.ts';
import type { Ceilings } from '../../policy/model.ts';
import type { Identity, PolicySource } from '../../policy/source.ts';
import { asOption, ceilingOptions, filesOption } from '../options.ts';
import type { ServeContext } from './context.ts';

export interface PolicyOptions extends Ceilings {
  readonly filename?: string[];
  readonly as: string;
  readonly observe?: boolean;
  readonly vaultIdentity?: string;
  readonly caSecret?: string;
  readonly stateDir: string;
}

interface OpenPolicy extends Pick<ServeContext, 'cluster' | 'namespace' | 'authority'> {
  readonly source: PolicySource & SecretStore & Identity;
  readonly ceilings: Ceilings;
}

export const PASSWORD_VARIABLE = 'EGRESS_WARDEN_PROXY_PASSWORD';
const DEFAULT_NAMESPACE = 'egress-warden';

export function fileOptions(): Option[] {
  return [
    filesOption(),
    asOption(),
    new Option('--observe', 'let all traffic pass, and record what enforcement would have done'),
    new Option('--vault-identity <file>', 'the age key that opens *.yaml.age files'),
  ];
}

export function clusterOptions(): Option[] {
  return [
    new Option('--namespace <name>', `the gateway's own namespace (default: ${DEFAULT_NAMESPACE})`).conflicts(
      'filename',
    ),
    new Option('--ca-secret <name>', 'the Secret with the CA (default: keep one in the state folder)').conflicts(
      'filename',
    ),
    ...ceilingOptions(),
  ];
}

async function openFiles(paths: readonly string[], options: PolicyOptions, log: Log): Promise<OpenPolicy> {
  const agent = localAgent(options.as, { mode: options.observe ? 'observe' : 'enforce' });
  if (!agent) throw new Error('--as must be NAMESPACE/SERVICEACCOUNT.');
  if (options.tenantNetworks || options.tenantOrigins) {
    throw new Error('--tenant-networks and --tenant-origins are for a cluster: files have no tenants.');
  }
  const ceilings = { denyOrigins: options.denyOrigins };
  const password = process.env[PASSWORD_VARIABLE] || undefined;
  const source = await openFileSource({ paths, agent, password, ceilings, vaultIdentity: options.vaultIdentity, log });
  const snapshot = source.current();
  if (snapshot?.permissions.size && snapshot.grantsFor(agent).permissions.length === 0) {
    log.warn({ as: options.as }, 'no permission names this agent: choose another with --as');
  }
  const authority = await openFileAuthority(options.stateDir);
  return { source, ceilings, authority, cluster: undefined, namespace: undefined };
}

async function openCluster(options: PolicyOptions, log: Log): Promise<OpenPolicy> {
  if (options.observe || options.vaultIdentity || options.as !== asOption().defaultValue) {
    throw new Error('--as, --observe and --vault-identity need -f. In a cluster, pods and namespace labels say those.');
  }
  const { namespace = DEFAULT_NAMESPACE, tenantNetworks = [], tenantOrigins, denyOrigins, caSecret } = options;
  const ceilings = { namespace, tenantNetworks, tenantOrigins, denyOrigins };
  const cluster = await connect();
  const source = openKubeSource({ cluster, ceilings, log });
  const authority = caSecret
    ? openKubeAuthority({ cluster, namespace, name: caSecret, log })
    : await openFileAuthority(options.stateDir);
  return { source, ceilings, authority, cluster, namespace };
}

export function openPolicy(options: PolicyOptions, log: Log): Promise<OpenPolicy> {
  return options.filename ? openFiles(options.filename, options, log) : openCluster(options, log);
}
