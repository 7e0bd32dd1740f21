import assert from 'node:assert/strict';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { GIT_PUSH_TYPE } from '../../src/policy/body/git.ts';
import { conclude } from '../../src/policy/decide.ts';
import { bodyReaders, judgeBody, readBody } from '../../src/policy/matcher.ts';
import { RateLimits } from '../../src/policy/rate-limits.ts';
import { commands } from '../body/pkt-line.ts';
import { bearer } from '../support/manifests.ts';
import { grant, headOf, ORIGIN, policyOf } from './judging.ts';

const agent = localAgent('default/default');
const broad = grant('broad', { methods: ['*'], body: { contentTypes: ['*'] } });
const json = { methods: ['POST'], body: { contentTypes: ['application/json'] } };
const post = (body, type = 'application/json') => ({ method: 'POST', body, headers: { 'content-type': type } });
const asked = ({ needs }) => needs.map(({ rule, scope }) => `${rule.permission.name} ${scope}`);

test("a parameter spares a call its approval only if the path fits the rule's own reading", () => {
  const rule = { paths: ['/repos/{name}/x'], approval: { when: 'request.params.name == "prod"' } };
  const asks = (path, more = {}) => policyOf([broad, grant('ask', { ...rule, ...more })]).judge(path).needs.length > 0;
  const paths = [
    '/repos/dev/x',
    '/repos/prod/x',
    '/Repos/dev/x',
    '/repos//dev/x',
    '/repos/dev;a/x',
    '/repos/a%2Fb/x',
    '/repos%2Fdev/x',
  ];
  assert.deepEqual(
    paths.filter((path) => !asks(path)),
    ['/repos/dev/x'],
  );
  assert.equal(asks('/repos/a%2Fb/x', { encodedSlash: true }), false);
  for (const paths of [
    ['/repos/{name}/x', '/REPOS/{name}/x'],
    ['/REPOS/{name}/x', '/repos/{name}/x'],
  ])
    assert.equal(asks('/repos/dev/x', { paths }), false);
});

test('the root, templates, wildcard origins and HEAD are bound like any other', () => {
  const cases: [object, string, string[], string[]][] = [
    [{ paths: ['/'] }, 'GET', ['/', '//', '/;a'], ['/a']],
    [{ paths: ['/A/V{n}.Json/'] }, 'GET', ['/a/v1.json', '/A//V1.JSON/'], ['/a/w1.json', '/a']],
    [{ paths: ['/a'] }, 'HEAD', ['/a'], ['/b']],
    [{ paths: ['/a'] }, 'POST', [], ['/a']],
    [{ paths: ['/a'], methods: ['POST'] }, 'HEAD', [], ['/a']],
  ];
  for (const [rule, method, bound, free] of cases) {
    const { judge } = policyOf([
      broad,
      grant('ask', { ...rule, approval: {} }, { origins: ['https://*.example.test'] }),
    ]);
    assert.deepEqual(
      [...bound, ...free].filter((path) => judge(path, { method }).needs.length > 0),
      bound,
    );
  }
});

test('each rule that binds is met once and in order, and a rate limit alone asks nobody', () => {
  const rateLimit = { requests: 1, per: '1s' };
  const { judge } = policyOf([
    grant('a', { paths: ['/x'], approval: {} }),
    grant('b', { approval: { scope: 'Session' }, rateLimit }),
    grant('c', { paths: ['/{any}'], approval: { scope: 'Call' } }),
    grant('d', { rateLimit }),
    grant('e', {}),
  ]);
  assert.deepEqual(asked(judge('/x')), ['a Call', 'b Session', 'c Call']);
  assert.deepEqual(
    judge('/x').charges.map(({ rule, cost }) => [rule.permission.name, cost]),
    [
      ['b', 1],
      ['d', 1],
    ],
  );
});

test('a body that was not read whole is asked about, cannot be priced, and fits no rule that reads it', () => {
  const judged = (rule, complete, others = [broad]) => {
    const head = headOf(policyOf([...others, grant('reader', { ...json, ...rule })]), '/a', {
      ...post(''),
      length: undefined,
    });
    const body = readBody(head.action, Buffer.from('{"n":2}'), complete);
    const matches = judgeBody(head, agent, body);
    return matches.reason ? matches : conclude(head, matches, agent, body, []);
  };
  const when = { approval: { when: 'body.n > 5' } };
  assert.deepEqual([asked(judged(when, true)), asked(judged(when, false))], [[], ['reader Call']]);
  assert.deepEqual(asked(judged({ approval: { when: 'request.path == "/b"' } }, false)), []);
  const shown = (complete) => {
    const { needs, evidence } = judged({ approval: { summary: 'Pay {{ body.n }}' }, evidence: ['/n'] }, complete);
    return [needs[0].summary?.includes('2'), needs[0].evidence, evidence];
  };
  assert.deepEqual(
    [shown(true), shown(false)],
    [
      [true, { '/n': 2 }, { '/n': 2 }],
      [undefined, undefined, undefined],
    ],
  );
  const rateLimit = { requests: 9, per: '1s' };
  const priced = { rateLimit: { ...rateLimit, cost: 'body.n' } };
  assert.deepEqual([judged(priced, true).charges[0].cost, judged(priced, false).reason], [2, 'body-too-large']);
  assert.equal(judged({ ...when, rateLimit }, false).charges[0].cost, 1);
  assert.equal(judged({ rateLimit: { ...rateLimit, cost: 'body.missing' } }, true).reason, 'condition-failed');
  assert.equal(judged(when, false, []).reason, 'body-too-large');
  const sized = (maxBytes) => judged({ body: { ...json.body, maxBytes } }, true, []).reason;
  assert.deepEqual([sized(7), sized(6)], [undefined, 'body-too-large']);
});

