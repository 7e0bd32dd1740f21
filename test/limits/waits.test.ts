// Limits of seconds and minutes, a moment before and after, on a clock that the test moves.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { Command } from 'commander';
import { Notifier } from '../../src/approvals/notify.ts';
import { LAST_APPROVED_RETENTION_MS, Upkeep } from '../../src/approvals/upkeep.ts';
import { EventStream } from '../../src/audit/event-stream.ts';
import { define as defineGate } from '../../src/cli/gate.ts';
import { define as defineServe } from '../../src/cli/serve.ts';
import { Credentials } from '../../src/credentials/attach.ts';
import { setInVault } from '../../src/files/vault-edit.ts';
import { DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS } from '../../src/gateway/asking.ts';
import { LULL_LIMIT_MS } from '../../src/gateway/proxy/send-away.ts';
import { compileCredential } from '../../src/policy/compile-credential.ts';
import { parseNetwork } from '../../src/policy/network.ts';
import { dialDirectly } from '../../src/upstream/dialler.ts';
import { OwnListeners } from '../../src/upstream/own-listeners.ts';
import { CONNECT_LIMIT_MS } from '../../src/upstream/pools.ts';
import { MAX_TTL_SECONDS, Resolver, systemNames } from '../../src/upstream/resolver.ts';
import { MAX_TOKEN_RESPONSE_BYTES, TOKEN_REQUEST_LIMIT_MS, Upstreams } from '../../src/upstream/upstreams.ts';
import { askFor, HOUR, openDesk, snapshotWith } from '../approvals/asks.ts';
import { memoryLog } from '../audit/logs.ts';
import { http2Session, openRequest, request } from '../support/client.ts';
import { stopClock, until } from '../support/clock.ts';
import { credential } from '../support/manifests.ts';
import { scratchDir } from '../support/scratch.ts';
import { CARD_LIFE_MS, KEYED, POLICY_AGE_MS, stageGateway } from '../support/staged-gateway.ts';
import { startUpstream } from '../support/upstream.ts';

const MINUTE = 60_000;

test('the limits that flags can change have their documented defaults', () => {
  const command = new Command();
  for (const define of [defineServe, defineGate]) define(command);
  const { drainTimeout, maxPolicyAge, memoryBudget, approvalTtl, approvalSessionTtl, timeout } = command.opts();
  assert.deepEqual(
    [drainTimeout, maxPolicyAge, memoryBudget, approvalTtl, approvalSessionTtl, timeout],
    [30_000, 15 * MINUTE, 256, 60 * MINUTE, 60 * MINUTE, 120],
  );
});

test('how long an address is remembered', async (t) => {
  const { pass } = stopClock(t);
  const living = (ttlSeconds: number) => async () => ({ addresses: ['127.0.0.1'], ttlSeconds });
  for (const [names, keptSeconds] of [
    [living(MAX_TTL_SECONDS - 1), MAX_TTL_SECONDS - 1],
    [living(MAX_TTL_SECONDS + 1), MAX_TTL_SECONDS],
    // The system answers for an address without asking a server.
    [() => systemNames('127.0.0.1'), 5],
  ] as const) {
    const resolver = new Resolver(names);
    await resolver.lookUp('a.test');
    await pass(keptSeconds * 1000 - 1);
    assert.ok(resolver.cached('a.test'));
    await pass(2);
    assert.equal(resolver.cached('a.test'), undefined);
  }
});

test('connecting to each address of an upstream, with its TLS', async (t) => {
  const dialled: string[] = [];
  // The first address never answers, and the second never finishes its handshake.
  async function dial(address: string, _port, host: string, signal: AbortSignal) {
    const socket = address === '127.0.0.2' && (await dialDirectly('127.0.0.1', mute.port, host, signal));
    dialled.push(address);
    return socket || once(signal, 'abort').then(() => Promise.reject(signal.reason));
  }
  const mute = await startUpstream({ protocol: 'http' });
  mute.server.on('clientError', () => {});
  t.after(() => mute.stop());
  const names = async () => ({ addresses: ['127.0.0.1', '127.0.0.2'], ttlSeconds: 30 });
  const stage = await stageGateway(t, { out: { names, dial } });
  const answer = request(stage, `${stage.origin}/open`);
  await until(() => dialled.length === 1);
  const second = until(() => dialled.length === 2);
  await stage.endAt(CONNECT_LIMIT_MS, second);
  assert.match((await stage.endAt(CONNECT_LIMIT_MS, answer)).json().detail, /timed out/);
  await stage.ended('upstream-tls-failed');
});

