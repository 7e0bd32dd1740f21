// Each way out of the pipeline, through a real gateway. The last tests look back over all that went before.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createConnection } from 'node:net';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { type Reason, REASONS } from '../../src/api/reasons.ts';
import { MAX_PENDING_PER_POD } from '../../src/approvals/filing.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { connect, openRequest, request, type RequestOptions, tunnel } from '../support/client.ts';
import { eventually } from '../support/eventually.ts';
import { bearer, credential, permission } from '../support/manifests.ts';
import { runCli } from '../support/programs.ts';
import { startUpstream, upstreamAuthority } from '../support/upstream.ts';
import { folderOf, NAMED, sealedIn, SECRET, startSealed, trackerPolicy } from './gateways.ts';
import { headsIn } from './logs.ts';
import { STAGED } from './staged-outcomes.ts';

const ANSWERS: Record<string, (response: any) => unknown> = {
  '/ok/missing': (response) => response.writeHead(404).end(),
  '/ok/moved': (response) => response.writeHead(302, { location: '/ok' }).end(),
  '/ok/opaque': (response) => response.writeHead(200, { 'content-encoding': 'compress' }).end('?'),
  '/ok/reset': (response) => response.socket.destroy(),
  '/ok/cut': (response) => response.writeHead(200, { 'content-length': 99 }).write('half', () => response.socket.end()),
  '/ok/hang': () => {},
  '/ok/stream': (response) => response.write('more to come\n'),
  '/revocable': (response) => response.write('more to come\n'),
};
const upstream = await startUpstream({
  handler: ({ url }, response) =>
    (ANSWERS[url!] ?? (() => response.setHeader('content-type', 'text/plain').end('ok')))(response),
});
const { origin, port } = upstream;
const at = (name: string) => `https://${name}.example.test:${port}`;
const get = (name: string, more = {}) => ({ name, methods: ['GET'], paths: [`/${name}/**`], ...more });
const post = (name: string, body: object, more = {}) => ({ ...get(name, more), methods: ['POST'], body });
const JSON_ONLY = { contentTypes: ['application/json'] };
const PAST = '2020-01-01T00:00:00Z';
const granted = (name: string, more = {}) => permission(name, { origins: [origin], rules: [get(name)], ...more });
const policy = [
  ...trackerPolicy(origin),
  ...bearer('other', 'other-token', [origin]),
  credential('old', { origins: [origin], expiresAt: PAST, bearer: { token: { name: 'other', key: 'token' } } }),
  credential('keyless', { origins: [origin], bearer: { token: { name: 'absent', key: 'token' } } }),
  credential('minted', {
    origins: [origin],
    oauth2: { tokenUrl: `${origin}/ok/missing`, clientId: 'agent', clientSecret: { name: 'other', key: 'token' } },
  }),
  ...['other', 'old', 'keyless', 'minted'].map((name) => granted(name, { credential: name })),
  granted('lapsed', { expiresAt: PAST }),
  granted('closed', { origins: [at('closed')], networks: [] }),
  granted('far', { origins: [at('nowhere'), at('deaf'), at('misnamed')] }),
  granted('details', {
    rules: [
      post('small', { ...JSON_ONLY, maxBytes: 4 }),
      post('schema', { schema: { type: 'object', properties: { a: { type: 'number' } } }, ...JSON_ONLY }),
      post('graphql', { graphql: { queries: ['viewer'] } }),
      post('mcp', { mcp: { tools: ['search'] } }),
      { ...post('git', { git: { refs: ['refs/heads/agent/*'] } }), paths: ['/git/git-receive-pack'] },
      get('condition', { conditions: [{ expression: 'false', message: 'never' }] }),
      get('rare', { rateLimit: { requests: 1, per: '1h' } }),
      get('short', { response: { maxBytes: 1 } }),
      get('typed', { response: JSON_ONLY }),
      get('ask', { approval: { scope: 'Call' } }),
    ],
  }),
];
const gateway = await startSealed({
  manifests: [...policy, granted('revocable')],
  args: ['--drain-timeout', '1s'],
  password: 'open-sesame',
});
gateway.dns.set('nowhere.example.test', []);
// The upstream holds this port on 127.0.0.1 only.
gateway.dns.set('deaf.example.test', ['127.0.0.2']);
after(() => Promise.all([gateway.stop(), upstream.stop()]));

const calls = () => gateway.events.filter(({ event }) => event === 'call');
const expected: { outcome: string; reason: string | undefined; sent: boolean }[] = [];

