import type { JWTPayload } from 'jose';
import type { SecretRef } from '../api/credential.ts';
import { keyLines } from './spellings.ts';
import { Unusable, type Values } from './values.ts';

/** Under GitHub's ten minutes, even with a clock that runs ahead. */
const LIFETIME_SECONDS = 300;
/** Servers refuse an assertion that was issued in their future, and some refuse one that is a minute old. */
const BACKDATING_SECONDS = 30;
/** RFC 7518 section 3.3. */
const MIN_RSA_BITS = 2048;

const ALGORITHMS: Readonly<Record<string, string>> = {
  rsa: 'RS256',
  prime256v1: 'ES256',
  secp384r1: 'ES384',
  secp521r1: 'ES512',
  ed25519: 'EdDSA',
};

export interface AssertionKey {
  readonly algorithm: string;
  readonly masked: readonly string[];
  sign(claims: JWTPayload, now: number, keyId?: string): Promise<string>;
}

/** A key that signs the short-lived JWTs which buy tokens. Its type chooses the algorithm. */
export function assertionKey(ref: SecretRef, values: Values): AssertionKey {
  const { pem, key } = values.privateKey(ref);
  const { namedCurve, modulusLength = MIN_RSA_BITS } = key.asymmetricKeyDetails ?? {};
  const algorithm = ALGORITHMS[namedCurve ?? key.asymmetricKeyType ?? ''];
  if (algorithm === undefined || modulusLength < MIN_RSA_BITS) {
    throw new Unusable(ref, `must be an RSA key of ${MIN_RSA_BITS} bits or more, or P-256, P-384, P-521 or Ed25519`);
  }
  return {
    algorithm,
    masked: keyLines(pem),
    async sign(claims, now, keyId) {
      const { SignJWT } = await import('jose/jwt/sign');
      const seconds = Math.floor(now / 1000);
      return new SignJWT({ ...claims, iat: seconds - BACKDATING_SECONDS, exp: seconds + LIFETIME_SECONDS })
        .setProtectedHeader({ alg: algorithm, typ: 'JWT', kid: keyId })
        .sign(key);
    },
  };
}
