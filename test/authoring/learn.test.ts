import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { draftPolicy, RULES_PER_PERMISSION } from '../../src/authoring/learn/draft.ts';
import { Inventory } from '../../src/authoring/learn/inventory.ts';
import { draftYaml } from '../../src/authoring/learn/report.ts';
import { RARE_CALLS } from '../../src/authoring/learn/review.ts';
import { MAX_NAMES } from '../../src/api/permission.ts';
import { Replay } from '../../src/authoring/replay/replay.ts';
import { MAX_SIBLING_WORDS, NAMES_IN_COLLECTION } from '../../src/authoring/traffic/operation-tree.ts';
import { findInputs, MAX_LINE_LENGTH, readCalls } from '../../src/authoring/traffic/read.ts';
import { loadPolicy } from '../../src/files/policy.ts';
import { compile } from '../../src/policy/compiler.ts';
import { runCli } from '../support/programs.ts';
import { eventLines, observed, sealed, WITH_JSON, WITH_PUSH } from './calls.ts';
import { API, grant, rule, saved } from './policy.ts';

function learn(calls: any[], selection = {}, current?: any[]) {
  const inventory = new Inventory(selection);
  for (const call of calls) inventory.add(call);
  const draft = draftPolicy(inventory, current && compile(current));
  const specs = JSON.parse(JSON.stringify(draft.permissions.map(({ spec }) => spec)));
  const rules = specs.flatMap((spec) => spec.rules);
  const operations = rules.map(({ methods, paths }) => `${methods} ${paths}`);
  const about = (wanted: string) =>
    draft.review.filter(({ concern }) => concern === wanted).map(({ subject, note }) => `${subject} ${note}`);
  return { draft, specs, rules, operations, about };
}

const word = (n: number) => `x${n.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[Number(digit)])}x`;
const words = (count: number, under: string) => Array.from({ length: count }, (_, n) => `GET ${under}/${word(n)}`);
const npm = { headerNames: ['npm-command', 'pacote-version'] };

for (const [name, seen, drafted, fields] of [
  ['ids vary and a tenant does not', ['GET /t/acme/issues/1', 'GET /t/acme/issues/22'], ['GET /t/acme/issues/{id}']],
  [
    'a number with one value stays',
    ['GET /orgs/77/issues/1/c/5', 'GET /orgs/77/issues/2/c/6'],
    ['GET /orgs/77/issues/{id}/c/{id2}'],
  ],
  [
    'an id that reads vary is one for writes too',
    ['GET /issues/A-1', 'GET /issues/A-2', 'POST /issues/A-1/notes'],
    ['GET /issues/{id}', 'POST /issues/{id}/notes'],
  ],
  [
    'a tenant that reads vary is not',
    ['GET /orgs/1', 'GET /orgs/2', 'DELETE /orgs/1'],
    ['DELETE /orgs/1', 'GET /orgs/{id}'],
  ],
  [
    'operations, tenants and versions are words',
    ['GET /v1/acme/a', 'GET /v2/acme/a', 'GET /v1/globex/a', 'GET /v1/acme/b'],
    ['GET /v1/acme/a', 'GET /v1/acme/b', 'GET /v1/globex/a', 'GET /v2/acme/a'],
  ],
  [
    'a custom method stays',
    ['POST /jobs/1:run', 'POST /jobs/2:run', 'POST /jobs/2:cancel'],
    ['POST /jobs/2:cancel', 'POST /jobs/{id}:run'],
  ],
  [
    'gRPC services are not ids',
    ['POST /acme.v1.Orders/Get', 'POST /acme.v1.Users/Get'],
    ['POST /acme.v1.Orders/Get', 'POST /acme.v1.Users/Get'],
  ],
  [
    'nor are methods with acronyms',
    ['POST /rpc/GetUserByID', 'POST /rpc/getOAuthToken'],
    ['POST /rpc/GetUserByID', 'POST /rpc/getOAuthToken'],
    { route: '/' },
  ],
  ['keys without a digit are', ['GET /f/NffrFeUfNVxHib', 'GET /f/deadbeefdeadbeef'], ['GET /f/{id}'], { route: '/' }],
  ['a masked id cannot stay', ['GET /files/{id}'], ['GET /files/{id}']],
  [
    'packages are names',
    ['GET /a', 'GET /b', 'GET /a/-/a-1.0.0.tgz', 'GET /b/-/b-2.0.0.tgz', 'GET /-/ping'],
    ['GET /-/ping', 'GET /{id}', 'GET /{id}/-/{id2}.tgz'],
    npm,
  ],
  ['so are those of a Python index', ['GET /simple/flask/', 'GET /simple/requests/'], ['GET /simple/{id}/']],
  [
    'many names in a collection, but not the write among them',
    [...words(NAMES_IN_COLLECTION, '/users'), 'POST /users/invite'],
    ['POST /users/invite', 'GET /users/{id}'],
  ],
] as const) {
  test(`paths: ${name}`, () => assert.deepEqual(learn(seen.map((call) => observed(call, fields))).operations, drafted));
}