/** The next event must be this, and the upstream must have seen the call if and only if the event says so. */
async function ends(how: Reason | 'completed' | 'upstream-rejected', sent = false) {
  const { outcome } = REASONS[how as Reason] ?? { outcome: how };
  const wanted = { outcome, reason: how in REASONS ? how : undefined, sent };
  const index = expected.push(wanted) - 1;
  const event = await eventually(() => calls()[index]);
  const seen = upstream.take().length;
  assert.deepEqual({ outcome: event.outcome, reason: event.reason, sent: event.sent }, wanted);
  assert.equal(seen > 0, sent || how === 'token-request-failed');
  return event;
}

const named = (name: string) => ({ headers: { 'egress-credential': name } });
const json = (body: string, headers = {}) => ({
  method: 'POST',
  body,
  headers: { 'content-type': 'application/json', ...headers },
});
const command = `${'1'.repeat(40)} ${'2'.repeat(40)} refs/heads/main\0report-status\n`;
const push = `${(command.length + 4).toString(16).padStart(4, '0')}${command}0000`;
const NO_WAIT = { headers: { 'egress-wait': '0' } };

const SIMPLE: [Parameters<typeof ends>[0], string, RequestOptions?, true?][] = [
  ['completed', '/ok', { headers: NAMED }, true],
  ['upstream-rejected', '/ok/missing', { headers: NAMED }, true],
  ['invalid-url', '/ok#fragment'],
  ['host-mismatch', '/ok', { headers: { host: 'other.example.test' } }],
  ['ambiguous-path', '/ok/%2e%2e/x', { headers: NAMED }],
  ['origin-not-allowed', `${at('unlisted')}/`],
  ['address-not-allowed', `${at('closed')}/closed`],
  ['redirect-denied', '/ok/moved', { headers: NAMED }, true],
  ['credential-required', '/ok'],
  ['credential-not-allowed', '/ok', named('unheard-of')],
  ['credential-ambiguous', '/ok', { headers: { ...NAMED, authorization: 'Bearer egress-credential.other' } }],
  ['credential-expired', '/old', named('old')],
  ['credential-unavailable', '/keyless', named('keyless')],
  ['token-request-failed', '/minted', named('minted')],
  ['agent-credential', '/rare', { headers: { authorization: 'Bearer my-own' } }],
  ['method-not-allowed', '/ok', { method: 'DELETE', headers: NAMED }],
  ['path-not-allowed', '/elsewhere', { headers: NAMED }],
  ['query-not-allowed', '/ok?debug=1', { headers: NAMED }],
  ['header-not-allowed', '/ok', { headers: { ...NAMED, 'x-tenant': 'other' } }],
  [
    'upgrade-not-allowed',
    '/ok',
    {
      headers: {
        ...NAMED,
        connection: 'upgrade',
        upgrade: 'websocket',
        'sec-websocket-version': '13',
        'sec-websocket-key': btoa('0123456789abcdef'),
      },
    },
  ],
  ['body-not-allowed', '/ok', { ...json('{}', NAMED), method: 'GET' }],
  ['content-type-not-allowed', '/small', json('{}', { 'content-type': 'text/plain' })],
  ['body-too-large', '/small', json('[1,2]')],
  ['body-malformed', '/schema', json('{"a":1,"a":2}')],
  ['schema-failed', '/schema', json('{"a":"1"}')],
  ['condition-failed', '/condition'],
  ['graphql-not-allowed', '/graphql', json('{"query":"{ secrets }"}')],
  ['mcp-not-allowed', '/mcp', json('{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"erase"}}')],
  [
    'git-not-allowed',
    '/git/git-receive-pack',
    json(push, { 'content-type': 'application/x-git-receive-pack-request' }),
  ],
  ['permission-expired', '/lapsed'],
  ['completed', '/rare', {}, true],
  ['rate-limited', '/rare'],
  ['response-too-large', '/short', {}, true],
  ['response-type-not-allowed', '/typed', {}, true],
  ['response-unsafe', '/ok/opaque', { headers: NAMED }, true],
  ['dns-failed', `${at('nowhere')}/far`],
  ['connect-failed', `${at('deaf')}/far`],
  ['upstream-tls-failed', `${at('misnamed')}/far`],
  ['upstream-failed', '/ok/reset', { headers: NAMED }, true],
  ['upstream-failed', '/ok/cut', { headers: NAMED }, true],
];

for (const [how, url, options, sent] of SIMPLE) {
  test(`${how} at ${url.replace(`:${port}`, '')}`, async () => {
    // An answer that is broken off is an error to the client.
    const answer = await request(gateway, url.startsWith('/') ? origin + url : url, options).catch((error) =>
      assert.ok(sent, error),
    );
    const event = await ends(how, sent);
    if (answer) assert.deepEqual([event.status, event.callId], [answer.status, answer.callId ?? event.callId]);
  });
}

