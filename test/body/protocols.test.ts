import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { MAX_GRAPHQL_TOKENS, MAX_NESTING, MAX_RECORDED_OPERATIONS } from '../../src/policy/body/limits.ts';
import { observedOperations } from '../../src/policy/body/observe.ts';
import { RequestBody } from '../../src/policy/body/request-body.ts';
import { allowed, JSON_TYPE, judging, problemsOf, refused } from './rule.ts';

const call = (name: string, rest = {}) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, ...rest } });

describe('GraphQL', () => {
  const body = { graphql: { queries: ['a', 'list*'], mutations: ['m'] } };
  const judge = judging({ body });

  it('records the real root fields of the selected operation', () => {
    const query =
      'query Q { x: a { b } ...F __typename } fragment F on Query { ... { listAll ...F } } mutation M { z }';
    const { operations } = allowed(
      judge({ query, operationName: 'Q', variables: null, extensions: { clientLibrary: {} } }),
    );
    assert.deepEqual(operations, ['query:a', 'query:__typename', 'query:listAll']);
    refused(judge({ query, operationName: 'M' }), 'graphql-not-allowed', /mutation may select only "m", not "z"/);
  });

  it('keeps a record short', () => {
    const query = `{ ${Array.from({ length: MAX_RECORDED_OPERATIONS + 3 }, (_, at) => `list${at}`).join(' ')} }`;
    assert.deepEqual(allowed(judge({ query })).operations?.slice(MAX_RECORDED_OPERATIONS), ['more:3']);
  });

  for (const request of [
    { query: '{ m }' },
    { query: 'mutation { a }' },
    { query: '{ __schema { types { name } } }' },
    { query: '{ z @skip(if: true) }' },
    { query: 'subscription { a }' },
    { query: '{ a }', extensions: { persistedQuery: { sha256Hash: 'x' } } },
    { query: '{ a }', extensions: '{"persistedQuery":{}}' },
    { query: '{ a }', documentId: 'x' },
    { query: '{ a }', OperationName: 'x' },
    {},
    [],
    [[{ query: '{ a }' }]],
    '',
  ]) {
    it(`does not allow ${JSON.stringify(request)}`, () => refused(judge(request), 'graphql-not-allowed'));
  }

  for (const [request, detail] of [
    [{ query: 'query A { a } mutation B { z }' }, /operationName/],
    [{ query: 'query A { a } mutation A { z }', operationName: 'A' }, /twice/],
    [{ query: 'query A { a }', operationName: 'a' }, /no operation "a"/],
    [{ query: '{ ...F } fragment F on Q { a } fragment F on Q { z }' }, /fragment "F" twice/],
    [{ query: '{ ...F }' }, /no fragment/],
    [{ query: '{ a(x: 1, x: 2) }' }, /twice/],
    [{ query: '{ a(x: {y: 1, Y: 2}) }' }, /twice/],
    [{ query: '{ a(x: $x) }' }, /does not declare/],
    [{ query: 'query($x: Int = 1) { a(x: $x) }', variables: { X: 2 } }, /letter case/],
    [{ query: '{ a(x: 9007199254740993) }' }, /exactly/],
    [{ query: '{ a } type Q { z: Int }' }, /schema/],
    [{ query: '{ a # \u2028 z \n }' }, /comment/],
    [{ query: '{ a(x: # \r """\n 1) z # """) \n }' }, /comment/],
    [{ query: '{ a }', variables: '{}' }, /an object/],
    [{ query: '{ a' }, /Syntax Error/],
  ] as const) {
    it(`cannot judge ${JSON.stringify(request)}`, () => refused(judge(request), 'body-malformed', detail));
  }

  it('refuses a document or its variables in the URL', () => {
    allowed(judge({ query: '{ a } # windows\r\n' }, { target: '/a?trace=1' }));
    for (const name of ['query', 'variables', 'variables[x]', 'operationName', 'extensions', 'doc_id']) {
      refused(judge({ query: '{ a }' }, { target: `/a?${name}=x` }), 'query-not-allowed');
    }
  });

  it('resolves variables and defaults into arguments', () => {
    const expression =
      "graphql == [{'operation': 'query', 'name': 'a', 'alias': 'b', 'arguments': {'x': {'y': [1, 2, null, 'UP']}}}]";
    const query = 'query($p: Int = 9, $q: Int = 2, $r: Int) { b: a(x: {y: [$p, $q, $r, UP]}, unset: $r) }';
    const exact = judging({ body, conditions: [{ expression }] });
    allowed(exact({ query, variables: { p: 1 } }));
    refused(exact({ query }), 'condition-failed');
  });

  it('limits tokens over a whole batch, and nesting', () => {
    const wide = (tokens: number) => ({ query: `{${' a'.repeat(tokens - 2)}}` });
    allowed(judge([wide(MAX_GRAPHQL_TOKENS / 2), wide(MAX_GRAPHQL_TOKENS / 2)]));
    refused(judge([wide(MAX_GRAPHQL_TOKENS / 2), wide(MAX_GRAPHQL_TOKENS / 2 + 1)]), 'body-malformed', /tokens/);
    refused(judge([wide(MAX_GRAPHQL_TOKENS - 1), wide(3), wide(3)]), 'body-malformed', /tokens/);
    const deep = (depth: number) => ({ query: '{a'.repeat(depth) + '}'.repeat(depth) });
    allowed(judge(deep(MAX_NESTING)));
    for (const depth of [MAX_NESTING + 1, 16_000]) refused(judge(deep(depth)), 'body-malformed', /levels deep/);
  });
});

