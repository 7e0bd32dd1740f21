import assert from 'node:assert/strict';
import { rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { MAX_REASON_LENGTH } from '../../src/api/approval.ts';
import { MAX_PENDING_PER_POD, MAX_PENDING_PER_SERVICE_ACCOUNT } from '../../src/approvals/filing.ts';
import { HeldRequests, MAX_HELD_BYTES, MAX_HELD_BYTES_PER_POD } from '../../src/approvals/held.ts';
import { idOf } from '../../src/approvals/lifecycle.ts';
import { LAST_APPROVED_RETENTION_MS, POLICY_LAG_MS, RETENTION_MS, Upkeep } from '../../src/approvals/upkeep.ts';
import { FileApprovals } from '../../src/files/approvals.ts';
import { eventually } from '../support/eventually.ts';
import { scratchDir } from '../support/scratch.ts';
import { askFor, HOUR, openDesk, ORIGIN, snapshotWith } from './asks.ts';
import { grant, quiet, REFUND, refund } from './scene.ts';

const MINUTE = 60_000;

test('a yes that was not used in time expires, and names its approver', async (t) => {
  const { file, approve, granted, clock } = openDesk(t);
  const ask = askFor(refund(1));
  const { metadata, status } = await approve(await file(ask));
  clock.ahead = HOUR - MINUTE;
  const inTime = await granted(ask);
  clock.ahead = HOUR + MINUTE;
  const { reason, notes } = (await inTime.consume())!;
  assert.deepEqual([reason, notes.approver], ['approval-expired', status.decidedBy]);
  assert.equal(await file(ask), `${metadata.name}-2`);
});

test('an agent that was away when its card expired is told so once', async (t) => {
  const { file, refused, clock } = openDesk(t);
  const ask = askFor(refund(1));
  const name = await file(ask);
  clock.ahead = HOUR + MINUTE;
  assert.equal((await refused(ask)).reason, 'approval-expired');
  assert.equal(await file(ask), `${name}-2`);
});

test('a denial stands until it expires, and the next card recalls it', async (t) => {
  const { file, deny, find, refused, clock } = openDesk(t);
  const ask = askFor(refund(1));
  const name = await file(ask);
  await assert.rejects(deny(name, 'x'.repeat(MAX_REASON_LENGTH + 1)), /may have 500/);
  await deny(name, 'x'.repeat(MAX_REASON_LENGTH));
  clock.ahead = HOUR - MINUTE;
  assert.equal((await refused({ ...ask, waitMs: MINUTE })).reason, 'approval-denied');
  clock.ahead = HOUR + MINUTE;
  assert.match((await find(await file(ask))).spec.card.warnings.join(), /denied before/);
});

test("a session is one pod's, and ends on time whatever the approver's clock says", async (t) => {
  const { file, find, store, granted, clock } = openDesk(t);
  const url = `${ORIGIN}/v1/customers/1`;
  const name = await file(askFor('', { url }));
  await store.setStatus(await find(name), { state: 'Approved', decidedBy: 'ada', decidedAt: '2999-01-01T00:00:00Z' });
  await granted(askFor('', { url }));
  clock.ahead = 3 * HOUR - MINUTE;
  assert.equal(await (await granted(askFor('', { url }))).consume(), undefined);
  assert.notEqual(await file(askFor('', { url, agent: { uid: 'successor' } })), name);
  clock.ahead = 3 * HOUR + MINUTE;
  assert.equal(await file(askFor('', { url })), `${name}-2`);
});

test('processes that share a folder make one card, take one decision and use it once', async (t) => {
  const dir = scratchDir();
  const replicas = [openDesk(t, new FileApprovals(dir, quiet)), openDesk(t, new FileApprovals(dir, quiet))];
  const ask = askFor(refund(1));
  const names = await Promise.all(replicas.map(({ file }) => file(ask)));
  assert.deepEqual([names[1], replicas.flatMap(({ announced }) => announced)], [names[0], [names[0]]]);
  const decisions = await Promise.allSettled(replicas.map(({ approve }) => approve(names[0])));
  assert.deepEqual(decisions.map(({ status }) => status).sort(), ['fulfilled', 'rejected']);
  const grants = await Promise.all(Array.from({ length: 50 }, (_, at) => replicas[at % 2].granted(ask)));
  const refusals = await Promise.all(grants.map((one) => one.consume()));
  assert.equal(refusals.filter((refusal) => refusal === undefined).length, 1);
  assert.equal(statSync(join(dir, 'approvals')).mode & 0o077, 0);
});

for (const landed of [true, false]) {
  test(`a use whose answer was lost sends nothing, if it ${landed ? 'was' : 'was not'} written`, async (t) => {
    const { file, approve, granted, store, find } = openDesk(t);
    const ask = askFor(refund(1));
    const name = (await approve(await file(ask))).metadata.name;
    const yes = await granted(ask);
    const write = store.setStatus.bind(store);
    const lossy = t.mock.method(store, 'setStatus', async (...args: Parameters<typeof write>) => {
      if (landed) await write(...args);
      throw new Error('the connection broke');
    });
    assert.equal((await yes.consume())?.reason, 'approval-unavailable');
    lossy.mock.restore();
    assert.equal((await find(name)).status.state, landed ? 'Used' : 'Approved');
    assert.equal((await yes.consume())?.reason, landed ? 'approval-pending' : undefined);
  });
}

test('each namespace whose rule asks must say yes', async (t) => {
  const { file, approve, granted, store } = openDesk(t);
  const subjects = [{ namespace: 'default' }];
  const open = (namespace: string) => grant('open', [ORIGIN], [REFUND], { subjects, credential: undefined }, namespace);
  const snapshot = snapshotWith({}, [open('default'), open('platform')]);
  const ask = askFor(refund(1), { snapshot, anonymous: true });
  const first = await file(ask);
  assert.deepEqual((await store.list()).map(({ metadata }) => metadata.namespace).sort(), ['default', 'platform']);
  await approve(first);
  await approve(await eventually(async () => [await file(ask)].find((name) => name !== first)));
  assert.equal(await (await granted(ask)).consume(), undefined);
  assert.deepEqual(
    (await store.list()).map(({ status }) => status.state),
    ['Used', 'Used'],
  );
});

test('new pods do not renew the allowance of a service account for ever', async (t) => {
  const { file, refused } = openDesk(t);
  const from = (at: number) => askFor(refund(at), { agent: { uid: `pod-${Math.floor(at / MAX_PENDING_PER_POD)}` } });
  await Promise.all(Array.from({ length: MAX_PENDING_PER_SERVICE_ACCOUNT }, (_, at) => file(from(at))));
  const { reason, detail } = await refused(from(MAX_PENDING_PER_SERVICE_ACCOUNT));
  assert.equal(reason, 'too-many-approvals');
  assert.match(detail, /service account/);
});

test("upkeep writes expiry down and deletes old approvals, a rule's last yes last", async (t) => {
  const { file, approve, ledger, store, clock, now } = openDesk(t);
  const snapshot = snapshotWith();
  const upkeep = new Upkeep({ ledger, source: { current: () => snapshot, ageMs: () => 0 }, log: quiet, now });
  const states = async (ahead: number) => {
    clock.ahead = ahead;
    await upkeep.sweep();
    return (await store.list()).map(({ status }) => `${status.state}${status.decidedBy ? ' yes' : ''}`).sort();
  };
  await file(askFor(refund(1)));
  const { metadata } = await approve(await file(askFor(refund(2))));
  await eventually(() => ledger.get(metadata)?.status.state === 'Approved');
  assert.deepEqual(await states(HOUR - MINUTE), ['Approved yes', 'Pending']);
  assert.deepEqual(await states(HOUR + RETENTION_MS - MINUTE), ['Expired', 'Expired yes']);
  assert.deepEqual(await states(HOUR + RETENTION_MS + MINUTE), ['Expired yes']);
  assert.deepEqual(await states(HOUR + LAST_APPROVED_RETENTION_MS + MINUTE), []);
});

test('a replica whose policy lags does not void what another made under a newer one', async (t) => {
  const { file, find, ledger, clock, now } = openDesk(t);
  const old = snapshotWith({ redirects: 'Reauthorize' });
  const source = { age: 0, current: () => old, ageMs: () => source.age };
  const upkeep = new Upkeep({ ledger, source, log: quiet, now });
  const name = await file(askFor(refund(1)));
  const state = async () => (await upkeep.sweep(), (await find(name)).status.state);
  clock.ahead = -MINUTE;
  assert.equal(await state(), 'Pending');
  [clock.ahead, source.age] = [2 * POLICY_LAG_MS, 10 * MINUTE];
  assert.equal(await state(), 'Pending');
  source.age = 0;
  assert.equal(await state(), 'Void');
});

test('held requests stay within the caps, and a larger one can be read while its call waits', () => {
  const held = new HeldRequests();
  const url = `${ORIGIN}/files/a`;
  const hold = (name: string, uid: string, bytes: number) => {
    const small = askFor('x', { url, agent: { uid } });
    const ask = { ...small, body: Buffer.alloc(bytes - url.length - small.headers.join('').length) };
    const approval = { metadata: { namespace: 'default', name }, spec: { digest: ask.digest } } as any;
    const release = held.hold(approval, ask);
    assert.equal(held.get(idOf(approval))?.body, ask.body);
    release();
    const kept = held.get(idOf(approval));
    return kept ? (kept.body ? 'whole' : 'head') : 'nothing';
  };
  assert.equal(hold('over', 'pod-0', MAX_HELD_BYTES_PER_POD + 1), 'head');
  held.drop('default/over');
  const pods = MAX_HELD_BYTES / MAX_HELD_BYTES_PER_POD;
  for (let at = 0; at < pods; at++) assert.equal(hold(`full-${at}`, `pod-${at}`, MAX_HELD_BYTES_PER_POD), 'whole');
  assert.equal(hold('late', 'another', 100), 'nothing');
  held.drop('default/full-0');
  assert.equal(hold('later', 'another', 100), 'whole');
});

test('deleting the folder withdraws every approval, and asking goes on', async (t) => {
  const dir = scratchDir();
  const { file, approve, ledger } = openDesk(t, new FileApprovals(dir, quiet));
  const ask = askFor(refund(1));
  const { metadata } = await approve(await file(ask));
  rmSync(join(dir, 'approvals'), { recursive: true });
  await eventually(() => ledger.all().length === 0);
  assert.equal(await file(ask), metadata.name);
});

test('a damaged file is reported and grants nothing', async (t) => {
  const dir = scratchDir();
  const warnings: string[] = [];
  const { file, refused, ledger } = openDesk(
    t,
    new FileApprovals(dir, { ...quiet, warn: (_, text) => warnings.push(text) }),
  );
  const ask = askFor(refund(1));
  writeFileSync(join(dir, 'approvals', `default_${await file(ask)}.2.json`), '{"status":{"state":"Approved"}}');
  await eventually(() => ledger.all().length === 0);
  assert.equal((await refused(ask)).reason, 'approval-unavailable');
  assert.ok(warnings.includes('skipped an unreadable approval'));
});
