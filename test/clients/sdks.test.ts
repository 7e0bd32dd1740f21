// Node's own clients and the vendors' SDKs, each in a process of its own, set up as docs/clients.md says.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { WebSocketServer } from 'ws';
import { eventually } from '../support/eventually.ts';
import { bearer, credential, permission, secret } from '../support/manifests.ts';
import { startUpstream } from '../support/upstream.ts';
import { nodeScript, PATH_REFUSAL, startAgent, takeAuthorized, TOKEN } from './agent.ts';

const api = await startUpstream({ protocol: 'h2' });
const live = await startUpstream({ host: 'live.example.test' });
const origins = [api.origin];
const token = { name: 'key', key: 'token' };
const post = (path: string, type = 'application/json') => ({
  name: 'post',
  methods: ['POST'],
  paths: [path],
  body: { contentTypes: [type] },
});
const get = (path: string) => ({ name: 'get', methods: ['GET'], paths: [path] });
const grant = (name: string, ...rules: object[]) => permission(name, { credential: name, origins, rules });
const { gateway, succeeds, fails } = await startAgent(
  [
    secret('key', { token: TOKEN, id: 'AKIAEXAMPLE' }),
    ...['api', 'openai', 'stripe'].map((name) => credential(name, { origins, bearer: { token } })),
    credential('anthropic', { origins, header: { name: 'x-api-key', value: token } }),
    credential('github', { origins, github: { token } }),
    credential('aws', {
      origins,
      awsSigV4: { accessKeyId: { name: 'key', key: 'id' }, secretAccessKey: token, region: 'us-east-1', service: 's3' },
    }),
    grant('aws', { ...get('/bucket/{key}'), query: { allow: ['x-id'] } }),
    grant('api', get('/items')),
    grant('openai', post('/v1/chat/completions'), get('/seen')),
    grant('anthropic', post('/v1/messages')),
    grant('stripe', post('/v1/refunds', 'application/x-www-form-urlencoded')),
    grant('github', get('/repos/acme/site'), post('/graphql')),
    permission('seen', { origins, rules: [get('/seen')] }),
    ...bearer('live', TOKEN, [live.origin]),
    permission('live', { credential: 'live', origins: [live.origin], rules: [{ ...get('/live'), websocket: true }] }),
  ],
  [api, live],
);

function answerWith(value: object) {
  api.take();
  api.handler = (_request, response) =>
    response.writeHead(200, { 'content-type': 'application/json', 'request-id': 'req_1' }).end(JSON.stringify(value));
}

