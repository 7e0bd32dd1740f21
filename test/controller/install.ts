// The rendered chart on a real API server. No pod runs there, so the controller is a local process, with the chart's
// own arguments and service account.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { MODE_LABEL } from '../../src/api/group.ts';
import { resourcePath } from '../../src/kube/cluster.ts';
import { argsOf, HOME, render } from '../chart/render.ts';
import { type ApiServer, type ApiServerOptions, startApiServer } from '../support/api-server.ts';
import { eventually } from '../support/eventually.ts';
import { CLI, cleanEnv } from '../support/programs.ts';

export { HOME };

const isWebhooks = ({ kind }) => kind.endsWith('WebhookConfiguration');

const refuses = (api: ApiServer, object: object) => api.apply(object).then(() => false, Boolean);

export const ref = (apiVersion: string, kind: string, namespace: string | undefined, name: string) => ({
  apiVersion,
  kind,
  metadata: { namespace, name },
});

export function namespace(name: string, mode?: string, annotations?: Record<string, string>) {
  return {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name, labels: mode && { [MODE_LABEL]: mode }, annotations },
  };
}

/** The pod as admission leaves it. Nothing is stored. */
export function admit(api: ApiServer, where: string, spec: object = {}, metadata: object = {}): Promise<any> {
  const body = {
    metadata: { name: 'agent', ...metadata },
    spec: { containers: [{ name: 'agent', image: 'agent' }], ...spec },
  };
  return api.cluster
    .call('POST', resourcePath('v1', 'pods', where), { body, query: { dryRun: 'All' } })
    .catch((error) => Promise.reject(new Error(error.explanation())));
}

/** By the first word of each webhook's name. */
export async function webhookPaths(api: ApiServer): Promise<Record<string, string>> {
  const stored = await Promise.all(
    ['Mutating', 'Validating'].map((kind) =>
      api.get(ref('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, undefined, 'egress-warden')),
    ),
  );
  return Object.fromEntries(
    stored
      .flatMap(({ webhooks }) => webhooks)
      .map(({ name, clientConfig: { url, service } }) => [
        name.split('.')[0],
        url ? new URL(url).pathname : service.path,
      ]),
  );
}

/** Calls the controller as any pod could. With a `length` beyond the body, the request is left unfinished. */
export async function postReview(api: ApiServer, port: number, path: string, body: string, length = body.length) {
  const ca = atob((await api.get(ref('v1', 'Secret', HOME, 'egress-warden-webhook-ca'))).data['ca.crt']);
  const headers = { 'content-length': length };
  const sent = request({ host: '127.0.0.1', port, path, method: 'POST', ca, agent: false, headers });
  sent.on('error', () => {}).write(body);
  const [response] = await once(sent, 'response');
  const answer = { status: response.statusCode, text: await text(response) };
  sent.destroy();
  return answer;
}

/** Everything but the webhooks, which is the chart with its controller down. */
export async function installChart(values: object = {}, options: ApiServerOptions = {}) {
  const [api, objects] = await Promise.all([startApiServer(options), render(values)]);
  await api.namespace(HOME, { 'pod-security.kubernetes.io/enforce': 'restricted' });
  const wanted = objects.filter((object) => !isWebhooks(object) && object.kind !== 'CustomResourceDefinition');
  // Admission policies take effect a moment after they are stored. Once the last one does, they all do.
  const isLast = ({ metadata }) => metadata.name === 'egress-warden-mode';
  await api.apply(...wanted.filter((object) => !isLast(object)), ...wanted.filter(isLast));
  await eventually(() => refuses(api, namespace('probe', `typo-${Date.now()}`)));
  await api.namespace('probe');
  return { api, objects };
}

export async function startController(api: ApiServer, objects: any[], extra: string[] = []) {
  const args = [...argsOf(objects, 'Deployment'), '--listen=127.0.0.1:0', '--webhook-host=127.0.0.1', ...extra];
  const env = cleanEnv({ KUBECONFIG: await api.serviceAccount(HOME, 'egress-warden-controller') });
  const child = spawn(process.execPath, [CLI, ...args], { env, stdio: ['ignore', 'inherit', 'pipe'] });
  const kill = () => child.kill('SIGKILL');
  process.once('exit', kill);
  const exited = once(child, 'exit').finally(() => process.off('exit', kill));
  const log: any[] = [];
  createInterface(child.stderr).on('line', (line) => log.push(line.startsWith('{') ? JSON.parse(line) : { msg: line }));
  const { port } = await eventually(() => {
    const line = log.find(({ msg }) => msg === 'listening');
    return line ?? Promise.reject(new Error(JSON.stringify(log)));
  });
  return {
    port: port as number,
    pid: child.pid!,
    log,
    /** Points the chart's webhooks at this process, and waits until the API server calls it. */
    async serveWebhooks() {
      for (const configuration of objects.filter(isWebhooks)) {
        const webhooks = configuration.webhooks.map((webhook) => ({
          ...webhook,
          clientConfig: { url: `https://127.0.0.1:${port}/${randomUUID()}` },
        }));
        await api.apply({ ...configuration, webhooks });
      }
      await api.apply(namespace('probe', 'enforce'));
      await eventually(() => admit(api, 'probe'));
      const misspelt = () => ({ 'egress-warden.dev/allow-cidrs': `${Date.now()}` });
      await eventually(() => refuses(api, namespace('probe', 'enforce', misspelt())));
    },
    async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
      child.kill(signal);
      return (await exited)[0];
    },
  };
}
