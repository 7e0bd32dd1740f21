import assert from 'node:assert/strict';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { Credentials } from '../../src/credentials/attach.ts';
import { MAX_SIGNED_CHUNK_BYTES, signChunks } from '../../src/credentials/aws-chunks.ts';
import { createSigner } from '../../src/credentials/aws-signer.ts';
import { headerValue } from '../../src/policy/action.ts';
import { compileCredential } from '../../src/policy/compile-credential.ts';
import { sha256 } from '../../src/policy/digest.ts';
import { parseOrigin } from '../../src/policy/origin.ts';
import { parseQuery } from '../../src/policy/query.ts';
import { request } from '../support/client.ts';
import { startGateway } from '../support/gateway.ts';
import { credential, secret } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { grant, ref } from './kinds.ts';

/** The key, time and signatures of the worked examples in Amazon's S3 API reference. */
const credentials = {
  accessKeyId: 'AKIAIOSFODNN7EXAMPLE',
  secretAccessKey: 'wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY',
};
const signingDate = new Date('2013-05-24T00:00:00Z');
const region = 'us-east-1';
const keys = { accessKeyId: ref('accessKeyId'), secretAccessKey: ref('secretAccessKey'), region };

async function signS3(query: string, headers: string[] = [], body?: Buffer | Readable) {
  const origin = parseOrigin('https', 'examplebucket.s3.amazonaws.com')!;
  const compiled = compileCredential(
    credential('s3', { origins: [origin.text], awsSigV4: { ...keys, service: 's3' } }),
  );
  const action = { method: 'GET', origin, path: '/', segments: [''], target: `/?${query}`, query: parseQuery(query) };
  const secrets = { read: () => new Map(Object.entries(credentials)) };
  const attaching = new Credentials({ secrets, tokenFetch: assert.fail, now: () => +signingDate } as any);
  const attached: any = await attaching.attach({ credential: compiled, action, headers } as any, body, undefined);
  return (name: string) => attached.reason ?? headerValue(attached.outgoing.headers, name);
}

test("requests are signed as in Amazon's examples, whatever date the agent gave", async () => {
  const lifecycle = await signS3('lifecycle', ['x-amz-date', '20990101T000000Z', 'user-agent', 'test']);
  assert.match(lifecycle('authorization'), /=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543$/);
  const list = await signS3('prefix=J&max-keys=2');
  assert.match(list('authorization'), /=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7$/);
});

test("the agent's payload hash counts only for a body that is streamed", async () => {
  const name = 'x-amz-content-sha256';
  const payload = async (claimed: string, body?: Buffer | Readable) => (await signS3('', [name, claimed], body))(name);
  const [held, other] = [Buffer.from('held'), sha256('other')];
  assert.equal(await payload(other, held), sha256(held));
  assert.equal(await payload('UNSIGNED-PAYLOAD', held), sha256(held));
  assert.equal(await payload(other), sha256(''));
  assert.equal(await payload(other, Readable.from([])), other);
  assert.equal(await payload('', Readable.from([])), 'UNSIGNED-PAYLOAD');
  assert.equal(await payload('STREAMING-AWS4-HMAC-SHA256-EVENTS', Readable.from([])), 'header-not-allowed');
});

const STALE = '0'.repeat(64);
const chunk = (size: number, signature = STALE) =>
  `${size.toString(16)};chunk-signature=${signature}\r\n${size > 0 ? `${'a'.repeat(size)}\r\n` : ''}`;

function resigned(body: string, signature = STALE): Promise<string> {
  const signer = createSigner({ credentials, region, service: 's3' });
  const seed = {
    signer,
    signingDate,
    date: '20130524T000000Z',
    scope: `20130524/${region}/s3/aws4_request`,
    signature,
  };
  return text(signChunks(Readable.from(body.match(/.{1,777}/gs)!.map((piece) => Buffer.from(piece))), seed));
}

