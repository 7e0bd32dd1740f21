import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { MAX_STATUS_TEXT } from '../../src/gateway/proxy/refusal-forms.ts';
import { openRequest, request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { permission } from '../support/manifests.ts';

const ORIGIN = 'https://api.example.test';
const rules = [{ name: 'read', methods: ['GET'], paths: ['/a'] }];
const gateway = await startGateway({ manifests: [permission('read', { origins: [ORIGIN], rules })] });
after(() => gateway.stop());

async function statusText(target: string, headers = {}) {
  return (await openRequest(gateway, ORIGIN + target, { headers })).resume().statusMessage;
}

test("the status line has the refusal's message", async () => {
  assert.equal(await statusText('/b'), (await request(gateway, `${ORIGIN}/b`)).json().message);
});

test('what the agent wrote stays printable ASCII there, and is cut to the limit', async () => {
  assert.match(await statusText('/a?caf%C3%A9%0D%0Ax:y=1'), /^egress-warden: query-not-allowed: [ -~]*caf\?[ -~]*x:y/);
  const headers = Object.fromEntries(Array.from({ length: 20 }, (_, at) => [`x-${at}-${'n'.repeat(100)}`, '1']));
  assert.equal((await statusText('/a', headers)).length, MAX_STATUS_TEXT);
});

test('a client that does not accept problem+json gets the same document as plain JSON', async () => {
  for (const [accept, type] of [
    ['*/*', 'application/problem+json'],
    ['application/json, application/problem+json', 'application/problem+json'],
    ['application/json', 'application/json'],
    ['application/vnd.github.diff', 'application/json'],
  ]) {
    const { headers, json } = await request(gateway, `${ORIGIN}/b`, { headers: { accept } });
    assert.deepEqual([headers['content-type'], json().error.code], [type, 'path-not-allowed']);
  }
});

test("npm's family gets the error as text", async () => {
  for (const agent of ['npm/11.0.0 node/v26.0.0', 'pnpm/10.0.0 npm/? node/v26.0.0']) {
    const { error, message } = (await request(gateway, `${ORIGIN}/b`, { headers: { 'user-agent': agent } })).json();
    assert.equal(error, message);
  }
});

test("a request that is signed for S3 gets S3's XML, in which what the agent wrote stays text", async () => {
  const signedFor = (service: string) => {
    const authorization = `AWS4-HMAC-SHA256 Credential=key/20300101/us-east-1/${service}/aws4_request, Signature=0`;
    return request(gateway, `${ORIGIN}/<b>&`, { headers: { authorization } });
  };
  const { text, reason } = await signedFor('s3');
  assert.match(
    text,
    /^<Error><Code>[a-z-]+<\/Code><Message>egress-warden: [^<>]*&#60;b&#62;&#38;[^<>]*<\/Message><\/Error>\n$/,
  );
  assert.equal((await signedFor('bedrock')).json().reason, reason);
});
