import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { Agent } from 'node:https';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { after, test } from 'node:test';
import {
  CreateBucketCommand,
  GetObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  S3Client,
} from '@aws-sdk/client-s3';
import { issueServerCertificate } from '../../src/pki/issue.ts';
import { grant, naming, ref } from '../credentials/kinds.ts';
import { proxyUrl, request } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { credential, secret } from '../support/manifests.ts';
import { cleanEnv, tool } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { upstreamAuthority } from '../support/upstream.ts';

const HOST = 's3.example.test';
const keys = { id: 'AKIAWARDENTESTKEY001', key: randomBytes(30).toString('base64'), wrong: 'not-the-secret-key' };

/** SeaweedFS on loopback, with its S3 port behind TLS and checking signatures. */
async function startSeaweed() {
  const folder = scratchDir();
  const { cert, key } = await issueServerCertificate(upstreamAuthority, [HOST]);
  const identity = { name: 'test', credentials: [{ accessKey: keys.id, secretKey: keys.key }], actions: ['Admin'] };
  const files = { 's3.cert.file': cert, 's3.key.file': key, 's3.config': JSON.stringify({ identities: [identity] }) };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  // It cannot take port 0, so free ports are found first.
  const names = ['s3', 'master', 'volume', 'filer'].flatMap((part) => [`${part}.port`, `${part}.port.grpc`]);
  const probes = names.map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(probes.map((probe) => once(probe, 'listening')));
  const ports = probes.map((probe) => (probe.address() as AddressInfo).port);
  await Promise.all(probes.map((probe) => once(probe.close(), 'close')));
  const flags = [
    ['server', '-s3', `-dir=${folder}`, '-ip=127.0.0.1', '-ip.bind=127.0.0.1', '-master.telemetry=false'],
    ['-s3.port.iceberg=0', '-master.volumeSizeLimitMB=64', '-volume.max=20', '-volume.minFreeSpace=0'],
    names.map((name, at) => `-${name}=${ports[at]}`),
    Object.keys(files).map((name) => `-${name}=${join(folder, name)}`),
  ];
  const child = spawn(tool('weed'), flags.flat(), { cwd: folder, env: cleanEnv(), stdio: 'ignore' });
  const stop = () => child.kill('SIGKILL');
  process.on('exit', stop);
  return { origin: `https://${HOST}:${ports[0]}`, stop };
}

const seaweed = await startSeaweed();
const origins = [seaweed.origin];
const rule = { headers: { allow: ['x-amz-meta-*'] } };
const gateway = await startGateway({
  manifests: [
    secret('keys', keys),
    ...Object.entries({ s3: 'key', wrong: 'wrong' }).flatMap(([name, key]) => [
      credential(name, {
        origins,
        awsSigV4: { accessKeyId: ref('id'), secretAccessKey: ref(key), region: 'us-east-1', service: 's3' },
      }),
      grant(name, origins, rule),
    ]),
  ],
});
const agent = new Agent({ ca: gateway.ca, keepAlive: true, proxyEnv: { HTTPS_PROXY: proxyUrl(gateway) } });
after(async () => {
  agent.destroy();
  seaweed.stop();
  await gateway.stop();
});

function sdk(name: string) {
  return new S3Client({
    endpoint: seaweed.origin,
    region: 'us-east-1',
    forcePathStyle: true,
    maxAttempts: 1,
    credentials: { accessKeyId: `egress-credential.${name}`, secretAccessKey: 'unused' },
    requestHandler: { httpsAgent: agent },
  });
}

const s3 = sdk('s3');
const Bucket = 'reports';
await eventually(() => s3.send(new CreateBucketCommand({ Bucket })), { timeoutMs: 90_000 });

async function stored(Key: string): Promise<Buffer> {
  return Buffer.from(await (await s3.send(new GetObjectCommand({ Bucket, Key }))).Body!.transformToByteArray());
}

test('the AWS SDK puts, lists and gets objects with awkward keys', async () => {
  const names = ['a b+c', 'été/日本語 🙂', "(it's)*!~", '100%', '%2F', 'a=b&c?d#e', 'x;y,z:@$', '[{^`|}]"<>'];
  const awkward = names.map((name) => `odd keys/${name}`);
  for (const Key of awkward) {
    await s3.send(new PutObjectCommand({ Bucket, Key, Body: Key, Metadata: { note: 'two  spaces' } }));
    assert.equal(String(await stored(Key)), Key);
  }
  const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket, Prefix: 'odd keys/' }));
  assert.deepEqual(new Set(Contents.map(({ Key }) => Key)), new Set(awkward));
});

test('a large buffer and a stream, which the SDK sends aws-chunked, arrive whole', async () => {
  const pieces = Array.from({ length: 96 }, () => randomBytes(65_536));
  const whole = Buffer.concat(pieces);
  for (const [Key, Body] of Object.entries({ buffer: whole, stream: Readable.from(pieces) })) {
    await s3.send(new PutObjectCommand({ Bucket, Key, Body, ContentLength: whole.length }));
    assert.ok((await stored(Key)).equals(whole));
  }
});

test('chunks that were signed with the placeholder, as the SDK for Java signs them, are accepted', async () => {
  const chunks = ['a'.repeat(65_536), 'b'.repeat(99), ''];
  const body = chunks.map((data) => `${data.length.toString(16)};chunk-signature=${'0'.repeat(64)}\r\n${data}\r\n`);
  const headers = {
    ...naming('s3').headers,
    'content-encoding': 'aws-chunked',
    'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD',
    'x-amz-decoded-content-length': `${chunks.join('').length}`,
  };
  const put = (sent: string) =>
    request(gateway, `${seaweed.origin}/${Bucket}/chunks`, { method: 'PUT', headers, body: sent });
  const { status, text } = await put(body.join(''));
  assert.equal(status, 200, text);
  assert.equal((await put('not chunks\r\n')).reason, 'body-malformed');
  assert.equal(String(await stored('chunks')), chunks.join(''));
});

test('a client that knows nothing of signing, and escapes less than the SDK, is signed for', async () => {
  const options = { ...naming('s3'), method: 'PUT', body: 'plain' };
  const { status, text } = await request(gateway, `${seaweed.origin}/${Bucket}/(a):b=%c3%a9`, options);
  assert.equal(status, 200, text);
  assert.equal(String(await stored('(a):b=é')), 'plain');
});

test('the server does check signatures', async () => {
  await assert.rejects(sdk('wrong').send(new ListObjectsV2Command({ Bucket })), { name: 'SignatureDoesNotMatch' });
});
