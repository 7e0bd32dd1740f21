import assert from 'node:assert/strict';
import { once } from 'node:events';
import { Readable } from 'node:stream';
import { after, describe, it } from 'node:test';
import { brotliCompressSync, constants, gzipSync, zstdCompressSync } from 'node:zlib';
import { loadPolicy } from '../../src/files/policy.ts';
import { http2Session, request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { example, EXAMPLES, poster } from './example.ts';
import { FORM_TYPE } from './rule.ts';

const upstream = await startUpstream({ protocol: 'h2' });
const hosts = ['api.example.test', 'api.stripe.com', 'mcp.example.test'];
const origins = Object.fromEntries(hosts.map((host) => [`https://${host}`, upstream.origin]));
const examples = ['refunds-json', 'refunds-form', 'operation', 'callback', 'graphql', 'mcp'];
const costly = { body: { contentTypes: ['*'] }, conditions: [{ expression: 'body.all(a, body.all(b, a + b >= 0))' }] };
const extra = permission('extra', {
  origins: [upstream.origin],
  rules: [
    { name: 'costly', methods: ['POST'], paths: ['/costly'], ...costly },
    {
      name: 'upload',
      methods: ['POST'],
      paths: ['/upload'],
      body: { contentTypes: ['multipart/form-data'], maxBytes: 4 << 20 },
    },
  ],
});
const gateway = await startGateway({
  manifests: [...examples.map((name) => example(name, origins)), JSON.stringify(extra)].join('---\n'),
});
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const form = { 'content-type': FORM_TYPE };
const operation = poster(gateway, upstream, 'repositories', '/v1/repositories/website/mutate');

it('the examples compile together as they are published', async () => {
  assert.equal((await loadPolicy([EXAMPLES])).snapshot.permissions.size, 10);
});

it('refunds up to an amount for one tenant, in JSON', async () => {
  const { passes, stops } = poster(gateway, upstream, 'billing', '/v1/refunds');
  const refund = { tenant: 'acme', charge: 'ch_1', amount: 5000 };
  await passes(' { "tenant":"\\u0061cme", "charge":"ch_1",\n"amount":5.0e3 }');
  await stops('condition-failed', /at most 5000 cents/, { ...refund, amount: 5001 });
  await stops('schema-failed', /"\/tenant" must be "acme"/, { ...refund, tenant: 'globex' });
  await stops('schema-failed', /"\/amount" must be integer/, { ...refund, amount: '9000' });
  await stops('schema-failed', /"\/amount" must be >= 1/, { ...refund, amount: -1 });
  await stops('schema-failed', /must have "amount"/, { ...refund, amount: undefined });
  await stops('schema-failed', /may not have "destination"/, { ...refund, destination: 'elsewhere' });
  for (let count = 1; count < 20; count++) await passes(refund);
  await stops('rate-limited', /./, refund);
});

it("refunds up to an amount for one tenant, in Stripe's forms", async () => {
  const { passes, stops } = poster(gateway, upstream, 'stripe', '/v1/refunds', {
    ...form,
    'stripe-account': 'acct_acme',
  });
  await passes('charge=ch_1&amount=5000&metadata[ticket]=T+42');
  await stops('condition-failed', /at most 5000 cents/, 'charge=ch_1&amount=5001');
  await stops('condition-failed', /acct_acme only/, 'charge=ch_1&amount=1', { 'stripe-account': 'acct_globex' });
  await stops('schema-failed', /must have "amount"/, 'charge=ch_1');
  await stops('schema-failed', /may not have "reverse_transfer"/, 'charge=ch_1&amount=1&reverse_transfer=true');
  await stops('body-malformed', /"amount" twice/, 'charge=ch_1&amount=1&amount=9000');
});

it('a callback on one host', async () => {
  const { passes, stops } = poster(gateway, upstream, 'exports', '/v1/exports');
  await passes({ dataset: 'orders' });
  await passes({ dataset: 'orders', callback_url: 'https://hooks.example.test/done' });
  for (const tail of ['.evil.test/', '@evil.test/', ':1@evil.test/', '\\@evil.test/', ':8443/']) {
    await stops('condition-failed', /must be on/, {
      dataset: 'orders',
      callback_url: `https://hooks.example.test${tail}`,
    });
  }
  await stops('schema-failed', /could be read as "callback_url"/, {
    dataset: 'orders',
    Callback_URL: 'https://evil.test/',
  });
});

it('GraphQL queries and one mutation', async () => {
  const { passes, stops } = poster(gateway, upstream, 'forge-api', '/graphql');
  const repository = 'query($o: String = "acme") { ...R } fragment R on Query { viewer: repository(owner: $o) { id } }';
  await passes([{ query: repository }, { query: 'mutation { addComment(input: {}) { id } }' }]);
  await gateway.event(({ operations }) => operations?.join() === 'query:repository,mutation:addComment');
  await stops('condition-failed', /of acme/, { query: repository, variables: { o: 'globex' } });
  for (const body of [
    { query: 'mutation { addComment: deleteRepository { id } }' },
    { query: 'mutation { ...addComment } fragment addComment on Mutation { ... { deleteRepository { id } } }' },
    { query: 'query A { viewer { id } } mutation B { deleteRepository { id } }', operationName: 'B' },
    [{ query: '{ viewer { id } }' }, { query: 'mutation { deleteRepository { id } }' }],
  ]) {
    await stops('graphql-not-allowed', /not "deleteRepository"/, body);
  }
});

it('two MCP tools, with a condition on an argument', async () => {
  const { passes, stops } = poster(gateway, upstream, 'tools', '/mcp');
  const call = (name: string, given: object) => ({
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name, arguments: given },
  });
  await passes({ jsonrpc: '2.0', id: 0, method: 'initialize', params: {} });
  await passes(call('search_issues', { text: 'login' }));
  await passes(call('create_issue', { project: 'SUPPORT' }));
  await gateway.event(({ operations }) => operations?.join() === 'tool:create_issue');
  assert.equal(
    (await request(gateway, `${upstream.origin}/mcp`, { headers: { 'egress-credential': 'tools' } })).status,
    200,
  );
  upstream.take();
  await stops('mcp-not-allowed', /not "delete_issue"/, call('delete_issue', {}));
  await stops('condition-failed', /SUPPORT only/, call('create_issue', { project: 'HR' }));
  await stops('condition-failed', /SUPPORT only/, [call('search_issues', {}), call('create_issue', {})]);
  await stops('mcp-not-allowed', /resources\/read/, { jsonrpc: '2.0', id: 1, method: 'resources/read' });
});

