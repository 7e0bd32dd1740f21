// Run by test/slow/audit-full-disk.test.ts, inside a mount namespace.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test, type TestContext } from 'node:test';
import { listSegments, segmentName } from '../../src/audit/log/format.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { scratchDir } from '../support/scratch.ts';
import { startUpstream } from '../support/upstream.ts';
import { folderOf, metric, NAMED, sealedIn, startSealed, trackerPolicy } from './gateways.ts';
import { facts, headsIn, openTestAudit } from './logs.ts';

const DISK_BYTES = 2 ** 20;

function smallDisk(t: TestContext) {
  const disk = scratchDir();
  execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', disk]);
  t.after(() => execFileSync('umount', ['--lazy', disk]));
  const ballast = join(disk, 'ballast');
  return {
    stateDir: join(disk, 'state'),
    fill: () => assert.throws(() => writeFileSync(ballast, Buffer.alloc(DISK_BYTES)), { code: 'ENOSPC' }),
    free: () => rmSync(ballast),
  };
}

for (const restart of [false, true]) {
  test(`with a full disk nothing is sent${restart ? ', even after a restart' : ''}, and with room service resumes`, async (t) => {
    const { stateDir, fill, free } = smallDisk(t);
    const upstream = await startUpstream();
    t.after(() => upstream.stop());
    const options = { manifests: trackerPolicy(upstream.origin), stateDir };
    let gateway = await startSealed(options);
    t.after(() => gateway.stop());
    let made = 0;
    const call = (method = 'GET') => request(gateway, `${upstream.origin}/ok/${made++}`, { method, headers: NAMED });
    const heads = headsIn(gateway.events);

    fill();
    // The segment's last page still has a little room.
    await eventually(async () => (await call()).status === 503);
    if (restart) {
      await gateway.stop();
      gateway = await startSealed(options);
    }
    await eventually(
      async () => (await call()).status === 503 && (await metric(gateway, 'egress_warden_audit_backlog_bytes')) > 4096,
    );
    const before = upstream.requests.length;
    for (const method of ['GET', 'POST']) {
      const { status, reason, json } = await call(method);
      assert.deepEqual([status, reason, json().sent], [503, 'audit-unavailable', false]);
    }
    assert.equal(upstream.requests.length, before);
    assert.equal(await metric(gateway, 'egress_warden_audit_up'), 0);
    assert.ok(gateway.log.some(({ error }) => /ENOSPC/.test(error)));

    free();
    assert.deepEqual([(await call()).status, (await call('POST')).status], [200, 200]);
    assert.equal(await metric(gateway, 'egress_warden_audit_up'), 1);
    await gateway.stop('SIGTERM');
    verifyLog(folderOf(gateway), [...heads, ...headsIn(gateway.events)]);
    const sealed = await sealedIn(gateway);
    assert.deepEqual(
      sealed.flatMap(({ decided, path }): string[] => (decided ? [path] : [])).sort(),
      upstream.requests.map(({ url }) => url).sort(),
    );
    assert.ok(sealed.some(({ event, lost }) => event === 'outage' && lost === 0));
    if (!restart) assert.equal(sealed.filter(({ outcome }) => outcome).length, made);
  });
}

test('retention makes room on a disk that is full to the last byte', async (t) => {
  const { stateDir, fill } = smallDisk(t);
  const { audit, call, folder, heads } = await openTestAudit({
    stateDir,
    segmentBytes: 100_000,
    retentionMs: 3_600_000,
  });
  await call({ path: `/${'x'.repeat(100_000)}` });
  await audit.checkpoint();
  fill();
  // Checkpoints are the smallest frames, so afterwards not even a marker fits.
  assert.throws(() => {
    for (let made = 0; made < 1000; made++) audit.sealed.writer.checkpoint();
  }, /ENOSPC/);
  assert.equal((await audit.decided(facts(), false))?.reason, 'audit-unavailable');
  utimesSync(join(folder, segmentName(1)), 0, 0);
  await audit.checkpoint();
  await call();
  await audit.close();
  assert.deepEqual(listSegments(folder), [2]);
  assert.equal(verifyLog(folder, heads().slice(-1)).prunedRecords, 2);
});
