import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertVerdicts, describing, imported, ORIGIN, query } from './imported.ts';

const get = { get: {} };

test('servers give origins and base paths, and the nearest list wins', () => {
  const servers = [
    {
      url: 'https://{region}.example.test/{version}/',
      variables: { region: { default: 'eu', enum: ['eu', 'us'] }, version: { default: 'v1' } },
    },
    { url: 'http://eu.example.test/v1/' },
  ];
  const paths = { '/a': get, '/up': { servers: [{ url: 'https://up.example.test:8443' }], put: {} } };
  const policy = imported(describing(paths, { servers }));
  assertVerdicts(policy, {
    'GET https://eu.example.test/v1/a': 'allow',
    'GET https://us.example.test/v1/a': 'allow',
    'GET https://ap.example.test/v1/a': 'origin-not-allowed',
    'GET http://eu.example.test/v1/a': 'origin-not-allowed',
    'GET https://eu.example.test/v2/a': 'path-not-allowed',
    'PUT https://up.example.test:8443/up': 'allow',
    'PUT https://eu.example.test/up': 'path-not-allowed',
  });
  assert.deepEqual(policy.notes, ['server-default GET /a', 'server-dropped GET /a']);

  const serverVariables = new Map([
    ['region', 'us'],
    ['version', 'v2'],
  ]);
  assertVerdicts(imported(describing(paths, { servers: servers.slice(0, 1) }), { serverVariables }), {
    'GET https://us.example.test/v2/a': 'allow',
    'GET https://eu.example.test/v2/a': 'origin-not-allowed',
  });
});

test('an origin replaces the host and keeps the base path, however the server is written', () => {
  const variables = {
    host: { default: 'old.example.test' },
    root: { default: 'https://old.example.test/v1' },
    v: { default: 'v1' },
    base: { default: '/v1' },
  };
  for (const url of [
    'https://old.example.test/v1',
    '/v1',
    'v1',
    './v1',
    '//old.example.test/v1',
    'https://{host}/{v}',
    '{root}',
    'https://{host}{base}',
    '{unknown}/v1',
  ]) {
    const policy = imported(describing({ '/a': get }, { servers: [{ url, variables }] }), { origin: ORIGIN });
    assert.deepEqual(
      [policy.permissions[0]?.spec.origins, policy.permissions[0]?.spec.rules[0].paths],
      [[ORIGIN], ['/v1/a']],
      url,
    );
  }
  assertVerdicts(imported(describing({ '/a': get }), { basePath: '/api/v3' }), {
    'GET /api/v3/a': 'allow',
    'GET /a': 'path-not-allowed',
  });
});

test('a server that is not one whole origin grants nothing', () => {
  for (const url of [
    '/v1',
    'https://*',
    'https://*.example.test',
    'https://{tenant}.example.test',
    'wss://a.example.test',
    'https://u:p@a.example.test',
  ]) {
    const { permissions, notes } = imported(describing({ '/a': get }, { servers: [{ url }] }));
    assert.deepEqual(permissions, [], url);
    assert.ok(notes.includes('no-server GET /a'), url);
  }
});

test('a parameter does not reach the literal route beside it, whether or not that is granted', () => {
  const description = describing({
    '/users/{id}': { get: { operationId: 'one', parameters: [query('fields')] }, delete: {} },
    '/users/export': { get: { operationId: 'export' } },
    '/users/{id}:purge': { get: { operationId: 'purge' } },
    "/users/it's(a).b": get,
  });
  assertVerdicts(imported(description, { operations: ['one'] }), {
    'GET /users/7': 'allow',
    'GET /users/exporter': 'allow',
    'GET /users/export': 'condition-failed',
    'GET /users/EXPORT': 'condition-failed',
    'GET /users/%65xport': 'condition-failed',
    'GET /users/7:purge': 'condition-failed',
    "GET /users/it's(a).b": 'condition-failed',
    "GET /users/it's(a)xb": 'allow',
  });
  assertVerdicts(imported(description), {
    'GET /users/export': 'allow',
    'GET /users/export?fields=a': 'condition-failed',
    'DELETE /users/export': 'condition-failed',
    'DELETE /users/7': 'allow',
  });
});

test('routes that only cross are kept apart when one is left out, or cannot be imported', () => {
  const many = Array.from({ length: 257 }, (_, at) => query(`q${at}`));
  for (const [other, options, verdict] of [
    [{}, {}, 'allow'],
    [{}, { operations: ['a'] }, 'condition-failed'],
    [{ parameters: [{ in: 'nowhere' }] }, {}, 'condition-failed'],
    [{ parameters: many }, {}, 'condition-failed'],
  ] as const) {
    const paths = { '/{team}/keys': { get: { operationId: 'a' } }, '/admin/{what}': { get: other } };
    assertVerdicts(imported(describing(paths), options), { 'GET /admin/keys': verdict, 'GET /blue/keys': 'allow' });
  }
});

test('hundreds of literal routes are all fenced off', () => {
  const literals = Array.from({ length: 300 }, (_, at) => [`/reports/the-yearly-report-${at}`, get]);
  const paths = { '/reports/{id}': get, ...Object.fromEntries(literals) };
  assertVerdicts(imported(describing(paths), { operations: ['GET /reports/{id}'] }), {
    'GET /reports/the-yearly-report-0': 'condition-failed',
    'GET /reports/the-yearly-report-299': 'condition-failed',
    'GET /reports/the-yearly-report-300': 'allow',
  });
});

