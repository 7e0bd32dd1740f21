// Limits on the work of reading a request or a description, just under and just over.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import {
  MAX_DESCRIPTION_DEPTH,
  MAX_DESCRIPTION_VALUES,
  readDescription,
} from '../../src/authoring/import/description.ts';
import { importOpenApi, MAX_PERMISSION_BYTES } from '../../src/authoring/import/openapi.ts';
import { draftPolicy } from '../../src/authoring/learn/draft.ts';
import { Inventory } from '../../src/authoring/learn/inventory.ts';
import { MAX_CEL_STEPS, MAX_NESTING, MAX_SCHEMA_STEPS } from '../../src/policy/body/limits.ts';
import { observed } from '../authoring/calls.ts';
import { allowed, condition, FORM_TYPE, judging, refused } from '../body/rule.ts';
import { describing, imported, posting, query } from '../import/imported.ts';
import { grant, policyOf } from '../policy/judging.ts';

const ones = (length: number) => Array(length).fill(1);
const EVERY = 'body.all(x, x == 1)';
/** `EVERY` takes eight steps for an item. */
const MOST_ITEMS = MAX_CEL_STEPS / 8;

test("the steps of a rule's conditions, alone and together", () => {
  for (const count of [1, 2]) {
    const judge = judging(condition(EVERY, { conditions: Array(count).fill({ expression: EVERY }) }));
    allowed(judge(ones(MOST_ITEMS / count)));
    refused(judge(ones(MOST_ITEMS / count + 1)), 'condition-failed', /more than 500000 steps/);
  }
});

test('the steps of `approval.when`, past which a person is asked', () => {
  const judge = judging({ body: { contentTypes: ['*'] }, approval: { when: `!${EVERY}` } });
  const asked = (length: number) => allowed(judge(ones(length))).needs.length;
  assert.deepEqual([MOST_ITEMS, MOST_ITEMS + 1].map(asked), [0, 1]);
});

test('the steps of checking a schema', () => {
  const judge = judging({ body: { schema: { items: { allOf: Array(79).fill({ minimum: 0 }) } } } });
  // This schema takes 126 steps for an item, and a few for the list.
  const most = Math.floor((MAX_SCHEMA_STEPS - 3) / 126);
  allowed(judge(ones(most)));
  refused(judge(ones(most + 1)), 'schema-failed', /in 2000000 steps/);
});

test('nesting in a form', () => {
  const judge = judging(condition('size(body) == 1'));
  const nested = (levels: number) => judge(`a${'[b]'.repeat(levels)}=1`, { type: FORM_TYPE });
  allowed(nested(MAX_NESTING));
  refused(nested(MAX_NESTING + 1), 'body-malformed', /may not have a field/);
});

test('escapes within escapes in a path and in a parameter name', () => {
  const { verdict } = policyOf([grant('p', { query: { allow: ['*'] } })]);
  const nested = (code: string) => [9, 10].map((layers) => `%${'25'.repeat(layers - 1)}${code}`);
  const verdicts = (targets: string[]) => targets.map((target) => verdict(target)).join();
  assert.equal(verdicts(nested('41').map((letter) => `/a/${letter}`)), 'allow,ambiguous-path');
  assert.equal(verdicts(nested('2e').map((dot) => `/a/${dot}${dot}/b`)), 'ambiguous-path,ambiguous-path');
  assert.equal(verdicts(nested('41').map((letter) => `/a?${letter}=1`)), 'allow,malformed-request');
});

test('the levels and values of an OpenAPI description', () => {
  const read = (text: string) => () => readDescription(`openapi: 3.0.0\n${text}`, 'f');
  // The description itself is the first level.
  const nested = (levels: number) => read(`x: ${'['.repeat(levels - 1)}${']'.repeat(levels - 1)}`);
  nested(MAX_DESCRIPTION_DEPTH)();
  assert.throws(nested(MAX_DESCRIPTION_DEPTH + 1), /nesting/);

  function holding(values: number) {
    // Beside the thousands and the rest: the description, its version, and the list of them all.
    const [thousands, rest] = [Math.floor((values - 3) / 1000), (values - 3) % 1000];
    return read(`x: [&a [${ones(999).join()}], ${'*a, '.repeat(thousands - 1)}${ones(rest).join()}]`);
  }
  holding(MAX_DESCRIPTION_VALUES)();
  assert.throws(holding(MAX_DESCRIPTION_VALUES + 1), /expand too far/);
});

test('the size of an imported permission', () => {
  const operation = (length: number, at: number) => [`/${at}/`.padEnd(length, 'p'), { get: { operationId: `o${at}` } }];
  function parts(last: number) {
    const paths = Object.fromEntries([...Array(225).fill(930), last].map(operation));
    const description = readDescription(JSON.stringify(describing(paths)), 'f');
    return importOpenApi(description, { grantee: { serviceAccounts: ['a'], namespace: 'b' } }).parts;
  }
  const rules = parts(10)[0].entries.map(({ rule }) => `${JSON.stringify(rule)},`);
  const last = 10 + MAX_PERMISSION_BYTES - rules.join('').length;
  assert.deepEqual([parts(last).length, parts(last + 1).length], [1, 2]);
});

test('the levels of a query parameter whose names `import` lists', () => {
  const nested = (levels: number) => (levels === 0 ? { type: 'string' } : { properties: { a: nested(levels - 1) } });
  function lastAllowed(levels: number) {
    const parameters = [query('q', nested(levels), { style: 'deepObject' })];
    return imported(describing({ '/a': { get: { parameters } } })).permissions[0].spec.rules[0].query.allow.at(-1);
  }
  assert.deepEqual([3, 4].map(lastAllowed), ['q[a][a][a]', 'q[a][a][a][*']);
});

test('the fields of a multipart form that `import` lists', () => {
  function listed(length: number) {
    const properties = Object.fromEntries(Array.from({ length }, (_, at) => [`f${at}`, { type: 'string' }]));
    const { permissions } = imported(describing({ '/a': posting({ properties }, 'multipart/form-data') }));
    return permissions[0].spec.rules[0].body.multipart?.fields.length;
  }
  assert.deepEqual([256, 257].map(listed), [256, 256]);
});

test('the private addresses in a drafted permission', () => {
  function networks(count: number) {
    const inventory = new Inventory({});
    for (let at = 1; at <= count; at++) inventory.add(observed('GET /a', { address: `127.0.0.${at}` }));
    return draftPolicy(inventory, undefined).permissions[0].spec.networks.length;
  }
  assert.deepEqual([64, 65].map(networks), [64, 64]);
});
