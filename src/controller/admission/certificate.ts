import type { SecureContextOptions } from 'node:tls';
import { resourcePath } from '../../kube/cluster.ts';
import type { KubeObject } from '../../kube/list-watch.ts';
import { issueServerCertificate, LEAF_LIFETIME_MS } from '../../pki/issue.ts';
import { keepAuthority } from '../authority.ts';
import type { Context, Write } from '../context.ts';
import { APP, WEBHOOK_SECRET, WEBHOOKS } from '../names.ts';
import type { Lineage } from '../rotation.ts';

const REGISTRATION = 'admissionregistration.k8s.io/v1';

interface Configuration extends KubeObject {
  readonly webhooks?: readonly { readonly clientConfig: { readonly caBundle?: string } }[];
}

/**
 * Gives this replica a serving certificate, and the API server the CA to check it with. That CA is not the one that
 * gateways hold, so a gateway cannot pose as the webhook. The result says whether both are done.
 */
export function keepServingCertificate(
  context: Context,
  { hosts, overlapMs }: { readonly hosts: readonly string[]; readonly overlapMs: number },
  install: (certificate: SecureContextOptions) => void,
): () => boolean {
  const ca = keepAuthority(context, WEBHOOK_SECRET, overlapMs);
  let issued: { readonly from: Lineage; readonly at: number } | undefined;
  context.task('serving-certificate', [ca], async () => {
    const from = ca.current();
    if (!from || (from === issued?.from && Date.now() - issued.at < LEAF_LIFETIME_MS / 2)) return;
    install(await issueServerCertificate(from.signer, hosts));
    issued = { from, at: Date.now() };
  });

  const configurations = ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'].map((plural) => ({
    path: resourcePath(REGISTRATION, plural, undefined, WEBHOOKS),
    watched: context.watchOne([REGISTRATION, plural, undefined, WEBHOOKS], ({ webhooks = [] }: Configuration) =>
      webhooks.map(({ clientConfig }) => clientConfig.caBundle),
    ),
  }));

  function* plan(): Generator<Write> {
    const value = Buffer.from(ca.current()?.roots.join('') ?? '').toString('base64');
    for (const { path, watched } of configurations) {
      const body = (watched.current() ?? []).flatMap((bundle, at) =>
        bundle === value ? [] : { op: 'add', path: `/webhooks/${at}/clientConfig/caBundle`, value },
      );
      if (value === '' || body.length === 0) continue;
      const options = { body, query: { fieldManager: APP }, contentType: 'application/json-patch+json' };
      yield () => context.cluster.call('PATCH', path, options);
    }
  }
  context.reconcile('ca-bundle', [ca, ...configurations.map(({ watched }) => watched)], plan);

  return () =>
    issued !== undefined && configurations.every(({ watched }) => watched.current()?.every(Boolean) === true);
}
