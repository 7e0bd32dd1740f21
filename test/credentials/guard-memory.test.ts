import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';
import zlib from 'node:zlib';
import { openRequest } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { grant, naming } from './kinds.ts';

test("open answers whose decoders fill a pod's share stop the next, until one is left", async (t) => {
  const { BROTLI_OPERATION_FLUSH, BROTLI_PARAM_LGWIN, BROTLI_PARAM_QUALITY } = zlib.constants;
  const unending = zlib.brotliCompressSync(Buffer.alloc(16 * 1024 * 1024), {
    finishFlush: BROTLI_OPERATION_FLUSH,
    params: { [BROTLI_PARAM_LGWIN]: 24, [BROTLI_PARAM_QUALITY]: 3 },
  });
  const upstream = await startUpstream({
    handler: (_request, response) => response.writeHead(200, { 'content-encoding': 'br' }).write(unending),
  });
  const manifests = [...bearer('api', 'sk-live-Zq81mXo47TbW', [upstream.origin]), grant('api', [upstream.origin])];
  const gateway = await startGateway({ manifests, args: ['--memory-budget', '48'] });
  t.after(() => Promise.all([gateway.stop(), upstream.stop()]));
  async function open() {
    const response = await openRequest(gateway, upstream.origin, naming('api'));
    await once(response, 'data');
    return response.on('error', () => {});
  }

  const first = await open();
  await assert.rejects(open());
  await gateway.event(({ reason }) => reason === 'agent-limit');
  first.destroy();
  await gateway.event(({ reason }) => reason === 'client-gone');
  (await open()).destroy();
});
