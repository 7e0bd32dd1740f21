import type { Log } from '../api/log.ts';
import { type Authority, authorityDefect, type AuthoritySource } from '../pki/authority.ts';
import { type Cluster, resourcePath } from './cluster.ts';
import { type KubeObject, ListWatch } from './list-watch.ts';

interface TlsSecret extends KubeObject {
  readonly data?: Readonly<Record<string, string>>;
}

interface KubeAuthorityOptions {
  readonly cluster: Cluster;
  readonly namespace: string;
  readonly name: string;
  readonly log: Log;
}

function authorityIn({ data }: TlsSecret): Authority {
  const text = (key: string): string => Buffer.from(data?.[key] ?? '', 'base64').toString();
  return { cert: text('tls.crt'), key: text('tls.key') };
}

/**
 * Follows the authority in one Secret. If that is deleted or damaged, the last sound one goes on signing: it is the one
 * that running agents trust.
 */
export function openKubeAuthority(options: KubeAuthorityOptions): AuthoritySource & { close(): void } {
  const { cluster, namespace, name, log } = options;
  let current: Authority | undefined;
  const watch = new ListWatch<TlsSecret, Authority>({
    cluster,
    log,
    path: resourcePath('v1', 'secrets', namespace),
    fieldSelector: `metadata.name=${name}`,
    keep: authorityIn,
    onChange(changes) {
      for (const { key: secret, after } of changes) {
        const defect = after ? authorityDefect(after, Date.now()) : 'the Secret was deleted';
        if (defect === undefined) {
          current = after;
          log.info({ secret }, 'CA loaded');
        } else {
          log.error({ secret, cause: defect, keptPrevious: current !== undefined }, 'cannot use the CA');
        }
      }
    },
  });
  return { current: () => current, close: () => watch.close() };
}
