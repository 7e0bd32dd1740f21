import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Certificates, MAX_CACHED_CERTIFICATES } from '../../src/gateway/certificates.ts';
import { createAuthority, LEAF_LIFETIME_MS } from '../../src/pki/issue.ts';
import { handshake } from './verify.ts';

const HOST = 'api.example.test';
const authority = await createAuthority();
const fixed = { current: () => authority };

test('connections that wait for one host share one certificate, which is then cached', async () => {
  const certificates = new Certificates(fixed);
  assert.equal(certificates.cached(HOST), undefined);
  const contexts = await Promise.all(Array.from({ length: 20 }, () => certificates.issue(HOST)));
  assert.equal(new Set(contexts).size, 1);
  assert.equal(certificates.cached(HOST), contexts[0]);
  assert.equal(await certificates.issue(HOST), contexts[0]);
  assert.equal((await handshake(contexts[0], authority.cert, HOST)).subjectAltName, `DNS:${HOST}`);
  await assert.rejects(handshake(contexts[0], authority.cert, 'other.test'), { code: 'ERR_TLS_CERT_ALTNAME_INVALID' });
});

test('a certificate is replaced halfway through its life, and when the clock is set back', async () => {
  const start = Date.now();
  let now = start;
  const certificates = new Certificates(fixed, () => now);
  const first = await certificates.issue(HOST);
  now = start + LEAF_LIFETIME_MS / 2 - 1;
  assert.equal(certificates.cached(HOST), first);
  now += 1;
  assert.equal(certificates.cached(HOST), undefined);
  assert.notEqual(await certificates.issue(HOST), first);
  now = start;
  assert.equal(certificates.cached(HOST), undefined);
  await handshake(await certificates.issue(HOST), authority.cert, HOST);
});

test('a new authority replaces every certificate, even one that was being signed at that moment', async () => {
  const next = await createAuthority();
  let current = authority;
  const certificates = new Certificates({ current: () => current });
  await certificates.issue('early.test');
  const signing = certificates.issue(HOST);
  current = next;
  await signing;
  assert.equal(certificates.cached('early.test'), undefined);
  assert.equal(certificates.cached(HOST), undefined);
  await handshake(await certificates.issue(HOST), next.cert, HOST);
});

test('without an authority nothing is issued, and a failure is not remembered', async () => {
  let current;
  let now = Date.parse('2100-01-01');
  const certificates = new Certificates({ current: () => current }, () => now);
  await assert.rejects(certificates.issue(HOST), /no CA yet/);
  current = authority;
  await assert.rejects(certificates.issue(HOST), /the CA expired/);
  now = Date.now();
  await handshake(await certificates.issue(HOST), authority.cert, HOST);
});

test('the cache is bounded, and gives up the host that was used longest ago', async () => {
  const certificates = new Certificates(fixed);
  for (let index = 0; index < MAX_CACHED_CERTIFICATES; index += 1) await certificates.issue(`host-${index}.test`);
  assert.ok(certificates.cached('host-0.test'));
  await certificates.issue('one-more.test');
  assert.ok(certificates.cached('host-0.test'));
  assert.equal(certificates.cached('host-1.test'), undefined);
});
