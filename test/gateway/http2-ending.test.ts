import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import { http2Session } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

test("answers that fill an HTTP/2 client's window each end with END_STREAM, and not with a reset", async (t) => {
  const upstream = await startUpstream({ handler: (_, response) => response.end(Buffer.alloc(20_000)) });
  const rules = [{ name: 'read', methods: ['GET'], paths: ['/'] }];
  const gateway = await startGateway({ manifests: [permission('read', { origins: [upstream.origin], rules })] });
  const session = await http2Session(gateway, upstream.origin);
  t.after(() => session.destroy());
  t.after(() => Promise.all([gateway.stop(), upstream.stop()]));

  async function endsWhole() {
    const stream = session.request({ ':path': '/' });
    const push = stream.push.bind(stream);
    let whole = false;
    // node:http2 shows both as an end, but only END_STREAM comes before the stream is closed.
    stream.push = (chunk) => ((whole ||= chunk === null && !stream.closed), push(chunk));
    await once(stream.resume(), 'close');
    return whole;
  }
  assert.deepEqual(await Promise.all(Array.from({ length: 50 }, endsWhole)), Array(50).fill(true));
});
