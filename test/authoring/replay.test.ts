import assert from 'node:assert/strict';
import { test } from 'node:test';
import * as fc from 'fast-check';
import { localAgent } from '../../src/api/agent.ts';
import { Replay } from '../../src/authoring/replay/replay.ts';
import { judgeTrial, summarize } from '../../src/authoring/trial.ts';
import { compile } from '../../src/policy/compiler.ts';
import { runCli } from '../support/programs.ts';
import { eventLines, observed, sealed, WITH_JSON, WITH_PUSH } from './calls.ts';
import { API, grant, JSON_BODY, key, rule, saved, SHAPED_BODY } from './policy.ts';

const open = (rules: object[], spec = {}) => grant('p', rules, { credential: undefined, ...spec });
const when = (expression: string) => ({ conditions: [{ expression }] });
const post = (spec: object) => [open([rule('r', 'POST /a', spec)])];
const get = (path: string, spec = {}) => [open([rule('r', `GET ${path}`, spec)])];
const json = (...operations: string[]) =>
  observed('POST /a', { ...WITH_JSON, operations: operations.length > 0 ? operations : undefined });
const push = (operation: string) => observed('POST /a', { ...WITH_PUSH, operations: [operation] });
const graphql = { graphql: { queries: ['viewer'] } };
const git = { body: { git: { refs: ['refs/heads/agent/*'] } } };
const keyed = [key('main'), grant('p', [rule('r', 'GET /a')])];
const forge = [
  key('main', { bearer: undefined, github: { token: { name: 'a', key: 'b' } } }),
  grant('p', [rule('r', 'GET /a/info/refs')]),
];
const byLabel = [open([rule('r', 'GET /a')], { subjects: [{ podSelector: { matchLabels: { app: 'a' } } }] })];
const underRule = { observed: 'allow', permission: 'default/old', rule: 'all' };

const CASES: [string, object[], any, string, object?][] = [
  ['a listed parameter', get('/a', { query: { allow: ['q'] } }), observed('GET /a', { queryNames: ['q'] }), 'allow'],
  [
    'a repeated one',
    get('/a', { query: { allow: ['q'] } }),
    observed('GET /a', { queryNames: ['q', 'q'] }),
    'query-not-allowed',
  ],
  ['a header', get('/a'), observed('GET /a', { headerNames: ['stripe-account'] }), 'header-not-allowed'],
  ['a private address', get('/a'), observed('GET /a', { address: '10.0.0.1' }), 'address-not-allowed'],
  ['a credential', keyed, observed('GET /a', { credential: 'default/main' }), 'allow'],
  ["the agent's own key", keyed, observed('GET /a', { headerNames: ['authorization'] }), 'agent-credential'],
  ["git's first, keyless request", forge, observed('GET /a/info/refs'), 'challenge'],
  ['a body that nothing inspects', post({ body: JSON_BODY }), json(), 'allow'],
  ['a body that is too large', post({ body: { ...SHAPED_BODY, maxBytes: 39 } }), json(), 'body-too-large'],
  ['a schema', post({ body: SHAPED_BODY }), json(), 'unknown'],
  [
    'a schema beside a rule without one',
    [open([rule('r', 'POST /a', { body: SHAPED_BODY }), rule('s', 'POST /a', { body: JSON_BODY })])],
    json(),
    'allow',
  ],
  ['evidence, which refuses nothing', post({ body: JSON_BODY, evidence: ['/a'], approval: {} }), json(), 'ask'],
  [
    'an approval that depends on the body',
    post({ body: JSON_BODY, approval: { when: 'body.a > 1' } }),
    json(),
    'unknown',
  ],
  [
    'an approval that depends on the path',
    get('/{id}', { approval: { when: 'request.params.id == "1"' } }),
    observed('GET /2'),
    'allow',
  ],
  ['a listed root field', post({ body: graphql }), json('query:viewer'), 'allow'],
  ['another root field', post({ body: graphql }), json('query:viewer', 'mutation:drop'), 'graphql-not-allowed'],
  ['more root fields than were recorded', post({ body: graphql }), json('query:viewer', 'more:3'), 'unknown'],
  [
    "a root field's arguments",
    post({ body: graphql, ...when('graphql.all(f, f.arguments.a == 1)') }),
    json('query:viewer'),
    'unknown',
  ],
  [
    'another root field, whatever its arguments',
    post({ body: graphql, ...when('graphql.all(f, f.arguments.a == 1)') }),
    json('query:x'),
    'graphql-not-allowed',
  ],
  [
    'a listed tool',
    post({ body: { mcp: { tools: ['a'] } } }),
    { ...json('tool:a'), headerNames: ['mcp-method', 'mcp-name'] },
    'allow',
  ],
  ['another tool', post({ body: { mcp: { tools: ['a'] } } }), json('tool:b'), 'mcp-not-allowed'],
  ['a listed ref', post(git), { ...push('ref:refs/heads/agent/a'), headerNames: ['content-encoding'] }, 'allow'],
  ['deleting it', post(git), push('delete:refs/heads/agent/a'), 'git-not-allowed'],
  [
    'a condition on a known path',
    get('/{id}', when('request.params.id == "1"')),
    observed('GET /2'),
    'condition-failed',
  ],
  ['a condition on a masked path', get('/{id}', when('request.params.id == "1"')), observed('GET /{id}'), 'unknown'],
  [
    "a condition on a header's value",
    get('/a', when('request.headers["accept"] == "a"')),
    observed('GET /a'),
    'unknown',
  ],
  ['a masked id under a parameter', get('/a/{n}'), observed('GET /a/{id}'), 'allow'],
  ['a masked id against a word', get('/a/search'), observed('GET /a/{id}'), 'path-not-allowed'],
  ['a masked id against one token', get('/a/0b8c1f0e5a524a0e9d7b'), observed('GET /a/{id}'), 'unknown'],
  ['that token in the sealed log', get('/a/0b8c1f0e5a524a0e9d7b'), sealed('GET /a/0b8c1f0e5a524a0e9d7b'), 'allow'],
  ["an old rule's pattern under a wider one", get('/**'), observed('GET /a/**', underRule), 'allow'],
  ["an old rule's pattern against a narrower one", get('/a/{id}'), observed('GET /a/**', underRule), 'unknown'],
  ["an old rule's pattern beside the new one", get('/b/**'), observed('GET /a/**', underRule), 'path-not-allowed'],
  ['a pod selector', byLabel, observed('GET /a'), 'unknown'],
  ['a pod selector, with labels', byLabel, observed('GET /a'), 'allow', { app: 'a' }],
  ['a pod selector, with other labels', byLabel, observed('GET /a'), 'origin-not-allowed', { app: 'b' }],
];

