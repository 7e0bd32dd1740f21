import assert from 'node:assert/strict';
import { appendFileSync, cpSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { readIdentities } from '../../src/audit/keys.ts';
import { DataKey } from '../../src/audit/log/data-key.ts';
import { chainFrame, FRAME, LINK_BYTES } from '../../src/audit/log/format.ts';
import { readSealedCalls } from '../../src/audit/reader.ts';
import { type Filter, searchLogs } from '../../src/audit/search.ts';
import { parseOriginPattern } from '../../src/policy/origin.ts';
import { debian, ROOT, run, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { dissect, facts, identityFile, keyPair, openTestAudit, recipient } from './logs.ts';

const FIXTURE = join(ROOT, 'test/fixtures/audit-v1');
const [LOG, IDENTITY] = [join(FIXTURE, 'log'), join(FIXTURE, 'identity.txt')];
const HEAD = readFileSync(join(FIXTURE, 'head.txt'), 'utf8').trim();
const audit = (...args: string[]) => runCli(['audit', ...args]);

test('the committed log of format 1 still verifies and opens', async () => {
  const { status, stdout } = await audit('verify', LOG, '--head', HEAD, '-o', 'json');
  const [{ records, pinnedRecords, prunedRecords, crashes }] = JSON.parse(stdout).logs;
  assert.deepEqual([status, records, pinnedRecords, prunedRecords, crashes], [0, 8, 8, 2, 1]);
  const calls = (await Array.fromAsync(readSealedCalls(FIXTURE, IDENTITY))).flat();
  assert.deepEqual(
    calls.map(({ path, route, outcome, evidence }) => [path, route, outcome, evidence]),
    [
      ['/v2/issues/1', '/v2/issues/**', 'completed', undefined],
      ['/v2/issues/2', '/v2/issues/**', undefined, undefined],
      ['/v1/refunds', '/v1/refunds', 'completed', { '/amount': 4200 }],
      ['/admin/\u001b[2J\u202e', '/admin/{id}', 'policy-denied', undefined],
    ],
  );
});

test('verify exits 0, 1 or 2, and says what it has not proved', async () => {
  const copy = scratchDir();
  cpSync(LOG, copy, { recursive: true });
  truncateSync(join(copy, '0000000003.seg'), 1000);
  const [loose, pinned, badHead, empty] = await Promise.all([
    audit('verify', copy),
    audit('verify', copy, '--head', HEAD),
    audit('verify', copy, '--head', 'latest'),
    audit('verify', scratchDir()),
  ]);
  assert.deepEqual([loose.status, pinned.status, badHead.status, empty.status], [0, 1, 2, 2]);
  assert.match(loose.stdout, /not finished.*Without --head/s);
  assert.match(pinned.stdout, /^FAILED .*0000000003\.seg: the log ends at record 4, before the head at record 10/);
  assert.match(empty.stderr, /no audit log in this folder/);
});

test('show prints a table or JSON that is safe on a terminal, and needs the right key', async () => {
  const [table, json, wrong] = await Promise.all([
    audit('show', LOG, '--identity', IDENTITY),
    audit(
      'show',
      LOG,
      '--identity',
      IDENTITY,
      '-o',
      'json',
      '--agent',
      'lab',
      '--origin',
      'https://*.example.test',
      '--outcome',
      'policy-denied',
      '--since',
      '2020-01-01',
    ),
    audit('show', LOG, '--identity', identityFile),
  ]);
  assert.match(table.stdout, /^TIME +CALL +AGENT/);
  assert.match(
    table.stdout,
    /agents\/payments +agents\/refunds\/refund +completed +201 +POST https:\/\/pay.example.test\/v1\/refunds/,
  );
  assert.match(table.stdout + json.stdout, /^[\n -~]+$/);
  assert.equal(JSON.parse(json.stdout).path, '/admin/\u001b[2J\u202e');
  assert.deepEqual([wrong.status, wrong.stdout], [2, '']);
  assert.match(wrong.stderr, /8 records are sealed for a key that is not in the identity file/);
});

test('each filter keeps just what fits', async () => {
  const identities = await readIdentities(IDENTITY);
  const all: any[] = await Array.fromAsync(searchLogs([LOG], identities, {}));
  const cases: [Filter, number[]][] = [
    [{ since: Date.parse(all[2].time) }, [2, 3, 4, 5]],
    [{ until: Date.parse(all[2].time) - 1 }, [0, 1]],
    [{ agent: 'lab' }, [3, 4]],
    [{ agent: 'agents/triage' }, [0, 1, 2]],
    [{ agent: 'lab/crawler-0' }, [3, 4]],
    [{ agent: 'agents/crawler' }, []],
    [{ credential: 'payments' }, [2]],
    [{ credential: 'agents/tracker' }, [0, 1]],
    [{ credential: 'ments' }, []],
    [{ origin: parseOriginPattern('https://pay.example.test') }, [2]],
    [{ outcome: ['none', 'policy-denied'] }, [1, 3, 4]],
    [{ callId: all[1].callId }, [1]],
  ];
  for (const [filter, kept] of cases) {
    assert.deepEqual(
      await Array.fromAsync(searchLogs([LOG], identities, filter)),
      kept.map((at) => all[at]),
      JSON.stringify(filter),
    );
  }
});

test("replicas' logs are shown as one timeline", async () => {
  const replicas = [await openTestAudit(), await openTestAudit()];
  for (const [time, replica] of [0, 1, 1, 0, 1].entries()) await replicas[replica].call({ time });
  await Promise.all(replicas.map((replica) => replica.audit.close()));
  const found = searchLogs(
    replicas.map(({ folder }) => folder),
    await readIdentities(identityFile),
    {},
  );
  assert.deepEqual(await Array.fromAsync(found, ({ time }) => Date.parse(time)), [0, 1, 2, 3, 4]);
});

test('show says when records are unsigned, since anybody can seal one for a public key and add it', async () => {
  const { folder, call, audit: recorder } = await openTestAudit();
  await call();
  await recorder.close();
  assert.equal((await audit('show', folder, '-i', identityFile)).stderr, '');
  const [{ name, bytes }] = dissect(folder);
  const key = await DataKey.create([recipient]);
  const keyed = chainFrame(bytes.subarray(-LINK_BYTES), FRAME.key, [key.wrapped]);
  const link = keyed.subarray(-LINK_BYTES);
  const batch = chainFrame(link, FRAME.batch, key.seal('{"type":"outcome","call":{"event":"call"}}\n', 1, link));
  appendFileSync(join(folder, name), Buffer.concat([keyed.subarray(LINK_BYTES), batch.subarray(LINK_BYTES)]));
  assert.match((await audit('show', folder, '-i', identityFile)).stderr, /not proved: the last 1 record\./);
});

test("records that cannot be read hide neither another replica's nor a call that has no outcome", async () => {
  const stranger = await keyPair();
  let recipients = [stranger.recipient];
  const [rekeyed, sound] = [await openTestAudit({ recipients: async () => recipients }), await openTestAudit()];
  await rekeyed.call({ time: 0 });
  await rekeyed.audit.checkpoint();
  recipients = [recipient];
  await rekeyed.audit.checkpoint();
  await rekeyed.audit.decided(facts({ time: 1 }), false);
  await sound.call({ time: 2 });
  await Promise.all([rekeyed.audit.close(), sound.audit.close()]);
  const times: number[] = [];
  await assert.rejects(async () => {
    const found = searchLogs([rekeyed.folder, sound.folder], await readIdentities(identityFile), {});
    for await (const { time } of found) times.push(Date.parse(time));
  }, /2 records are sealed for a key/);
  assert.deepEqual(times, [1, 2]);
});

test('keygen prints what age-keygen prints, and never overwrites a key', async () => {
  debian('age');
  const file = join(scratchDir(), 'key');
  const [ours, theirs, written] = await Promise.all([
    audit('keygen'),
    run('age-keygen', []),
    audit('keygen', '-o', file),
  ]);
  const shape = ({ stdout, stderr }: typeof ours) =>
    (stdout + stderr).replace(/created: \S+/, '').replace(/1\w{58}/g, '1');
  assert.equal(shape(ours), shape(theirs));
  assert.equal(`Public key: ${(await run('age-keygen', ['-y', file])).stdout}`, written.stderr);
  assert.equal(statSync(file).mode & 0o777, 0o600);
  writeFileSync(file, 'mine');
  assert.deepEqual([(await audit('keygen', '-o', file)).status, readFileSync(file, 'utf8')], [2, 'mine']);
});