test("chunks and their trailer are signed afresh as in Amazon's example", async () => {
  const body = (...signatures: string[]) =>
    [65_536, 1024, 0].map((size, at) => chunk(size, signatures[at])).join('') +
    `x-amz-checksum-crc32c:sOO8/Q==\r\nx-amz-trailer-signature:${signatures[3] ?? STALE}\r\n\r\n`;
  const expected = body(
    'b474d8862b1487a5145d686f57f013e54db672cee1c953b3010fb58501ef5aa2',
    '1c1344b170168f8e65b41376b44b20fe354e373826ccbbe2c1d40a8cae51e5c7',
    '2ca2aba2005185cf7159c6277faf83795951dd77a3a99e6e65d5c9f85863f992',
    'd81f82fc3505edab99d459891051a732e8730629a2e4a59689829ca17fe2e435',
  );
  assert.ok((await resigned(body(), '106e2a8a18243abcf37539882f36619c00e2dfc72633413f02d3b74544bfeb8e')) === expected);
});

test('chunks that are too large, cut short or not chunks fail the upload', async () => {
  const whole = (size: number) => `${chunk(size)}${chunk(0)}\r\n`;
  assert.equal((await resigned(whole(MAX_SIGNED_CHUNK_BYTES))).length, whole(MAX_SIGNED_CHUNK_BYTES).length);
  for (const body of [whole(MAX_SIGNED_CHUNK_BYTES + 1), chunk(9), chunk(9).slice(0, -5), 'x'.repeat(5000)]) {
    await assert.rejects(resigned(body), /not aws-chunked/);
  }
});

test('for another service the gateway reads a streamed body and signs its hash', async (t) => {
  const upstream = await startUpstream();
  const origins = [upstream.origin];
  const awsSigV4 = { ...keys, sessionToken: ref('sessionToken'), service: 'bedrock' };
  const temporary = { ...credentials, sessionToken: 'session/token+1==' };
  const gateway = await startGateway({
    manifests: [secret('keys', temporary), credential('aws', { origins, awsSigV4 }), grant('aws', origins)],
  });
  t.after(() => Promise.all([gateway.stop(), upstream.stop()]));
  const path = '/model/vendor.model-v1%3A0/invoke';
  const { status, text: answer } = await request(gateway, `${upstream.origin}${path}?b=%20&a=`, {
    method: 'POST',
    headers: {
      'egress-credential': 'aws',
      'content-type': 'application/json',
      'x-amz-content-sha256': sha256('other'),
    },
    body: Readable.from(['{"prompt":', '"hello"}']),
  });
  assert.equal(status, 200, answer);
  const [{ headers, body }] = upstream.take();
  const date = new Date(String(headers['x-amz-date']).replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const signed = { host: headers.host, 'content-type': 'application/json' };
  const expected = await createSigner({ credentials: temporary, region, service: 'bedrock' }).sign(
    { method: 'POST', path, query: { a: '', b: ' ' }, headers: signed, body } as any,
    { signingDate: date },
  );
  assert.deepEqual(
    [headers.authorization, headers['x-amz-security-token']],
    [(expected as any).headers.authorization, temporary.sessionToken],
  );
});

test('bad chunks are refused in words, and leave an HTTP/2 upstream usable', async (t) => {
  const upstream = await startUpstream({ protocol: 'h2' });
  const origins = [upstream.origin];
  const s3 = credential('s3', { origins, awsSigV4: { ...keys, service: 's3' } });
  const gateway = await startGateway({ manifests: [secret('keys', credentials), s3, grant('s3', origins)] });
  t.after(() => Promise.all([gateway.stop(), upstream.stop()]));
  const headers = { 'egress-credential': 's3', 'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD' };
  const put = (body: string) =>
    request(gateway, upstream.origin, { method: 'PUT', headers, body, signal: AbortSignal.timeout(10_000) });
  for (let round = 0; round < 3; round++) {
    assert.equal((await put(`${chunk(9)}${chunk(0)}\r\n`)).status, 200);
    assert.equal((await put('not chunks\r\n')).reason, 'body-malformed');
  }
  assert.equal((await put(`${chunk(0)}\r\n`)).status, 200);
});