for (const [name, manifests, call, expected, labels] of CASES) {
  test(`replay of ${name}: ${expected}`, () => {
    const snapshot = compile(JSON.parse(JSON.stringify(manifests)));
    assert.deepEqual(snapshot.invalid, []);
    const replay = new Replay(snapshot, { labels: labels as any, namespaceLabels: undefined }, Date.now());
    replay.add(call);
    assert.deepEqual(
      replay.rows().map(({ verdict, reason }) => reason ?? verdict),
      [expected],
    );
  });
}

test('remembering verdicts changes none: the totals are those of judging each request itself', async () => {
  const snapshot = compile([
    open([
      rule('files', 'POST /a/{name}.json', { body: { ...JSON_BODY, maxBytes: 10 } }),
      rule('own', 'POST /b/{id}', { body: JSON_BODY, ...when('request.params.id == "1"') }),
      rule('rest', 'POST /c/**', { body: JSON_BODY }),
      rule('asked', 'POST /c/{name}.json', { approval: {} }),
      rule('named', 'POST /c/Seven', { approval: {} }),
    ]),
  ] as any);
  const last = fc.constantFrom('1', '2', '1.json', '2.JSON', 'seven', 'Seven', 'x%2Fy', '..', 'x;y', '');
  const requests = fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', 'd'), last, fc.nat(12)), {
    maxLength: 100,
    size: 'max',
  });
  const property = fc.property(requests, (list) => {
    const replay = new Replay(snapshot, { labels: undefined, namespaceLabels: undefined }, 0);
    const direct = list.map(([first, second, requestBytes]) => {
      const path = `/${first}/${second}`;
      replay.add(sealed(`POST ${path}`, requestBytes > 0 ? { ...WITH_JSON, requestBytes } : {}));
      const headers = [['content-type', 'application/json']] as const;
      const trial = { method: 'POST', url: API + path, headers, body: Buffer.alloc(requestBytes), addresses: [] };
      const result = summarize(judgeTrial(snapshot, localAgent('default/default')!, trial, 0));
      return result.verdict === 'deny' ? result.reason : result.verdict;
    });
    const replayed = replay
      .rows()
      .flatMap(({ verdict, reason, calls }) => Array<string>(calls).fill(reason ?? verdict));
    assert.deepEqual(replayed.sort(), direct.sort());
  });
  await fc.assert(property, { seed: 8, numRuns: 30 });
});

test('the command lists what each rule admitted and what changes, and fails only if work would break', async () => {
  const policy = saved('p.yaml', [open([rule('read', 'GET /issues/{id}'), rule('idle', 'GET /idle')])]);
  const refused = { observed: undefined, sent: false, outcome: 'policy-denied' };
  const fine = [
    observed('GET /issues/1'),
    observed('GET /issues/2'),
    observed('GET /issues/3', refused),
    observed('PUT /x', refused),
  ];
  const replay = (events: object[]) => runCli(['replay', '-f', policy], { input: eventLines(events) });
  const [kept, broken] = await Promise.all([
    replay(fine),
    replay([...fine, observed('GET /users/1'), observed('GET /users/2')]),
  ]);
  assert.deepEqual([kept.status, broken.status], [0, 1]);
  assert.match(
    broken.stdout,
    /default\/p\/read\n +2 .*GET \S+\/issues\/\{id\}\n[^]*admitted nothing:\n +default\/p\/idle\n/,
  );
  assert.match(broken.stdout, /would be refused \(2 calls\):\n +2 .*\/users\/\{id\} +path-not-allowed/);
  assert.match(
    broken.stdout,
    /6 calls: 2 unchanged, 2 newly refused, 0 newly asked, 1 newly allowed, 0 unknown, 1 still refused/,
  );
});
