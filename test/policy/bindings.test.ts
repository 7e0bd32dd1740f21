import assert from 'node:assert/strict';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { GIT_FETCH_TYPE, GIT_PUSH_TYPE } from '../../src/policy/body/git.ts';
import { conclude } from '../../src/policy/decide.ts';
import { judgeBody, readBody } from '../../src/policy/matcher.ts';
import { RateLimits } from '../../src/policy/rate-limits.ts';
import { grant, headOf, policyOf } from './judging.ts';

const agent = localAgent('default/default');
const broad = grant('broad', { methods: ['*'], body: { contentTypes: ['*'] } });
const rateLimit = { requests: 2, per: '100s' };

function concluded(head, body) {
  const matches = judgeBody(head, agent, body);
  return matches.reason ? matches : conclude(head, matches, agent, body, []);
}

test('a binding follows a path through two tricks at once, and trusts only a plain tail', () => {
  const cases: [string, string[], string[]][] = [
    ['/repos/{name}/x', ['/repos//a%2Fb/x', '/repos/dev/x/'], ['/repos/dev/x', '/repos/a/b/x']],
    ['/repos/{name}/**', ['/repos/dev/a/b;c/', '/repos/dev/a//'], ['/repos/dev/a/b/', '/repos/dev/']],
    ['/{name}.{ext}', ['/prod.gz'], ['/prod', '/dev.gz']],
  ];
  for (const [path, asked, spared] of cases) {
    const approval = { when: 'request.params.name == "prod"' };
    const { judge } = policyOf([broad, grant('ask', { paths: [path], approval })]);
    assert.deepEqual(
      [...asked, ...spared].filter((each) => judge(each).needs.length > 0),
      asked,
    );
  }
});

test('a path with one reading costs what that does, and one with two must have a cost in both', () => {
  const cost = (expression, path, more?) => {
    const result = policyOf([grant('p', { rateLimit: { ...rateLimit, cost: expression } }, more)]).judge(path);
    return result.reason ?? result.charges[0].cost;
  };
  const bySlash = 'request.path.endsWith("/") ? 1 : 5';
  assert.deepEqual([cost(bySlash, '/a/'), cost(bySlash, '/a//')], [1, 5]);
  assert.equal(cost(bySlash, '/a/', { exception: true }), 1);
  const byNumber = 'int(request.path.substring(1))';
  assert.deepEqual([cost(byNumber, '/7'), cost(byNumber, '/7;a')], [7, 'condition-failed']);
});

test("four zeros are git's probe only as a whole push, which then costs nothing", () => {
  const policy = policyOf([grant('p', { methods: ['POST'], body: { git: { refs: ['*'] } }, approval: {}, rateLimit })]);
  const owed = (type, complete) => {
    const head = headOf(policy, '/git-receive-pack', {
      method: 'POST',
      body: '0000',
      headers: { 'content-type': type },
    });
    const { needs, charges } = conclude(
      head,
      head.candidates,
      agent,
      readBody(head.action, Buffer.from('0000'), complete),
      [],
    );
    return [needs.length, charges.length];
  };
  assert.deepEqual(owed(GIT_PUSH_TYPE, true), [0, 0]);
  assert.deepEqual(owed(GIT_PUSH_TYPE, false), [1, 1]);
  assert.deepEqual(owed(GIT_FETCH_TYPE, true), [1, 1]);
});

test('a body that nobody read passes only rules that do not read it, and is asked about or refused by those that bind', () => {
  const unread = (manifests, body = '{}') =>
    concluded(headOf(policyOf(manifests), '/', { body, headers: { 'content-type': 'application/json' } }), undefined);
  assert.deepEqual(unread([broad]).needs, []);
  const conditions = [{ expression: 'request.path == "/" || body.n > 5' }];
  const reader = grant('reader', { body: { contentTypes: ['*'] }, conditions });
  assert.deepEqual([unread([reader], '').reason, unread([reader]).reason], [undefined, 'body-malformed']);
  assert.equal(unread([broad, grant('ask', { approval: { when: 'body.n > 5' } })]).needs.length, 1);
  const priced = unread([broad, grant('price', { rateLimit: { ...rateLimit, cost: 'body.n' } })]);
  assert.equal(priced.reason, 'body-too-large');
});

test('a rule that allows no body still reads the one that it binds', () => {
  const { judge } = policyOf([broad, grant('ask', { approval: { when: 'body.n > 5' } })]);
  const asks = (n) => judge('/', { body: `{"n":${n}}`, headers: { 'content-type': 'application/json' } }).needs.length;
  assert.deepEqual([asks(5), asks(6)], [0, 1]);
});

test('a summary needs no body', () => {
  const { needs } = policyOf([grant('p', { approval: { summary: 'Read {{ request.path }}' } })]).judge('/a');
  assert.equal(needs[0].summary, 'Read /a');
});

test('charges within a hundredth of the period lapse together, however long the clock has run', () => {
  const { charges } = policyOf([grant('p', { rateLimit })]).judge('/');
  const retryAfter = (gapMs) => {
    let now = 1e9;
    const rates = new RateLimits(() => now);
    rates.take(charges, agent);
    now += gapMs;
    rates.take(charges, agent);
    return rates.take(charges, agent).notes.retryAfterSeconds;
  };
  assert.deepEqual([retryAfter(1000), retryAfter(1001)], [100, 99]);
});