test('a body is held only for the rules that read it and may allow or bind the call', () => {
  const reading = { ...json, approval: { when: 'body.n > 5' }, query: { allow: ['a'] } };
  const policy = policyOf([
    grant('broad', { ...json, query: { allow: ['*'] } }),
    grant('allows', { ...json, query: { allow: ['*'] }, conditions: [{ expression: 'body.n > 0' }] }),
    grant('binds', reading),
    grant('blind', { ...json, approval: {} }),
    bearer('key', 'x', [ORIGIN]),
    grant('keyed', reading, { credential: 'key' }),
  ]);
  assert.deepEqual(
    bodyReaders(headOf(policy, '/a?b', post('{}'))).map(({ permission }) => permission.name),
    ['allows', 'binds'],
  );
});

test("only git's empty probe is spared an approval", () => {
  const git = { git: { refs: ['refs/heads/*'] } };
  const policy = (body) => policyOf([grant('ask', { methods: ['POST'], body, approval: {} })]);
  const needs = (body, path, sending) => policy(body).judge(path, sending).needs.length;
  const [path, probe] = ['/r/git-receive-pack', post('0000', GIT_PUSH_TYPE)];
  assert.equal(needs(git, path, probe), 0);
  assert.equal(needs(git, path, post(commands(['refs/heads/a']), GIT_PUSH_TYPE)), 1);
  assert.equal(needs({ contentTypes: ['*'] }, path, probe), 1);
  assert.equal(needs(git, `${path}/other`, probe), 1);
});

test('of rules that all allow a call, the one that grants most wins, and then the most exact', () => {
  const winner = (first, second, length = 0) => {
    const policy = policyOf([grant('a', first), grant('b', second)]);
    return headOf(policy, '/x/y', { length: length ?? undefined }).candidates[0].rule.permission.name;
  };
  const sized = (maxBytes) => ({ body: { contentTypes: ['*'], maxBytes } });
  const pairs = [
    [{ redirects: 'Deny' }, {}],
    [{ response: { maxBytes: 1 } }, { response: { maxBytes: 2 } }],
    [{ response: { maxBytes: 1 } }, {}],
    [{ response: { contentTypes: ['a/b'] } }, {}],
    [{ paths: ['/x/y/**'] }, { paths: ['/{a}/{b}'] }],
    [{ paths: ['/**'] }, { paths: ['/{a}/**'] }],
    [{ paths: ['/{a}/{b}'] }, { paths: ['/x/{b}'] }],
    [sized(5), sized(6), null],
  ];
  for (const [worse, better, length] of pairs)
    assert.deepEqual(
      [winner(worse, better, length), winner(better, worse, length)],
      ['b', 'a'],
      JSON.stringify(better),
    );
  assert.deepEqual([winner(sized(5), sized(6), 1), winner({}, {})], ['a', 'a']);
});

test("an exception's credential does not make an ordinary autoAttach ambiguous", () => {
  const auto = (name, more = {}) => [
    ...bearer(name, 'x', [ORIGIN]),
    grant(name, {}, { credential: name, autoAttach: true, ...more }),
  ];
  const { match, needs } = policyOf([auto('a', { exception: true }), auto('b'), grant('plain', {})]).judge('/');
  assert.deepEqual([match.credential.name, needs], ['b', []]);
});

test('a budget lapses charge by charge, and outlives the sweep of those that have lapsed', () => {
  const { judge } = policyOf([
    grant('p', { paths: ['/{cost}'], rateLimit: { requests: 3, per: '100m', cost: 'double(request.params.cost)' } }),
  ]);
  let minute = 0;
  const rates = new RateLimits(() => minute * 60_000);
  const take = (at, cost) => ((minute = at), rates.take(judge(`/${cost}`).charges, agent));
  for (const at of [0, 0.5, 50]) assert.equal(take(at, 1).reason, undefined);
  // The first two share a slot, which lapses with the later.
  assert.deepEqual(
    [1, 2, 3, 4].map((cost) => take(100, cost).notes.retryAfterSeconds),
    [30, 30, 3000, undefined],
  );
  assert.match(take(100, 1).detail, /"r0" of default\/p allows 3 in 100m; 3 is spent and this call costs 1/);
  assert.match(take(100, 4).detail, /this call alone costs 4/);
  assert.deepEqual([take(100.5, 2).reason, take(100.5, 0.1).reason], [undefined, 'rate-limited']);
});
