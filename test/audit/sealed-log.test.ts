import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { recipientSource } from '../../src/audit/keys.ts';
import { FRAME, listSegments, segmentName } from '../../src/audit/log/format.ts';
import { isoTime } from '../../src/audit/records.ts';
import { REFUSAL_BURST_LENGTH, REFUSAL_LENGTH_PER_SECOND, RefusalBudget } from '../../src/audit/refusal-budget.ts';
import { DATA_KEY_AGE_MS } from '../../src/audit/sealed-log.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { scratchDir } from '../support/scratch.ts';
import {
  COMPLETED,
  dissect,
  entriesIn,
  facts,
  keyPair,
  memoryLog,
  openTestAudit,
  recipient,
  REFUSED,
  writeLog,
} from './logs.ts';

const framesOf = (folder: string, type: number) =>
  dissect(folder).flatMap(({ frames }) => frames.filter((frame) => frame[8] === type));

/** The state folder as a kill would leave it: one call finished and signed, and one only decided. */
async function crashed() {
  const { audit, call, stateDir: live } = await openTestAudit();
  await call();
  await audit.checkpoint();
  await audit.decided(facts({ path: '/open' }), true);
  const stateDir = scratchDir();
  cpSync(live, stateDir, { recursive: true });
  await audit.close();
  return { stateDir, folder: join(stateDir, 'audit'), file: join(stateDir, 'audit', segmentName(1)) };
}

test('the log holds what events must not, and shows none of it in the clear', async () => {
  const { audit, folder, events } = await openTestAudit();
  const token = '3f9c2ab7e1d04c58a6b1ffee';
  const call = facts({ path: '/v2/issues/"é\n', evidence: { '/amount': 4200 }, queryNames: ['page', token] });
  await audit.decided(call, true);
  Object.assign(call, { address: '192.0.2.11', digest: 'sha256:late', observed: 'redirect-denied' });
  audit.finished(call, { ...COMPLETED, detail: 'a private detail' });
  await audit.close();

  const event = events.find(({ callId }) => callId === call.callId);
  assert.deepEqual(
    [event.path, event.queryNames, event.evidence, event.detail],
    ['/v2/issues/**', ['page', '{id}'], undefined, undefined],
  );
  const sealed = { path: call.path, route: call.route, queryNames: call.queryNames, evidence: call.evidence };
  assert.deepEqual(await entriesIn(folder), [{ ...event, ...sealed, detail: 'a private detail', decided: true }]);
  assert.deepEqual([event.address, event.digest, event.observed], ['192.0.2.11', 'sha256:late', 'redirect-denied']);
  assert.doesNotMatch(dissect(folder)[0].bytes.toString('latin1'), /example|issues|triage|agents|tracker|amount/);
});

test('decisions of one turn share one frame and one promise, and are in the file when it resolves', async () => {
  const { audit, folder } = await openTestAudit();
  const promises = Array.from({ length: 20 }, () => audit.decided(facts(), false));
  assert.equal(new Set(promises).size, 1);
  await promises[0];
  assert.deepEqual([verifyLog(folder).records, framesOf(folder, FRAME.batch).length], [20, 1]);
  await audit.close();
});

test('only a durable decision waits for the disk, and it is refused if the sync fails', async (t) => {
  const { audit } = await openTestAudit();
  const sync = t.mock.method(audit.sealed.writer, 'sync', () => Promise.reject(new Error('EIO')));
  const [plain, durable] = await Promise.all([audit.decided(facts(), false), audit.decided(facts(), true)]);
  assert.deepEqual([plain, durable?.reason], [undefined, 'audit-unavailable']);
  sync.mock.restore();
  assert.equal(await audit.decided(facts(), true), undefined);
  await audit.close();
});

test('a call that ends while its decision waits is still one call', async () => {
  const { audit, folder } = await openTestAudit();
  const call = facts();
  void audit.decided(call, false);
  audit.finished(call, { ...REFUSED, outcome: 'cancelled', reason: 'client-gone' });
  await audit.close();
  assert.deepEqual(
    (await entriesIn(folder)).map(({ outcome, decided }) => [outcome, decided]),
    [['cancelled', true]],
  );
});

