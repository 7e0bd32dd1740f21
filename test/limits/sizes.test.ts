// Limits of size and number, just under and just over, that no other suite holds.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { credentialSpec } from '../../src/api/credential.ts';
import { permissionSpec } from '../../src/api/permission.ts';
import { LiveCalls, MAX_WATCHER_BACKLOG_BYTES } from '../../src/audit/live-calls.ts';
import { assertionKey } from '../../src/credentials/assertion.ts';
import { MAX_INTERIMS } from '../../src/gateway/relay.ts';
import { MAX_STREAMS } from '../../src/gateway/proxy/http2.ts';
import { MAX_PACKET_BYTES, readPush } from '../../src/policy/body/git-push.ts';
import { MAX_OPERATION_LENGTH, MAX_PATTERN_SIZE, MAX_PATTERN_WORK } from '../../src/policy/body/limits.ts';
import { Budget } from '../../src/policy/body/budget.ts';
import { recordable } from '../../src/policy/body/operations.ts';
import { compilePattern } from '../../src/policy/body/pattern.ts';
import { NEW, OLD, section } from '../body/pkt-line.ts';
import { http2Session, tunnel } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';

const handler = (_, response) => response.end();
const upstream = await startUpstream({ handler });
const rule = { name: 'r', methods: ['GET', 'PUT'], paths: ['/**'], body: { contentTypes: ['*'] } };
const gateway = await startGateway({ manifests: [permission('p', { origins: [upstream.origin], rules: [rule] })] });
after(() => Promise.all([gateway.stop(), upstream.stop()]));

async function answer(size: number): Promise<string> {
  const socket = await tunnel(gateway, upstream.origin);
  socket.write(`GET /${size} HTTP/1.1\r\nhost: ${upstream.host}:${upstream.port}\r\nconnection: close\r\n\r\n`);
  return text(socket);
}

test('interim answers to one call', async (t) => {
  t.after(() => (upstream.handler = handler));
  upstream.handler = ({ url }, response) => {
    for (let left = Number(url.slice(1)); left > 0; left--) response.writeProcessing();
    response.end();
  };
  for (const count of [MAX_INTERIMS, MAX_INTERIMS + 1])
    assert.deepEqual((await answer(count)).match(/(?<=^HTTP\/1.1 )\d+/gm), [...Array(MAX_INTERIMS).fill('102'), '200']);
});

test('calls at once on one HTTP/2 connection: one more waits for a place', async (t) => {
  const session = await http2Session(gateway, upstream.origin);
  t.after(() => session.destroy());
  await once(session, 'remoteSettings');
  const headers = { ':method': 'PUT', ':path': '/0', 'content-length': 1, expect: '100-continue' };
  const streams = Array.from({ length: MAX_STREAMS + 1 }, () => session.request(headers).on('error', () => {}));
  let admitted = 0;
  const admissions = streams.map((stream) => once(stream, 'continue').then(() => admitted++));
  await Promise.all(admissions.slice(0, -1));
  await new Promise((resolve) => session.ping(resolve));
  assert.equal(admitted, MAX_STREAMS);
  streams[0].resume().end('x');
  await admissions.at(-1);
});

test('a line of a git push, and an operation in a record', () => {
  const push = (size: number) => readPush(Buffer.from(section(`${OLD} ${NEW} refs/`.padEnd(size - 4, 'a'))), undefined);
  assert.deepEqual([push(MAX_PACKET_BYTES).updates.length, push(MAX_PACKET_BYTES + 1).reason], [1, 'body-malformed']);
  const name = 'a'.repeat(MAX_OPERATION_LENGTH);
  assert.deepEqual(
    recordable([name, `${name}b`], (names) => names),
    [name, `${name}…`],
  );
});

test('the size of a pattern, and its work on a text', () => {
  // A program has two instructions beside one for each letter.
  const pattern = compilePattern('a'.repeat(MAX_PATTERN_SIZE - 2));
  assert.match(compilePattern('a'.repeat(MAX_PATTERN_SIZE - 1)), /more than 5000 instructions/);
  const work = (length: number) => () => pattern.test('b'.repeat(length), new Budget(500_000));
  const longest = Math.floor(MAX_PATTERN_WORK / MAX_PATTERN_SIZE);
  assert.equal(work(longest)(), false);
  assert.throws(work(longest + 1), /work limit/);
});

test('the size of an RSA key that signs', () => {
  const algorithm = (modulusLength: number) => () => {
    const { privateKey: key } = generateKeyPairSync('rsa', { modulusLength });
    return assertionKey({ name: 'a', key: 'b' }, { privateKey: () => ({ key, pem: '' }) }).algorithm;
  };
  assert.equal(algorithm(2048)(), 'RS256');
  assert.throws(algorithm(2040), /2048 bits or more/);
});

