import assert from 'node:assert/strict';
import { createPrivateKey } from 'node:crypto';
import { after, test } from 'node:test';
import { decodeJwt, jwtVerify } from 'jose';
import Provider from 'oidc-provider';
import { http2Session, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { credential, secret } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { grant, keyPair, naming, ref } from './kinds.ts';

const [api, other, login, granter] = await Promise.all([
  startUpstream({ protocol: 'h2' }),
  startUpstream({ host: 'other.example.test' }),
  startUpstream({ host: 'login.example.test' }),
  startUpstream({ host: 'login.example.test' }),
]);
const signing = keyPair('rsa');
const keys = { rsa: signing, ec: keyPair('ec'), ed: keyPair('ed25519') };
const CLIENT_SECRET = 'CANARY s3cret:+%/&';

const client = (id: string, more: object) => ({
  client_id: id,
  grant_types: ['client_credentials'],
  redirect_uris: [],
  response_types: [],
  ...more,
});
let lifetime = 600;
let issued: string[] = [];
const provider = new Provider(login.origin, {
  jwks: { keys: [createPrivateKey(signing.pem).export({ format: 'jwk' })] },
  clients: [
    client('with:secret', { client_secret: CLIENT_SECRET }),
    client('in-body', { client_secret: CLIENT_SECRET, token_endpoint_auth_method: 'client_secret_post' }),
    ...Object.entries(keys).map(([name, { publicKey }]) =>
      client(name, {
        token_endpoint_auth_method: 'private_key_jwt',
        jwks: { keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'first' }] },
      }),
    ),
  ],
  ttl: { ClientCredentials: () => lifetime },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: {
      getResourceServerInfo: (_context, audience) => ({ audience, scope: 'read write', accessTokenFormat: 'jwt' }),
    },
  },
});
provider.on('grant.success', ({ body }) => issued.push(body.access_token));
login.server.removeAllListeners('request').on('request', provider.callback());

api.handler = async ({ headers, url }, response) => {
  const token = headers.authorization?.slice('Bearer '.length) ?? '';
  const verified = await jwtVerify(token, signing.publicKey, { audience: api.origin }).catch(() => undefined);
  response.writeHead(verified && url !== '/revoked' ? 200 : 401).end(JSON.stringify(verified?.payload));
};

const common = { tokenUrl: `${login.origin}/token`, resource: api.origin, scopes: ['read', 'write'] };
const withSecret = { ...common, clientId: 'with:secret', clientSecret: ref('secret') };
const withKey = (name: string) => ({ ...common, clientId: name, privateKey: ref(name), assertion: { keyId: 'first' } });
const specs = {
  secret: withSecret,
  brief: withSecret,
  wrong: { ...withSecret, clientSecret: ref('wrong') },
  'in-body': { ...withSecret, clientId: 'in-body', clientSecretIn: 'Body' },
  rsa: withKey('rsa'),
  ec: withKey('ec'),
  ed: withKey('ed'),
  granted: {
    ...withKey('ec'),
    tokenUrl: `${granter.origin}/token`,
    grant: 'JWTBearer',
    audience: 'billing',
    assertion: { keyId: 'first', subject: 'zoe@example.test', audience: 'https://login.example.test' },
  },
  moved: { ...withSecret, tokenUrl: `${granter.origin}/moved` },
  barred: { ...withSecret, tokenUrl: 'https://barred.example.test/token' },
};
const gateway = await startGateway({
  manifests: [
    secret('keys', {
      secret: CLIENT_SECRET,
      wrong: 'CANARY-wrong',
      rsa: keys.rsa.pem,
      ec: keys.ec.pem,
      ed: keys.ed.pem,
    }),
    ...Object.entries(specs).flatMap(([name, oauth2]) => {
      const permitted = grant(name, [api.origin, other.origin]);
      if (name === 'barred') permitted.spec.networks = ['127.0.0.1/32'];
      return [credential(name, { origins: [api.origin], oauth2 }), permitted];
    }),
  ],
});
after(() => Promise.all([gateway, api, other, login, granter].map((each) => each.stop())));

const call = (name: string, path = '/') => request(gateway, api.origin + path, naming(name));

for (const name of ['secret', 'in-body', 'rsa', 'ec', 'ed'] as const) {
  test(`oidc-provider issues one token, bound to the audience (${name})`, async () => {
    issued = [];
    for (const { status, text } of [await call(name), await call(name)]) {
      assert.equal(status, 200, text);
      const { aud, scope, client_id } = JSON.parse(text);
      assert.deepEqual([aud, scope, client_id], [api.origin, 'read write', specs[name].clientId]);
    }
    assert.equal(issued.length, 1);
  });
}

test('500 concurrent calls across an expiry make one token request and no failure', async () => {
  const session = await http2Session(gateway, api.origin);
  const status = () =>
    new Promise((resolve, reject) => {
      const stream = session.request({ ':path': '/', ...naming('brief').headers });
      stream
        .on('response', (headers) => resolve(headers[':status']))
        .on('error', reject)
        .resume();
    });
  [lifetime, issued] = [2, []];
  await status();
  lifetime = 600;
  const [first] = issued.splice(0);
  await eventually(() => Date.now() >= decodeJwt(first).exp! * 1000);
  const statuses = await Promise.all(Array.from({ length: 500 }, status));
  session.destroy();
  assert.deepEqual([new Set(statuses), issued.length], [new Set([200]), 1]);
});

test("an upstream's 401 is returned as it is, the call is not repeated, and the next one has a new token", async () => {
  await call('secret');
  api.take();
  issued = [];
  const { status, reason } = await call('secret', '/revoked');
  assert.deepEqual([status, reason, api.take().length, issued.length], [401, undefined, 1, 0]);
  assert.equal((await call('secret')).status, 200);
  assert.equal(api.take()[0].headers.authorization, `Bearer ${issued[0]}`);
});

test('the JWT bearer grant sends an assertion about its subject', async () => {
  granter.handler = (_request, response) => response.end('{"access_token":"granted-token","token_type":"Bearer"}');
  await call('granted');
  const { assertion, ...form } = Object.fromEntries(new URLSearchParams(String(granter.take()[0].body)));
  const grantType = 'urn:ietf:params:oauth:grant-type:jwt-bearer';
  assert.deepEqual(form, { grant_type: grantType, scope: 'read write', resource: api.origin, audience: 'billing' });
  const expected = { issuer: 'ec', subject: 'zoe@example.test', audience: 'https://login.example.test' };
  const { payload, protectedHeader } = await jwtVerify(assertion, keys.ec.publicKey, expected);
  assert.deepEqual([payload.scope, protectedHeader.kid], ['read write', 'first']);
  assert.equal(api.take()[0].headers.authorization, 'Bearer granted-token');
});

test('without a token nothing is sent, and no secret or token goes anywhere else', async () => {
  granter.handler = (_request, response) => response.writeHead(307, { location: other.origin }).end('CANARY');
  gateway.dns.set('barred.example.test', ['127.0.0.2']);
  for (const [name, expected] of Object.entries({
    wrong: 'token-request-failed',
    moved: 'token-request-failed',
    barred: 'address-not-allowed',
  })) {
    const { reason, text, json } = await call(name);
    assert.deepEqual([reason, json().sent], [expected, false]);
    assert.doesNotMatch(text, /CANARY|invalid_client/);
  }
  assert.equal((await request(gateway, other.origin, naming('secret'))).status, 403);
  assert.deepEqual([api.take(), other.take()], [[], []]);
  assert.doesNotMatch(gateway.output(), /CANARY|invalid_client/);
});
