import assert from 'node:assert/strict';
import { it } from 'node:test';
import { Budget } from '../../src/policy/body/budget.ts';
import { evaluating } from '../../src/policy/body/cel/environment.ts';
import { compileExpression } from '../../src/policy/body/cel/expression.ts';
import { Evaluation } from '../../src/policy/body/cel/values.ts';
import { JSON_NAMING } from '../../src/policy/body/fields.ts';
import { MAX_CEL_STEPS, MAX_NEEDLE_LENGTH } from '../../src/policy/body/limits.ts';
import { allowed, condition, judging, problemsOf, refused } from './rule.ts';

const open = { body: { contentTypes: ['*'] } };
const rateLimit = { requests: 10, per: '1m' };
const when = (expression: string, rest = {}) => judging(condition(expression, rest));
const summaryOf = (summary: string, body: unknown) =>
  allowed(judging({ ...open, approval: { summary } })(body)).needs[0].summary;

it('adds and subtracts whole numbers and those of a body, either way round', () => {
  const judge = when('body.n + 1 == 3.5 && 1 + body.n == 3.5 && body.n - 1 == 1.5 && 1 - body.n == -1.5');
  allowed(judge({ n: 2.5 }));
  refused(judge({ n: 2 }), 'condition-failed', /is not met\./);
});

