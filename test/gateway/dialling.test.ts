// Real private, public and metadata addresses, with a dialler that only notes where it was sent.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { Gateway } from '../../src/gateway/gateway.ts';
import { createAuthority } from '../../src/pki/issue.ts';
import { compile } from '../../src/policy/compiler.ts';
import { OwnListeners } from '../../src/upstream/own-listeners.ts';
import { grant } from '../policy/judging.ts';
import { request } from '../support/client.ts';
import { bearer, credential } from '../support/manifests.ts';

const token = { name: 'key', key: 'token' };
const snapshot = compile([
  grant('web', {}, { origins: ['https://*', 'http://*'] }),
  grant('inside', {}, { origins: ['https://inside.test'], networks: ['10.0.0.0/8', '169.254.0.0/16'] }),
  ...bearer('key', 'x', ['http://clear.test']),
  grant('clear', {}, { origins: ['http://clear.test'], credential: 'key' }),
  credential('oauth', {
    origins: ['https://api.test'],
    oauth2: { tokenUrl: 'https://login.test/token', clientId: 'id', clientSecret: token },
  }),
  grant('oauth', {}, { origins: ['https://api.test'], credential: 'oauth' }),
]);
const authority = await createAuthority();
const who = { agent: localAgent('default/default'), proven: true };
const secret = new Map([['token', 'x']]);
const dialled = [];
let names = {};
const gateway = new Gateway({
  source: { current: () => snapshot, onChange() {}, ageMs: () => 0, identify: () => who, read: () => secret },
  authority: { current: () => authority },
  recorder: { decided: async () => undefined, finished() {} },
  upstream: {
    names: async (host) => ({ addresses: names[host], ttlSeconds: 0 }),
    dial: async (address) => Promise.reject(new Error(`${dialled.push(address)}`)),
    extraRoots: [],
    own: new OwnListeners([]),
    ceilings: {},
  },
  memoryBudgetBytes: 2 ** 26,
  maxPolicyAgeMs: 1000,
  observeNetworks: [],
  log: console,
});
await once(gateway.door.server.listen(0, '127.0.0.1'), 'listening');
const proxy = { proxy: `127.0.0.1:${gateway.door.server.address().port}`, ca: authority.cert };
after(() => gateway.drain(0, 0));

async function attempt(url, answers = {}, credentialName = '') {
  names = answers;
  const { reason } = await request(proxy, url, {
    headers: credentialName ? { 'egress-credential': credentialName } : {},
  });
  return [reason, ...dialled.splice(0)];
}

test('only vetted addresses are dialled, each of them once, IPv4 first', async () => {
  assert.deepEqual(await attempt('https://a.test/', { 'a.test': ['2606:4700::1', '1.1.1.1'] }), [
    'connect-failed',
    '1.1.1.1',
    '2606:4700::1',
  ]);
  assert.deepEqual(await attempt('https://inside.test/', { 'inside.test': ['10.0.0.5'] }), [
    'connect-failed',
    '10.0.0.5',
  ]);
});

test('nothing is dialled if any address is closed to the permission', async () => {
  for (const address of ['10.0.0.5', '169.254.169.254', '::ffff:a00:5', '64:ff9b::a9fe:a9fe']) {
    assert.deepEqual(await attempt('https://a.test/', { 'a.test': ['1.1.1.1', address] }), ['address-not-allowed']);
  }
  assert.deepEqual(await attempt('https://inside.test/', { 'inside.test': ['169.254.169.254'] }), [
    'address-not-allowed',
  ]);
  for (const host of ['169.254.169.254', '[fd00:ec2::254]', '10.0.0.5'])
    assert.deepEqual(await attempt(`http://${host}/`), ['address-not-allowed']);
});

test('a secret is not sent in clear to a public address', async () => {
  assert.deepEqual(await attempt('http://clear.test/', { 'clear.test': ['1.1.1.1'] }, 'key'), ['insecure-transport']);
  assert.deepEqual(await attempt('http://clear.test/', { 'clear.test': ['1.1.1.1'] }), ['connect-failed', '1.1.1.1']);
});

test('a token endpoint is vetted like any destination', async () => {
  const at = (address) => attempt('https://api.test/', { 'api.test': ['1.1.1.1'], 'login.test': [address] }, 'oauth');
  assert.deepEqual(await at('169.254.169.254'), ['address-not-allowed']);
  assert.deepEqual(await at('10.0.0.5'), ['address-not-allowed']);
  assert.deepEqual(await at('1.0.0.1'), ['token-request-failed', '1.0.0.1']);
});