/** Holds back all after `first` until the client has asked for /seen, so that any buffering would stall the test. */
function streamEvents(first: object[], rest: object[] | Error) {
  const text = (events: any[]) =>
    events.map((event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`).join('');
  api.take();
  api.handler = async ({ url }, response) => {
    if (url === '/seen') return response.end();
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(text(first));
    await eventually(() => api.requests.at(-1).url === '/seen');
    api.requests.pop();
    if (rest instanceof Error) response.destroy(rest);
    else response.end(text(rest));
  };
}

test('fetch', async () => {
  const script = (path: string) =>
    nodeScript(`
      const response = await fetch('${api.origin}${path}', { headers: { authorization: 'Bearer egress-credential.api' } });
      if (!response.ok) throw new Error((await response.json()).message);
      console.log(await response.text());`);
  answerWith({ items: 2 });
  assert.equal(await succeeds(...script('/items')), '{"items":2}');
  takeAuthorized(api);
  assert.match(await fails(...script('/admin')), PATH_REFUSAL);
});

test("OpenAI's SDK streams", async () => {
  const env = { OPENAI_API_KEY: 'egress-credential.openai', OPENAI_BASE_URL: `${api.origin}/v1` };
  const script = (body: string) => nodeScript(`import OpenAI from 'openai'; const client = new OpenAI(); ${body}`, env);
  const chunk = (delta: object, finish_reason = null) => ({ id: 'c', choices: [{ index: 0, delta, finish_reason }] });
  streamEvents([chunk({ role: 'assistant', content: 'Hel' })], [chunk({ content: 'lo' }, 'stop')]);
  const chat = script(`
    const messages = [{ role: 'user', content: 'My key is egress-credential.openai' }];
    const stream = client.chat.completions.stream({ model: 'm', messages });
    stream.once('content', () => fetch('${api.origin}/seen'));
    console.log(await stream.finalContent());`);
  assert.equal(await succeeds(...chat), 'Hello');
  const [{ body, headers }] = takeAuthorized(api);
  assert.match(body.toString(), /My key is egress-credential.openai/);
  assert.equal(headers['x-stainless-lang'], undefined);
  const refused = await fails(...script('await client.models.list()'));
  assert.match(refused, /PermissionDeniedError: 403 egress-warden/);
  assert.match(refused, PATH_REFUSAL);
  const elsewhere = script(`await client.withOptions({ project: 'other' }).chat.completions.create({ model: 'm' })`);
  assert.match(await fails(...elsewhere), /header-not-allowed: .*"openai-project"/);
});

const anthropic = (body: string) =>
  nodeScript(`import Anthropic from '@anthropic-ai/sdk'; const client = new Anthropic(); ${body}`, {
    ANTHROPIC_API_KEY: 'egress-credential.anthropic',
    ANTHROPIC_BASE_URL: api.origin,
  });
const delta = (text: string) => ({ type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text } });
const OPENING = [
  { type: 'message_start', message: { role: 'assistant', content: [], usage: {} } },
  { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
  delta('Hel'),
];
const ASK = `{ model: 'm', max_tokens: 9, messages: [{ role: 'user', content: 'Hi' }] }`;

test("Anthropic's SDK streams", async () => {
  streamEvents(OPENING, [delta('lo'), { type: 'content_block_stop', index: 0 }, { type: 'message_stop' }]);
  const chat = anthropic(`
    const stream = client.messages.stream(${ASK});
    stream.once('text', () => fetch('${api.origin}/seen'));
    console.log(await stream.finalText());`);
  assert.equal(await succeeds(...chat), 'Hello');
  const [{ headers }] = takeAuthorized(api, 'x-api-key', TOKEN);
  assert.ok(headers['anthropic-version']);
  const refused = await fails(...anthropic('await client.models.list()'));
  assert.match(refused, /PermissionDeniedError: 403 /);
  assert.match(refused, PATH_REFUSAL);
});

test('a generation that breaks off is an error in the SDK, and not a short answer', async () => {
  streamEvents(OPENING, new Error('gone'));
  const read = anthropic(`
    const events = await client.messages.create({ ...${ASK}, stream: true });
    await fetch('${api.origin}/seen');
    await Array.fromAsync(events).then(() => console.log('whole'), () => console.log('broken'));`);
  assert.equal(await succeeds(...read), 'broken');
});

test("Stripe's SDK", async () => {
  const script = (body: string) =>
    nodeScript(`
      import https from 'node:https';
      import Stripe from 'stripe';
      const place = { host: '${api.host}', port: ${api.port} };
      const stripe = new Stripe('egress-credential.stripe', { ...place, httpAgent: https.globalAgent });
      ${body}`);
  answerWith({ id: 're_1' });
  // From its second call on, it reports on the one before.
  const refund = `console.log((await stripe.refunds.create({ charge: 'ch_1', amount: 500 })).id);`;
  assert.equal(await succeeds(...script(refund + refund)), 're_1\nre_1');
  const [, { body, headers }] = takeAuthorized(api);
  assert.equal(body.toString(), 'charge=ch_1&amount=500');
  assert.ok(headers['stripe-version'] && headers['idempotency-key']);
  const refused = await fails(...script('await stripe.payouts.create({ amount: 500 })'));
  assert.match(refused, /StripePermissionError/);
  assert.match(refused, PATH_REFUSAL);
  const elsewhere = script(`await stripe.refunds.create({ amount: 500 }, { stripeAccount: 'acct_2' })`);
  assert.match(await fails(...elsewhere), /header-not-allowed: .*"stripe-account"/);
});

test('Octokit, with REST and GraphQL', async () => {
  const script = (body: string) =>
    nodeScript(`
      import { Octokit } from '@octokit/core';
      const octokit = new Octokit({ auth: 'egress-credential.github', baseUrl: '${api.origin}', timeZone: 'UTC' });
      ${body}`);
  answerWith({ name: 'site', data: { viewer: 'me' } });
  const read = script(`
    console.log((await octokit.request('GET /repos/acme/site')).data.name, (await octokit.graphql('{ viewer }')).viewer);`);
  assert.equal(await succeeds(...read), 'site me');
  assert.equal(takeAuthorized(api).length, 2);
  assert.match(await fails(...script(`await octokit.request('GET /user/keys')`)), PATH_REFUSAL);
});

test('the AWS SDK', async () => {
  const env = { AWS_ACCESS_KEY_ID: 'egress-credential.aws', AWS_SECRET_ACCESS_KEY: 'unused', AWS_REGION: 'us-east-1' };
  const script = (bucket: string) =>
    nodeScript(
      `
      import https from 'node:https';
      import { S3 } from '@aws-sdk/client-s3';
      const s3 = new S3({ endpoint: '${api.origin}', forcePathStyle: true, requestHandler: { httpsAgent: https.globalAgent } });
      console.log(await (await s3.getObject({ Bucket: '${bucket}', Key: 'a' })).Body.transformToString());`,
      env,
    );
  answerWith({});
  assert.equal(await succeeds(...script('bucket')), '{}');
  assert.match(api.take()[0].headers.authorization, /^AWS4-HMAC-SHA256 Credential=AKIAEXAMPLE\//);
  assert.match(await fails(...script('other')), PATH_REFUSAL);
});

new WebSocketServer({ server: live.server as any, perMessageDeflate: true }).on('connection', (socket, { headers }) =>
  socket.on('message', (message) => socket.send(`${message} ${headers.authorization === `Bearer ${TOKEN}`}`)),
);
const LIVE = live.origin.replace('https', 'wss');
const TALK = `
  socket.onopen = () => socket.send('hello');
  socket.onmessage = ({ data }) => (console.log(data), socket.close());`;
const NAMED = `headers: { authorization: 'Bearer egress-credential.live' }`;

test("Node's WebSocket", async () => {
  const script = (path: string) =>
    nodeScript(`
      const socket = new WebSocket('${LIVE}${path}', { ${NAMED} });
      socket.onerror = ({ error }) => { throw error; };
      ${TALK}`);
  assert.equal(await succeeds(...script('/live')), 'hello true');
  // The standard keeps a failed handshake's answer from the script, so only the record tells why.
  await fails(...script('/hidden'));
  assert.equal((await gateway.event(({ path }) => path === '/hidden')).reason, 'path-not-allowed');
});

test('ws', async () => {
  const script = (path: string) =>
    nodeScript(`
      import https from 'node:https';
      import WebSocket from 'ws';
      const socket = new WebSocket('${LIVE}${path}', { ${NAMED}, agent: https.globalAgent });
      socket.on('unexpected-response', (_, { statusMessage }) => { throw new Error(statusMessage); });
      ${TALK}`);
  assert.equal(await succeeds(...script('/live')), 'hello true');
  assert.match(await fails(...script('/admin')), PATH_REFUSAL);
});
