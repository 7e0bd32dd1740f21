import { identityToRecipient } from 'age-encryption';
import { generateKeyPair } from '../audit/keys.ts';
import type { Context, Write } from './context.ts';
import { Managed } from './managed.ts';
import { AUDIT_CONFIG_MAP, AUDIT_SECRET } from './names.ts';
import { createOwnSecret, textOf, watchOwnSecret } from './own-secret.ts';

/** The key pair for sealed logs: the private half in a Secret that gateways cannot read, the public in a ConfigMap. */
export function keepAuditKey(context: Context): void {
  const { home, log } = context;
  const stored = watchOwnSecret(context, AUDIT_SECRET);
  const published = new Managed(context, {
    apiVersion: 'v1',
    kind: 'ConfigMap',
    plural: 'configmaps',
    name: AUDIT_CONFIG_MAP,
    namespace: home,
    fields: ['data'],
  });

  context.reconcile('audit-key', [stored, published.watched], function* (): Generator<Write> {
    const secret = stored.current();
    if (!secret) {
      yield async () => {
        const stringData = { identity: (await generateKeyPair()).file };
        await createOwnSecret(context, AUDIT_SECRET, { immutable: true, stringData });
        log.info(
          { secret: AUDIT_SECRET },
          'made the audit key: back it up, since sealed logs cannot be read without it',
        );
      };
      return;
    }
    yield async () => {
      // Derived each time, so that a key restored from a backup is the one that gateways seal for.
      const [identity = ''] = /^AGE-SECRET-KEY-\S+/m.exec(textOf(secret, 'identity')) ?? [];
      const recipient = await identityToRecipient(identity).catch(() => {
        // The library's own message quotes the key.
        throw new Error(`Secret ${AUDIT_SECRET} has no age identity under the key "identity"`);
      });
      for (const write of published.apply([[home, { data: { recipient: `${recipient}\n` } }]])) await write();
    };
  });
}
