import assert from 'node:assert/strict';
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { after, beforeEach, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { MAX_RESULT_BYTES, MAX_TOOL_CALL_BYTES } from '../../src/gateway/tool/schemas.ts';
import { curl, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';

const upstream = await startUpstream();
const { origin } = upstream;
const refund = {
  name: 'refund',
  methods: ['POST'],
  paths: ['/refunds'],
  body: { contentTypes: ['application/json'] },
  conditions: [{ expression: 'body.amount <= 100' }],
};
const gateway = await startGateway({
  manifests: [
    ...bearer('shop', 'shop-secret', [origin]),
    permission('shop', {
      credential: 'shop',
      origins: [origin],
      rules: [{ name: 'read', methods: ['GET'], paths: ['/items/**'], query: { allow: ['page'] } }, refund],
    }),
    permission('theirs', {
      subjects: [{ serviceAccount: 'other' }],
      origins: ['https://theirs.test'],
      rules: [refund],
    }),
    permission('over', { expiresAt: '2020-01-01T00:00:00Z', origins: ['https://over.test'], rules: [refund] }),
  ],
});
const base = `http://${gateway.proxy}`;
const mcp = new Client({ name: 'test', version: '1' });
const requestInit = { headers: { authorization: 'Bearer host-token', cookie: 'host=cookie' } };
await mcp.connect(new StreamableHTTPClientTransport(new URL(`${base}/mcp`), { requestInit }));
after(() => Promise.all([mcp.close(), gateway.stop(), upstream.stop()]));
beforeEach(() => {
  upstream.handler = (_, response) => response.end('ok');
  upstream.take();
});

const json = { 'content-type': 'application/json' };
const post = (input, more = {}) =>
  fetch(`${base}/v1/requests`, { method: 'POST', headers: json, body: JSON.stringify(input), ...more });
const item = { url: `${origin}/items/1`, credential_name: 'shop' };

test('the MCP client lists and calls the tools, and its own token stays behind', async () => {
  assert.deepEqual(
    (await mcp.listTools()).tools.map(({ name }) => name),
    ['http_request', 'list_permissions'],
  );
  upstream.handler = ({ headers }, response) =>
    response.writeHead(201, { 'x-id': '7' }).end(`you sent ${headers.authorization}`);
  const { structuredContent: result } = await mcp.callTool({
    name: 'http_request',
    arguments: { url: `${origin}/refunds`, method: 'post', body: { amount: 5 }, credential_name: 'shop' },
  });
  assert.deepEqual(
    [result.untrusted, result.status, result.headers['x-id'], result.truncated],
    [true, 201, '7', false],
  );
  assert.match(result.body, /^you sent (?!.*shop-secret)/);
  const [seen] = upstream.take();
  assert.deepEqual([seen.headers.authorization, String(seen.body)], ['Bearer shop-secret', '{"amount":5}']);
  assert.doesNotMatch(seen.rawHeaders.join(), /host-token|cookie|mcp-/i);
  assert.equal((await gateway.event(result.callId)).door, 'tool');
});

test("both forms list this agent's live permissions and no others", async () => {
  const { structuredContent } = await mcp.callTool({ name: 'list_permissions' });
  assert.deepEqual(await (await fetch(`${base}/v1/permissions`)).json(), structuredContent);
  assert.deepEqual(
    structuredContent.permissions.map(({ credential_name, origins, rules }) => [
      credential_name,
      origins,
      rules.length,
    ]),
    [['shop', [origin], 2]],
  );
});

const refunding = (body, headers = json) => ({ url: `${origin}/refunds`, method: 'POST', headers, body });
const cases = [
  ['allow', { url: `${origin}/items/a%2Fb?page=2` }],
  ['allow', refunding('{"amount":100}')],
  ['condition-failed', refunding('{"amount":101}')],
  ['body-malformed', refunding('{"amount":101,"amount":1}')],
  ['content-type-not-allowed', refunding('amount=1', { 'content-type': 'text/plain' })],
  ['origin-not-allowed', { url: 'https://theirs.test/refunds' }],
  ['method-not-allowed', { method: 'DELETE' }],
  ['ambiguous-path', { url: `${origin}/items/../refunds` }],
  ['query-not-allowed', { url: `${origin}/items?all` }],
  ['header-not-allowed', { headers: { 'x-tenant': 'b' } }],
  ['host-mismatch', { headers: { host: 'theirs.test' } }],
  ['agent-credential', { headers: { authorization: 'Bearer mine' } }],
  ['credential-not-allowed', { credential_name: 'admin' }],
] as const;
for (const [expected, changes] of cases) {
  test(`both doors and check agree on ${expected}`, async () => {
    const input = { ...item, method: 'GET', headers: {}, ...changes };
    const { url, method, headers, body, credential_name } = input;
    const flags = [Object.entries(headers).flatMap((pair) => ['-H', pair.join(': ')]), body ? ['-d', body] : []].flat();
    const [proxied, plain, called, checked] = await Promise.all([
      request(gateway, url, { method, body, headers: { ...headers, 'egress-credential': credential_name } }),
      post(input).then((response) => response.json()),
      mcp.callTool({ name: 'http_request', arguments: input }),
      runCli(['check', '-f', gateway.policyFile, '-o', 'json', '--credential', credential_name, ...flags, method, url]),
    ]);
    const verdicts = [proxied, plain, JSON.parse(called.content[0].text), JSON.parse(checked.stdout)];
    assert.deepEqual(
      verdicts.map(({ reason = 'allow' }) => reason),
      Array(4).fill(expected),
    );
    assert.equal(called.isError === true, expected !== 'allow');
    assert.equal(upstream.take().length, expected === 'allow' ? 3 : 0);
  });
}

test('a result is whole at its limit, marked past it, typed, and never a broken-off answer', async () => {
  const answer = async (body) => {
    upstream.handler = (_, response) => response.end(body);
    const result = await (await post(item)).json();
    return [result.encoding, result.truncated, result.body.length];
  };
  assert.deepEqual(await answer('x'.repeat(MAX_RESULT_BYTES)), ['utf8', false, MAX_RESULT_BYTES]);
  assert.deepEqual(await answer(`${'x'.repeat(MAX_RESULT_BYTES - 1)}é`), ['utf8', true, MAX_RESULT_BYTES - 1]);
  assert.deepEqual(await answer(Buffer.from([255, 0, 1])), ['base64', false, 4]);
  upstream.handler = (_, response) => response.write('half', () => response.destroy());
  assert.equal((await post(item)).headers.get('egress-reason'), 'upstream-failed');
});

test('a bad tool call is told what is wrong', async () => {
  const detail = async (...args) => (await (await post(...args)).json()).detail;
  assert.match(await detail({ ...item, credentials: 'x' }), /credentials/);
  assert.match(await detail({}), /^url: /);
  assert.match(await detail({ ...item, headers: { accept: 'a\r\nx-tenant: b' } }), /"accept" has a character/);
  assert.match(await detail({ ...item, headers: { upgrade: 'websocket' } }), /cannot open a WebSocket/);
  assert.match(await detail({ ...item, ...refunding({ amount: 2 ** 60 }) }), /rounded/);
  assert.match(await detail(item, { body: '{' }), /not JSON/);
  const bodiless = await curl(gateway, ['-X', 'POST', '-H', 'content-type: application/json', `${base}/v1/requests`]);
  assert.match(bodiless.stdout, /not JSON/);
  assert.match(await detail(item, { body: JSON.stringify(item).padEnd(MAX_TOOL_CALL_BYTES + 1) }), /over the limit/);
  assert.deepEqual(upstream.take(), []);
  assert.equal((await post(item, { body: JSON.stringify(item).padEnd(MAX_TOOL_CALL_BYTES) })).status, 200);
});

test('a web page cannot drive it', async () => {
  const attempt = async (path, headers) => {
    const [response] = await once(
      http.request(base + path, { method: 'POST', headers: { ...json, ...headers } }).end(JSON.stringify(item)),
      'response',
    );
    return JSON.parse(await text(response)).reason;
  };
  for (const path of ['/v1/requests', '/mcp']) {
    for (const headers of [
      { origin: 'https://evil.test' },
      { origin: 'null' },
      { host: 'rebound.test' },
      { 'sec-fetch-site': 'cross-site' },
    ]) {
      assert.equal(await attempt(path, headers), 'browser-not-allowed');
    }
    assert.equal(await attempt(path, { 'content-type': 'text/plain' }), 'malformed-request');
  }
  assert.deepEqual(upstream.take(), []);
  assert.equal(await attempt('/v1/requests', { host: 'localhost:1' }), undefined);
});

test('a tool call that is sent through the proxy reaches it too', async () => {
  for (const way of [[], ['--proxytunnel']]) {
    const { stdout } = await curl(gateway, [...way, '--json', JSON.stringify(item), `${base}/v1/requests`]);
    assert.equal(JSON.parse(stdout).body, 'ok');
  }
});

test('a caller that leaves ends its call', async () => {
  let closed = false;
  const leaving = new AbortController();
  upstream.handler = (_, response) => leaving.abort(void response.on('close', () => (closed = true)));
  await assert.rejects(post(item, { signal: leaving.signal }));
  await eventually(() => closed);
  assert.equal((await gateway.event(({ reason }) => reason === 'client-gone')).door, 'tool');
});