test('operations that share a path are told apart by its query, or reported', () => {
  const paths = { '/a': get, '/a#other': get, '/b': get, '/b?beta=true': get };
  const policy = imported(describing(paths), { operations: ['GET /a', 'GET /b?beta=true'] });
  assertVerdicts(policy, {
    'GET /a': 'allow',
    'GET /b?beta=true': 'allow',
    'GET /b?beta=no': 'condition-failed',
    'GET /b': 'condition-failed',
  });
  assert.deepEqual(policy.notes, ['same-route GET /a', 'same-route GET /b?beta=true']);
  assert.deepEqual(imported(describing(paths), { operations: ['GET /b'] }).notes, []);
});

test('no text of a description becomes a wildcard', () => {
  const parameters = [
    query('*'),
    query('a*'),
    query('_method'),
    { name: 'X-*', in: 'header' },
    { name: 'X-Original-URL', in: 'header' },
  ];
  const policy = imported(describing({ '/files/**': get, '/a/../b': get, c: get, '/d': { get: { parameters } } }));
  assertVerdicts(policy, { 'GET /files/x': 'path-not-allowed', 'GET /d': 'allow', 'GET /d?ab=1': 'query-not-allowed' });
  assert.equal(policy.judge('GET /d', { headers: { 'X-Any': '1' } }), 'header-not-allowed');
  assert.deepEqual(policy.notes, [
    'inexpressible GET /files/**',
    'inexpressible GET /a/../b',
    'inexpressible GET c',
    'parameter-refused GET /d',
  ]);
});

test('a parameter of many segments takes slashes where they lead to no other route', () => {
  const slashed = { get: { parameters: [{ name: 'name', in: 'path', 'x-multi-segment': true }] } };
  const paths = {
    '/files/{key+}': get,
    '/branches/{name}': slashed,
    '/branches/{name}/protection': slashed,
    '/users/{user id}/{user id}': get,
  };
  const policy = imported(describing(paths), {
    operations: Object.keys(paths)
      .toSpliced(2, 1)
      .map((path) => `GET ${path}`),
  });
  assertVerdicts(policy, {
    'GET /files/a/b/c': 'allow',
    'GET /branches/a%2Fb': 'allow',
    'GET /branches/a/protection': 'path-not-allowed',
    'GET /branches/a%2Fb%2Fprotection': 'condition-failed',
    'GET /users/1/2': 'allow',
    'GET /users/1%2F2/3': 'path-not-allowed',
  });
  assert.deepEqual(policy.notes, ['encoded-slash GET /branches/{name}']);
});

test('each set of scopes has a permission, and a public operation gets no credential', () => {
  const needing = (...security: object[]) => ({ get: { security } });
  const paths = {
    '/a': get,
    '/b': needing({ oauth: ['write', 'read'] }),
    '/c': needing({ key: [] }, { oauth: ['read', 'write'] }),
    '/d': needing(),
    '/e': {
      get: { security: [{ key: [] }], parameters: [{ name: 'x-api-key', in: 'header' }, query('access_token')] },
    },
  };
  const securitySchemes = { oauth: { type: 'oauth2' }, key: { type: 'apiKey', in: 'header', name: 'X-Api-Key' } };
  const description = describing(paths, { security: [{ oauth: ['read'] }], components: { securitySchemes } });
  const { permissions, judge, notes } = imported(description, { credential: 'shop' });
  assert.deepEqual(
    permissions.map(({ metadata, spec }) => [metadata.name, spec.credential, spec.rules.flatMap(({ paths }) => paths)]),
    [
      ['shop-read', 'shop', ['/a']],
      ['shop-read-write', 'shop', ['/b', '/c']],
      ['shop-public', undefined, ['/d']],
      ['shop-key', 'shop', ['/e']],
    ],
  );
  assert.equal(judge('GET /e', { credential: 'shop' }), 'allow');
  assert.equal(judge('GET /e', { credential: 'shop', headers: { 'X-Api-Key': 'mine' } }), 'header-not-allowed');
  assert.deepEqual(notes, ['own-key GET /e']);
  assert.ok(imported(description).notes.includes('no-credential GET /a'));
});

test('an operation must fit each kind of filter, and a misspelt one is an error', () => {
  const description = describing({
    '/a': { get: { operationId: 'getA', tags: ['x'] }, put: { operationId: 'putA', tags: ['x'] } },
    '/b': { get: { operationId: 'getB', tags: ['y'] } },
  });
  const names = (options: object) => imported(description, options).permissions[0].spec.rules.map(({ name }) => name);
  assert.deepEqual(names({ tags: ['x'], methods: ['GET', 'HEAD'] }), ['getA']);
  assert.deepEqual(names({ operations: ['getB', 'PUT /a'] }), ['putA', 'getB']);
  assert.throws(() => names({ operations: ['getA', 'geta'] }), /has no "geta". It has "getA", "putA", "getB"/);
  assert.throws(() => names({ tags: ['z'] }), /--tag: .* no "z"/);
  assert.throws(() => names({ tags: ['y'], methods: ['PUT'] }), /No operation fits/);
});