describe('an operation limited to archive stays so', () => {
  const { passes, stops } = operation;
  const [archive, remove] = ['archive', 'delete'].map((name) => `{"operation":"${name}"}`);
  const mustArchive = /"\/operation" must be "archive"/;

  it('in plain JSON', async () => {
    await passes(archive);
    await stops('schema-failed', mustArchive, remove);
    await stops('schema-failed', /empty/, '');
  });

  it('in a duplicate key, another letter case or an escaped key', async () => {
    await stops('body-malformed', /twice/, '{"operation":"delete","operation":"archive"}');
    await stops('body-malformed', /both/, '{"operation":"archive","OPERATION":"delete"}');
    await stops('body-malformed', /twice/, '{"\\u006fperation":"delete","operation":"archive"}');
    await stops('schema-failed', mustArchive, '{"\\u006fperation":"delete"}');
    await stops('schema-failed', /must have "operation"/, '{"Operation":"delete"}');
  });

  it('in another content type or charset', async () => {
    await passes('operation=archive', form);
    await stops('schema-failed', mustArchive, '%6fperation=delete', form);
    await stops('body-malformed', /looks like JSON/, '{"operation":"delete","x":"&operation=archive&reason="}', form);
    for (const type of ['text/plain', 'multipart/form-data; boundary=b']) {
      await stops('content-type-not-allowed', /must be/, remove, { 'content-type': type });
    }
    await stops('body-malformed', /charset/, Buffer.from(remove, 'utf16le'), {
      'content-type': 'application/json; charset=utf-16',
    });
  });

  it('in a compressed body', async () => {
    for (const [coding, compress] of Object.entries({
      gzip: gzipSync,
      br: brotliCompressSync,
      zstd: zstdCompressSync,
    })) {
      const headers = { 'content-encoding': coding };
      await passes(compress(archive), headers);
      await stops('schema-failed', mustArchive, compress(remove), headers);
      await stops('body-malformed', /nothing after it/, Buffer.concat([compress(archive), compress(remove)]), headers);
    }
  });

  it('in the query', async () => {
    await passes(archive, {}, '?trace=1');
    for (const query of ['?operation=delete', '?OPERATION[]=delete', '?a=1;operation=delete']) {
      await stops('query-not-allowed', /send it in the body/, archive, {}, query);
    }
  });

  it('in a chunked request', async () => {
    const chunks = (text: string) => Readable.from(text.match(/.{1,5}/g)!);
    await passes(chunks(archive));
    await stops('schema-failed', mustArchive, chunks(remove));
  });

  it('over HTTP/2', async (t) => {
    const session = await http2Session(gateway, upstream.origin);
    t.after(() => session.destroy());
    const head = { ':method': 'POST', ':path': '/v1/repositories/a/mutate', 'content-type': 'application/json' };
    const send = async (body: string) => {
      const stream = session.request({ ...head, 'egress-credential': 'repositories' }).resume();
      stream.write(body.slice(0, 9));
      const [headers] = await once(stream.end(body.slice(9)), 'response');
      return [headers['egress-reason'], upstream.take().length];
    };
    assert.deepEqual(await send(archive), [undefined, 1]);
    assert.deepEqual(await send(remove), ['schema-failed', 0]);
  });
});