test('words become a parameter only from the limits on, and that is listed for review', () => {
  for (const [count, under] of [
    [NAMES_IN_COLLECTION, '/users'],
    [MAX_SIBLING_WORDS + 1, '/wiki'],
  ] as const) {
    assert.equal(learn(words(count - 1, under).map((call) => observed(call))).rules.length, count - 1);
    const { operations, about } = learn(words(count, under).map((call) => observed(call)));
    assert.deepEqual(operations, [`GET ${under}/{id}`]);
    assert.match(about('wide-paths').join(), /any other word/);
  }
});

test('a parameter is listed for review if its own calls did not vary, or if it may choose the API', () => {
  const wide = (...calls: string[]) =>
    learn(calls.map((call) => observed(call)))
      .about('wide-paths')
      .join();
  assert.equal(wide('GET /v1/issues/1', 'GET /v1/issues/2'), '');
  assert.match(
    wide('GET /v1/issues/1', 'GET /v1/issues/2', 'DELETE /v1/issues/1'),
    /^\S+ DELETE \S+ this call had one value[^,]*,[^,]*$/,
  );
  assert.match(wide('GET /api/1.0/me', 'GET /api/2.0/me'), /the API's version/);
});

test("a key is listed once for its origin, and so is Google's, which has no fingerprint", () => {
  const keyed = ['GET /a', 'GET /b'].map((call) => observed(call, { agentKey: 'k1' }));
  const others = ['key', 'page'].map((name) => observed(`GET /${name}`, { queryNames: [name] }));
  assert.deepEqual(learn([...keyed, ...others]).about('own-keys'), [
    `default/default GET ${API}/key perhaps in the query parameter "key"`,
    `default/default ${API} fingerprint "k1"`,
  ]);
});

test('a long draft is split', () => {
  const calls = (count: number) => Array.from({ length: count }, (_, n) => observed(`GET /${word(n % 20)}/${word(n)}`));
  assert.equal(learn(calls(RULES_PER_PERMISSION)).specs.length, 1);
  assert.equal(learn(calls(RULES_PER_PERMISSION + 1)).specs.length, 2);
});

test('a rule lists the details that were seen, and no header that passes anyway', () => {
  const headerNames = ['accept', 'x-stainless-os', 'stripe-account', 'range', 'x-forwarded-for'];
  const fields = {
    ...WITH_JSON,
    credential: 'platform/pay',
    headerNames,
    queryNames: ['tag', 'tag', 'q'],
    status: 303,
    address: '10.1.2.3',
    observed: 'ask',
  };
  const { draft, specs, about } = learn([observed('POST /refunds', fields)]);
  assert.equal(draft.permissions[0].metadata.namespace, 'platform');
  assert.deepEqual(specs, [
    {
      subjects: [{ namespace: 'default', serviceAccount: 'default' }],
      credential: 'pay',
      origins: [API],
      networks: ['10.1.2.3/32'],
      rules: [
        {
          ...rule('post-refunds', 'POST /refunds'),
          query: { allow: ['q', 'tag'], repeatable: ['tag'] },
          headers: { allow: ['range', 'stripe-account'] },
          body: { contentTypes: ['application/json'] },
          redirects: 'Reauthorize',
          approval: { scope: 'Call' },
        },
      ],
    },
  ]);
  assert.match(about('not-drafted').join(), /x-forwarded-for/);
});

test('what bodies did becomes GraphQL fields, MCP tools and git refs', () => {
  const { rules } = learn([
    observed('POST /graphql', { ...WITH_JSON, operations: ['query:viewer', 'mutation:addStar'] }),
    observed('POST /mcp', { ...WITH_JSON, operations: ['tool:search', 'tool:*'] }),
    ...['agent/a', 'agent/b', 'one/c', 'main'].map((ref) =>
      observed('POST /r/git-receive-pack', { ...WITH_PUSH, operations: [`ref:refs/heads/${ref}`] }),
    ),
  ]);
  assert.deepEqual(
    rules.map(({ body }) => body.graphql ?? body.mcp ?? body.git),
    [
      { queries: ['viewer'], mutations: ['addStar'] },
      { tools: ['search'] },
      { refs: ['refs/heads/agent/*', 'refs/heads/main', 'refs/heads/one/c'] },
    ],
  );
});

test('the review list has writes, private addresses, rare calls, own keys and unused grants', () => {
  const usual = Array(RARE_CALLS + 1).fill(
    observed('GET /usual', { observed: 'allow', address: '10.0.0.9', permission: 'default/old', rule: 'used' }),
  );
  const rare = Array(RARE_CALLS).fill(
    observed('DELETE /rare', { agentKey: 'k1', headerNames: ['authorization'], address: '10.0.0.9' }),
  );
  const { about } = learn([...usual, ...rare], {}, [
    grant('old', [rule('used', 'GET /usual'), rule('idle', 'GET /idle')]),
  ]);
  for (const [concern, only] of Object.entries({
    writes: /DELETE/,
    'private-addresses': /10.0.0.9\/32/,
    'rare-calls': /rare 2 calls/,
    'own-keys': /example.test fingerprint "k1"/,
    'existing-rules': /usual default\/old\/used/,
    'unused-grants': /^default\/old\/idle/,
  })) {
    assert.equal(about(concern).length, 1, concern);
    assert.match(about(concern)[0], only);
  }
});

test('a private host that was refused while observing is listed, and not drafted', () => {
  const stopped = { sent: false, outcome: 'policy-denied', reason: 'address-not-allowed', address: '10.0.0.9' };
  const { rules, about } = learn([observed('GET /a', stopped)]);
  assert.deepEqual(rules, []);
  assert.match(about('private-addresses').join(), /api.example.test refused, so not drafted/);
});

test("refused calls are drafted only on request, and never against a person's no", () => {
  const refused = { observed: undefined, sent: false, outcome: 'policy-denied', reason: 'path-not-allowed' };
  const calls = [
    observed('GET /granted', { observed: undefined, permission: 'default/p', rule: 'r' }),
    observed('GET /refused', refused),
    observed('GET /denied', { ...refused, outcome: 'human-denied', reason: 'approval-denied', approval: 'a' }),
  ];
  assert.deepEqual(learn(calls).operations, ['GET /granted']);
  assert.deepEqual(learn(calls, { includeRefused: true, onlyNew: true }).operations, ['GET /refused']);
});

test('nothing that an agent sends becomes a wildcard, or escapes the YAML', async () => {
  const names = { queryNames: ['*', 'a\n---\nkind: x', 'no'], headerNames: ['x-*'], contentType: 'text/*' };
  const { draft } = learn([
    sealed('GET /**', names),
    sealed('GET /a/{a}'),
    sealed('* /a'),
    sealed('GET /a', { origin: 'https://*' }),
    sealed('GET /a//b'),
  ]);
  const { snapshot } = await loadPolicy([saved('draft.yaml', draftYaml(draft, []))]);
  assert.deepEqual(
    [...snapshot.permissions.values()].flatMap(({ spec }) => spec.rules.map((each) => ({ ...each, name: '' }))),
    [rule('', 'GET /%2a%2a', { query: { allow: ['a\n---\nkind: x', 'no'] } }), rule('', 'GET /a/%7ba%7d')],
  );
});

test('names past the limit are reported', () => {
  const calls = (count: number) =>
    Array.from({ length: count }, (_, n) => observed('GET /a', { queryNames: [word(n)] }));
  assert.deepEqual(learn(calls(MAX_NAMES)).about('not-drafted'), []);
  assert.match(
    learn(calls(MAX_NAMES + 1))
      .about('not-drafted')
      .join(),
    /more than 256 names/,
  );
});

test('a draft allows every call that it came from, in whatever order they came', async () => {
  const segment = fc.oneof(
    fc.constantFrom('users', 'orgs', 'simple', 'v1', 'a%2Fb', '1%2F2', '7.json', '8.json', 'x:run', '-'),
    fc.nat(30).map(word),
    fc.nat(3).map(String),
  );
  const call = fc.tuple(
    fc.constantFrom('GET', 'POST'),
    fc.array(segment, { minLength: 1, maxLength: 4 }),
    fc.constantFrom({}, npm),
  );
  const property = fc.property(fc.array(call, { minLength: 1, maxLength: 80, size: 'max' }), (list) => {
    const calls = list.map(([method, segments, fields]) => sealed(`${method} /${segments.join('/')}`, fields));
    const { draft, specs } = learn(calls);
    assert.deepEqual(learn(calls.toReversed()).specs, specs);
    const replay = new Replay(compile(draft.permissions), { labels: undefined, namespaceLabels: undefined }, 0);
    for (const each of calls) replay.add(each);
    assert.deepEqual(
      replay.rows().filter(({ verdict }) => verdict !== 'allow'),
      [],
    );
  });
  await fc.assert(property, { seed: 8, numRuns: 40 });
});

test('reads kubectl logs from standard input, and says what is missing from it', async () => {
  const [one, two] = [1, 2].map((id) => JSON.stringify(observed(`GET /issues/${id}`)));
  const input = [
    `\uFEFF${one}\r`,
    'Defaulted container "gateway" out of: gateway',
    '[pod/gateway-0/gateway] {"level":"info","msg":"listening"}',
    one.slice(0, 60),
    '{"event":"dropped","events":3}',
    `[pod/gateway-1/gateway] 2030-01-01T00:00:00.000000000Z ${two}`,
  ].join('\n');
  const { status, stdout, stderr } = await runCli(['learn'], { input });
  assert.equal(status, 0);
  assert.match(stdout, /^# Drafted 1 permission for 1 operation, from 2 calls[^]*\n {6}paths: \["\/issues\/\{id\}"\]/);
  assert.match(stderr, /standard input:4: left out 1 event[^]*dropped 3 events/);
});

test('input without calls, or without line breaks, is refused', async () => {
  const read = async (text: string) =>
    readCalls(await findInputs([saved('e.log', text)]), { identity: undefined, onCall() {}, onBytes() {} });
  const event = eventLines([observed('GET /a')]);
  assert.deepEqual(await read(event.padStart(MAX_LINE_LENGTH + 1)), []);
  await assert.rejects(read(event.padStart(MAX_LINE_LENGTH + 2)), /e.log: a line is longer/);
  await assert.rejects(read(JSON.stringify(observed('GET /a'), undefined, 2)), /no calls found/);
  await assert.rejects(read(eventLines([observed('GET /a', { queryNames: 7 })])), /e.log:1: left out 1 event/);
});
