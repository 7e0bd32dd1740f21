import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import {
  MAX_CEL_NESTING,
  MAX_CEL_LOOP_NESTING,
  MAX_NEEDLE_LENGTH,
  MAX_SEPARATOR_LENGTH,
  MAX_SUMMARY_VALUE_LENGTH,
} from '../../src/policy/body/limits.ts';
import { allowed, condition, FORM_TYPE, judging, problemsOf, refused } from './rule.ts';

const when = (expression: string, rest = {}) => judging(condition(expression, rest));
const numbers = (length: number) => Array.from({ length }, (_, at) => at);

describe('a condition', () => {
  const body = { n: 250, s: 'Ab,c', nothing: null, list: [1, 2, 3], map: { a: { constructor: 1, $typeName: 'x' } } };
  for (const expression of [
    "request.method == 'POST' && request.host == 'api.example.test' && request.path == '/a b/c'",
    "request.params.first == 'a b' && request.query.q == 'x y' && request.headers['x-a'] == '1'",
    "agent.namespace == 'default' && agent.serviceAccount == 'default' && !('team' in agent.labels)",
    'body.n == 250 && body.n / 100 == 2.5 && 2 * body.n <= 500 && int(body.n) % 2 == 0',
    "body.s.lowerAscii().split(',') == ['ab', 'c'] && body.s.matches('^A') && body.s.contains(',')",
    "has(body.nothing) && 'nothing' in body && !has(body.toString) && body.map.a.constructor == 1",
    'body.list.map(x, x * 2).filter(x, x > 2) == [4, 6] && body.list.exists_one(x, x == 2) && body.list[2] == 3',
    "body.map.all(k, size(body.map[k]) == 2) && {'a': body.list} == {'a': [1, 2, 3]} && type(body.list) == list",
    '[[1] + [2]].all(base, base + [3] == [1, 2, 3] && base + [4] == [1, 2, 4] && base + base == [1, 2, 1, 2])',
    "timestamp('2030-01-01T00:00:00Z') - timestamp('2029-12-31T00:00:00Z') == duration('24h')",
  ]) {
    it(`holds: ${expression}`, () => {
      const sending = { target: '/a%20b/c?q=x+y', headers: ['X-A', '1'] };
      allowed(when(expression)(body, sending));
      refused(when(`!(${expression})`)(body, sending), 'condition-failed', /is not met\./);
    });
  }

  it('passes only on true', () => {
    for (const value of [1, 'true', [true], null])
      refused(when('body.ok')({ ok: value }), 'condition-failed', /neither/);
    refused(when('body.amount <= 5')({}), 'condition-failed', /field not found: amount/);
    refused(when('body.amount <= 5')({ amount: '1' }), 'condition-failed', /overload/);
  });

  it('fails on an empty body or a list, even where it asks for absence', () => {
    const judge = when('!has(body.admin)');
    allowed(judge({}));
    refused(judge(''), 'condition-failed', /the body is empty/);
    refused(judge([{ admin: true }]), 'condition-failed');
  });

  it("reads a form's numbers strictly", () => {
    for (const convert of ['int', 'uint', 'double']) {
      const judge = when(`!(${convert}(body.n) > 100)`);
      allowed(judge('n=100', { type: FORM_TYPE }));
      for (const n of ['', '+1', '0x10', '010', 'NaN', '1_000', '100.00000000000000001', '9'.repeat(20)]) {
        refused(judge(`n=${n}`, { type: FORM_TYPE }), 'condition-failed', /is not a plain/);
      }
    }
  });

  for (const expression of [
    '!has(body.user.admin)',
    "!('admin' in body.user)",
    "body.user.all(key, key != 'admin')",
    "body.user != {'admin': true}",
    'body.user.admin == false || true',
  ]) {
    it(`is not passed by another letter case: ${expression}`, () => {
      allowed(when(expression)({ user: { Name: 1 }, Admin: true }));
      refused(when(expression)({ user: { Admin: true } }), 'body-malformed', /"Admin" could be read as "admin"/);
    });
  }

  it('is not passed by moving the field to the query, or respelling it in a form', () => {
    const judge = when('!has(body.is_admin)');
    allowed(judge({}, { target: '/a?page=1' }));
    refused(judge({}, { target: '/a?is.admin=1' }), 'query-not-allowed', /send it in the body/);
    refused(judge('is_admin[]=1', { type: FORM_TYPE }), 'body-malformed', /could be read as/);
  });

  it('is not passed by repeating or respelling a parameter or header', () => {
    const query = when("!has(request.query.force) || request.query.force == 'no'");
    allowed(query('', { target: '/a?force=no' }));
    for (const text of ['Force=1', 'force[]=1', 'a=1;force=1'])
      refused(query('', { target: `/a?${text}` }), 'query-not-allowed');
    const header = when("request.headers['x-env'] == 'test'");
    allowed(header('', { headers: ['x-env', 'test'] }));
    refused(header('', { headers: ['x-env', 'live', 'x-env', 'test'] }), 'condition-failed');
    refused(header('', { headers: ['x-env', 'test', 'x_env', 'live'] }), 'header-not-allowed', /could be read as/);
  });

  it('sees a repeatable parameter as a list', () => {
    const judge = when("request.query.id.all(id, id != '0')", { query: { allow: ['id'], repeatable: ['id'] } });
    allowed(judge('', { target: '/a?id=1' }));
    refused(judge('', { target: '/a?id=1&id=0' }), 'condition-failed');
  });

  it('leaves the body unread unless it names it', () => {
    allowed(when("[1].all(body, body == 1) && request.method == 'POST'")('not JSON'));
  });
});

