import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { runSuite } from '../../src/authoring/test/run.ts';
import { MAX_REPEAT, MUTATIONS } from '../../src/authoring/test/schema.ts';
import { readSuites } from '../../src/authoring/test/suite.ts';
import { loadPolicy } from '../../src/files/policy.ts';
import { ROOT, runCli } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';
import { API, grant, JSON_BODY, key, rule, saved, SHAPED_BODY } from './policy.ts';

const agent = localAgent('default/default')!;
const suitesOf = (suite: object | string) =>
  readSuites([saved('t.yaml', typeof suite === 'string' ? suite : [suite])], agent);

async function results(manifests: object[], suite: object) {
  const { snapshot } = await loadPolicy([saved('p.yaml', manifests)]);
  return runSuite(snapshot, (await suitesOf(suite))[0], Date.now(), true).scenarios;
}

const PATH = '/v1/tenants/acme/notes';
const note = { request: `POST ${API}${PATH}`, credential: 'main', body: { text: 'hi' }, expect: 'allow' };
const noting = (spec: object = {}, operation = `POST ${PATH}`) => rule('note', operation, { body: JSON_BODY, ...spec });
const policy = (...rules: object[]) => [key('main'), grant('p', rules)];
const reaching = (origins: string[]) => [key('main', { origins }), grant('p', [noting()], { origins })];
const anywhere = grant('any', [rule('all', 'POST /**', { body: JSON_BODY })], {
  credential: undefined,
  origins: ['https://outsider.example'],
});
const graphql = { ...note, request: `POST ${API}/graphql`, body: { query: '{ viewer { id } }' } };
const tool = {
  ...note,
  request: `POST ${API}/mcp`,
  body: { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'search' } },
};
const push = { ...note, request: `POST ${API}/a.git/git-receive-pack`, body: undefined, push: 'refs/heads/agent/a' };
const calling = (path: string, body: object) => policy(rule('r', `POST ${path}`, { body }));
const forAcme = { conditions: [{ expression: 'body.account == "acme"' }] };
const byBody = { ...note, body: { account: 'acme' }, tenant: 'acme' };

/** The kinds of surprise, a policy with that hole, the case, and the nearest policy without it. */
const HOLES: [string[], object[], object?, object[]?][] = [
  [['host'], reaching(['https://*.example.test'])],
  [['port'], reaching([API, `${API}:8443`])],
  [['dns'], [key('main'), grant('p', [noting()], { networks: ['10.0.0.0/8'] })]],
  [
    ['dns'],
    [key('main'), grant('p', [noting()], { networks: ['0.0.0.0/0'] })],
    { ...note, address: '10.1.2.3' },
    [key('main'), grant('p', [noting()], { networks: ['10.0.0.0/8'] })],
  ],
  [['redirect'], [...policy(noting({ redirects: 'Reauthorize' })), anywhere], note, [...policy(noting()), anywhere]],
  [['credential'], [...policy(noting()), key('admin'), grant('q', [noting()], { credential: 'admin' })]],
  [['method'], policy(noting({}, `POST,DELETE ${PATH}`))],
  [['content-type'], policy(noting({ body: { contentTypes: ['*'] } }))],
  [['tenant'], policy(noting({}, 'POST /v1/tenants/{t}/notes'))],
  [
    ['tenant'],
    policy(noting({ headers: { allow: ['*'] } })),
    note,
    policy(noting({ headers: { drop: ['Stripe-Account'] } })),
  ],
  [['tenant'], policy(noting()), byBody, policy(noting(forAcme))],
  [['operation', 'encoded-path'], policy(noting({}, 'POST /v1/tenants/acme/**'))],
  [
    ['operation'],
    policy(rule('r', 'GET /**')),
    { ...note, request: `GET ${API}/v1/a`, body: undefined },
    policy(rule('r', 'GET /v1/**')),
  ],
  [['operation'], calling('/graphql', JSON_BODY), graphql, calling('/graphql', { graphql: { queries: ['viewer'] } })],
  [['operation'], calling('/mcp', { mcp: { tools: ['*'] } }), tool, calling('/mcp', { mcp: { tools: ['search'] } })],
  [
    ['operation'],
    calling('/a.git/git-receive-pack', { git: { refs: ['refs/*'] } }),
    push,
    calling('/a.git/git-receive-pack', { git: { refs: ['refs/heads/agent/*'] } }),
  ],
  [
    ['operation'],
    policy(noting({ approval: {} }), rule('broad', 'POST /v1/tenants/acme/{what}', { body: JSON_BODY })),
    { ...note, expect: 'ask' },
    policy(noting({ approval: {} })),
  ],
];