test('bytes that are not HTTP, outside a tunnel and inside one', async () => {
  const [host, proxyPort] = gateway.proxy.split(':');
  for (const open of [() => createConnection(Number(proxyPort), host), () => tunnel(gateway, origin)]) {
    const socket = await open();
    socket.write('this is no request\r\n\r\n');
    assert.match(await text(socket), /^HTTP\/1.1 400/);
    await ends('malformed-request');
  }
});

test('bytes that are not HTTP/2, in a tunnel that agreed on it', async () => {
  const socket = await tunnel(gateway, origin, { ALPNProtocols: ['h2'] });
  socket.on('error', () => {}).write('this is no connection preface\r\n\r\n');
  await ends('malformed-request');
  socket.destroy();
});

test('a tunnel without the password', async () => {
  (await connect({ ...gateway, password: undefined }, new URL(origin).host)).socket.destroy();
  await ends('proxy-auth-required');
});

test('a client that does not trust the CA', async () => {
  await assert.rejects(tunnel(gateway, origin, { ca: upstreamAuthority.cert }));
  assert.equal((await ends('client-tls-failed')).origin, origin);
});

test('a client that leaves before the answer, during it, and during its own upload', async () => {
  const leave = new AbortController();
  const waiting = request(gateway, `${origin}/ok/hang`, { headers: NAMED, signal: leave.signal });
  await eventually(() => upstream.requests.length > 0);
  leave.abort();
  await assert.rejects(waiting);
  assert.equal((await ends('client-gone', true)).status, undefined);

  (await openRequest(gateway, `${origin}/ok/stream`, { headers: NAMED })).destroy();
  assert.equal((await ends('client-gone', true)).status, 200);

  const socket = await tunnel(gateway, origin);
  socket.write(
    `POST /schema HTTP/1.1\r\nhost: ${new URL(origin).host}\r\ncontent-type: application/json\r\ncontent-length: 9\r\nexpect: 100-continue\r\n\r\n`,
  );
  await once(socket, 'data');
  socket.destroy();
  await ends('client-gone');
});

test('a call that is asked about, then denied or approved', async () => {
  for (const [verb, how] of [
    ['deny', 'approval-denied'],
    ['approve', 'completed'],
  ] as const) {
    await request(gateway, `${origin}/ask/${verb}`, NO_WAIT);
    const { approval } = await ends('approval-pending');
    const decided = await runCli([verb, approval, '--state-dir', gateway.stateDir]);
    assert.equal(decided.status, 0, decided.stderr);
    await request(gateway, `${origin}/ask/${verb}`);
    const event = await ends(how, verb === 'approve');
    assert.ok(event.approval === approval && event.approver);
  }
});

test('more questions than a pod may have open', async () => {
  for (let made = 0; made <= MAX_PENDING_PER_POD; made++) {
    await request(gateway, `${origin}/ask/${made}`, NO_WAIT);
    await ends(made < MAX_PENDING_PER_POD ? 'approval-pending' : 'too-many-approvals');
  }
});

test('a stream whose permission is revoked, and a credential that an invalid permission suspends', async () => {
  const stream = await openRequest(gateway, `${origin}/revocable`);
  const broken = assert.rejects(text(stream));
  const invalid = granted('invalid', {
    credential: 'other',
    rules: [get('a/*', { name: 'a', approval: { scope: 'Call' } })],
  });
  await gateway.apply([...policy, invalid]);
  await broken;
  await ends('permission-revoked', true);
  await request(gateway, `${origin}/other`, named('other'));
  await ends('credential-suspended');
});

test('shutdown ends what is open, and the log then holds exactly one outcome for each call above', async () => {
  const stream = await openRequest(gateway, `${origin}/ok/stream`, { headers: NAMED });
  const broken = assert.rejects(text(stream));
  assert.equal(await gateway.stop('SIGTERM'), 0);
  await broken;
  await ends('shutting-down', true);

  const sealed = await sealedIn(gateway);
  assert.deepEqual(
    sealed.map(({ outcome, reason, sent }) => ({ outcome, reason, sent })),
    expected,
  );
  assert.deepEqual(
    sealed.map(({ callId }) => callId),
    [...new Set(calls().map(({ callId }) => callId))],
  );
  assert.equal(calls().length, expected.length);
  assert.deepEqual(
    sealed.filter(({ sent, decided }) => sent && !decided),
    [],
  );
  const { records, pinnedRecords, crashes } = verifyLog(folderOf(gateway), headsIn(gateway.events));
  assert.deepEqual([pinnedRecords, crashes], [records, 0]);
  assert.ok(!(JSON.stringify(sealed) + gateway.output()).includes(SECRET));
});

test('every reason has a case, above or among the staged ones', () => {
  const seen = new Set(calls().map(({ reason }) => reason));
  assert.deepEqual(
    Object.keys(REASONS).filter((reason) => !seen.has(reason) && !(reason in STAGED)),
    [],
  );
});
