import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { issueServerCertificate } from '../../src/pki/issue.ts';
import { credential, permission, secret } from '../support/manifests.ts';
import { type Handler, upstreamAuthority } from '../support/upstream.ts';

export const ref = (key: string, name = 'keys') => ({ name, key });

export function keyPair(type: 'rsa' | 'ec' | 'ed25519') {
  const { privateKey, publicKey } = generateKeyPairSync(type as any, { modulusLength: 2048, namedCurve: 'P-256' });
  // GitHub hands out PKCS #1.
  return { publicKey, pem: privateKey.export({ type: type === 'rsa' ? 'pkcs1' : 'pkcs8', format: 'pem' }) as string };
}

/** A permission for anything at `origins`, with the credential of the same name. */
export function grant(name: string, origins: string[], rule: object = {}) {
  const anything = {
    name: 'any',
    methods: ['*'],
    paths: ['/**'],
    query: { allow: ['*'] },
    body: { contentTypes: ['*'] },
  };
  return permission(name, { credential: name, origins, rules: [{ ...anything, ...rule }] });
}

export const naming = (name: string) => ({ headers: { 'egress-credential': name } });

/** One credential of each kind for `origins`, and the handler for `issuer`, where they get their tokens. */
export async function everyKind(origins: string[], issuer: string, rule?: object) {
  const random = (prefix = '') => prefix + randomBytes(24).toString('base64url');
  const identity = await issueServerCertificate(upstreamAuthority, ['client.example.test']);
  const values = {
    token: random('sk-'),
    password: `${random()}/+ "é"`,
    rsa: keyPair('rsa').pem,
    keyId: `AKIA${randomBytes(8).toString('hex').toUpperCase()}`,
    session: randomBytes(600).toString('base64'),
    cert: identity.cert,
    key: identity.key,
  };
  const { token, password, rsa, keyId, session, key } = values;
  const issued = random('ghs_');
  const aws = { accessKeyId: ref('keyId'), secretAccessKey: ref('token'), sessionToken: ref('session') };
  const app = { id: 1, installationId: 2, privateKey: ref('rsa'), apiUrl: issuer };
  const oauth2 = { tokenUrl: `${issuer}/token`, clientId: 'agent' };
  /** Each one's spec, and what is secret about it besides what it sends. */
  const kinds: Record<string, [spec: object, secrets: string[]]> = {
    bearer: [{ bearer: { token: ref('token') } }, [token]],
    basic: [{ basic: { username: 'agent', password: ref('password') } }, [password]],
    header: [{ header: { name: 'X-Api-Key', value: ref('token') } }, [token]],
    query: [{ query: { name: 'key', value: ref('password') } }, [password]],
    oauth2: [{ oauth2: { ...oauth2, clientSecret: ref('password') } }, [password, issued]],
    'oauth2-key': [{ oauth2: { ...oauth2, privateKey: ref('rsa') } }, [rsa.split('\n')[9], issued]],
    github: [{ github: { token: ref('token') } }, [token]],
    'github-app': [{ github: { app } }, [rsa.split('\n')[9], issued]],
    'aws-sigv4': [{ awsSigV4: { ...aws, region: 'eu-west-3', service: 's3' } }, [token, keyId, session]],
    'client-certificate': [
      { clientCertificate: { certificate: ref('cert'), privateKey: ref('key') } },
      [key.split('\n')[2]],
    ],
  };
  const manifests = Object.entries(kinds).flatMap(([name, [spec]]) => [
    credential(name, { origins, ...spec }),
    grant(name, origins, rule),
  ]);
  const issue: Handler = (_request, response) => {
    const expiresAt = new Date(Date.now() + 3_600_000);
    response.end(JSON.stringify({ access_token: issued, expires_in: 3600, token: issued, expires_at: expiresAt }));
  };
  return { kinds, values, issued, issue, manifests: [secret('keys', values), ...manifests] };
}
