// The real gRPC client and server, with the gateway between them and only the variables of `env` to find it.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { after, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { localVariables } from '../../src/clients/local.ts';
import { issueServerCertificate } from '../../src/pki/issue.ts';
import { eventually } from '../support/eventually.ts';
import { startGateway } from '../support/gateway.ts';
import { bearer, permission } from '../support/manifests.ts';
import { upstreamAuthority } from '../support/upstream.ts';

const HOST = 'rpc.example.test';
const TOKEN = 'the-real-token-0123456789';
const NO_SIZE_LIMIT = { 'grpc.max_receive_message_length': -1 };

const gateway = await startGateway({ manifests: [], password: 'pod-uid' });
for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) delete process.env[name];
Object.assign(process.env, await localVariables(gateway.stateDir, gateway.password));
// It reads the name of its trust file as it loads.
const grpc = await import('@grpc/grpc-js');

const method = (name, requestStream = false, responseStream = false) => {
  const asIs = (bytes) => bytes;
  const codecs = {
    requestSerialize: asIs,
    requestDeserialize: asIs,
    responseSerialize: asIs,
    responseDeserialize: asIs,
  };
  return [name, { path: `/test.Echo/${name}`, requestStream, responseStream, ...codecs }];
};
const SERVICE = Object.fromEntries([
  ...['echo', 'fail', 'hang', 'erase'].map((name) => method(name)),
  method('join', true, false),
  method('count', false, true),
  method('chat', true, true),
]);
const metadata = (fields) => {
  const made = new grpc.Metadata();
  for (const [name, value] of Object.entries(fields)) made.set(name, value as string);
  return made;
};
const numbered = (index, size) => Buffer.alloc(size, `${index} `);

/** The calls that the server got. */
const calls = [];
const handlers = {
  echo(call, reply) {
    call.sendMetadata(metadata({ head: 'first' }));
    reply(null, call.request, metadata({ tail: 'last', 'tail-bin': Buffer.from([0, 255]) }));
  },
  fail: (_call, reply) =>
    reply({ code: grpc.status.NOT_FOUND, details: 'no café 100%', metadata: metadata({ why: 'gone' }) }),
  hang() {},
  erase: (_call, reply) => reply(null, Buffer.alloc(0)),
  join(call, reply) {
    const parts = [];
    call.on('data', (part) => parts.push(part)).on('end', () => reply(null, Buffer.concat(parts)));
  },
  count(call) {
    const { count, size, failure } = JSON.parse(call.request);
    for (let index = 0; index < count; index++) call.write(numbered(index, size));
    if (failure) call.emit('error', { code: grpc.status.DATA_LOSS, details: failure });
    else call.end(metadata({ tail: 'last' }));
  },
  chat: (call) => call.on('data', (message) => call.write(message)).on('end', () => call.end()),
};
const server = new grpc.Server(NO_SIZE_LIMIT);
const recording = (handler) => (call, reply) => (calls.push(call), handler(call, reply));
server.addService(SERVICE, Object.fromEntries(Object.entries(handlers).map(([name, fn]) => [name, recording(fn)])));
const { cert, key } = await issueServerCertificate(upstreamAuthority, [HOST]);
const bind = (credentials) => promisify(server.bindAsync.bind(server))('127.0.0.1:0', credentials);
const pair = { cert_chain: Buffer.from(cert), private_key: Buffer.from(key) };
const ports = {
  https: await bind(grpc.ServerCredentials.createSsl(null, [pair])),
  http: await bind(grpc.ServerCredentials.createInsecure()),
};
after(() => (server.forceShutdown(), gateway.stop()));

const origins = Object.entries(ports).map(([scheme, port]) => `${scheme}://${HOST}:${port}`);
const paths = ['echo', 'fail', 'hang', 'join', 'count', 'chat'].map((name) => `/test.Echo/${name}`);
const rules = [{ name: 'calls', methods: ['POST'], paths, body: { contentTypes: ['application/grpc'] } }];
const policy = [
  ...bearer('rpc', TOKEN, origins),
  permission('open', { origins, rules }),
  permission('keyed', { credential: 'rpc', origins, rules }),
];
await gateway.apply(policy);

function connect(scheme, options = {}) {
  const credentials = scheme === 'https' ? grpc.credentials.createSsl() : grpc.credentials.createInsecure();
  const Client = grpc.makeGenericClientConstructor(SERVICE, 'Echo');
  const client = new Client(`${HOST}:${ports[scheme]}`, credentials, { ...NO_SIZE_LIMIT, ...options });
  after(() => client.close());
  return client;
}

/** Everything that a call with one answer comes to. */
async function unary(client, name, message, fields, options = {}) {
  const seen: any = {};
  const call = client[name](
    Buffer.from(message),
    metadata(fields),
    options,
    (_error, answer) => (seen.answer = answer),
  );
  call.on('metadata', (head) => (seen.head = head.getMap()));
  const [{ code, details, metadata: trailers }] = await once(call, 'status');
  return { ...seen, code, details, trailers: trailers.getMap() };
}

