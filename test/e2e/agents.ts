// Namespaces, grants and agent pods.
import assert from 'node:assert/strict';
import { MODE_LABEL } from '../../src/api/group.ts';
import { bearer, permission } from '../support/manifests.ts';
import { apply, attempt, get, kubectl, podsOf, TIMEOUT, until } from './cluster.ts';

export const API = 'https://api.example.test';
export const OTHER = 'https://other.example.test';

export interface Agent {
  namespace: string;
  name: string;
  uid: string;
  address: string;
}

export async function createNamespace(name: string, mode?: 'enforce' | 'observe', accounts: string[] = []) {
  await apply(
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels: mode ? { [MODE_LABEL]: mode } : {} } },
    ...accounts.map((account) => ({
      apiVersion: 'v1',
      kind: 'ServiceAccount',
      metadata: { name: account, namespace: name },
    })),
  );
  await until(() => kubectl('get', 'serviceaccount/default', '-n', name));
}

/** Frees the pods' addresses and memory for later scenarios. */
export function deleteNamespaces(...names: string[]) {
  return kubectl('delete', 'namespace', '--ignore-not-found', '--wait=false', ...names);
}

/** A permission for everything under `API/NAME`, which is for the service account `default` unless `spec` says otherwise. */
export function allow(namespace: string, name: string, spec: object = {}, rule: object = {}) {
  const rules = [{ name: 'all', methods: ['GET'], paths: [`/${name}/**`], ...rule }];
  return permission(name, { networks: undefined, origins: [API], rules, ...spec }, namespace);
}

/** `allow` with a credential called `name`, whose token is `NAME-token`. */
export function grant(namespace: string, name: string, spec: object = {}, rule: object = {}) {
  return [
    ...bearer(name, `${name}-token`, [API], namespace),
    allow(namespace, name, { credential: name, ...spec }, rule),
  ];
}

export function podManifest(namespace: string, name: string, spec: object = {}, container: object = {}) {
  const containers = [{ name: 'agent', image: process.env.AGENT_IMAGE, command: ['sleep', '1d'], ...container }];
  return {
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, name },
    spec: { terminationGracePeriodSeconds: 1, containers, ...spec },
  };
}

export async function readyAgent(namespace: string, name: string): Promise<Agent> {
  await kubectl('wait', '--for=condition=Ready', `pod/${name}`, '-n', namespace, TIMEOUT);
  const { metadata, status } = await get(`pod/${name}`, '-n', namespace);
  return { namespace, name, uid: metadata.uid, address: status.podIP };
}

export async function startAgent(namespace: string, name: string, spec?: object, container?: object) {
  await apply(podManifest(namespace, name, spec, container));
  return readyAgent(namespace, name);
}

export function exec({ namespace, name }: Pick<Agent, 'namespace' | 'name'>, ...command: string[]) {
  return attempt('kubectl', ['exec', '-n', namespace, name, '-c', 'agent', '--', ...command]);
}

/** curl in the pod, with the settings that the webhook gave it. `code` is CONNECT's status if that was refused. */
export async function call(agent: Agent, url: string, credential?: string, ...args: string[]) {
  const naming = credential === undefined ? [] : ['--header', `Egress-Credential: ${credential}`];
  const report = ['--write-out', '\n%{http_code} %{http_connect} %header{egress-reason}'];
  const { stdout, stderr } = await exec(agent, 'curl', '-sS', '--max-time', '120', ...naming, ...report, ...args, url);
  const cut = stdout.lastIndexOf('\n');
  const [code, connectCode, reason] = stdout.slice(cut + 1).split(' ');
  return { code: Number(code) || Number(connectCode), reason: reason || undefined, body: stdout.slice(0, cut), stderr };
}

/** Waits until every gateway replica, and not only the one that the Service picks, answers a call with `code`. */
export async function untilEveryGateway(agent: Agent, url: string, credential?: string, code = 200): Promise<void> {
  for (const { status } of await podsOf('gateway')) {
    await until(async () => {
      const answer = await call(agent, url, credential, '--proxy', `http://pod:${agent.uid}@${status.podIP}:3128`);
      assert.equal(answer.code, code, answer.body + answer.stderr);
      return true;
    });
  }
}

const DIAL = `
const [targets, timeout] = JSON.parse(process.argv[1]);
const tcp = (host, port) => new Promise((resolve) => require('net').connect({ host, port, timeout })
  .on('connect', () => resolve(true)).on('timeout', () => resolve(false)).on('error', () => resolve(false)));
const dns = (host) => {
  const resolver = new (require('dns').promises.Resolver)({ timeout, tries: 1 });
  resolver.setServers([host]);
  return resolver.resolve4('kubernetes.default.svc.cluster.local').then(() => true, () => false);
};
Promise.all(Object.entries(targets).map(async ([name, [host, port]]) => (await (port === 'dns' ? dns(host) : tcp(host, port))) && name))
  .then((names) => { console.log(JSON.stringify(names.filter(Boolean))); process.exit(); });`;

/** The names of the targets that the pod reaches by itself. The port `dns` is a question over UDP. */
export async function reachable(
  agent: Pick<Agent, 'namespace' | 'name'>,
  targets: Record<string, [host: string, port: number | 'dns']>,
): Promise<string[]> {
  const { status, stdout, stderr } = await exec(agent, 'node', '--eval', DIAL, JSON.stringify([targets, 4000]));
  assert.equal(status, 0, stderr);
  return JSON.parse(stdout);
}

export const UPSTREAM = { upstream: [process.env.OUTSIDE_ADDRESS!, 443] as [string, number] };
