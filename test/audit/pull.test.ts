import assert from 'node:assert/strict';
import { cpSync, mkdirSync, statSync, truncateSync } from 'node:fs';
import { get, type ServerResponse } from 'node:http';
import { join } from 'node:path';
import { test } from 'node:test';
import { sendJson } from '../../src/api/json-answer.ts';
import { logBytes, verifyLog } from '../../src/audit/verify.ts';
import { pullLog } from '../../src/audit/pull.ts';
import { routeAudit } from '../../src/audit/routes.ts';
import { localReplica } from '../../src/operator/client.ts';
import { openOperator } from '../../src/operator/server.ts';
import { MAX_SOCKET_PATH_BYTES, SOCKET_FILE } from '../../src/operator/socket.ts';
import { runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { dissect, entriesIn, memoryLog, openTestAudit } from './logs.ts';

async function serving(stateDir = scratchDir()) {
  const opened = await openTestAudit({ stateDir, segmentBytes: 4000 });
  const operator = await openOperator({ stateDir, log: memoryLog() });
  routeAudit(operator, opened.audit);
  return {
    ...opened,
    operator,
    replica: localReplica(stateDir),
    calls: async (count: number) => {
      for (let made = 0; made < count; made++) await opened.call();
    },
    stop: () => Promise.all([opened.audit.close(), operator.close()]),
  };
}

test('pull brings every call so far, signed, and later only what is new', async (t) => {
  const { calls, replica, stateDir, stop } = await serving();
  t.after(stop);
  await calls(5);
  const dir = scratchDir();
  const copy = join(dir, 'local');
  const { status, stdout } = await runCli(['audit', 'pull', dir, '--state-dir', stateDir]);
  assert.equal(status, 0);
  assert.match(stdout, /^OK .*local: 10 records/);

  // As an interrupted pull would leave it.
  const { name, bytes } = dissect(copy).at(-1)!;
  truncateSync(join(copy, name), bytes.length - 7);
  const before = logBytes([copy]);
  await calls(4);
  const { fetchedBytes, records, unsignedRecords } = await pullLog(replica, copy);
  assert.deepEqual([records, unsignedRecords, fetchedBytes], [18, 0, logBytes([copy]) - before]);
  assert.equal((await entriesIn(copy)).length, 9);
  assert.equal((await pullLog(replica, copy)).fetchedBytes, 0);
});

test('a copy fails against a later head, says that it may only be old, and passes once pulled again', async (t) => {
  const { audit, calls, heads, replica, stop } = await serving();
  t.after(stop);
  const copy = scratchDir();
  await pullLog(replica, copy);
  await calls(1);
  await audit.checkpoint();
  const later = heads().slice(-1);
  assert.throws(() => verifyLog(copy, later), /tail was cut, unless this is a copy from before that head/);
  await pullLog(replica, copy);
  assert.equal(verifyLog(copy, later).pinnedRecords, 2);
});

test('a log that was rolled back, rewritten or begun anew is reported, and the copy stays as it was', async (t) => {
  const [copy, backup] = [scratchDir(), scratchDir()];
  const first = await serving();
  cpSync(first.stateDir, backup, { recursive: true, filter: (path) => !path.endsWith(SOCKET_FILE) });
  await first.calls(2);
  await pullLog(first.replica, copy);
  await first.stop();
  const kept = dissect(copy);

  const [restored, fresh] = [await serving(backup), await serving()];
  t.after(() => Promise.all([restored.stop(), fresh.stop()]));
  await assert.rejects(pullLog(restored.replica, copy), /shorter than your copy/);
  await restored.calls(8);
  await assert.rejects(pullLog(restored.replica, copy), /does not continue your copy/);
  await assert.rejects(pullLog(fresh.replica, copy), /another signer/);
  assert.deepEqual(dissect(copy), kept);
});

test('the channel serves segments and no other file, to the owner of the state folder only', async (t) => {
  const { replica, stateDir, stop } = await serving();
  t.after(stop);
  assert.equal(statSync(join(stateDir, SOCKET_FILE)).mode & 0o077, 0);
  const statusOf = async (path: string) => (await replica.request(path)).resume().statusCode;
  const paths = ['/audit/1/0-10', '/audit/2/0-10', '/audit/1/10-10', '/audit/../audit-signer.key', '/'];
  assert.deepEqual(await Promise.all(paths.map(statusOf)), [200, 404, 404, 404, 404]);
});

test('a state folder is reached whether its socket path is just short enough or too long', async () => {
  for (const length of [MAX_SOCKET_PATH_BYTES, MAX_SOCKET_PATH_BYTES + 1, 200]) {
    const stateDir = `${scratchDir()}/`.padEnd(length - SOCKET_FILE.length - 1, 'x');
    mkdirSync(stateDir, { recursive: true });
    const operator = await openOperator({ stateDir, log: memoryLog() });
    operator.route('GET', '/', () => Promise.reject(new Error('it broke')));
    operator.route('GET', '/fine', (_, response) => sendJson(response, 1));
    assert.equal(await localReplica(stateDir).json('/fine'), 1);
    await assert.rejects(localReplica(stateDir).json('/other'), /answered 500: .*it broke/);
    await operator.close();
    await assert.rejects(localReplica(stateDir).json('/fine'), /No gateway is running/);
  }
});

test('as a port it is on loopback only, and closed to web pages', async (t) => {
  const open = (host: string) => openOperator({ stateDir: scratchDir(), listen: { host, port: 0 }, log: memoryLog() });
  await assert.rejects(open('0.0.0.0'), /must be a loopback address/);
  const operator = await open('127.0.0.1');
  t.after(() => operator.close());
  operator.route('GET', '/', (_, response) => sendJson(response, 1));
  const statusWith = (headers: Record<string, string>) =>
    new Promise((resolve) =>
      get(`http://127.0.0.1:${operator.address!.port}`, { headers }, (answer) => resolve(answer.resume().statusCode)),
    );
  const tries = [{}, { host: 'rebound.example.test' }, { origin: 'https://page.example.test' }];
  assert.deepEqual(await Promise.all(tries.map(statusWith)), [200, 403, 403]);
});

test('a gateway that breaks off, or sends what it should not, cannot spoil the copy', async (t) => {
  const { calls, replica, operator, stop } = await serving();
  t.after(stop);
  const copy = scratchDir();
  await calls(12);
  assert.equal((await pullLog(replica, copy)).pinnedRecords, undefined);
  const kept = dissect(copy);
  const listed = await replica.json<any>('/audit');
  assert.ok(listed.segments.length > 1);
  const segments = listed.segments.map(({ segment, size }) => ({ segment, size: size + 50 }));
  const lying: any = {
    json: async () => ({ ...listed, segments }),
    stream: (path: string) => (asked.push(path), replica.stream('/junk')),
  };
  const asked: string[] = [];
  let send: (response: ServerResponse) => unknown;
  operator.route('GET', '/junk', (_, response) => void send(response));
  for (send of [
    (response) => response.write('x'.repeat(40), () => response.destroy()),
    (response) => response.end('x'.repeat(49)),
    (response) => response.write('x'.repeat(51)),
  ]) {
    await assert.rejects(pullLog(lying, copy));
    assert.deepEqual(dissect(copy), kept);
  }
  assert.deepEqual(new Set(asked.map((path) => Number(path.split('/')[2]))), new Set([segments.at(-1).segment]));
});

test('of two pulls into one folder at once, one gives way', async (t) => {
  const { calls, replica, stop } = await serving();
  t.after(stop);
  const copy = scratchDir();
  await calls(3);
  let second: Promise<void> | undefined;
  const slow: any = {
    json: (path: string) => replica.json(path),
    async stream(path: string) {
      await (second ??= assert.rejects(pullLog(replica, copy), /another pull is writing/));
      return replica.stream(path);
    },
  };
  assert.equal((await pullLog(slow, copy)).records, 6);
});