test('a second writer is refused until the first has gone', async () => {
  const { audit, stateDir, folder } = await openTestAudit();
  await assert.rejects(openTestAudit({ stateDir }), /Another gateway is writing/);
  await audit.close();
  await (await openTestAudit({ stateDir })).audit.close();
  assert.equal(verifyLog(folder).crashes, 0);
});

for (const [name, tail] of [
  ['nothing', () => Buffer.alloc(0)],
  ['half a frame', (frame: Buffer) => frame.subarray(0, 100)],
  ['zeros', () => Buffer.alloc(4096)],
  ['half a frame and zeros', (frame: Buffer) => Buffer.concat([frame.subarray(0, 100), Buffer.alloc(4096)])],
] as const) {
  test(`after a crash that left ${name} at the end, the chain goes on and says so`, async () => {
    const { stateDir, folder, file } = await crashed();
    assert.equal(verifyLog(folder).unsignedRecords, 1);
    const torn = tail(framesOf(folder, FRAME.batch)[0]);
    appendFileSync(file, torn);
    const { audit, call, log, heads } = await openTestAudit({ stateDir });
    await call({ path: '/after' });
    await audit.close();
    assert.deepEqual([log[0].records, log[0].tornBytes], [1, torn.length]);
    const { crashes, records, unsignedRecords, tornBytes } = verifyLog(folder, heads());
    assert.deepEqual([crashes, records, unsignedRecords, tornBytes], [1, 5, 0, 0]);
    assert.deepEqual(
      (await entriesIn(folder)).slice(1).map(({ path, outcome }) => [path, outcome]),
      [
        ['/open', undefined],
        ['/after', 'completed'],
      ],
    );
  });
}

test('damage that no crash explains stops the start, and stays as it is', async () => {
  const { stateDir, file } = await crashed();
  const whole = readFileSync(file);
  const bytes = whole.with(-50, whole.at(-50)! ^ 1);
  writeFileSync(file, bytes);
  await assert.rejects(openTestAudit({ stateDir }), /cannot be continued: .*0000000001\.seg, byte \d+.*\nMove/);
  assert.ok(readFileSync(file).equals(bytes));
  writeFileSync(file, whole);
  rmSync(join(stateDir, 'audit-signer.key'));
  await assert.rejects(openTestAudit({ stateDir }), /signing key is missing/);
});

test('a segment that is deleted under the writer is reported, and writing moves to a new one', async () => {
  const { audit, call, folder, log } = await openTestAudit();
  rmSync(join(folder, segmentName(1)));
  await audit.checkpoint();
  await call();
  await audit.close();
  assert.match(log[0].msg, /something else changed/);
  assert.equal(framesOf(folder, FRAME.batch).length, 2);
  assert.throws(() => verifyLog(folder), /0000000001\.seg: the segment is missing, and no signed marker/);
});

test('once the whole folder is found deleted, nothing more is let through', async () => {
  const { audit, folder } = await openTestAudit();
  rmSync(folder, { recursive: true });
  await audit.checkpoint();
  assert.equal((await audit.decided(facts(), false))?.reason, 'audit-unavailable');
  await audit.close();
});

test('retention deletes only expired segments, under a marker that outlasts a restart', async () => {
  const { stateDir, folder, heads: early } = await writeLog();
  const age = (segment: number, hours: number) =>
    utimesSync(join(folder, segmentName(segment)), 0, Date.now() / 1000 - hours * 3600);
  age(1, 25);
  age(2, 23);
  await (await openTestAudit({ stateDir })).audit.close();
  assert.equal(listSegments(folder)[0], 1, 'nothing goes without a retention');
  await (await openTestAudit({ stateDir, retentionMs: 24 * 3_600_000 })).audit.close();
  const { audit, heads } = await openTestAudit({ stateDir });
  await audit.close();
  assert.equal(listSegments(folder)[0], 2);
  const { records, prunedRecords } = verifyLog(folder, heads());
  assert.ok(prunedRecords > 0 && records + prunedRecords === 24);
  assert.equal((await entriesIn(folder)).at(-1).path, '/v2/issues/12');
  assert.throws(() => verifyLog(folder, [early()[0]]), /in a pruned segment/);
  rmSync(join(folder, segmentName(2)));
  assert.throws(() => verifyLog(folder), /0000000002\.seg: the segment is missing/);
});

