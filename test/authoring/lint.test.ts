import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { CHECKS } from '../../src/authoring/lint/finding.ts';
import { EXPIRY_NOTICE_DAYS, lint, lintObject } from '../../src/authoring/lint/lint.ts';
import { compile } from '../../src/policy/compiler.ts';
import { secret } from '../support/manifests.ts';
import { ROOT, runCli } from '../support/programs.ts';
import { API, grant, JSON_BODY, key, rule, saved, SHAPED_BODY } from './policy.ts';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const inDays = (days: number) => ({ expiresAt: new Date(NOW + days * 86_400_000).toISOString() });
const read = rule('read', 'GET /v1/issues/**');
const refund = (spec: object) => rule('refund', 'POST /v1/refunds', { body: SHAPED_BODY, ...spec });
const asked = refund({ approval: {} });
const limited = refund({ rateLimit: { requests: 5, per: '1h' } });
const rules = (...list: object[]) => [key('main'), grant('p', list)];
const open = (spec: object, one: object = read) => [grant('p', [one], { credential: undefined, ...spec })];
const post = (path: string, body: object) => rules(rule('r', `POST ${path}`, { body }));
const elsewhere = (spec: object) => [
  ...rules(asked),
  key('other'),
  grant('q', [refund({})], { credential: 'other', ...spec }),
];
const when = (expression: string) => ({ conditions: [{ expression }] });
const csv = rule('csv', 'POST /v1/refunds', { body: { contentTypes: ['text/csv'] } });
const keyHeader = { headers: { allow: ['X-Api-Key'] } };
const value = { name: 'main', key: 'token' };
const pods = (podSelector: object) => ({ subjects: [{ podSelector }] });
const noteIf = (expression: string) =>
  rules(rule('r', 'POST /v1/notes', { body: JSON_BODY, conditions: [{ expression }] }));
const upload = rule('upload', 'POST /v1/files', { body: { multipart: { fields: ['file'] } } });
const besideUpload = (type: string) => [
  grant('p', [upload, rule('other', 'POST /v1/files', { body: { contentTypes: [type] } })], { credential: undefined }),
];
const field = (to: object) => post('/v1/notes', { schema: { properties: { to } } });

