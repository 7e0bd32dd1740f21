// One thing after another fails under a mixed load, and after each the calls are held against the sealed log.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { globSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test, type TestContext } from 'node:test';
import { verifyLog } from '../../src/audit/verify.ts';
import { folderOf, NAMED, SECRET, sealedIn } from '../audit/gateways.ts';
import { headsIn } from '../audit/logs.ts';
import { Pod, startFleet } from '../reliability/fleet.ts';
import {
  assertAccounted,
  CLIENT_FAULTS,
  soundVerdicts,
  startLoad,
  UPSTREAM_FAULTS,
  verdictOf,
} from '../reliability/load.ts';
import { startShop } from '../reliability/shop.ts';
import { eventually } from '../support/eventually.ts';
import { debian } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

const PATIENTLY = { timeoutMs: 120_000, intervalMs: 200 };

// libfaketime moves the gateway's wall clock, for OpenSSL too, and leaves its monotonic one alone, as NTP would.
debian('libfaketime');
const clock = join(scratchDir(), 'clock');
function setClock(offset: string) {
  writeFileSync(`${clock}.new`, `${offset}\n`);
  renameSync(`${clock}.new`, clock);
}
setClock('+0');
const env = {
  LD_PRELOAD: globSync('/usr/lib/*/faketime/libfaketimeMT.so.1')[0],
  FAKETIME_TIMESTAMP_FILE: clock,
  FAKETIME_CACHE_DURATION: '1',
  FAKETIME_DONT_FAKE_MONOTONIC: '1',
  FAKETIME_FORCE_MONOTONIC_FIX: '0',
  NO_FAKE_STAT: '1',
};

const fleet = await startFleet();
const { api } = fleet;
const shop = await startShop(api);
after(() => Promise.all([fleet.stop(), shop.stop()]));
const args = ['--max-policy-age', '5s'];
const gateway = await fleet.replica({ args, env });
const agent = await fleet.pod('agent', '127.0.0.10', gateway);
const pods = [agent, await fleet.pod('ungranted', '127.0.0.11', gateway, 'other')];
const probe = async (area = 'open', pod = agent) => {
  const { reason, status } = await pod.call(`${shop.origins[0]}/${area}/probe/plain`, { headers: NAMED });
  return reason ?? status;
};
const becomes = (wanted: unknown, area?: string) => eventually(async () => (await probe(area)) === wanted, PATIENTLY);

type Load = ReturnType<typeof startLoad>;

/** `tolerated` is all that a sound call may meet instead of its answer. */
async function underLoad(t: TestContext, tolerated: string[], fault: (load: Load) => Promise<unknown>, more = []) {
  await becomes(200);
  const load = startLoad(shop, pods, { more });
  t.after(() => load.stop());
  await load.round();
  await fault(load);
  await becomes(200);
  await load.round();
  const calls = await load.stop();
  const accounted = async () => (assertAccounted(calls, shop, await sealedIn(gateway)), true);
  await eventually(accounted, { timeoutMs: 10_000, intervalMs: 500 }).catch(accounted);
  assert.deepEqual(
    soundVerdicts(calls),
    ['200', ...tolerated].filter((each) => soundVerdicts(calls).includes(each)).sort(),
  );
  t.diagnostic(`${calls.length} calls`);
  return calls;
}

/** The calls of a whole round that began after now. */
async function nextRound(load: Load) {
  await load.round();
  const from = load.calls.length;
  await load.round();
  return load.calls.slice(from);
}

test('upstreams that reset, stall and lie about length', async (t) => {
  // A lie about length ends an HTTP/2 connection, and with it the pod's other GETs there, answered in part or not yet.
  const calls = await underLoad(t, ['upstream-failed', 'broken: in the body'], (load) => load.round(), UPSTREAM_FAULTS);
  const sealed = await sealedIn(gateway);
  for (const { origin, method, path } of calls.filter((call) => call.sound && verdictOf(call) !== '200')) {
    const { reason } = sealed.find((record) => record.path === path);
    assert.deepEqual([origin, method, reason], [shop.origins[1], 'GET', 'upstream-failed']);
  }
  const resets = calls.filter(({ conduct, allowed }) => conduct === 'reset' && allowed);
  assert.deepEqual([...new Set(resets.map(verdictOf))], ['upstream-failed']);
  t.diagnostic(`${calls.filter((call) => call.sound && verdictOf(call) !== '200').length} sound calls failed`);
});

test('clients that trickle and vanish', (t) => underLoad(t, [], (load) => load.round(), CLIENT_FAULTS));

