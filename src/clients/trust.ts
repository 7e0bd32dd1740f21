import { X509Certificate } from 'node:crypto';
import { rootCertificates } from 'node:tls';
import { javaTrustStore } from './java-trust-store.ts';
import { TRUST_FILES } from './settings.ts';

const pem = (certificates: readonly X509Certificate[]): Buffer => Buffer.from(certificates.join(''));

/** The contents of a trust folder, by file name, for these CA certificates (PEM). */
export function trustFiles(authorities: readonly string[]): Record<string, Buffer> {
  const ours = authorities.map((text) => new X509Certificate(text));
  // Public roots stay in, for whatever a client reaches without the gateway.
  const all = [...ours, ...rootCertificates.map((text) => new X509Certificate(text))];
  return {
    [TRUST_FILES.authority]: pem(ours),
    [TRUST_FILES.bundle]: pem(all),
    [TRUST_FILES.java]: javaTrustStore(all),
    [TRUST_FILES.chromium]: Buffer.from(
      JSON.stringify({ CACertificates: ours.map(({ raw }) => raw.toString('base64')) }),
    ),
  };
}
