// Limits of seconds and minutes, a moment before and after, on a clock that the test moves.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { test, type TestContext } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import undiciTimers from 'undici/lib/util/timers.js';
import { localAgent } from '../../src/api/agent.ts';
import { Refusal } from '../../src/api/refusal.ts';
import { DEFAULT_WAIT_SECONDS, MAX_WAIT_SECONDS } from '../../src/gateway/asking.ts';
import { Budget } from '../../src/gateway/budget.ts';
import { Gateway } from '../../src/gateway/gateway.ts';
import { BODY_PAUSE_LIMIT_MS, Intake } from '../../src/gateway/intake.ts';
import { Connections, HEAD_LIMIT_MS } from '../../src/gateway/proxy/connections.ts';
import { compile } from '../../src/policy/compiler.ts';
import { parseNetwork } from '../../src/policy/network.ts';
import { parseOrigin } from '../../src/policy/origin.ts';
import { dialDirectly } from '../../src/upstream/dialler.ts';
import { OwnListeners } from '../../src/upstream/own-listeners.ts';
import { CONNECT_LIMIT_MS, IDLE_LIMIT_MS, Pools } from '../../src/upstream/pools.ts';
import { MAX_TTL_SECONDS, Resolver } from '../../src/upstream/resolver.ts';
import { MAX_TOKEN_RESPONSE_BYTES, TOKEN_REQUEST_LIMIT_MS, Upstreams } from '../../src/upstream/upstreams.ts';
import { grant } from '../policy/judging.ts';
import { request } from '../support/client.ts';
import { startUpstream } from '../support/upstream.ts';

/** Gives the way to let time pass, for timers, `performance.now` and `AbortSignal.timeout` alike. */
function stopClock(t: TestContext) {
  let now = 1;
  t.mock.timers.enable({ apis: ['setTimeout', 'setInterval'] });
  t.mock.method(performance, 'now', () => now);
  t.mock.method(AbortSignal, 'timeout', (ms: number) => {
    const controller = new AbortController();
    setTimeout(() => controller.abort(), ms);
    return controller.signal;
  });
  return (ms: number) => {
    now += ms;
    t.mock.timers.tick(ms);
  };
}

/** Asserts that `waiting` is still open just before `limitMs`, and gives what it comes to then. */
async function endAt(pass: (ms: number) => void, limitMs: number, waiting: Promise<any>) {
  let open = true;
  const end = waiting.catch((error) => error).finally(() => (open = false));
  pass(limitMs - 1);
  for (let turns = 0; turns < 10; turns++) await turn();
  assert.ok(open);
  pass(1);
  return end;
}

test('a pause in a body that is held', async (t) => {
  const pass = stopClock(t);
  const intake = new Intake(() => new PassThrough(), 9, new Budget(2 ** 20).accountOf('a'));
  assert.equal((await endAt(pass, BODY_PAUSE_LIMIT_MS, intake.hold(9))).reason, 'client-timeout');
});

test("a tunnel's handshake, and a client's silence", (t) => {
  const pass = stopClock(t);
  for (const [opening, limitMs] of [
    [true, HEAD_LIMIT_MS],
    [false, IDLE_LIMIT_MS + 15_000],
  ] as const) {
    const [connections, socket] = [new Connections(new Budget(2 ** 20)), new Socket()];
    connections.admit(socket, 'a');
    connections.of(socket).opening = opening;
    pass(limitMs);
    assert.equal(socket.destroyed, false);
    pass(5000);
    assert.equal(socket.destroyed, true);
  }
});

test('how long an address is remembered', async (t) => {
  const pass = stopClock(t);
  for (const [ttlSeconds, keptSeconds] of [
    [MAX_TTL_SECONDS - 1, MAX_TTL_SECONDS - 1],
    [MAX_TTL_SECONDS + 1, MAX_TTL_SECONDS],
  ]) {
    const resolver = new Resolver(async () => ({ addresses: ['127.0.0.1'], ttlSeconds }));
    await resolver.lookUp('a.test');
    pass(keptSeconds * 1000 - 1);
    assert.ok(resolver.cached('a.test'));
    pass(2);
    assert.equal(resolver.cached('a.test'), undefined);
  }
});

test('connecting to an upstream', async (t) => {
  const pass = stopClock(t);
  const dialled = Promise.withResolvers<void>();
  const dial = async (_address, _port, _host, signal) => {
    dialled.resolve();
    await once(signal, 'abort');
    throw signal.reason;
  };
  const { pool } = new Pools(dial, [], undefined).line(parseOrigin('http', 'a.test'), '127.0.0.1', 'h1', undefined);
  const asking = pool.request({ method: 'GET', path: '/' });
  await dialled.promise;
  assert.equal((await endAt(pass, CONNECT_LIMIT_MS, asking)).message, 'timed out');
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

  const pass = stopClock(t);
  server.handler = () => {};
  const asking = ask();
  await once(server.server, 'request');
  assert.equal((await endAt(pass, TOKEN_REQUEST_LIMIT_MS, asking)).reason, 'token-request-failed');
});

test('how long a call is held for a person', async (t) => {
  const snapshot = compile([
    grant('p', { approval: {} }, { origins: ['http://127.0.0.1'], networks: ['127.0.0.1/32'] }),
  ]);
  const who = { agent: localAgent('default/default'), proven: true };
  const waits: number[] = [];
  const obtain = async ({ waitMs }) => (waits.push(waitMs / 1000), new Refusal('approval-pending', 'Not yet.'));
  const gateway = new Gateway({
    source: { current: () => snapshot, onChange() {}, identify: () => who },
    approver: { obtain },
    recorder: { finished() {} },
    upstream: { extraRoots: [], own: new OwnListeners([]), ceilings: {} },
    memoryBudgetBytes: 2 ** 26,
    log: console,
  });
  const { server } = gateway.door;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => gateway.drain(0, 0));
  for (const wait of [MAX_WAIT_SECONDS - 1, MAX_WAIT_SECONDS + 1, 'long'])
    await request({ proxy: `127.0.0.1:${server.address().port}` }, 'http://127.0.0.1/', {
      headers: { 'egress-wait': wait },
    });
  assert.deepEqual(waits, [MAX_WAIT_SECONDS - 1, MAX_WAIT_SECONDS, DEFAULT_WAIT_SECONDS]);
});

test("an upstream's silence, before its answer and within it", async (t) => {
  const server = await startUpstream({
    protocol: 'http',
    handler: ({ url }, response) => url === '/within' && response.write('a'),
  });
  const pools = new Pools(dialDirectly, [], undefined);
  t.after(() => Promise.all([pools.close(), server.stop()]));
  const { pool } = pools.line(parseOrigin('http', `a.test:${server.port}`), '127.0.0.1', 'h1', undefined);
  const before = pool.request({ method: 'GET', path: '/before' });
  await once(server.server, 'request');
  const within = (await pool.request({ method: 'GET', path: '/within' })).body.text();
  const ends: string[] = [];
  const ending = [before, within].map((waiting) => waiting.catch(({ code }) => ends.push(code)));
  // undici keeps a clock of its own, to the second. It also moves by itself, so the first step stays well short.
  undiciTimers.tick(0);
  undiciTimers.tick(IDLE_LIMIT_MS - 20_000);
  await new Promise((resolve) => setTimeout(resolve, 50));
  assert.deepEqual(ends, []);
  undiciTimers.tick(22_000);
  await Promise.all(ending);
  assert.deepEqual(new Set(ends), new Set(['UND_ERR_BODY_TIMEOUT', 'UND_ERR_HEADERS_TIMEOUT']));
});
