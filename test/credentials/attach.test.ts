import assert from 'node:assert/strict';
import type { TLSSocket } from 'node:tls';
import { after, test } from 'node:test';
import { MAX_SECRET_LENGTH } from '../../src/credentials/values.ts';
import { issueServerCertificate } from '../../src/pki/issue.ts';
import { openRequest, request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, credential, permission, secret } from '../support/manifests.ts';
import { startUpstream, upstreamAuthority } from '../support/upstream.ts';
import { grant, keyPair, naming, ref } from './kinds.ts';

const tls = { requestCert: true, rejectUnauthorized: false, ca: upstreamAuthority.cert, maxHeaderSize: 65_536 };
const [upstream, h2] = await Promise.all([startUpstream({ tls }), startUpstream({ tls, protocol: 'h2' })]);
const origins = [upstream.origin, h2.origin];
const [one, two] = await Promise.all(
  ['one.test', 'two.test'].map((name) => issueServerCertificate(upstreamAuthority, [name])),
);

const values = {
  token: 'CANARY-token\r\n',
  odd: 'CANARY é&=+/',
  lines: 'CANARY\r\nx-injected: 1',
  spaced: 'CANARY ',
  colon: 'CANARY:x',
  empty: '\n',
  longest: 'x'.repeat(MAX_SECRET_LENGTH),
  long: 'x'.repeat(MAX_SECRET_LENGTH + 1),
  ec: keyPair('ec').pem,
  oneCert: one.cert,
  oneKey: one.key,
  twoCert: two.cert,
  twoKey: two.key,
};
const certificate = (cert: string, key: string) => ({
  clientCertificate: { certificate: ref(cert), privateKey: ref(key) },
});
const sound = {
  longest: { bearer: { token: ref('longest') } },
  bearer: { bearer: { token: ref('token') } },
  basic: { basic: { username: 'zoé', password: ref('odd') } },
  'key-as-user': { basic: { usernameFrom: ref('token'), password: ref('empty') } },
  header: { header: { name: 'X-Api-Key', prefix: 'Key ', value: ref('token') } },
  query: { query: { name: 'api key', value: ref('odd') } },
  one: certificate('oneCert', 'oneKey'),
  two: certificate('twoCert', 'twoKey'),
};
const unusable = {
  long: { bearer: { token: ref('long') } },
  lines: { bearer: { token: ref('lines') } },
  accent: { header: { name: 'X-Api-Key', value: ref('odd') } },
  spaced: { github: { token: ref('spaced') } },
  empty: { query: { name: 'key', value: ref('empty') } },
  colon: { basic: { usernameFrom: ref('colon'), password: ref('token') } },
  'no-key': { bearer: { token: ref('absent') } },
  'no-secret': { bearer: { token: ref('token', 'absent') } },
  'no-pem': { oauth2: { tokenUrl: `${upstream.origin}/token`, clientId: 'agent', privateKey: ref('token') } },
  'no-rsa': { github: { app: { id: 1, installationId: 1, privateKey: ref('ec') } } },
  'no-certificate': certificate('token', 'oneKey'),
  'other-key': certificate('oneCert', 'twoKey'),
};
const manifests = [
  secret('keys', values),
  permission('open', { origins, rules: [{ name: 'open', methods: ['GET'], paths: ['/open'] }] }),
  ...Object.entries({ ...sound, ...unusable }).flatMap(([name, spec]) => [
    credential(name, { origins, ...spec }),
    grant(name, origins),
  ]),
];
const gateway = await startGateway({ manifests });
after(() => Promise.all([gateway, upstream, h2].map((each) => each.stop())));

async function received(name: string, target = '/') {
  assert.equal((await request(gateway, upstream.origin + target, naming(name))).status, 200);
  return upstream.take()[0];
}

test('each simple kind writes its secret where it says, without the trailing newline', async () => {
  const base64 = (text: string) => Buffer.from(text).toString('base64');
  assert.equal((await received('bearer')).headers.authorization, 'Bearer CANARY-token');
  assert.equal((await received('basic')).headers.authorization, `Basic ${base64('zoé:CANARY é&=+/')}`);
  assert.equal((await received('key-as-user')).headers.authorization, `Basic ${base64('CANARY-token:')}`);
  assert.equal((await received('header')).headers['x-api-key'], 'Key CANARY-token');
  assert.equal((await received('longest')).headers.authorization, `Bearer ${values.longest}`);
  const parameter = 'api%20key=CANARY%20%C3%A9%26%3D%2B%2F';
  assert.equal((await received('query', '/a')).url, `/a?${parameter}`);
  assert.equal((await received('query', '/a?')).url, `/a?${parameter}`);
  assert.equal((await received('query', '/a?q=%7e?')).url, `/a?q=%7e?&${parameter}`);
});

test('a value that cannot be used sends nothing, and is never quoted', async () => {
  for (const name of Object.keys(unusable)) {
    const { reason, text, json } = await request(gateway, upstream.origin, naming(name));
    assert.deepEqual([reason, json().sent], ['credential-unavailable', false], name);
    assert.doesNotMatch(text, /CANARY|BEGIN/);
  }
  assert.deepEqual(upstream.take(), []);
  assert.doesNotMatch(gateway.output(), /CANARY/);
});

test("a client certificate is offered on its own credential's connections only", async () => {
  const expected = Object.entries({ one: 'DNS:one.test', bearer: 'none', two: 'DNS:two.test', '': 'none' });
  for (const server of [upstream, h2]) {
    server.handler = ({ socket }, response) => {
      // Closing some connections makes later ones resume a TLS session, which carries its certificate over.
      if (server === upstream && server.requests.length % 3 === 0) response.setHeader('connection', 'close');
      response.end((socket as TLSSocket).getPeerCertificate().subjectaltname ?? 'none');
    };
    const call = async ([name, offered]: string[]) =>
      assert.equal((await request(gateway, `${server.origin}/open`, name ? naming(name) : {})).text, offered);
    const calls = [...expected, ...expected, ...expected];
    for (const each of calls) await call(each);
    await Promise.all(calls.map(call));
    server.take();
  }
});

test('a rotated Secret is used at once, and a deleted one ends its open streams', async () => {
  const [first, spec] = bearer('rotated', 'first-token', origins);
  const rest = [spec, grant('rotated', origins)];
  upstream.handler = ({ url }, response) => (url === '/stream' ? response.write('.') : response.end());
  await gateway.apply([first, ...rest]);
  assert.equal((await received('rotated')).headers.authorization, 'Bearer first-token');
  await gateway.apply([secret('rotated', { token: 'second-token' }), ...rest]);
  assert.equal((await received('rotated')).headers.authorization, 'Bearer second-token');
  const stream = await openRequest(gateway, `${upstream.origin}/stream`, naming('rotated'));
  const broken = assert.rejects(stream.toArray(), { code: 'ECONNRESET' });
  await gateway.apply(rest);
  await broken;
});
