import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { after, test } from 'node:test';
import { SLICE_BYTES } from '../../src/upstream/wire-body.ts';
import { request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';

const upstreams = await Promise.all(['https', 'h2'].map((protocol) => startUpstream({ protocol })));
const body = { contentTypes: ['application/json'], maxBytes: 8 * SLICE_BYTES, schema: { type: 'string' } };
const rules = [{ name: 'post', methods: ['POST'], paths: ['/a'], body }];
const gateway = await startGateway({
  manifests: [permission('post', { origins: upstreams.map(({ origin }) => origin), rules })],
});
after(() => Promise.all([gateway, ...upstreams].map((part) => part.stop())));

test('a held body arrives whole and with its length, in one slice or several', async () => {
  for (const upstream of upstreams) {
    for (const size of [SLICE_BYTES, SLICE_BYTES + 1, 8 * SLICE_BYTES]) {
      const sent = JSON.stringify(
        randomBytes(size)
          .toString('hex')
          .slice(0, size - 2),
      );
      const options = { method: 'POST', headers: { 'content-type': 'application/json' }, body: sent };
      assert.equal((await request(gateway, `${upstream.origin}/a`, options)).status, 200);
      const seen = upstream.take().map(({ headers, body }) => [headers['content-length'], String(body) === sent]);
      assert.deepEqual(seen, [[`${size}`, true]]);
    }
  }
});