it('has no item outside a list, and no key that is not text', () => {
  const indexed = when('body.list[body.at] != 0');
  allowed(indexed({ list: [1, 2], at: 1 }));
  for (const at of [2, -1, 0.5]) refused(indexed({ list: [1, 2], at }), 'condition-failed', /is not met \(/);
  refused(when('[[1] + [2]].all(two, size(two + [3]) == 3 && two[2] == 3)')(''), 'condition-failed', /is not met \(/);
  allowed(when('!(1 in body)')({ 1: true }));
});

it("knows the agent's pod, and walks the path's parameters", () => {
  allowed(when("agent.pod == 'local' && request.params.all(name, name == 'first')")(''));
});

it('doubts a repeatable parameter that is also hidden behind a ";"', () => {
  const judge = when("request.query.id.all(id, id != '0')", { query: { allow: ['*'], repeatable: ['id'] } });
  allowed(judge('', { target: '/a?id=1&id=2' }));
  refused(judge('', { target: '/a?id=1&x=2;id=0' }), 'query-not-allowed', /"id" is checked/);
});

it('doubts a parameter that only another rule lets repeat', () => {
  const repeating = { query: { allow: ['*'], repeatable: ['n'] } };
  const judge = judging(repeating, { approval: { when: "request.query.n != '1'" } });
  assert.deepEqual(
    ['/a?n=1', '/a?n=1&n=9'].map((target) => allowed(judge('', { target })).needs.length),
    [0, 1],
  );
});

it('limits the text that any function searches for, and not its other arguments', () => {
  for (const search of ['indexOf(body.b) < 0', 'lastIndexOf(body.b) < 0', 'split(body.b).size() == 1']) {
    const judge = when(`'a'.${search}`);
    allowed(judge({ b: 'b'.repeat(MAX_NEEDLE_LENGTH) }));
    refused(judge({ b: 'b'.repeat(MAX_NEEDLE_LENGTH + 1) }), 'condition-failed', /cannot search/);
  }
  allowed(when("'aba'.indexOf('a', 1) == 2 && body.join() == 'ab'")(['a', 'b']));
});

it('says at compile time what could never be evaluated, and where it stands', () => {
  for (const [rule, problem] of [
    [condition("'%s'.format([1]) == ''"), /calls "format"/],
    [condition('has(body)'), /must give has\(\) a field/],
    [condition('Order{id: 1} == body'), /builds a "Order"/],
    [{ conditions: [{ expression: 'mcp == []' }] }, /needs body.mcp/],
    [{ approval: { when: 'x' } }, /^spec.rules\[0\].approval.when: /],
    [{ approval: { summary: '{{ x }}' } }, /^spec.rules\[0\].approval.summary: /],
    [{ approval: { summary: '{{' } }, /^spec.rules\[0\].approval.summary: /],
    [{ rateLimit: { ...rateLimit, cost: 'x' } }, /^spec.rules\[0\].rateLimit.cost: /],
  ] as const) {
    assert.match(problemsOf(rule), problem);
  }
});

it('takes no text, truth value or null for a cost', () => {
  const judge = judging({ ...open, rateLimit: { ...rateLimit, cost: 'body.n' } });
  assert.equal(allowed(judge({ n: 0 })).charges[0].cost, 0);
  for (const n of ['1', true, null]) refused(judge({ n }), 'condition-failed', /not a number/);
});

it('gives a call that cannot be priced the reason why its protocol was not read', () => {
  for (const protocol of ['graphql', 'mcp']) {
    const judge = judging({ body: { [protocol]: {} }, rateLimit: { ...rateLimit, cost: `size(${protocol})` } }, open);
    refused(judge({}), `${protocol}-not-allowed`);
  }
});

it('shows each kind of value in a summary, and the start of a list that is too long to read', () => {
  assert.equal(summaryOf("{{ 1u }} {{ body.a }} {{ duration('1s') }}", { a: null }), '1 null (unknown)');
  assert.match(summaryOf('{{ body }}', `[${'0,'.repeat(MAX_CEL_STEPS)}0]`), /^\[0, 0, .*…$/);
});

it('leaves stack traces on for the rest of the process', () => {
  Error.stackTraceLimit = 10;
  allowed(when('body.ok')({ ok: true }));
  assert.equal(Error.stackTraceLimit, 10);
});

it('may use the last step of a budget, and no more', () => {
  const budget = new Budget(2);
  budget.spend(2);
  assert.equal(budget.spent, false);
  assert.throws(() => budget.spend(1), /work limit/);
  assert.equal(budget.spent, true);
});

function stepsOf(text: string, body: unknown): number {
  const [expression, evaluation] = [compileExpression(text), new Evaluation()];
  let spent = 0;
  evaluation.budget.spend = (steps) => (spent += steps);
  evaluation.literals = expression.literals;
  evaluating(evaluation, () => expression.plan({ body: evaluation.wrap(body, { naming: JSON_NAMING }) }));
  return spent;
}

const list = (length: number) => Array.from({ length }, (_, at) => at);

// Work that is not counted escapes MAX_CEL_STEPS. Each case grows one thing, and says what one more of it costs.
const PRICES: [string, number, (count: number) => [string, unknown]][] = [
  ['32 characters that are read', 1, (n) => ['body.a', { a: 'x'.repeat(32 * n) }]],
  ['32 characters that are read and passed on', 2, (n) => ['size(body.a)', { a: 'x'.repeat(32 * n) }]],
  ['an item that is read', 1, (n) => [`[${'body[0],'.repeat(n)}]`, [1]]],
  ['a field that is read', 1, (n) => [`[${'body.a,'.repeat(n)}]`, { a: 1 }]],
  ['an item of a list that is passed on', 1, (n) => [`size([${list(n).join()}])`, {}]],
  [
    'a key of 32 characters',
    3,
    (n) => ['size(body)', Object.fromEntries(list(n).map((at) => [`${at}`.padEnd(32), 1]))],
  ],
  ['a text with which keys are compared', 1, (n) => [`[body.all(k, true), '${list(n).join("','")}']`, {}]],
  ['nothing for text that the author wrote', 0, (n) => [`size('${'x'.repeat(32 * n)}')`, {}]],
  ['nothing for a node outside a loop', 0, (n) => [`[${list(n).join()}, body.all(x, true)]`, [1]]],
  ["a node of a loop's body", 1, (n) => [`body.all(x, [true, ${list(n).join()}][0])`, [1]]],
];

for (const [what, price, make] of PRICES) {
  it(`counts ${what}`, () => assert.equal(stepsOf(...make(3)) - stepsOf(...make(2)), price));
}
