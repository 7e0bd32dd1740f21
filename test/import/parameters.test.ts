import assert from 'node:assert/strict';
import { test } from 'node:test';
import { MAX_CONDITIONS } from '../../src/authoring/import/conditions.ts';
import { assertVerdicts, describing, imported, query } from './imported.ts';

test('each query style allows its own spellings', () => {
  const list = { type: 'array', items: { type: 'string' } };
  const range = { type: 'object', properties: { gt: {}, lt: {} } };
  const parameters = [
    query('tag', list),
    query('csv', list, { explode: false }),
    query('pipe', list, { style: 'pipeDelimited' }),
    query('expand', list, { style: 'deepObject' }),
    query('created', { anyOf: [range, { type: 'integer' }] }, { style: 'deepObject', explode: true }),
    query('meta', { type: 'object', additionalProperties: true }, { style: 'deepObject', explode: true }),
    query('page', { type: 'object', properties: { size: {} } }),
    { name: 'json', in: 'query', content: { 'application/json': { schema: range } } },
  ];
  const { judge } = imported(describing({ '/a': { get: { parameters } } }));
  for (const sent of [
    'tag=a&tag=b',
    'tag[]=a&tag[]=b',
    'csv=a,b',
    'pipe=a%7Cb',
    'expand[0]=a&expand[1]=b',
    'created=1',
    'created[gt]=1&created[lt]=2',
    'meta[any]=1',
    'size=1',
    'json=%7B%7D',
  ]) {
    assert.equal(judge(`GET /a?${sent}`), 'allow', sent);
  }
  for (const sent of ['other=1', 'csv=a&csv=b', 'pipe=a&pipe=b', 'created[ne]=1', 'metadata=1', 'gt=1', 'json[gt]=1']) {
    assert.equal(judge(`GET /a?${sent}`), 'query-not-allowed', sent);
  }
});

test('listed values are held to, and an operation overrides its path', () => {
  const odd = "it's \\ \n é";
  const policy = imported(
    describing(
      {
        '/{kind}': {
          parameters: [
            { name: 'kind', in: 'path', schema: { enum: ['cats', 'dogs'] } },
            query('action', { enum: ['delete'] }),
          ],
          get: {
            parameters: [
              query('action', { $ref: '#/components/schemas/Action' }, { required: true }),
              query('loose', { anyOf: [{ enum: ['a'] }, { type: 'string' }] }),
              { $ref: '#/components/parameters/Mode' },
            ],
          },
        },
      },
      {
        components: {
          schemas: { Action: { enum: ['list', odd] } },
          parameters: { Mode: { name: 'X-Mode', in: 'header', schema: { enum: [1, 2] } } },
        },
      },
    ),
  );
  assertVerdicts(policy, {
    'GET /cats?action=list&loose=b': 'allow',
    [`GET /cats?action=${encodeURIComponent(odd)}`]: 'allow',
    'GET /cats?action=delete': 'condition-failed',
    'GET /cats': 'condition-failed',
    'GET /keys?action=list': 'condition-failed',
  });
  const sending = (headers: object) => policy.judge('GET /cats?action=list', { headers });
  assert.deepEqual([{ 'X-Mode': '2' }, { 'X-Mode': '3' }, { 'X-Other': '1' }].map(sending), [
    'allow',
    'condition-failed',
    'header-not-allowed',
  ]);
});

test('listed values for which a rule has no room are reported', () => {
  const listing = (count: number, values: string[]) => ({
    get: { parameters: Array.from({ length: count }, (_, at) => query(`q${at}`, { enum: values })) },
  });
  const paths = {
    '/fits': listing(MAX_CONDITIONS, ['a']),
    '/many': listing(MAX_CONDITIONS + 1, ['a']),
    '/long': listing(1, ['a'.repeat(5000)]),
  };
  assert.deepEqual(imported(describing(paths)).notes, ['values-dropped GET /many', 'values-dropped GET /long']);
});

test('cookies are allowed only where one is required, and redirects where one is described', () => {
  const cookie = (required: boolean) => ({
    get: { parameters: [{ name: 'id', in: 'cookie', required }], responses: required ? { 302: {} } : {} },
  });
  const { judge, notes, permissions } = imported(describing({ '/a': cookie(true), '/b': cookie(false) }));
  assert.deepEqual(
    ['/a', '/b'].map((path) => judge(`GET ${path}`, { headers: { Cookie: 'id=1' } })),
    ['allow', 'header-not-allowed'],
  );
  assert.deepEqual(notes, ['any-cookie GET /a', 'parameter-refused GET /b']);
  assert.deepEqual(
    permissions[0].spec.rules.map(({ redirects }) => redirects),
    ['Reauthorize', undefined],
  );
});
