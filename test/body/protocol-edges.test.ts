import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import { readGraphql } from '../../src/policy/body/graphql.ts';
import { MAX_GRAPHQL_TOKENS, MAX_NESTING } from '../../src/policy/body/limits.ts';
import { allowed, judging, refused } from './rule.ts';

describe('GraphQL', () => {
  const argumentsOf = (request: object) => allowed(readGraphql(request))[0].arguments;

  it('runs the only operation without being told its name', () => {
    assert.deepEqual(argumentsOf({ query: 'query A { a }', extensions: null }), {});
    refused(readGraphql({ query: 'query A { a }', operationName: 1 }), 'body-malformed', /must be a string/);
  });

  it('reads a fraction as a number, if it can be compared exactly', () => {
    assert.deepEqual(argumentsOf({ query: '{ a(x: 1.5) }' }), { x: 1.5 });
    refused(readGraphql({ query: '{ a(x: 1.00000000000000001) }' }), 'body-malformed', /exactly/);
  });

  it('minds unclear line ends in comments, and not in strings', () => {
    assert.deepEqual(argumentsOf({ query: '# Version\n{ a(x: "\u2028") }' }), { x: '\u2028' });
    refused(readGraphql({ query: '{ a # \v z\n }' }), 'body-malformed', /comment/);
  });

  it('counts lists as nesting, and siblings as none', () => {
    const nested = (depth: number) => ({ query: `{ a(x: ${'['.repeat(depth - 1)}${']'.repeat(depth - 1)}) }` });
    allowed(readGraphql(nested(MAX_NESTING)));
    refused(readGraphql(nested(MAX_NESTING + 1)), 'body-malformed', /levels deep/);
    allowed(readGraphql({ query: `{ ${'a(x: []) { b } '.repeat(MAX_NESTING + 1)} }` }));
  });

  it('limits comments as it does tokens', () => {
    const commented = (count: number) => ({ query: `{ a } ${'#'.repeat(count)}` });
    allowed(readGraphql(commented(MAX_GRAPHQL_TOKENS - 1)));
    refused(readGraphql(commented(MAX_GRAPHQL_TOKENS)), 'body-malformed', /too long/);
  });

  it('charges each request of a batch at least 50 tokens', () => {
    const batch = (length: number) => Array.from({ length }, () => ({ query: '{a}' }));
    allowed(readGraphql(batch(MAX_GRAPHQL_TOKENS / 50)));
    refused(readGraphql(batch(MAX_GRAPHQL_TOKENS / 50 + 1)), 'body-malformed');
  });

  it('allows no mutation where none is listed', () => {
    const judge = judging({ body: { graphql: { queries: ['a'] } } });
    refused(judge({ query: 'mutation { a }' }), 'graphql-not-allowed', /may select nothing/);
    refused(judge({ query: '{ b }' }), 'graphql-not-allowed', /may select only "a"/);
  });
});

describe('MCP', () => {
  const judge = judging({ body: { mcp: { tools: ['a', 'b'] } } });
  const ping = { jsonrpc: '2.0', id: 1, method: 'ping' };
  const call = (name: string, given = {}) => ({ ...ping, method: 'tools/call', params: { name, arguments: given } });

  it("shows conditions each call's arguments, and nothing of other messages", () => {
    const conditions = [{ expression: 'mcp.all(call, call.arguments.n < 5)' }];
    const checked = judging({ body: { mcp: { tools: ['a'] } }, conditions });
    assert.deepEqual(allowed(checked([ping, call('a', { n: 4 })])).operations, ['tool:a']);
    assert.equal(allowed(checked(ping)).operations, undefined);
    refused(checked([call('a', { n: 4 }), call('a', { n: 5 })]), 'condition-failed');
    refused(checked(call('a', { N: 5 })), 'body-malformed', /could be read as "n"/);
  });

  it('allows no tool where none is listed', () => {
    const bare = judging({ body: { mcp: {} } });
    allowed(bare(ping));
    refused(bare(call('a')), 'mcp-not-allowed', /no tool, not "a"/);
    refused(judge(call('c')), 'mcp-not-allowed', /only "a", "b", not "c"/);
  });

  it('needs a method that is text', () => refused(judge({ ...ping, method: ['ping'] }), 'body-malformed'));

  it('needs a routing header to be true of every message, and of at least one', () => {
    const headers = ['mcp-name', 'a'];
    allowed(judge([call('a'), call('a')], { headers }));
    for (const body of [[call('a'), call('b')], ping]) refused(judge(body, { headers }), 'mcp-not-allowed', /header/);
    refused(judge('', { method: 'GET', headers }), 'mcp-not-allowed', /header/);
  });

  it('decodes a header only if all of it is encoded', () => {
    const encoded = `=?base64?${btoa('a')}?=`;
    allowed(judge(call('a'), { headers: ['mcp-name', encoded] }));
    for (const value of [`b${encoded}`, `${encoded}b`])
      refused(judge(call('a'), { headers: ['mcp-name', value] }), 'mcp-not-allowed', /header/);
  });

  it('takes no params from the query', () =>
    refused(judge(ping, { target: '/a?params[name]=c' }), 'query-not-allowed'));
});