it('bombs, deep nesting and costly expressions are refused while other calls go on', async () => {
  const spaces = Buffer.alloc(64 << 20, ' ');
  const bombs = {
    gzip: gzipSync(spaces, { level: 1 }),
    br: brotliCompressSync(spaces, { params: { [constants.BROTLI_PARAM_QUALITY]: 1 } }),
    zstd: zstdCompressSync(spaces),
  };
  const costlyBody = JSON.stringify(Array.from({ length: 100_000 }, (_, at) => at));
  const responses = await Promise.all([
    ...Object.entries(bombs).map(([coding, bomb]) => operation.send(bomb, { 'content-encoding': coding }, '')),
    operation.send('['.repeat(1 << 20), {}, ''),
    request(gateway, `${upstream.origin}/costly`, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: costlyBody,
    }),
    operation.send({ operation: 'archive' }, {}, ''),
  ]);
  const reasons = responses.map(({ reason }) => reason);
  assert.deepEqual(reasons, [...Array(3).fill('body-too-large'), 'body-malformed', 'condition-failed', undefined]);
  for (const bomb of responses.slice(0, 3)) assert.match(bomb.json().detail, /once decoded/);
  assert.equal(upstream.take().length, 1);
});

it('a multipart upload is allowed by type and size, unread', async () => {
  const headers = { 'content-type': 'multipart/form-data; boundary=b' };
  const upload = (size: number) =>
    request(gateway, `${upstream.origin}/upload`, { method: 'POST', headers, body: Buffer.alloc(size, 255) });
  assert.equal((await upload(4 << 20)).status, 200);
  assert.equal(upstream.take()[0].body.length, 4 << 20);
  assert.equal((await upload((4 << 20) + 1)).reason, 'body-too-large');
  assert.deepEqual(upstream.take(), []);
});
