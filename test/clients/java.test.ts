import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer, permission } from '../support/manifests.ts';
import { debian } from '../support/programs.ts';
import { startUpstream } from '../support/upstream.ts';
import { PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

debian('default-jdk-headless');
const api = await startUpstream({ protocol: 'h2', handler: (_request, response, { body }) => response.end(body) });
const origins = [api.origin];
const rules = [{ name: 'post', methods: ['POST'], paths: ['/items'], body: { contentTypes: ['application/json'] } }];
const { succeeds, fails } = await startAgent(
  [...bearer('api', TOKEN, origins), permission('api', { credential: 'api', origins, rules })],
  [api],
);

for (const version of ['HTTP_1_1', 'HTTP_2']) {
  test(`Java's HttpClient over ${version}`, async () => {
    const call = (path: string) => [join(import.meta.dirname, 'Call.java'), version, api.origin + path];
    assert.equal(await succeeds('java', call('/items')), `${version} [1]`);
    takeAuthorized(api);
    assert.match(await fails('java', call('/admin')), PATH_REFUSAL);
  });
}
