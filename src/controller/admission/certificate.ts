import type { SecureContextOptions } from 'node:tls';
import { issueServerCertificate, LEAF_LIFETIME_MS } from '../../pki/issue.ts';
import type { Context, WatchedOne } from '../context.ts';
import type { Lineage } from '../rotation.ts';

/** Gives this replica a serving certificate, and renews it. The result says whether it has one. */
export function keepServingCertificate(
  context: Context,
  ca: WatchedOne<Lineage>,
  hosts: readonly string[],
  install: (certificate: SecureContextOptions) => void,
): () => boolean {
  let issued: { readonly from: Lineage; readonly at: number } | undefined;
  context.task('serving-certificate', [ca], async () => {
    const from = ca.current();
    if (!from || (from === issued?.from && Date.now() - issued.at < LEAF_LIFETIME_MS / 2)) return;
    install(await issueServerCertificate(from.signer, hosts));
    issued = { from, at: Date.now() };
  });
  return () => issued !== undefined;
}
