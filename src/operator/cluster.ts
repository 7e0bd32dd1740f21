import { Duplex, PassThrough } from 'node:stream';
import { errorMessage, printable } from '../api/text.ts';
import { type Cluster, hasStatus, resourcePath } from '../kube/cluster.ts';
import { Replica } from './client.ts';

export const OPERATOR_PORT = 9091;
export const GATEWAY_SELECTOR = 'app.kubernetes.io/name=egress-warden,app.kubernetes.io/component=gateway';
export const DEFAULT_GATEWAY_NAMESPACE = 'egress-warden';

interface Pod {
  readonly metadata: { readonly name: string };
}

/** A connection to a pod's operator port through the API server, which checks the caller's `pods/portforward`. */
async function forward(cluster: Cluster, namespace: string, pod: string): Promise<Duplex> {
  const { PortForward } = await import('@kubernetes/client-node');
  const [readable, writable, errors] = [new PassThrough(), new PassThrough(), new PassThrough()];
  const opened = await new PortForward(cluster.config)
    .portForward(namespace, pod, [OPERATOR_PORT], readable, errors, writable)
    .catch((error: { message?: string }) => {
      const cause = error.message ?? errorMessage(error);
      const advice = cause.includes('403') ? ` You need get and create on pods/portforward in ${namespace}.` : '';
      throw new Error(`Cannot reach gateway ${pod}: ${cause}.${advice}`);
    });
  const socket = opened as Exclude<typeof opened, () => unknown>;
  const connection = Duplex.from({ readable, writable });
  // The library writes without regard to backpressure.
  socket.on('message', () => readable.writableNeedDrain && socket.pause());
  readable.on('drain', () => socket.resume());
  errors.on('data', (text: Buffer) =>
    connection.destroy(new Error(`Gateway ${pod}: ${printable(text.toString(), 300)}`)),
  );
  socket.on('close', () => readable.end());
  connection.on('close', () => socket.terminate());
  return connection;
}

/** Only one namespace is searched, since any tenant could put the gateway's labels on a pod of its own. */
export async function clusterReplicas(cluster: Cluster, namespace = DEFAULT_GATEWAY_NAMESPACE): Promise<Replica[]> {
  const { items } = await cluster
    .call<{ items: Pod[] }>('GET', resourcePath('v1', 'pods', namespace), {
      query: { labelSelector: GATEWAY_SELECTOR },
    })
    .catch((error: unknown) => {
      throw hasStatus(error, 403) ? new Error(error.explanation()) : error;
    });
  if (items.length === 0) throw new Error(`There is no gateway pod in namespace ${namespace}.`);
  return items.map(({ metadata: { name } }) => new Replica(name, () => forward(cluster, namespace, name)));
}
