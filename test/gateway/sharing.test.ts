import assert from 'node:assert/strict';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { Budget, CONCURRENT_LOOKUPS, NEW_HOST_BURST } from '../../src/gateway/budget.ts';
import { SLICE_MS } from '../../src/gateway/turns.ts';
import { RateLimits } from '../../src/policy/rate-limits.ts';
import { grant, policyOf } from '../policy/judging.ts';

test('a caller may hold what it leaves free, so a newcomer always finds room', () => {
  const budget = new Budget(1200);
  const [first, second, third] = ['a', 'b', 'c'].map((address) => budget.accountOf(address));
  assert.deepEqual(
    [first.take(601)?.reason, first.take(600), first.take(1)?.reason],
    ['agent-limit', undefined, 'agent-limit'],
  );
  assert.deepEqual([second.take(300), second.take(1)?.reason, third.take(150)], [undefined, 'agent-limit', undefined]);
  first.give(600);
  assert.equal(second.take(200), undefined);
});

test('each caller has its own burst of new certificates', (t) => {
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const budget = new Budget(0);
  const account = budget.accountOf('a');
  for (let host = 0; host < NEW_HOST_BURST; host++) assert.equal(account.takeCertificate(), undefined);
  assert.deepEqual(
    [account.takeCertificate().reason, budget.accountOf('b').takeCertificate()],
    ['agent-limit', undefined],
  );
  now = 49;
  assert.equal(account.takeCertificate().reason, 'agent-limit');
  now = 50;
  assert.deepEqual([account.takeCertificate(), account.takeCertificate().reason], [undefined, 'agent-limit']);
  const forgettable = (at: number) => ((now = at), account.blank);
  assert.deepEqual([20_049, 20_050].map(forgettable), [false, true]);
});

test("one caller's look-ups take turns, and one that left the queue is not made", async () => {
  const account = new Budget(0).accountOf('a');
  const started = [];
  const queue = (name) => account.queueLookUp(() => new Promise((finish) => started.push({ name, finish })));
  const leaves = Array.from({ length: CONCURRENT_LOOKUPS + 2 }, (_, at) => queue(at));
  assert.equal(started.length, CONCURRENT_LOOKUPS);
  leaves[CONCURRENT_LOOKUPS]();
  started[0].finish();
  await new Promise(setImmediate);
  assert.deepEqual(
    started.slice(CONCURRENT_LOOKUPS).map(({ name }) => name),
    [CONCURRENT_LOOKUPS + 1],
  );
});

test("a caller's burst of judgements yields to the event loop after each slice, and keeps its order", async (t) => {
  let now = 0;
  t.mock.method(performance, 'now', () => now);
  const { turns } = new Budget(0).accountOf('a');
  const order = [];
  const judge = (name, ms) => turns.run(() => (now += ms) && order.push(name));
  const all = [judge('a', SLICE_MS - 1), judge('b', 1), judge('c', SLICE_MS), judge('d', 1)];
  setImmediate(() => order.push('others'));
  assert.deepEqual(order, ['a', 'b']);
  await Promise.all(all);
  assert.deepEqual(order, ['a', 'b', 'c', 'others', 'd']);
});

function limited(...limits) {
  const rules = limits.map((rateLimit) => ({
    paths: ['/{cost}'],
    rateLimit: { cost: 'double(request.params.cost)', ...rateLimit },
  }));
  const { judge } = policyOf([grant('p', rules)]);
  const clock = { now: 0 };
  const rates = new RateLimits(() => clock.now);
  return { clock, take: (cost, agent = localAgent('a/bot')) => rates.take(judge(`/${cost}`).charges, agent) };
}

test('no stretch of one period holds more than the budget, and Retry-After says when there is room', () => {
  const { clock, take } = limited({ requests: 100, per: '1m' });
  for (const second of [0, 10, 20, 30, 59]) {
    clock.now = second * 1000;
    assert.equal(take(20).reason, undefined);
  }
  assert.deepEqual(
    [take(1).notes, take(40).notes, take(101).notes],
    [1, 11, undefined].map((retryAfterSeconds) => ({ retryAfterSeconds })),
  );
  clock.now = 60_000;
  assert.deepEqual([take(21).reason, take(20).reason, take(0.1).reason], ['rate-limited', undefined, 'rate-limited']);
});

test('a call takes from all of its budgets or none, and an unsent one gives back', () => {
  const { clock, take } = limited({ requests: 10, per: '1h' }, { requests: 6, per: '1s' });
  assert.deepEqual([take(5).reason, take(5).reason], [undefined, 'rate-limited']);
  clock.now = 1000;
  take(5)();
  assert.deepEqual([take(5).reason, take(1).reason], [undefined, 'rate-limited']);
});

test('once a minute, pods whose charges have all lapsed are forgotten, and no others', (t) => {
  const { clock, take } = limited({ requests: 1, per: '30s' });
  function takeAt(now: number, uid: string) {
    clock.now = now;
    return take(1, localAgent('a/bot', { uid })).reason;
  }
  // Forgetting changes no answer, so it shows only in the table itself.
  const { mock } = t.mock.method(Map.prototype, 'set');
  takeAt(0, 'gone');
  mock.restore();
  const ledgers = mock.calls.at(-1).this;
  const known = () => Array.from(ledgers.keys(), (key: string) => key.split(' ').at(-1));
  takeAt(60_000, 'spent');
  assert.deepEqual(known(), ['gone', 'spent']);
  takeAt(60_001, 'new');
  assert.deepEqual(known(), ['spent', 'new']);
  assert.equal(takeAt(60_001, 'spent'), 'rate-limited');
  takeAt(120_001, 'last');
  assert.deepEqual(known(), ['spent', 'new', 'last']);
});

test('scope says who shares a budget', () => {
  const others = [localAgent('a/bot', { uid: 'second' }), localAgent('b/bot', { uid: 'third' })];
  const shares = (scope) => {
    const { take } = limited({ requests: 1, per: '1m', scope });
    take(1);
    return others.map((agent) => take(1, agent).reason === 'rate-limited');
  };
  assert.deepEqual([undefined, 'Namespace', 'Rule'].map(shares), [
    [false, false],
    [true, false],
    [true, true],
  ]);
});