test("a token endpoint's answer, in size and in time", async (t) => {
  const server = await startUpstream({ protocol: 'http', host: '127.0.0.1' });
  const upstreams = new Upstreams({ dial: dialDirectly, extraRoots: [], own: new OwnListeners([]), ceilings: {} });
  t.after(() => Promise.all([upstreams.close(), server.stop()]));
  const ask = () =>
    upstreams.tokenFetch({ networks: [parseNetwork('127.0.0.1/32')] }, `${server.origin}/`, {
      method: 'POST',
      headers: {},
    });
  server.handler = (_, response) => response.end(Buffer.alloc(MAX_TOKEN_RESPONSE_BYTES));
  assert.equal((await ask()).status, 200);
  server.handler = (_, response) => response.end(Buffer.alloc(MAX_TOKEN_RESPONSE_BYTES + 1));
  assert.equal((await ask()).reason, 'token-request-failed');

  const { endAt } = stopClock(t);
  server.handler = () => {};
  const asking = ask();
  await once(server.server, 'request');
  assert.equal((await endAt(TOKEN_REQUEST_LIMIT_MS, asking)).reason, 'token-request-failed');
});

test('a token with no stated lifetime serves for five minutes, less the half minute that no token is sent in', async () => {
  let [now, issued] = [0, 0];
  // Only the first request succeeds, so an early renewal cannot stand in for the token.
  const tokenFetch = async () => Response.json({ access_token: 'a-token' }, { status: issued++ === 0 ? 200 : 503 });
  const secret = new Map([['b', 'a-secret']]);
  const credentials = new Credentials({ secrets: { read: () => secret }, tokenFetch, now: () => now });
  const oauth2 = { tokenUrl: 'https://login.test/', clientId: 'id', clientSecret: { name: 'a', key: 'b' } };
  const compiled = compileCredential(credential('c', { origins: ['https://api.test'], oauth2 }));
  const permit: any = { credential: compiled, action: { target: '/' }, headers: [], networks: [] };
  const reasons = [];
  for (now of [0, 4.5 * MINUTE - 1, 4.5 * MINUTE])
    reasons.push((await credentials.attach(permit, undefined, 0)).reason);
  assert.deepEqual(reasons, [undefined, undefined, 'token-request-failed']);
});

for (const [wait, seconds] of [
  [MAX_WAIT_SECONDS - 1, MAX_WAIT_SECONDS - 1],
  [MAX_WAIT_SECONDS + 1, MAX_WAIT_SECONDS],
  ['long', DEFAULT_WAIT_SECONDS],
] as const) {
  test(`a call with Egress-Wait: ${wait} is held for ${seconds} s`, async (t) => {
    const stage = await stageGateway(t);
    const answer = request(stage, `${stage.origin}/ask`, { headers: { 'egress-wait': wait } });
    await until(() => stage.cards.length > 0);
    await stage.endAt(seconds * 1000, answer);
    await stage.ended('approval-pending');
  });
}

test("a card's life", async (t) => {
  const stage = await stageGateway(t);
  for (const ms of [0, CARD_LIFE_MS - 1, 1]) {
    await stage.pass(ms);
    await request(stage, `${stage.origin}/ask`, { headers: { 'egress-wait': '0' } });
  }
  await stage.ended('approval-pending', 'approval-pending', 'approval-expired');
});

test('a call that is open when the gateway is told to stop', async (t) => {
  const stage = await stageGateway(t);
  const open = [];
  stage.upstream.handler = (_, response) => open.push(response) && response.write('a');
  const start = () => openRequest(stage, `${stage.origin}/open`);
  const [inTime, late] = [text(await start()), assert.rejects(text(await start()))];
  const drained = stage.gateway.drain(0, 30_000);
  await stage.pass(30_000 - 1);
  open[0].end('b');
  assert.equal(await inTime, 'ab');
  assert.equal(stage.calls().length, 1);
  await stage.pass(1);
  await Promise.all([drained, late]);
  await stage.ended('completed sent', 'shutting-down sent');
});