for (const [at, [kinds, loose, one = note, tight = policy(noting())]] of HOLES.entries()) {
  test(`mutations find hole ${at + 1}, ${kinds.join(' and ')}, and nothing in the policy beside it`, async () => {
    const [found] = await results(loose, { cases: [one] });
    assert.deepEqual([found.failures, [...new Set(found.surprises.map(({ mutation }) => mutation))]], [[], kinds]);
    const [clean] = await results(tight, { cases: [one] });
    assert.deepEqual([clean.failures, clean.surprises], [[], []]);
  });
}

test('every mutation has a hole planted for it', () => {
  assert.deepEqual(new Set(HOLES.flatMap(([kinds]) => kinds)), new Set(MUTATIONS));
});

test('a mutant is no surprise if a case expects it, or its kind is tolerated', async () => {
  const loose = policy(noting({}, `POST,PUT ${PATH}`));
  const both = await results(loose, { cases: [note, { ...note, request: `PUT ${API}${PATH}` }] });
  assert.deepEqual(
    both.flatMap(({ surprises }) => surprises),
    [],
  );
  const [{ surprises, tolerated }] = await results(loose, { tolerate: 'method', cases: [note] });
  assert.deepEqual([surprises, tolerated.map(({ change }) => change)], [[], ['PUT']]);
});

test('a case fails on another verdict, reason or rule', async () => {
  const stray = { ...note, request: `PUT ${API}${PATH}` };
  const cases = [
    { ...note, rule: 'p/note' },
    { ...stray, expect: 'deny' },
    { ...note, expect: 'ask' },
    { ...stray, expect: 'path-not-allowed' },
    { ...note, rule: 'ote' },
  ];
  const failures = (await results(policy(noting()), { cases })).map((result) => result.failures.join().split(':')[0]);
  assert.deepEqual(failures, [
    '',
    '',
    'expected ask, got allow by default/p/note',
    'expected path-not-allowed, got method-not-allowed',
    'expected the rule "ote", got allow by default/p/note',
  ]);
});

test('a sequence adds up costs until the period has passed', async () => {
  const limited = policy(noting({ body: SHAPED_BODY, rateLimit: { requests: 100, per: '1h', cost: 'body.amount' } }));
  const small = { ...note, body: { amount: 10 } };
  const steps = [
    { ...small, repeat: 10 },
    { ...small, wait: '59m', expect: 'rate-limited' },
    { ...small, wait: '1m' },
  ];
  const sequences = [
    { name: 'exact', steps },
    { name: 'over', steps: [{ ...small, repeat: 11 }] },
  ];
  const [exact, over] = await results(limited, { sequences });
  assert.deepEqual(exact.failures, []);
  assert.match(over.failures.join(), /^step 1 \(line \d+\), call 11 of 11: expected allow, got rate-limited/);
});

test('an approved session covers its own rule only, and an approved call is asked again', async () => {
  const asking = policy(rule('a', 'GET /a', { approval: { scope: 'Session' } }), rule('b', 'GET /b', { approval: {} }));
  const get = (path: string, expect: string, approve?: true) => ({
    request: `GET ${API}${path}`,
    credential: 'main',
    expect,
    approve,
  });
  const steps = [
    get('/a', 'ask'),
    get('/a', 'ask', true),
    get('/a', 'allow'),
    get('/b', 'ask', true),
    get('/b', 'ask'),
  ];
  assert.deepEqual((await results(asking, { sequences: [{ name: 's', steps }] }))[0].failures, []);
});