/** A check, a policy with that hole, and the nearest policy without it. */
const HOLES: [string, object[], object[]][] = [
  ['missing-reference', [grant('p', [read])], rules(read)],
  ['missing-reference', [key('main', { origins: ['https://other.test'] }), grant('p', [read])], rules(read)],
  ['credential-unused', [...rules(read), key('spare')], rules(read)],
  ['credential-expired', [key('main', inDays(0)), grant('p', [read])], rules(read)],
  [
    'credential-expiring',
    [key('main', inDays(EXPIRY_NOTICE_DAYS)), grant('p', [read])],
    [key('main', inDays(EXPIRY_NOTICE_DAYS + 1)), grant('p', [read])],
  ],
  ['credential-undescribed', [key('main', { owner: undefined }), grant('p', [read])], rules(read)],
  ['permission-expired', open(inDays(-1)), open(inDays(1))],
  ['any-host', open({ origins: ['https://*'] }), open({ origins: ['https://*'], exception: true })],
  ['wildcard-host', open({ origins: ['https://*.example.test'] }), open({})],
  ['wide-network', open({ networks: ['0.0.0.0/0'] }), open({ networks: ['10.0.0.0/8'] })],
  ['every-pod', open(pods({})), open(pods({ matchLabels: { app: 'triage' } }))],
  ['whole-origin', rules(rule('r', 'GET /**')), rules(read)],
  ['whole-origin', rules(rule('r', 'GET /{version}/**')), rules(rule('r', 'GET /{package}'))],
  ['wildcard-write', rules(rule('r', 'GET,DELETE /v1/issues/**')), rules(rule('r', 'DELETE /v1/**', { approval: {} }))],
  ['whole-origin', rules(rule('r', 'GET /api/v4/**')), rules(rule('r', 'GET /api/v4/issues/**'))],
  ['wildcard-write', rules(rule('r', 'POST /api/{method}')), rules(rule('r', 'POST /api/chat.{method}'))],
  [
    'wildcard-write',
    rules(rule('r', 'PUT /{a}/{b}')),
    rules(rule('r', 'PUT /{a}/{b}', when('request.params.a == "x"'))),
  ],
  [
    'agent-credentials',
    rules({ ...read, ...keyHeader }),
    [key('main', { bearer: undefined, header: { name: 'x-api-key', value } }), grant('p', [{ ...read, ...keyHeader }])],
  ],
  [
    'agent-credentials',
    open({}, { ...read, query: { allow: ['access_token'] } }),
    open({}, { ...read, query: { allow: ['page_token'] } }),
  ],
  [
    'unconstrained-body',
    rules(rule('r', 'GET /graphql', { websocket: true })),
    rules(rule('r', 'GET /events', { websocket: true })),
  ],
  [
    'approval-bypass',
    rules(asked, rule('broad', 'POST /{version}/refunds', { approval: { when: 'request.params.version == "v0"' } })),
    rules(asked, rule('broad', 'POST /{version}/refunds', { approval: {} })),
  ],
  ['constraint-bypass', rules(limited, csv), rules(asked, csv)],
  [
    'constraint-bypass',
    rules(refund({}), { ...csv, ...when('agent.pod == "a"') }),
    rules(refund({}), { ...csv, body: SHAPED_BODY }),
  ],
  ['constraint-bypass', besideUpload('multipart/form-data'), besideUpload('image/png')],
  ['any-method', rules(rule('r', '* /v1/issues')), rules(rule('r', 'GET,DELETE /v1/issues'))],
  ['any-header', rules({ ...read, headers: { allow: ['*'] } }), rules({ ...read, headers: { allow: ['X-Trace-*'] } })],
  ['any-query', rules({ ...read, query: { allow: ['*'] } }), rules({ ...read, query: { allow: ['page'] } })],
  ['agent-credentials', open({}, { ...read, agentCredentials: true }), open({})],
  ['uninspected-body', post('/v1/notes', JSON_BODY), post('/v1/notes', SHAPED_BODY)],
  ['uninspected-body', post('/v1/files', { contentTypes: ['multipart/form-data'] }), rules(upload)],
  ['uninspected-body', post('/v1/notes', { schema: { $comment: 'a', 'x-b': 1 } }), post('/v1/notes', SHAPED_BODY)],
  ['uninspected-body', noteIf("request.headers['a'] == 'body'"), noteIf("request.path != '' && body.a == ''")],
  ['unchecked-format', field({ format: 'phone' }), field({ format: 'email' })],
  ['unchecked-format', field({ contentSchema: {} }), field({ 'x-contentSchema': {}, 'x-format': 'phone' })],
  ['unchecked-format', field({ anyOf: [{ items: { format: 1 } }] }), field({ properties: { format: true } })],
  ['unchecked-format', field({ $defs: { id: { format: 'id' } } }), field({ default: { format: 'id' } })],
  ['unconstrained-body', post('/graphql', JSON_BODY), post('/graphql', { graphql: { queries: ['*'] } })],
  [
    'unconstrained-body',
    post('/graphql', { graphql: { mutations: ['*'] } }),
    post('/graphql', { graphql: { mutations: ['addStar'] } }),
  ],
  ['unconstrained-body', post('/mcp', { mcp: { tools: ['*'] } }), post('/mcp', { mcp: { tools: ['search'] } })],
  ['unconstrained-body', post('/api/rpc', { schema: { type: 'object' } }), post('/api/rpc', SHAPED_BODY)],
  [
    'unconstrained-body',
    post('/a.git/git-receive-pack', { contentTypes: ['*'] }),
    post('/a.git/git-receive-pack', { git: { refs: ['refs/heads/agent/*'] } }),
  ],
  [
    'unconstrained-body',
    post('/push', { git: { refs: ['refs/heads/*'] } }),
    post('/push', { git: { refs: ['refs/heads/main'] } }),
  ],
  [
    'approval-bypass',
    rules(asked, rule('broad', 'POST /{version}/refunds')),
    rules(asked, rule('beside', 'POST /v1/notes'), rule('same', 'POST /v1/refunds')),
  ],
  [
    'approval-bypass',
    rules(asked, rule('broad', 'POST,PUT /v1/refunds')),
    rules(asked, rule('reads', 'GET /v1/refunds/**')),
  ],
  ['approval-bypass', elsewhere({}), elsewhere({ subjects: [{ serviceAccount: 'billing' }] })],
  [
    'approval-bypass',
    [...rules(asked), grant('q', [refund({})], pods({ matchLabels: { a: 'b' } }))],
    [...rules(asked), grant('q', [refund({})])],
  ],
  [
    'rate-limit-bypass',
    rules(limited, rule('broad', 'POST /{version}/refunds')),
    rules(limited, rule('same', 'POST /v1/refunds')),
  ],
  [
    'constraint-bypass',
    rules(refund({}), rule('loose', 'POST /{version}/refunds', { body: { contentTypes: ['text/csv'] } })),
    rules(refund({}), rule('empty', 'POST /{version}/refunds')),
  ],
  [
    'constraint-bypass',
    rules(read, rule('own', 'GET /v1/issues/{id}', { conditions: [{ expression: 'request.params.id == "1"' }] })),
    rules(read, rule('own', 'GET /v1/users/{id}', { conditions: [{ expression: 'request.params.id == "1"' }] })),
  ],
];

