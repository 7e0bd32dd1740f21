import { randomBytes } from 'node:crypto';
import type { AdmissionregistrationV1WebhookClientConfig as ClientConfig } from '@kubernetes/client-node';
import { resourcePath } from '../../kube/cluster.ts';
import type { KubeObject } from '../../kube/list-watch.ts';
import { sha256 } from '../../policy/digest.ts';
import type { Context, WatchedOne, Write } from '../context.ts';
import { APP, WEBHOOKS } from '../names.ts';
import type { Lineage } from '../rotation.ts';

const REGISTRATION = 'admissionregistration.k8s.io/v1';

interface Configuration extends KubeObject {
  readonly webhooks?: readonly { readonly name: string; readonly clientConfig: ClientConfig }[];
}

interface Registrations {
  /** Whether the API server has a CA for every webhook. */
  trusted(): boolean;
  /** The name of the webhook that the API server calls at this path. */
  nameAt(path: string): string | undefined;
}

function pathOf({ service, url }: ClientConfig): string | undefined {
  return url === undefined ? service?.path : new URL(url).pathname;
}

/** The JSON Patch for what the chart leaves out. */
function gapsIn({ webhooks = [] }: Configuration, caBundle: string): object[] {
  return webhooks.flatMap(({ clientConfig }, at) => {
    const add = (field: string, value: string): object => ({
      op: 'add',
      path: `/webhooks/${at}/clientConfig/${field}`,
      value,
    });
    return [
      ...(clientConfig.caBundle === caBundle ? [] : [add('caBundle', caBundle)]),
      ...(pathOf(clientConfig) ? [] : [add('service/path', `/${randomBytes(16).toString('hex')}`)]),
    ];
  });
}

/**
 * Gives each webhook its CA and a random path. The API server shows a webhook no credential unless its own flags say
 * so, and knowing the path is what tells it from any pod. Each has its own, because the error for a failed call quotes
 * the URL of a webhook that fails closed.
 */
export function keepRegistrations(context: Context, ca: WatchedOne<Lineage>): Registrations {
  const configurations = ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'].map((plural) => ({
    path: resourcePath(REGISTRATION, plural, undefined, WEBHOOKS),
    watched: context.watchOne([REGISTRATION, plural, undefined, WEBHOOKS], (whole: Configuration) => whole),
  }));

  function* plan(): Generator<Write> {
    const caBundle = Buffer.from(ca.current()?.roots.join('') ?? '').toString('base64');
    for (const { path, watched } of configurations) {
      const seen = watched.current();
      const gaps = seen && caBundle !== '' ? gapsIn(seen, caBundle) : [];
      if (gaps.length === 0) continue;
      // A watch that lags must not replace a path that is already in use.
      const body = [
        { op: 'replace', path: '/metadata/resourceVersion', value: seen?.metadata.resourceVersion },
        ...gaps,
      ];
      const options = { body, query: { fieldManager: APP }, contentType: 'application/json-patch+json' };
      yield () => context.cluster.call('PATCH', path, options);
    }
  }
  context.reconcile('registrations', [ca, ...configurations.map(({ watched }) => watched)], plan);

  return {
    trusted: () =>
      configurations.every(({ watched }) =>
        watched.current()?.webhooks?.every(({ clientConfig }) => clientConfig.caBundle),
      ),
    nameAt(path) {
      // Hashes are compared, so that the time it takes says nothing of a path.
      const asked = sha256(path);
      return configurations
        .flatMap(({ watched }) => watched.current()?.webhooks ?? [])
        .findLast(({ clientConfig }) => {
          const registered = pathOf(clientConfig);
          return registered !== undefined && sha256(registered) === asked;
        })?.name;
    },
  };
}
