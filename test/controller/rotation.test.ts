import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { connect, createServer } from 'node:tls';
import { found, isAged, type Lineage, MAX_CROSS_CERTIFICATES, rotate } from '../../src/controller/rotation.ts';
import { AUTHORITY_LIFETIME_MS, issueServerCertificate } from '../../src/pki/issue.ts';

async function isTrusted({ signer }: Lineage, ca: string): Promise<boolean> {
  const server = createServer(await issueServerCertificate(signer, ['127.0.0.1']), (socket) => socket.end());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const client = connect({ host: '127.0.0.1', port: (server.address() as any).port, ca });
  const trusted = await once(client, 'secureConnect').then(Boolean, () => false);
  client.destroy();
  server.close();
  return trusted;
}

test('a process that read its bundle once lives through the promised number of rotations, and no more', async () => {
  let lineage = await found(Date.now());
  const [first] = lineage.roots;
  for (let turn = 1; turn <= MAX_CROSS_CERTIFICATES + 1; turn += 1) {
    lineage = await rotate(lineage, Date.now(), 1000);
    assert.equal(await isTrusted(lineage, first), turn <= MAX_CROSS_CERTIFICATES, `rotation ${turn}`);
    assert.ok(await isTrusted(lineage, lineage.roots[0]));
  }
});

test('an authority is rotated well before it expires, and its successor is young again', async () => {
  const now = Date.now();
  const old = await found(now - AUTHORITY_LIFETIME_MS * 0.67);
  assert.equal(isAged(await found(now - AUTHORITY_LIFETIME_MS * 0.66), now), false);
  assert.equal(isAged(old, now), true);
  assert.equal(isAged(await rotate(old, now, 1000), now), false);
});
