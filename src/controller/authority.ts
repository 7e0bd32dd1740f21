import { resourcePath } from '../kube/cluster.ts';
import { authorityDefect, certificatesIn } from '../pki/authority.ts';
import { type Context, Input, type WatchedOne, type Write } from './context.ts';
import { isManaged } from './managed.ts';
import { ANNOTATIONS } from './names.ts';
import { createOwnSecret, type Secret, textOf, watchOwnSecret } from './own-secret.ts';
import { endOverlap, found, isAged, type Lineage, rotate } from './rotation.ts';

function lineageOf(secret: Secret): Lineage {
  const signer = { cert: textOf(secret, 'tls.crt'), key: textOf(secret, 'tls.key') };
  const roots = certificatesIn(textOf(secret, 'ca.crt'));
  const overlapUntil = Date.parse(secret.metadata.annotations?.[ANNOTATIONS.overlapUntil] ?? '') || undefined;
  // `kubectl create secret tls` writes no ca.crt.
  return { signer, roots: roots.length > 0 ? roots : certificatesIn(signer.cert).slice(-1), overlapUntil };
}

function stringDataOf({ signer, roots }: Lineage): Record<string, string> {
  return { 'tls.crt': signer.cert, 'tls.key': signer.key, 'ca.crt': roots.join('') };
}

/** Makes a CA in the Secret `name` if there is none, and rotates it. A Secret that the operator made is only read. */
export function keepAuthority(context: Context, name: string, overlapMs: number): WatchedOne<Lineage> {
  const { cluster, log, home } = context;
  const stored = watchOwnSecret(context, name);
  const usable = new Input();
  let lineage: Lineage | undefined;
  stored.onChange(() => {
    const secret = stored.current();
    const read = secret && lineageOf(secret);
    const defect = read && authorityDefect(read.signer, Date.now());
    if (defect) log.error({ secret: name, defect }, 'cannot use the CA: mend the Secret, or delete it for a new CA');
    // Gateways, too, go on with the last good one.
    else lineage = read ?? lineage;
    usable.changed();
  });

  async function update({ metadata }: Secret, next: Lineage, message: string): Promise<void> {
    const annotations = {
      [ANNOTATIONS.rotate]: null,
      [ANNOTATIONS.overlapUntil]: next.overlapUntil === undefined ? null : new Date(next.overlapUntil).toISOString(),
    };
    const body = {
      metadata: { resourceVersion: metadata.resourceVersion, annotations },
      stringData: stringDataOf(next),
    };
    await cluster.call('PATCH', resourcePath('v1', 'secrets', home, name), { body });
    log.info({ secret: name }, message);
  }

  context.reconcile(name, [stored], function* (): Generator<Write> {
    const secret = stored.current();
    const now = Date.now();
    if (!secret) {
      yield async () => {
        await createOwnSecret(context, name, { type: 'kubernetes.io/tls', stringData: stringDataOf(await found(now)) });
        log.info({ secret: name }, 'made a CA');
      };
      return;
    }
    const current = lineageOf(secret);
    if (!isManaged(secret) || authorityDefect(current.signer, now)) return;
    if (secret.metadata.annotations?.[ANNOTATIONS.rotate] !== undefined || isAged(current, now)) {
      yield async () => update(secret, await rotate(current, now, overlapMs), 'rotated the CA');
    } else if (now >= (current.overlapUntil ?? Infinity)) {
      yield () => update(secret, endOverlap(current), 'retired the previous CA');
    }
  });

  return Object.assign(usable, { current: () => lineage });
}
