import assert from 'node:assert/strict';
import { before, describe, test } from 'node:test';
import { MAX_REVIEW_BYTES } from '../../../src/controller/admission/server.ts';
import { namespace, postReview, ref, webhookPaths } from '../install.ts';
import { api, controller } from './installed.ts';

const post = (path: string, body: string, length?: number) => postReview(api, controller.port, path, body, length);
const podIn = (where: string) =>
  JSON.stringify({ request: { uid: '1', namespace: where, object: { spec: { containers: [{ name: 'agent' }] } } } });

describe("the webhooks' callers", () => {
  let paths: Record<string, string>;
  before(async () => {
    paths = await webhookPaths(api);
    await api.apply(namespace('private', 'observe'), {
      ...ref('v1', 'Service', 'private', 'payroll'),
      spec: { type: 'ExternalName', externalName: 'example.test' },
    });
  });

  test("only a caller that knows a webhook's path is answered, or has its body read", async () => {
    const { text } = await post(paths.observe, podIn('private'));
    assert.match(atob(JSON.parse(text).response.patch), /payroll\.private/);
    for (const path of ['/', '/pods', '/policies', '/namespaces', paths.observe.slice(0, -1), `${paths.observe}0`]) {
      assert.deepEqual(await post(path, '{', 1000), { status: 404, text: 'not found\n' });
    }
  });

  test('the one path that an error can show does not list the Services of an observed namespace', async () => {
    assert.ok(JSON.parse((await post(paths.enforce, podIn('probe'))).text).response.patch);
    const { response } = JSON.parse((await post(paths.enforce, podIn('private'))).text);
    assert.deepEqual([response.allowed, response.patch], [false, undefined]);
    assert.match(response.status.message, /has just changed/);
  });

  test('a review that is too large or malformed is turned away', async () => {
    assert.equal((await post(paths.enforce, ' '.repeat(MAX_REVIEW_BYTES))).status, 400);
    assert.equal((await post(paths.enforce, '{', MAX_REVIEW_BYTES + 1)).status, 413);
  });
});
