import { randomUUID } from 'node:crypto';
import type { SecretRef } from '../api/credential.ts';
import { Refusal } from '../api/refusal.ts';
import type { KindSpec } from '../policy/credential-kinds.ts';
import type { Permit } from '../policy/permit.ts';
import { assertionKey } from './assertion.ts';
import type { Attacher } from './attached.ts';
import { basicAuthorization } from './basic.ts';
import { formEncode } from './spellings.ts';
import { cachedToken, type Issued } from './token-cache.ts';
import { type Issuing, requestToken, tokenFailure } from './token-endpoint.ts';
import type { Values } from './values.ts';

/** For a server that does not say. If its tokens die sooner, the upstream's 401 drops them. */
export const DEFAULT_LIFETIME_SECONDS = 300;

type Spec = KindSpec<'oauth2'>;

/** How the client shows who it is in one token request. */
interface Proof {
  readonly form: Readonly<Record<string, string>>;
  readonly headers?: Readonly<Record<string, string>>;
  readonly assertion?: string;
}

interface Client {
  readonly masked: readonly string[];
  readonly prove: (now: number) => Proof | Promise<Proof>;
}

/** RFC 6749 section 2.3.1. */
function secretClient({ clientId, clientSecretIn }: Spec, secret: string): Client {
  if (clientSecretIn === 'Body') {
    return { masked: [secret], prove: () => ({ form: { client_id: clientId, client_secret: secret } }) };
  }
  const { value, masked } = basicAuthorization(formEncode(clientId), formEncode(secret));
  return { masked: [secret, ...masked], prove: () => ({ form: {}, headers: { authorization: value } }) };
}

/** RFC 7523: the JWT is the grant (section 2.1), or stands in for a client secret (section 2.2). */
function keyClient(spec: Spec, ref: SecretRef, values: Values): Client {
  const { clientId, tokenUrl, assertion: { keyId, audience = tokenUrl, subject = clientId } = {} } = spec;
  const key = assertionKey(ref, values);
  const prove = async (now: number): Promise<Proof> => {
    const claims = { iss: clientId, sub: subject, aud: audience, jti: randomUUID() };
    if (spec.grant === 'JWTBearer') {
      // Google reads the scopes from the assertion, and others from the form.
      const assertion = await key.sign({ ...claims, scope: spec.scopes?.join(' ') }, now, keyId);
      return { assertion, form: { grant_type: 'urn:ietf:params:oauth:grant-type:jwt-bearer', assertion } };
    }
    const assertion = await key.sign(claims, now, keyId);
    const type = 'urn:ietf:params:oauth:client-assertion-type:jwt-bearer';
    return { assertion, form: { client_id: clientId, client_assertion_type: type, client_assertion: assertion } };
  };
  return { masked: key.masked, prove };
}

export function oauth2(spec: Spec, values: Values, issuing: Issuing): Attacher {
  const client = spec.privateKey
    ? keyClient(spec, spec.privateKey, values)
    : secretClient(spec, values.line(spec.clientSecret as SecretRef));

  async function issue(permit: Permit): Promise<Issued | Refusal> {
    const proof = await client.prove(issuing.now());
    const form = new URLSearchParams({ grant_type: 'client_credentials', ...proof.form });
    const asked = { scope: spec.scopes?.join(' '), resource: spec.resource, audience: spec.audience };
    for (const [name, value] of Object.entries(asked)) if (value) form.set(name, value);
    const headers = { 'content-type': 'application/x-www-form-urlencoded', ...proof.headers };
    const given = await requestToken(issuing, permit, spec.tokenUrl, { headers, body: String(form) }, 'access_token');
    if (given instanceof Refusal) return given;
    const { token_type: type = 'Bearer', expires_in: expiresIn } = given.answer;
    // RFC 6749 section 7.1: a token of a type that the client does not understand must not be used.
    if (typeof type !== 'string' || type.toLowerCase() !== 'bearer') return tokenFailure('gave no Bearer token');
    // Some servers send the number as a string.
    const seconds = Number(expiresIn ?? Number.NaN);
    const added = ['authorization', `Bearer ${given.token}`];
    return {
      lifetimeMs: 1000 * (Number.isFinite(seconds) ? seconds : DEFAULT_LIFETIME_SECONDS),
      masked: proof.assertion ? [given.token, proof.assertion] : [given.token],
      headersFor: () => added,
    };
  }

  return cachedToken(issue, client.masked, issuing.now);
}