test('how far a watcher of live calls may fall behind', () => {
  const [calls, written] = [new LiveCalls(), []];
  for (const writableLength of [MAX_WATCHER_BACKLOG_BYTES, MAX_WATCHER_BACKLOG_BYTES + 1])
    calls.watch({
      writableLength,
      writeHead: () => ({ flushHeaders() {} }),
      on() {},
      write: () => written.push(writableLength),
    });
  calls.add('{}', undefined, undefined);
  calls.flush();
  assert.deepEqual(written, [MAX_WATCHER_BACKLOG_BYTES]);
});

test("an approval's lifetime", async () => {
  const refused = async (ttl: string) =>
    /at most 7d/.test((await runCli(['serve', '--approval-ttl', ttl, '--memory-budget', '0'])).stderr);
  assert.deepEqual(await Promise.all(['168h', '604801s'].map(refused)), [false, true]);
});

const word = (length: number) => 'A'.repeat(length);
const listOf = (item: unknown) => (length: number) => Array(length).fill(item);
const small = { subjects: [{}], origins: ['a'], rules: [rule] };
const inSpec = (field, make) => (size) => permissionSpec.safeParse({ ...small, [field]: make(size) });
const inRule = (field, make) => inSpec('rules', (size) => [{ ...rule, [field]: make(size) }]);
const inSelector = (make) => inSpec('subjects', (size) => [{ podSelector: { matchExpressions: make(size) } }]);
const inCredential = (make) => (size) => credentialSpec.safeParse({ origins: ['a'], ...make(size) });
const ref = { name: 'a', key: 'b' };
const oauth2 = { tokenUrl: 'a', clientId: 'b', clientSecret: ref };

const BOUNDS: [string, number, (size: number) => { success: boolean }][] = [
  ['rules', 1000, inSpec('rules', listOf(rule))],
  ['subjects', 64, inSpec('subjects', listOf({}))],
  ['origins', 64, inSpec('origins', listOf('a'))],
  ['an origin', 300, inSpec('origins', (size) => [word(size)])],
  ['networks', 64, inSpec('networks', listOf('a'))],
  ["an object's name", 253, inSpec('credential', (size) => word(size).toLowerCase())],
  ["a selector's expressions", 32, inSelector(listOf({ key: 'a', operator: 'Exists' }))],
  ["an expression's values", 256, inSelector((size) => [{ key: 'a', operator: 'In', values: listOf('a')(size) }])],
  ["a rule's name", 128, inRule('name', word)],
  ["a rule's origins", 64, inRule('origins', listOf('a'))],
  ['methods', 16, inRule('methods', listOf('GET'))],
  ['a method', 32, inRule('methods', (size) => [word(size)])],
  ['paths', 64, inRule('paths', listOf('/'))],
  ['a path', 1024, inRule('paths', (size) => [word(size)])],
  ['a list of names', 256, inRule('query', (size) => ({ allow: listOf('a')(size) }))],
  ['a name in a list', 256, inRule('headers', (size) => ({ allow: [word(size)] }))],
  ['conditions', 32, inRule('conditions', listOf({ expression: 'a' }))],
  ['an expression', 4096, inRule('conditions', (size) => [{ expression: word(size) }])],
  ["a condition's message", 512, inRule('conditions', (size) => [{ expression: 'a', message: word(size) }])],
  ['a summary', 1024, inRule('approval', (size) => ({ summary: word(size) }))],
  ['evidence', 32, inRule('evidence', listOf('/a'))],
  ['a pointer', 256, inRule('evidence', (size) => [word(size)])],
  ["a credential's origins", 64, inCredential((size) => ({ origins: listOf('a')(size) }))],
  ["a credential's label", 253, inCredential((size) => ({ label: word(size) }))],
  ['a token URL', 2048, inCredential((size) => ({ oauth2: { ...oauth2, tokenUrl: word(size) } }))],
  ['scopes', 64, inCredential((size) => ({ oauth2: { ...oauth2, scopes: listOf('a')(size) } }))],
  [
    'repositories',
    500,
    inCredential((size) => ({
      github: { app: { id: 1, installationId: 1, privateKey: ref, repositories: listOf('a')(size) } },
    })),
  ],
];

test('the bounds of the resources', () => {
  for (const [what, limit, parse] of BOUNDS)
    assert.deepEqual([parse(limit).success, parse(limit + 1).success], [true, false], what);
});