test('DNS that fails, falls silent and changes its answer', (t) =>
  underLoad(t, ['dns-failed', 'address-not-allowed'], async (load) => {
    t.after(() => gateway.dns.set(shop.host, ['127.0.0.1']));
    for (const answer of ['SERVFAIL', ['127.0.0.2'], 'NXDOMAIN', ['127.0.0.1', '127.0.0.2']] as const) {
      const reason = typeof answer === 'string' ? 'dns-failed' : 'address-not-allowed';
      gateway.dns.set(shop.host, answer as any);
      await becomes(reason);
      assert.deepEqual(soundVerdicts(await nextRound(load)), [reason]);
    }
    gateway.dns.set(shop.host, 'SILENCE');
    await becomes('dns-failed');
    gateway.dns.set(shop.host, ['127.0.0.1']);
  }));

test('an API server that is slow holds up no known pod, and lets no unknown one in', (t) =>
  underLoad(t, [], async (load) => {
    const stranger = new Pod({ ...agent.object, status: { podIP: '127.0.0.12' } }, gateway);
    api.pause();
    t.after(() => api.resume());
    await Promise.all([load.round(), assert.rejects(probe('open', stranger), /unknown-agent|policy-unavailable/)]);
    api.resume();
  }));

test('an API server that is down, and then one whose history is compacted', async (t) => {
  await api.apply(shop.grant('brief'));
  await becomes(200, 'brief');
  const fault = async (load: Load) => {
    await api.kill();
    await becomes('policy-stale');
    assert.deepEqual(soundVerdicts(await nextRound(load)), ['policy-stale']);
    // Frozen, so that it can learn of the deletion only by listing again.
    gateway.process.kill('SIGSTOP');
    t.after(() => gateway.process.kill('SIGCONT'));
    await api.restart();
    await eventually(() => api.delete(shop.grant('brief')).then(() => true));
    await api.compact();
    await api.restart();
    const from = load.calls.length;
    gateway.process.kill('SIGCONT');
    await becomes(200);
    await load.round();
    const withdrawn = load.calls.slice(from).filter(({ path, allowed }) => allowed && path.startsWith('/brief/'));
    assert.deepEqual(
      withdrawn.filter(({ path }) => shop.arrivals.has(path)),
      [],
    );
    assert.equal(verdictOf(withdrawn.at(-1)), 'path-not-allowed');
  };
  await underLoad(t, ['policy-stale'], fault, [{ area: 'brief' }]);
});

test('a clock that jumps ends grants by the new time, and refills no budget', async (t) => {
  const expiresAt = new Date(Date.now() + 3_600_000).toISOString();
  await api.apply(
    shop.grant('timed', { expiresAt }),
    shop.grant('once', {}, { rateLimit: { requests: 1, per: '1h' } }),
  );
  await Promise.all([becomes(200, 'timed'), becomes('rate-limited', 'once')]);
  t.after(() => setClock('+0'));
  await underLoad(t, [], async (load) => {
    for (const [offset, timed] of [
      ['+3h', 'permission-expired'],
      ['-3h', 200],
      ['+2h', 'permission-expired'],
      ['+0', 200],
    ]) {
      setClock(offset as string);
      await becomes(timed, 'timed');
      assert.equal(await probe('once'), 'rate-limited');
      await load.round();
    }
  });
});

test('a log that cannot grow', (t) =>
  underLoad(t, ['audit-unavailable'], async (load) => {
    const limitFiles = (size: string) => execFileSync('prlimit', [`--pid=${gateway.process.pid}`, `--fsize=${size}:`]);
    limitFiles('0');
    t.after(() => limitFiles('unlimited'));
    await becomes('audit-unavailable');
    assert.deepEqual(soundVerdicts(await nextRound(load)), ['audit-unavailable']);
    limitFiles('unlimited');
  }));

test('SIGKILL, after which the whole log verifies and no output has the secret', async (t) => {
  const load = startLoad(shop, pods, { more: [...UPSTREAM_FAULTS, ...CLIENT_FAULTS] });
  t.after(() => load.stop());
  await load.round();
  await gateway.stop();
  const calls = await load.stop();
  const successor = await fleet.replica({ args, stateDir: gateway.stateDir });
  agent.gateway = successor;
  await becomes(200);
  await successor.stop('SIGTERM');
  assertAccounted(calls, shop, await sealedIn(successor), true);
  const { crashes, unsignedRecords } = verifyLog(
    folderOf(successor),
    headsIn([...gateway.events, ...successor.events]),
  );
  assert.deepEqual([crashes, unsignedRecords], [1, 0]);
  assert.ok(!gateway.output().includes(SECRET));
});