describe('MCP', () => {
  const judge = judging({ body: { mcp: { tools: ['read', 'list_*'] } } });
  const message = (rest: object) => ({ jsonrpc: '2.0', ...rest });

  it('passes what a session needs, and listed tools', () => {
    for (const method of ['initialize', 'server/discover', 'ping', 'tools/list'])
      allowed(judge(message({ id: 1, method })));
    allowed(
      judge([
        message({ method: 'notifications/initialized' }),
        message({ id: 1, result: {} }),
        message({ id: 2, error: {} }),
      ]),
    );
    assert.deepEqual(allowed(judge([call('read'), call('list_all')])).operations, ['tool:read', 'tool:list_all']);
    for (const method of ['GET', 'DELETE']) allowed(judge('', { method }));
  });

  for (const body of [
    call('write'),
    call('Read'),
    { ...call('write'), id: undefined },
    message({ id: 1, method: 'resources/read' }),
    message({ method: 'resources/read' }),
    message({ id: 1, method: 'notifications/x' }),
    message({ id: 1, method: 'Tools/Call', params: { name: 'write' } }),
    { ...call('read'), jsonrpc: '1.0' },
    [[call('read')]],
    [],
    '',
  ]) {
    it(`does not allow ${JSON.stringify(body)}`, () => refused(judge(body), 'mcp-not-allowed'));
  }

  for (const body of [
    message({ id: 1, result: {}, Method: 'tools/call' }),
    { ...call('write'), result: {} },
    { ...call('read'), params: ['write'] },
    call('read', { Arguments: {} }),
    call('read', { arguments: '{}' }),
  ]) {
    it(`cannot judge ${JSON.stringify(body)}`, () => refused(judge(body), 'body-malformed'));
  }

  it('judges a body on GET too', () => refused(judge(call('write'), { method: 'GET' }), 'mcp-not-allowed'));

  it('needs headers and query to agree with the body', () => {
    allowed(judge(call('read'), { headers: ['Mcp-Method', 'tools/call', 'Mcp-Name', `=?base64?${btoa('read')}?=`] }));
    refused(judge(call('read'), { headers: ['Mcp-Name', 'write'] }), 'mcp-not-allowed', /header/);
    refused(judge(call('read'), { headers: ['Mcp-Method', 'resources/read'] }), 'mcp-not-allowed', /header/);
    refused(judge('', { method: 'GET', target: '/a?method=tools/call' }), 'query-not-allowed');
  });
});

it('refuses rules whose parts contradict each other', () => {
  assert.match(problemsOf({ body: { graphql: {}, mcp: {} } }), /body.mcp: cannot be combined/);
  assert.match(problemsOf({ body: { git: { refs: ['*'] }, schema: {} } }), /body.git: cannot be combined/);
  assert.match(problemsOf({ body: { graphql: {} }, websocket: true }), /websocket: would let messages pass/);
  assert.match(problemsOf({ body: { git: { refs: ['main'] } } }), /refs\[0\]: "main" must be a full name/);
});

it('tells operations without a rule', () => {
  const observe = (body: unknown) => {
    const action = { method: 'POST', contentType: JSON_TYPE, segments: [] } as any;
    return observedOperations(action, new RequestBody(Buffer.from(JSON.stringify(body)), JSON_TYPE, undefined));
  };
  assert.deepEqual(observe([{ query: 'mutation { x: m }' }]), ['mutation:m']);
  assert.deepEqual(observe(call('read')), ['tool:read']);
  for (const body of [{ query: 'a search for words' }, { a: 1 }, null]) assert.equal(observe(body), undefined);
});
