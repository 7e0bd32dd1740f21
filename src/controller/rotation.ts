import { X509Certificate } from 'node:crypto';
import { type Authority, certificatesIn } from '../pki/authority.ts';
import { createAuthority, crossSign } from '../pki/issue.ts';

/**
 * A process that read its trust bundle once lives through this many rotations. Each adds a certificate to every
 * handshake, and Java follows at most five intermediates.
 */
export const MAX_CROSS_CERTIFICATES = 4;

/** Rotating with a third of its life left gives running agents that third to end in. */
const ROTATE_AT_AGE = 2 / 3;

export interface Lineage {
  /** What signs now. After a rotation its certificates are cross-signed, each by the authority before it. */
  readonly signer: Authority;
  /** What clients should trust, newest first. */
  readonly roots: readonly string[];
  /** Until then, a gateway that has not yet seen the rotation may still sign with an earlier root. */
  readonly overlapUntil: number | undefined;
}

export async function found(now: number): Promise<Lineage> {
  const signer = await createAuthority(now);
  return { signer, roots: [signer.cert], overlapUntil: undefined };
}

export function isAged({ signer }: Lineage, now: number): boolean {
  const { validFromDate, validToDate } = new X509Certificate(signer.cert);
  return now - validFromDate.getTime() > (validToDate.getTime() - validFromDate.getTime()) * ROTATE_AT_AGE;
}

/** The new authority's leaves verify under the old roots too, so it can sign at once. */
export async function rotate({ signer, roots }: Lineage, now: number, overlapMs: number): Promise<Lineage> {
  const successor = await createAuthority(now);
  const crossed = await crossSign(successor, signer);
  const earlier = certificatesIn(signer.cert).filter((pem) => {
    const { subject, issuer } = new X509Certificate(pem);
    return subject !== issuer;
  });
  return {
    signer: { cert: [crossed.cert, ...earlier].slice(0, MAX_CROSS_CERTIFICATES).join(''), key: crossed.key },
    roots: [successor.cert, ...roots].slice(0, MAX_CROSS_CERTIFICATES + 1),
    overlapUntil: now + overlapMs,
  };
}

export function endOverlap({ signer, roots }: Lineage): Lineage {
  return { signer, roots: roots.slice(0, 1), overlapUntil: undefined };
}