for (const scheme of ['https', 'http']) {
  for (const fields of [{}, { authorization: 'Bearer egress-credential.rpc' }]) {
    describe(`gRPC over ${scheme}, ${fields.authorization ? 'with' : 'without'} a credential`, () => {
      const client = connect(scheme);

      test('a unary call has its headers, answer and trailers', async () => {
        const { code, details, answer, head, trailers } = await unary(client, 'echo', 'hello', fields);
        assert.equal(code, grpc.status.OK, details);
        assert.deepEqual([`${answer}`, head.head], ['hello', 'first']);
        assert.deepEqual(trailers, { tail: 'last', 'tail-bin': Buffer.from([0, 255]) });
        assert.deepEqual(calls.at(-1).metadata.get('authorization'), fields.authorization ? [`Bearer ${TOKEN}`] : []);
      });

      test('an empty message, a large one and a compressed one come back whole', async () => {
        const gzip = connect(scheme, { 'grpc.default_compression_algorithm': grpc.compressionAlgorithms.gzip });
        for (const [sender, size] of [
          [client, 0],
          [client, 6 << 20],
          [gzip, 1000],
        ]) {
          const message = randomBytes(size);
          const { answer, details } = await unary(sender, 'echo', message, fields);
          assert.ok(answer?.equals(message), details);
        }
      });

      test("the server's error arrives as it is, before any message and after some", async () => {
        const { code, details, trailers } = await unary(client, 'fail', '', fields);
        assert.deepEqual([code, details, trailers.why], [grpc.status.NOT_FOUND, 'no café 100%', 'gone']);
        let received = 0;
        const call = client.count(Buffer.from('{"count":3,"size":9,"failure":"torn"}'), metadata(fields));
        const [error] = await once(
          call.on('data', () => received++),
          'error',
        );
        assert.deepEqual([received, error.code, error.details], [3, grpc.status.DATA_LOSS, 'torn']);
      });

      test('a client stream is answered once it ends', async () => {
        const { promise, resolve } = Promise.withResolvers();
        const call = client.join(metadata(fields), (error, answer) => resolve(error ?? `${answer}`));
        for (const part of ['a', 'b', 'c']) call.write(Buffer.from(part));
        call.end();
        assert.equal(await promise, 'abc');
      });

      test('a slow reader of a server stream gets every message before the trailers', async () => {
        for (const [count, size] of [
          [40, 3000],
          [200, 20_000],
        ]) {
          const call = client.count(Buffer.from(JSON.stringify({ count, size })), metadata(fields));
          const ended = once(call, 'status');
          let received = 0;
          for await (const message of call) {
            assert.ok(message.equals(numbered(received++, size)));
            await new Promise((resolve) => setTimeout(resolve, 1));
          }
          assert.equal(received, count);
          assert.deepEqual((await ended)[0].metadata.get('tail'), ['last']);
        }
      });

      test('in a two-way stream each answer comes before the next message', async () => {
        const call = client.chat(metadata(fields));
        for (const text of ['one', 'two', 'three']) {
          call.write(Buffer.from(text));
          assert.equal((await once(call, 'data'))[0].toString(), text);
        }
        assert.equal((await once(call.end(), 'status'))[0].code, grpc.status.OK);
      });

      test('a deadline reaches the server, and so does a cancellation', async () => {
        calls.length = 0;
        const call = client.hang(Buffer.alloc(0), metadata(fields), { deadline: Date.now() + 600_000 }, () => {});
        const held = await eventually(() => calls[0]);
        assert.ok(Number.isFinite(Number(held.getDeadline())));
        call.cancel();
        await eventually(() => held.cancelled);
        const { code } = await unary(client, 'hang', '', fields, { deadline: Date.now() + 100 });
        assert.equal(code, grpc.status.DEADLINE_EXCEEDED);
      });

      test('another method, and metadata that no rule lists, are PERMISSION_DENIED with the reason', async () => {
        const erased = await unary(client, 'erase', 'refused', fields);
        assert.equal(erased.code, grpc.status.PERMISSION_DENIED);
        assert.match(erased.details, /^egress-warden: path-not-allowed: .*Call a path that you are granted/);
        const { details } = await unary(client, 'echo', 'refused', { ...fields, 'x-goog-user-project': 'other' });
        assert.match(details, /header-not-allowed: .*"x-goog-user-project"/);
        assert.ok(!calls.some(({ request }) => `${request}` === 'refused'));
      });
    });
  }
}

test('many gRPC calls at once on one channel each get their own answer', async () => {
  const client = connect('https');
  const texts = Array.from({ length: 150 }, (_, index) => `call ${index}`);
  const results = await Promise.all(texts.map((text) => unary(client, 'echo', text, {})));
  assert.deepEqual(
    results.map(({ answer, details }) => `${answer ?? details}`),
    texts,
  );
});

test('a gRPC stream whose grant is withdrawn ends with a status that says so', async () => {
  const call = connect('https').chat();
  call.write(Buffer.from('one'));
  await once(call, 'data');
  const failed = once(call, 'error');
  await gateway.apply([]);
  const [{ code, details }] = await failed;
  assert.equal(code, grpc.status.PERMISSION_DENIED);
  assert.match(details, /permission-revoked/);
});