test('an HTTP/2 call that is held for a lull, while a long answer leaves none', async (t) => {
  const stage = await stageGateway(t);
  stage.upstream.handler = ({ url }, response) => (url === '/open/long' ? response.write('a') : response.end('b'));
  const session = await http2Session(stage, stage.origin);
  await once(
    session.request({ ':path': '/open/long' }).on('error', () => {}),
    'response',
  );
  const { connections } = stage.gateway.door;
  connections.discourage();
  const [sentAway, answer] = [once(session, 'goaway'), text(session.request({ ':path': '/open' }))];
  await until(() => connections.of(stage.sockets[0]).replies.size === 2);
  await stage.endAt(LULL_LIMIT_MS, sentAway);
  assert.equal(await answer, 'b');
  session.destroy();
  await stage.ended('completed sent', 'client-gone sent');
});

test('the age of the policy, which binds only calls with a credential', async (t) => {
  const stage = await stageGateway(t);
  for (const ageMs of [POLICY_AGE_MS, POLICY_AGE_MS + 1]) {
    stage.source.ageMs = () => ageMs;
    await request(stage, `${stage.origin}/keyed`, KEYED);
  }
  await request(stage, `${stage.origin}/open`);
  await stage.ended('completed sent', 'policy-stale', 'completed sent');
});

test('the wait for the approvals to be read, when a gateway has just started', async (t) => {
  const { endAt } = stopClock(t);
  const { refused } = openDesk(t, { watch: () => () => {} } as any);
  assert.equal((await endAt(2000, refused(askFor('{}')))).reason, 'approval-unavailable');
});

test("how long a rule's last yes is kept", async (t) => {
  const { file, approve, ledger, store, clock, now } = openDesk(t);
  const { metadata } = await approve(await file(askFor('{}')));
  await until(() => ledger.get(metadata).status.state === 'Approved');
  const snapshot = snapshotWith();
  const upkeep = new Upkeep({ ledger, source: { current: () => snapshot, ageMs: () => 0 }, log: memoryLog(), now });
  const kept = [];
  for (const ms of [-2 * MINUTE, -MINUTE, MINUTE]) {
    clock.ahead = HOUR + LAST_APPROVED_RETENTION_MS + ms;
    await upkeep.sweep();
    kept.push((await store.list()).length);
  }
  assert.deepEqual(kept, [1, 1, 0]);
});

test('the wait for standard output to take the last events', async (t) => {
  const { endAt } = stopClock(t);
  const log = memoryLog();
  const events = new EventStream(new Writable({ write() {} }), log);
  events.add('{}');
  await endAt(2000, events.close());
  assert.match(log.lines[0].msg, /did not take the last events/);
});

test('a chat service gets three tries of ten seconds', async (t) => {
  const chat = await startUpstream({ protocol: 'http', host: '127.0.0.1', handler() {} });
  const { file, find } = openDesk(t);
  const approval = await find(await file(askFor('{}')));
  const log = memoryLog();
  const notifier = new Notifier(chat.origin, { dial: dialDirectly, extraRoots: [] } as any, log);
  t.after(() => Promise.all([notifier.close(), chat.stop()]));
  const { pass, endAt } = stopClock(t);
  const announcing = notifier.announce(approval);
  for (const [tried, pauseMs] of [1000, 5000, 0].entries()) {
    await until(() => chat.requests.length > tried);
    const failed = until(() => log.lines.length > tried);
    await endAt(10_000, failed);
    await pass(pauseMs);
  }
  await announcing;
  assert.equal(chat.requests.length, 3);
});

test("waiting for another's edit of a vault", async (t) => {
  const vault = join(scratchDir(), 'vault.age');
  writeFileSync(`${vault}.lock`, '');
  const { endAt } = stopClock(t);
  const editing = setInVault(vault, {} as any, {} as any, assert.fail);
  assert.match((await endAt(10_000, editing, 20)).message, /is being edited/);
});
