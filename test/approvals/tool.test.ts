import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { startGateway } from '../support/gateway.ts';
import { startUpstream } from '../support/upstream.ts';
import { grant, payments, personAt, REFUND } from './scene.ts';

const upstream = await startUpstream();
const origins = [upstream.origin];
const gateway = await startGateway({
  manifests: [...payments('payments', origins), grant('payments', origins, [REFUND])],
});
const me = personAt(gateway);
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const input = { url: `${upstream.origin}/v1/refunds`, method: 'POST', credential_name: 'payments' };

test("a held call that its MCP client cancels is not sent, and another client's with the same id still is", async (t) => {
  const [leaving, staying] = await Promise.all(
    ['leaving', 'staying'].map(async (name) => {
      const client = new Client({ name, version: '1' });
      await client.connect(new StreamableHTTPClientTransport(new URL(`http://${gateway.proxy}/mcp`)));
      t.after(() => client.close());
      return client;
    }),
  );
  const refund = (client: Client, amount: number, signal?: AbortSignal) =>
    client.callTool({ name: 'http_request', arguments: { ...input, body: { amount } } }, { signal });
  const escape = new AbortController();
  const [cancelled, kept] = [refund(leaving, 1, escape.signal), refund(staying, 2)];
  const names = [await me.card('Refund 1'), await me.card('Refund 2')];
  escape.abort();
  await assert.rejects(cancelled);
  await gateway.event(({ reason }) => reason === 'client-gone');
  for (const name of names) await me.approve(name);
  assert.equal((await kept).structuredContent.status, 200);
  assert.deepEqual(
    upstream.take().map(({ body }) => String(body)),
    ['{"amount":2}'],
  );
  assert.equal((await refund(leaving, 1)).structuredContent.status, 200);
  assert.equal(upstream.take().length, 1);
});

test("a body too deep to write is the caller's mistake, and makes no card", async () => {
  const before = (await me.store.list()).length;
  const body = JSON.stringify({ ...input, body: 0 }).replace('0}', `${'['.repeat(50_000)}${']'.repeat(50_000)}}`);
  const headers = { 'content-type': 'application/json' };
  const answer = await fetch(`http://${gateway.proxy}/v1/requests`, { method: 'POST', headers, body });
  assert.equal((await answer.json()).reason, 'body-malformed');
  assert.equal((await me.store.list()).length, before);
});
