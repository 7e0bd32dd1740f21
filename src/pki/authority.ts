import { createPrivateKey, X509Certificate } from 'node:crypto';

/** A certificate authority, in PEM. `cert` starts with its own certificate, and all of it is sent after each leaf. */
export interface Authority {
  readonly cert: string;
  readonly key: string;
}

export interface AuthoritySource {
  /** The same object until the authority changes. Undefined while there is none yet. */
  current(): Authority | undefined;
}

/** Each certificate in PEM text, and nothing else that stands in it. */
export function certificatesIn(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)?.map((block) => `${block}\n`) ?? [];
}

function attempt<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}

/** Why clients would refuse whatever this authority signs, if they would. */
export function authorityDefect({ cert, key }: Authority, now: number): string | undefined {
  const certificate = attempt(() => new X509Certificate(cert));
  const privateKey = attempt(() => createPrivateKey(key));
  if (!certificate) return 'the certificate is not in PEM form';
  if (!privateKey) return 'the key is not an unencrypted private key in PEM form';
  if (!certificate.checkPrivateKey(privateKey)) return 'the key does not belong to the certificate';
  if (!certificate.ca) return 'the certificate is not that of a CA';
  if (privateKey.asymmetricKeyType !== 'ec' && privateKey.asymmetricKeyType !== 'rsa') {
    return 'the key is neither EC nor RSA';
  }
  if (certificate.validToDate.getTime() <= now) {
    return `the certificate expired on ${certificate.validToDate.toISOString()}`;
  }
  return undefined;
}
