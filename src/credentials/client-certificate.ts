import { randomUUID, X509Certificate } from 'node:crypto';
import type { KindSpec } from '../policy/credential-kinds.ts';
import type { Attacher } from './attached.ts';
import { Secrets } from './secrets.ts';
import { keyLines } from './spellings.ts';
import { Unusable, type Values } from './values.ts';

export function clientCertificate(spec: KindSpec<'clientCertificate'>, values: Values): Attacher {
  const cert = values.text(spec.certificate);
  const { pem, key } = values.privateKey(spec.privateKey);
  let leaf: X509Certificate;
  try {
    leaf = new X509Certificate(cert);
  } catch {
    throw new Unusable(spec.certificate, 'must be a PEM certificate');
  }
  if (!leaf.checkPrivateKey(key)) throw new Unusable(spec.privateKey, "is not the first certificate's key");
  const certificate = { id: randomUUID(), cert, key: pem };
  const secrets = Secrets.of(keyLines(pem));
  return ({ action, headers }, body, length) => ({
    outgoing: { target: action.target, headers, body, length, clientCertificate: certificate },
    secrets,
  });
}
