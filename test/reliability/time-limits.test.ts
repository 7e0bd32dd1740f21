// Limits of seconds and minutes, a moment before and after, on a clock that the test moves.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Socket } from 'node:net';
import { PassThrough } from 'node:stream';
import { test, type TestContext } from 'node:test';
import { setImmediate as turn } from 'node:timers/promises';
import { Budget } from '../../src/gateway/budget.ts';
import { BODY_PAUSE_LIMIT_MS, Intake } from '../../src/gateway/intake.ts';
import { Connections, HEAD_LIMIT_MS } from '../../src/gateway/proxy/connections.ts';
import { parseNetwork } from '../../src/policy/network.ts';
import { parseOrigin } from '../../src/policy/origin.ts';
import { dialDirectly } from '../../src/upstream/dialler.ts';
import { OwnListeners } from '../../src/upstream/own-listeners.ts';
import { CONNECT_LIMIT_MS, IDLE_LIMIT_MS, Pools } from '../../src/upstream/pools.ts';
import { MAX_TTL_SECONDS, Resolver } from '../../src/upstream/resolver.ts';
import { MAX_TOKEN_RESPONSE_BYTES, TOKEN_REQUEST_LIMIT_MS, Upstreams } from '../../src/upstream/upstreams.ts';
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
