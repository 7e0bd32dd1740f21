import type { CredentialSpec, SecretRef } from '../api/credential.ts';
import { Refusal } from '../api/refusal.ts';
import { githubApiUrl, type KindSpec } from '../policy/credential-kinds.ts';
import type { Permit } from '../policy/permit.ts';
import { assertionKey } from './assertion.ts';
import { type Attacher, withHeaders } from './attached.ts';
import { basicAuthorization } from './basic.ts';
import { Secrets } from './secrets.ts';
import { cachedToken, type Issued } from './token-cache.ts';
import { type Issuing, requestToken, tokenFailure } from './token-endpoint.ts';
import { Unusable, type Values } from './values.ts';

/** Smart HTTP and LFS, which take only Basic. */
const GIT_PATH = /\/(?:info\/refs$|git-(?:upload|receive)-pack$|info\/lfs\/)/;

function bothForms(token: string): Omit<Issued, 'lifetimeMs'> {
  const { value, masked } = basicAuthorization('x-access-token', token);
  const git = ['authorization', value];
  const api = ['authorization', `Bearer ${token}`];
  return { masked, headersFor: ({ action }) => (GIT_PATH.test(action.path) ? git : api) };
}

function installation(
  { id, installationId, privateKey, repositories, permissions }: NonNullable<KindSpec<'github'>['app']>,
  apiUrl: string,
  values: Values,
  issuing: Issuing,
): Attacher {
  const key = assertionKey(privateKey, values);
  if (key.algorithm !== 'RS256') throw new Unusable(privateKey, "must be the App's RSA key");
  const url = `${apiUrl}/app/installations/${installationId}/access_tokens`;
  const body = JSON.stringify({ repositories, permissions });

  async function issue(permit: Permit): Promise<Issued | Refusal> {
    const askedAt = issuing.now();
    const jwt = await key.sign({ iss: String(id) }, askedAt);
    const headers = {
      accept: 'application/vnd.github+json',
      authorization: `Bearer ${jwt}`,
      'content-type': 'application/json',
    };
    const given = await requestToken(issuing, permit, url, { headers, body }, 'token');
    if (given instanceof Refusal) return given;
    const expiresAt = Date.parse(String(given.answer.expires_at));
    if (Number.isNaN(expiresAt)) return tokenFailure('gave no time in "expires_at"');
    const { masked, headersFor } = bothForms(given.token);
    return { lifetimeMs: expiresAt - askedAt, masked: [...masked, jwt], headersFor };
  }

  return cachedToken(issue, key.masked, issuing.now);
}

export function github(spec: CredentialSpec, values: Values, issuing: Issuing): Attacher {
  const { app, token } = spec.github ?? {};
  if (app) return installation(app, githubApiUrl(spec) as string, values, issuing);
  const { masked, headersFor } = bothForms(values.headerValue(token as SecretRef));
  const secrets = Secrets.of(masked);
  return (permit, body, length) => ({ outgoing: withHeaders(permit, headersFor(permit), body, length), secrets });
}
