import assert from 'node:assert/strict';
import { it } from 'node:test';
import { allowed, condition, judging, refused } from './rule.ts';

it('gives a condition each header with its own value', () => {
  const judge = judging(condition("request.headers['x-a'] == '1' && request.headers['x-b'] == '2'"));
  allowed(judge({}, { headers: ['x-a', '1', 'x-b', '2'] }));
  refused(judge({}, { headers: ['x-a', '2', 'x-b', '1'] }), 'condition-failed');
});

it('takes an index of any length in a pointer, in its one spelling', () => {
  const judge = judging({ body: { contentTypes: ['*'] }, evidence: ['/0', '/1', '/100', '/01', '/1e1'] });
  assert.deepEqual(allowed(judge(Array.from({ length: 101 }, (_, at) => at))).evidence, {
    '/0': 0,
    '/1': 1,
    '/100': 100,
  });
});

it('refuses a tool call whose name is not text', () => {
  const judge = judging({ body: { mcp: { tools: ['*'] } } });
  const call = (params: unknown) => judge({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  allowed(call({ name: 'a' }));
  for (const params of [{ name: ['a'] }, {}, null]) refused(call(params), 'body-malformed', /params/);
});

it('refuses each GraphQL parameter in the URL', () => {
  const judge = judging({ body: { graphql: { queries: ['a'] } } });
  allowed(judge({ query: '{ a }' }, { target: '/a?other=1' }));
  for (const name of ['query', 'variables', 'operationName', 'extensions', 'id', 'doc_id', 'documentId'])
    assert.ok('reason' in judge({ query: '{ a }' }, { target: `/a?${name}=1` }), name);
});

it('holds each keyword that counts at its edge', () => {
  const cases: [object, unknown, unknown][] = [
    [{ maxProperties: 1, additionalProperties: true }, { a: 1 }, { a: 1, b: 1 }],
    [{ minProperties: 1, additionalProperties: true }, { a: 1 }, {}],
    [{ maxItems: 1 }, [1], [1, 2]],
    [{ minItems: 1 }, [1], []],
    [{ maxLength: 1 }, 'a', 'ab'],
    [{ minLength: 1 }, 'a', ''],
  ];
  for (const [inner, within, beyond] of cases) {
    const judge = judging({ body: { schema: { properties: { value: inner } } } });
    allowed(judge({ value: within }));
    refused(judge({ value: beyond }), 'schema-failed');
  }
});