test('a data key serves until it is old, and no nonce is used twice', async (t) => {
  const { audit, call, folder } = await openTestAudit();
  const keysAfter = async () => {
    await audit.checkpoint();
    await call();
    return new Set(framesOf(folder, FRAME.key).map((frame) => frame.toString('hex', 9, 200))).size;
  };
  assert.deepEqual([await keysAfter(), await keysAfter()], [1, 1]);
  // Ciphers are set up some dozens at a time.
  for (let calls = 0; calls < 100; calls++) await call();
  const nonces = framesOf(folder, FRAME.batch).map((frame) => frame.toString('hex', 13, 25));
  assert.ok(nonces.length > 100 && new Set(nonces).size === nonces.length);
  const later = performance.now() + DATA_KEY_AGE_MS;
  t.mock.method(performance, 'now', () => later);
  assert.equal(await keysAfter(), 2);
  await audit.close();
  assert.equal((await entriesIn(folder)).length, 103);
});

test('a changed recipient file takes effect, a broken one does not, and each key opens its own part', async () => {
  const [file, next] = [join(scratchDir(), 'recipients'), await keyPair()];
  const source = { given: [], file, stateDir: '', log: memoryLog() };
  writeFileSync(file, `# first\n${recipient}\n`);
  const { audit, call, folder, log } = await openTestAudit({ recipients: recipientSource(source) });
  for (const content of [readFileSync(next.identityFile), next.recipient]) {
    writeFileSync(file, content);
    await audit.checkpoint();
    await call();
  }
  await audit.close();
  assert.match(log[0].error, /recipients:3: this is not an age recipient \(age1\.\.\.\)$/);
  await assert.rejects(entriesIn(folder), /2 records are sealed for a key that is not in the identity file/);
  await assert.rejects(entriesIn(folder, next.identityFile), /2 records are sealed for a key/);
  assert.throws(() => recipientSource({ ...source, given: ['age1nonsense'] }), /takes a public key/);
});

test("a pod's budget admits just its burst, refills, and leaves other pods alone", () => {
  let now = 0;
  const budget = new RefusalBudget(() => now);
  const admits = (length: number, podUid = 'a') => budget.admits(facts({ podUid }), 'path-not-allowed', length);
  assert.deepEqual([admits(REFUSAL_BURST_LENGTH), admits(1), admits(1, 'b')], [true, false, true]);
  now = 1000;
  assert.deepEqual([admits(REFUSAL_LENGTH_PER_SECOND + 1), admits(REFUSAL_LENGTH_PER_SECOND)], [false, true]);
  assert.deepEqual(
    budget.takeCounts().map(({ podUid, counts }) => [podUid, counts]),
    [['a', { 'path-not-allowed': 2 }]],
  );
});

test('a flood of refusals is sealed as counts that add up, and what was sent is never only counted', async () => {
  const { audit, call, folder, events } = await openTestAudit();
  for (let made = 0; made < 1000; made++) audit.finished(facts({ path: `/${'x'.repeat(16_000)}` }), REFUSED);
  await call({ path: `/${'y'.repeat(32_000)}` });
  await audit.close();
  const entries = await entriesIn(folder);
  const written = entries.filter(({ outcome }) => outcome === 'policy-denied').length;
  const counts = entries.filter(({ event }) => event === 'refusals').map(({ counts }) => counts['path-not-allowed']);
  assert.ok(written < 520);
  assert.equal(
    counts.reduce((a, b) => a + b, written),
    1000,
  );
  assert.equal(entries.filter(({ outcome }) => outcome === 'completed').length, 1);
  assert.equal(events.filter(({ event }) => event === 'call').length, 1001);
});

test('times read as toISOString has them', () => {
  for (const time of [0, 7, 42, 999, 1000, 1_800_000_000_005.9, 1_799_999_999_999]) {
    assert.equal(isoTime(time), new Date(time).toISOString());
  }
});
