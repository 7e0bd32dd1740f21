import assert from 'node:assert/strict';
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { authorityDefect } from '../../src/pki/authority.ts';
import {
  AUTHORITY_LIFETIME_MS,
  BACKDATE_MS,
  createAuthority,
  crossSign,
  issueServerCertificate,
  LEAF_LIFETIME_MS,
} from '../../src/pki/issue.ts';
import { run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { openssl, strictVerdict } from './verify.ts';

const HOST = 'api.example.test';
const authority = await createAuthority();

const HOSTS = {
  'a plain name': HOST,
  'one label': 'mirror',
  'a name of 64 characters': `${'a'.repeat(59)}.test`,
  'a name of 65 characters': `${'a'.repeat(60)}.test`,
  'the longest name': `${'a'.repeat(63)}.${'b'.repeat(63)}.${'c'.repeat(63)}.${'d'.repeat(56)}.test`,
  underscores: '_acme.my_bucket.example.test',
  'hyphens at the ends of labels': 'a-.-b.example.test',
  'leading digits': '1.2.3.4.example.test',
  'A-labels': 'xn--bcher-kva.example.test',
  IPv4: '192.0.2.1',
  IPv6: '2001:db8::1',
  'IPv6 that ends in zeros': '2001:db8::',
  'IPv6 loopback': '::1',
  'IPv4 mapped into IPv6': '::ffff:c000:201',
};

for (const [kind, host] of Object.entries(HOSTS)) {
  test(`a leaf for ${kind} passes strict verification, for that host alone`, async () => {
    const { cert } = await issueServerCertificate(authority, [host]);
    assert.equal(await strictVerdict(cert, authority.cert, host), 'OK');
    assert.match(await strictVerdict(cert, authority.cert, 'other.example.test'), /hostname mismatch/i);
  });
}

test('one leaf can carry several hosts', async () => {
  const { cert } = await issueServerCertificate(authority, [HOST, '192.0.2.1']);
  assert.equal(new X509Certificate(cert).subjectAltName, `DNS:${HOST}, IP Address:192.0.2.1`);
});

test('serial numbers are positive, at most 20 bytes, and never repeat', async () => {
  const leaves = await Promise.all(Array.from({ length: 64 }, () => issueServerCertificate(authority, [HOST])));
  const serials = [authority, ...leaves].map(({ cert }) => new X509Certificate(cert).serialNumber);
  assert.equal(new Set(serials).size, serials.length);
  for (const serial of serials) assert.match(serial, /^[0-7][0-9A-F]{15,39}$/);
});

test('a leaf starts in the past, is short-lived, and cannot sign', async () => {
  const now = Date.parse('2030-01-01T00:00:00Z');
  const { cert, key } = await issueServerCertificate(await createAuthority(now), [HOST], { now });
  const leaf = new X509Certificate(cert);
  assert.equal(leaf.validFromDate.getTime(), now - BACKDATE_MS);
  assert.equal(leaf.validToDate.getTime(), now + LEAF_LIFETIME_MS);
  assert.equal(leaf.publicKey.asymmetricKeyDetails.namedCurve, 'prime256v1');
  assert.equal(authorityDefect({ cert, key }, now), 'the certificate is not that of a CA');
});

test('a leaf never outlives its authority, and an expired authority signs nothing', async () => {
  const end = new X509Certificate(authority.cert).validToDate.getTime();
  assert.equal((await issueServerCertificate(authority, [HOST], { now: end - 1000 })).notAfter, end);
  await assert.rejects(issueServerCertificate(authority, [HOST], { now: end }), /the CA expired on/);
});

test('two authorities differ in name, and neither verifies the leaves of the other', async () => {
  const other = await createAuthority();
  assert.notEqual(new X509Certificate(other.cert).subject, new X509Certificate(authority.cert).subject);
  const { cert } = await issueServerCertificate(other, [HOST]);
  assert.match(await strictVerdict(cert, authority.cert, HOST), /self.signed certificate in certificate chain/);
});

test('leaves of a cross-signed authority verify under the old root, the new one, and both', async () => {
  const next = await createAuthority();
  const crossed = await crossSign(next, authority);
  assert.equal(authorityDefect(crossed, Date.now()), undefined);
  const { cert } = await issueServerCertificate(crossed, [HOST]);
  for (const roots of [authority.cert, next.cert, authority.cert + next.cert]) {
    assert.equal(await strictVerdict(cert, roots, HOST), 'OK');
  }
  assert.match(await strictVerdict(cert, (await createAuthority()).cert, HOST), /unable to get local issuer/);
});

for (const newKey of [['rsa:2048'], ['ec', '-pkeyopt', 'ec_paramgen_curve:P-384']]) {
  test(`an operator's own authority signs too: ${newKey.at(-1)}, with a key identifier of its own`, async () => {
    const cwd = scratchDir();
    const extensions = [
      'keyUsage=critical,keyCertSign',
      'subjectKeyIdentifier=0102030405',
      'authorityKeyIdentifier=none',
    ];
    const request = ['req', '-x509', '-nodes', '-subj', '/O=Société, Inc./CN=own', '-utf8', '-newkey', ...newKey];
    const files = ['-keyout', 'key', '-out', 'cert'];
    await run(openssl, [...request, ...extensions.flatMap((line) => ['-addext', line]), ...files], { cwd });
    const own = { cert: readFileSync(join(cwd, 'cert'), 'utf8'), key: readFileSync(join(cwd, 'key'), 'utf8') };
    assert.equal(authorityDefect(own, Date.now()), undefined);
    assert.equal(await strictVerdict((await issueServerCertificate(own, [HOST])).cert, own.cert, HOST), 'OK');
  });
}

test('an unusable authority is told from a sound one', async () => {
  const now = Date.now();
  assert.equal(authorityDefect(authority, now), undefined);
  assert.match(authorityDefect({ ...authority, cert: 'text' }, now), /certificate is not in PEM/);
  assert.match(authorityDefect({ ...authority, key: '' }, now), /key is not an unencrypted private key/);
  assert.match(authorityDefect({ ...authority, key: (await createAuthority()).key }, now), /does not belong/);
  assert.match(authorityDefect(authority, now + AUTHORITY_LIFETIME_MS), /expired on/);
});