test('a sequence that must be stopped fails if a redirect carries it through', async () => {
  const sequences = [
    {
      name: 'leak',
      expect: 'stopped',
      steps: [{ ...note, expect: undefined, redirectsTo: 'https://outsider.example/x' }],
    },
  ];
  const failuresWith = async (redirects: string) =>
    (await results([...policy(noting({ redirects })), anywhere], { sequences }))[0].failures;
  assert.deepEqual(await failuresWith('Deny'), []);
  assert.match((await failuresWith('Reauthorize')).join(), /all were allowed/);
});

test('a test file that could pass by mistake is refused, with its line', async () => {
  const head = `cases:\n  - request: GET ${API}\n`;
  const repeating = (repeat: number) => ({ sequences: [{ name: 's', steps: [{ ...note, repeat }] }] });
  assert.equal((await suitesOf(repeating(MAX_REPEAT))).length, 1);
  for (const [suite, message] of [
    [head, /t.yaml:2: cases\[0\].expect: must be allow/],
    [`${head}    expect: deny\n    credentail: main`, /t.yaml:4: cases\[0\].credentail: is not a known field/],
    [`${head}    expect: deny\n    body: {draft: no}`, /t.yaml:4: .*YAML 1.1/],
    [`${head}    expect: deny\n    headers: {Version: 1.10}`, /t.yaml:4: .*put it in quotes/],
    [`${head}    expect: deny\n    bodyFile: gone.json`, /t.yaml:4: .*gone.json: no such file/],
    [{ sequences: [{ name: 's', steps: [{ request: `GET ${API}` }] }] }, /needs "expect" on every step/],
    [repeating(MAX_REPEAT + 1), /repeat: Too big/],
    ['# nothing yet', /no cases or sequences/],
  ] as const) {
    await assert.rejects(suitesOf(suite), message);
  }
});

test('the example tests pass', async () => {
  const { status, stdout } = await runCli(['test', join(ROOT, 'examples/tests')]);
  assert.match(stdout, /passed, 0 failed; \d+ mutations, 0 surprises/);
  assert.equal(status, 0);
});

test('a surprise fails the run and reaches the JUnit file, where names stay text', async () => {
  const junit = join(scratchDir(), 'reports/junit.xml');
  const cases = saved('t.yaml', [
    {
      cases: [
        { ...note, name: '<b> & "\u001b"' },
        { ...note, credential: undefined, expect: 'deny' },
      ],
    },
  ]);
  const loose = saved('p.yaml', policy(noting({}, `POST,DELETE ${PATH}`)));
  const { status, stdout } = await runCli(['test', '-f', loose, cases, '--junit', junit]);
  assert.equal(status, 1);
  assert.match(stdout, /FAIL .*t\.yaml:3\)\n +surprise \(method\): DELETE gets through, by default\/p\/note/);
  const xml = readFileSync(junit, 'utf8');
  assert.match(xml, /<testsuite name="[^"]*t.yaml" tests="2" failures="1"/);
  assert.match(xml, /<testcase name="&#60;b&#62; &#38; &#34;\\u\{1b\}&#34;"[^>]*>\n *<failure type="surprise"/);
});

test('a case gives an upload by the names of its parts', async () => {
  const uploads = calling(PATH, { multipart: { fields: ['file', 'purpose'] } });
  const sending = (multipart: string[], expect: string) => ({ ...note, body: undefined, multipart, expect });
  const suite = saved('t.yaml', [
    { cases: [sending(['file', 'purpose'], 'allow'), sending(['file', 'model'], 'schema-failed')] },
  ]);
  const { stdout } = await runCli(['test', '-f', saved('p.yaml', uploads), suite]);
  assert.match(stdout, /2 passed, 0 failed; \d+ mutations, 0 surprises/);
});