describe('work is bounded', () => {
  const chain = (step: string) => step.repeat(40);
  for (const expression of [
    'body.list.all(a, body.list.all(b, a + b >= 0))',
    'body.list.all(a, a in body.list)',
    'body.list.all(a, body.nested == body.nested2)',
    "body.list.all(a, !body.text.contains('y'))",
    'body.list.all(a, body.list.all(b, b.absent)) || true',
    `[body.text]${chain('.map(a, a + a)')}.size() == 1`,
    `[[1]]${chain('.map(a, a + a)')}.size() == 1`,
    `[1]${chain('.map(a, [a, a])')} == [1]${chain('.map(a, [a, a])')}`,
    "!body.text.matches('(x|xx){90}y')",
  ]) {
    it(`for ${expression.slice(0, 60)}`, () => {
      const list = numbers(10_000);
      const body = { list, nested: [[list]], nested2: [[list]], text: 'x'.repeat(500_000) };
      refused(when(expression)(body), 'condition-failed', /steps on this request/);
    });
  }

  it('for the text to search for, and a separator', () => {
    const judge = when("!'a'.contains(body.b)");
    allowed(judge({ b: 'b'.repeat(MAX_NEEDLE_LENGTH) }));
    refused(judge({ b: 'b'.repeat(MAX_NEEDLE_LENGTH + 1) }), 'condition-failed', /cannot search/);
    const joining = (length: number) => `body.join('${'-'.repeat(length)}').startsWith('a-')`;
    allowed(when(joining(MAX_SEPARATOR_LENGTH))(['a', 'b']));
    assert.match(problemsOf(condition(joining(MAX_SEPARATOR_LENGTH + 1))), /separator/);
  });

  it('with room for a long list and a long text', () => {
    allowed(when('body.map(x, x + 1).all(x, x > 0)')(numbers(20_000)));
    allowed(when("!body.text.matches('AKIA[0-9A-Z]{16}')")({ text: 'word '.repeat(200_000) }));
  });
});