function checksOf(manifests: any[]): string[] {
  const snapshot = compile(JSON.parse(JSON.stringify(manifests)));
  assert.deepEqual(snapshot.invalid, []);
  return lint(snapshot, NOW).map(({ check }) => check);
}

for (const [at, [check, loose, tight]] of HOLES.entries()) {
  test(`finds hole ${at + 1}, ${check}, and nothing in the policy beside it`, () => {
    assert.deepEqual(checksOf(loose), [check]);
    assert.deepEqual(checksOf(tight), []);
  });
}

test('every check has a hole planted for it', () => {
  assert.deepEqual(new Set(HOLES.map(([check]) => check)), new Set(Object.keys(CHECKS)));
});

test('one object is told of a way round from either side, and not of references that may yet arrive', () => {
  const snapshot = compile([
    grant('guard', [asked]),
    grant('broad', [rule('all', 'POST /{version}/refunds')]),
    key('spare'),
  ] as any);
  for (const name of ['guard', 'broad']) {
    const [finding, ...others] = lintObject(snapshot, 'EgressPermission', `default/${name}`, NOW);
    assert.match(
      finding.message,
      /rule "all" of default\/broad gets round the approval of rule "refund" of default\/guard/,
    );
    assert.deepEqual(others, []);
  }
  assert.deepEqual(lintObject(snapshot, 'EgressCredential', 'default/spare', NOW), []);
});

test('the command gives file and line, and fails until each finding is mended or accepted', async () => {
  const file = saved('p.yaml', [
    grant('p', [rule('all', 'GET /**')], { origins: [API] }),
    key('main'),
    secret('main', { other: 'x' }),
  ]);
  const accepted = ['--ignore', 'whole-origin:default/p/all', '--ignore', 'missing-reference'];
  const [found, ignored, misspelt] = await Promise.all(
    [[], accepted, ['--ignore', 'whole']].map((flags) => runCli(['lint', '-f', file, ...flags])),
  );
  assert.equal(found.status, 1);
  assert.match(found.stdout, /p\.yaml:15: warning: spec\.rules\[0\]\.paths\[0\]: .* \[whole-origin:default\/p\/all\]/);
  assert.match(found.stdout, /error: spec\.bearer: the Secret "main" has no key "token"/);
  assert.deepEqual([ignored.status, misspelt.status], [0, 2]);
});

test('the manual names every check', () => {
  const manual = readFileSync(join(ROOT, 'docs/authoring.md'), 'utf8');
  assert.deepEqual(
    Object.keys(CHECKS).filter((check) => !manual.includes(`\`${check}\``)),
    [],
  );
});

test('a body that is streamed unread is told what would narrow it', () => {
  const said = (body: object) => lint(compile(JSON.parse(JSON.stringify(post('/v1/notes', body)))), NOW)[0].message;
  assert.match(said({ contentTypes: ['multipart/form-data'] }), /body\.multipart/);
  assert.match(said(JSON_BODY), /body\.schema/);
});

test('a misspelt format is told the one that is checked', () => {
  const said = (format: string) => lint(compile(JSON.parse(JSON.stringify(field({ format })))), NOW)[0].message;
  assert.match(said('emial'), /did you mean "email"/);
  assert.match(said('dateTime'), /did you mean "date-time"/);
  assert.match(said('phone'), /write a pattern/);
});