describe('compiling', () => {
  const loops = (depth: number) => `${'body.all(x, '.repeat(depth)}true${')'.repeat(depth)}`;
  const brackets = (depth: number) => `${'['.repeat(depth)}1${']'.repeat(depth)}`;

  for (const [expression, problem] of [
    ['body.amount <=', /is not CEL/],
    ['amount < 5', /uses "amount"/],
    ['request.url == ""', /request has only method/],
    ['body.x.startswith("a")', /calls "startswith"/],
    ['body.x.replace("a", "b") == ""', /calls "replace"/],
    ['body.x.matches(body.y)', /write its pattern out/],
    ['body.x.matches("(?=a)")', /not RE2/],
    ['body.x.join(body.y) == ""', /separator/],
    ['graphql.all(f, true)', /needs body.graphql/],
    ['mcp.name == ""', /is a list/],
    [loops(MAX_CEL_LOOP_NESTING + 1), /nests more than 3 loops/],
    [brackets(MAX_CEL_NESTING + 1), /nests more than 128 operations/],
    [brackets(2000), /nests more than 128 operations/],
  ] as const) {
    it(`refuses ${expression.slice(0, 60)}`, () => {
      assert.match(problemsOf(condition(expression)), /^spec.rules\[0\].conditions\[0\].expression: /);
      assert.match(problemsOf(condition(expression)), problem);
    });
  }

  it('takes what is just within the limits', () => {
    for (const text of [loops(MAX_CEL_LOOP_NESTING), brackets(MAX_CEL_NESTING)]) {
      assert.equal(problemsOf(condition(text)), '');
    }
  });

  it('checks the other expressions of a rule', () => {
    const text = problemsOf({
      approval: { when: 'x', summary: '{{ y }} {{' },
      rateLimit: { requests: 1, per: '1m', cost: 'z' },
    });
    for (const part of [/when: uses "x"/, /summary: uses "y"/, /summary: has a "{{"/, /cost: uses "z"/])
      assert.match(text, part);
  });
});

describe('an approval', () => {
  const open = { body: { contentTypes: ['*'] } };
  const summary = 'Refund {{ body.amount / 100 }} to {{body.to}} ({{ body.absent }}) as {{ {"a": {"b": 1} } }}';
  const judge = judging({ ...open, approval: { when: 'has(body.amount) && body.amount > 100', summary } }, open);
  const needs = (...args: Parameters<typeof judge>) => allowed(judge(...args)).needs;

  it('is spared only by a plain false, whichever rule allows the call', () => {
    assert.equal(needs({ amount: 100 }).length, 0);
    for (const body of [{ amount: 101 }, { amount: '1' }, { Amount: 999 }, '{"amount":999,"amount":1}', '', [{}]]) {
      assert.equal(needs(body).length, 1, JSON.stringify(body));
    }
    assert.equal(needs({}, { target: '/a?amount=999' }).length, 1);
    assert.equal(needs('amount=999', { type: 'text/plain' }).length, 1);
  });

  it("has a summary in which the agent's text is short and visible", () => {
    assert.equal(
      needs({ amount: 150, to: ['a\n\u202eb', 2] })[0].summary,
      'Refund 1.5 to [a\\u{a}\\u{202e}b, 2] ((unknown)) as {a: {b: 1}}',
    );
    assert.ok(
      needs({ amount: 150, to: 'x'.repeat(5000) })[0].summary!.includes(` ${'x'.repeat(MAX_SUMMARY_VALUE_LENGTH)}… `),
    );
  });
});

it('a cost is a number from 0 up, or the call is refused', () => {
  const open = { body: { contentTypes: ['*'] } };
  const judge = judging({ ...open, rateLimit: { requests: 10, per: '1m', cost: 'body.a / body.b' } }, open);
  assert.equal(allowed(judge({ a: 5, b: 2 })).charges[0].cost, 2.5);
  for (const body of [{ a: -1, b: 1 }, { a: 1, b: 0 }, { a: 0, b: 0 }, {}])
    refused(judge(body), 'condition-failed', /cost/);
  refused(judge('{"a":9,"a":1,"b":1}'), 'body-malformed');
});
