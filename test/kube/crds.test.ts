import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { stringify } from 'yaml';
import { type ApiError, egressPath } from '../../src/kube/cluster.ts';
import { compile } from '../../src/policy/compiler.ts';
import { startApiServer } from '../support/api-server.ts';
import { credential, permission } from '../support/manifests.ts';

const api = await startApiServer();
after(() => api.stop());

const origins = ['https://api.example.test'];
const ref = { name: 'tracker', key: 'token' };
const read = { name: 'read', methods: ['GET'], paths: ['/a'] };
const withSpec = (spec: object) => permission('p', { origins, rules: [read], ...spec });
const withRule = (rule: object, spec = {}) => withSpec({ rules: [{ ...read, ...rule }], ...spec });
const withKind = (spec: object) => credential('c', { origins, ...spec });
const selecting = (test: object) =>
  withSpec({ subjects: [{ podSelector: { matchExpressions: [{ key: 'a', ...test }] } }] });

/** The object as it would be stored, or the server's objection. The client asks for no field validation. */
function submit(body: any): Promise<any> {
  const query = { dryRun: 'All', fieldValidation: 'Ignore' };
  return api.cluster
    .call('POST', egressPath(body.kind, 'default'), { query, body })
    .catch((error: ApiError) => error.explanation());
}

const oauth2 = { tokenUrl: 'https://login.example.test/token', clientId: 'agent' };
const session = { approval: { scope: 'Session' } };
const MISTAKES: [name: string, sound: object, mistaken: object, message: RegExp][] = [
  ['no kind', withKind({ bearer: { token: ref } }), withKind({}), /spec: .*exactly one of bearer, basic, header/],
  [
    'two kinds',
    withKind({ query: { name: 'k', value: ref } }),
    withKind({ bearer: { token: ref }, query: { name: 'k', value: ref } }),
    /exactly one of bearer/,
  ],
  [
    'basic without a user',
    withKind({ basic: { usernameFrom: ref, password: ref } }),
    withKind({ basic: { password: ref } }),
    /spec.basic: .*exactly one of username, usernameFrom/,
  ],
  [
    'oauth2 without a secret',
    withKind({ oauth2: { ...oauth2, clientSecret: ref } }),
    withKind({ oauth2 }),
    /exactly one of clientSecret, privateKey/,
  ],
  ['an empty github', withKind({ github: { token: ref } }), withKind({ github: {} }), /exactly one of token, app/],
  [
    'a credential for any host',
    withKind({ origins: ['https://*.example.test'], bearer: { token: ref } }),
    withKind({ origins: ['https://*'], bearer: { token: ref } }),
    /origins\[0\]: .*never sent to any host/,
  ],
  [
    'any host with a credential',
    withSpec({ origins: ['https://*:8443'] }),
    withSpec({ origins: ['https://*:8443'], credential: 'c' }),
    /spec.origins: .*never sent to any host/,
  ],
  [
    'an origin with a path',
    withSpec({ origins: ['HTTPS://a.test:8443/', 'http://[::1]'] }),
    withSpec({ origins: ['https://a.test/v2'] }),
    /origins\[0\]: .*with no path/,
  ],
  [
    'an origin without a scheme',
    withSpec({ origins: ['https://bücher.test'] }),
    withSpec({ origins: ['a.test'] }),
    /must be http\(s\):\/\/HOST/,
  ],
  [
    'a wildcard within a host',
    withSpec({ origins: ['https://*.a.test'] }),
    withSpec({ origins: ['https://*a.test'] }),
    /HOST may be \*.DOMAIN/,
  ],
  [
    "a rule's origin without a scheme",
    withRule({ origins }),
    withRule({ origins: ['api.example.test'] }),
    /must start with https:/,
  ],
  [
    'a network without a length',
    withSpec({ networks: ['fd00::/8'] }),
    withSpec({ networks: ['10.0.0.1'] }),
    /networks\[0\]: .*must be a CIDR/,
  ],
  [
    'a relative path',
    withRule({ paths: ['/'] }),
    withRule({ paths: ['v2'] }),
    /rules\[0\].paths\[0\]: .*must start with "\/"/,
  ],
  [
    'a path that ends in one star',
    withRule({ paths: ['/v2/**'] }),
    withRule({ paths: ['/v2/*'] }),
    /only as a final "\/\*\*"/,
  ],
  [
    'a lower-case method',
    withRule({ methods: ['*'] }),
    withRule({ methods: ['get'] }),
    /must be an upper-case HTTP method/,
  ],
  ['CONNECT', withRule({ methods: ['OPTIONS'] }), withRule({ methods: ['CONNECT'] }), /cannot be CONNECT/],
  [
    'one rule name twice',
    withSpec({ rules: [read, { ...read, name: 'b' }] }),
    withSpec({ rules: [read, read] }),
    /rules\[1\]: Duplicate value.*"read"/,
  ],
  [
    'an empty subject',
    withSpec({ subjects: [{ namespace: 'other' }] }),
    withSpec({ subjects: [{}] }),
    /must have serviceAccount or podSelector/,
  ],
  [
    'In without values',
    selecting({ operator: 'In', values: ['b'] }),
    selecting({ operator: 'In' }),
    /values must be given with In/,
  ],
  [
    'autoAttach alone',
    withSpec({ autoAttach: true, credential: 'c' }),
    withSpec({ autoAttach: true }),
    /spec.autoAttach: .*needs a credential/,
  ],
  [
    'two keys in one call',
    withRule({ agentCredentials: true }),
    withRule({ agentCredentials: true }, { credential: 'c' }),
    /only for rules without a credential/,
  ],
  [
    'a session of deletes',
    withRule({ ...session, methods: ['POST'] }),
    withRule({ ...session, methods: ['DELETE'] }),
    /approval.scope: .*allows DELETE/,
  ],
  [
    'a period without a unit',
    withRule({ rateLimit: { requests: 1, per: '60s' } }),
    withRule({ rateLimit: { requests: 1, per: '60' } }),
    /whole number of s, m, h or d/,
  ],
  [
    'a budget of nothing',
    withRule({ rateLimit: { requests: 1, per: '1m' } }),
    withRule({ rateLimit: { requests: 0, per: '1m' } }),
    /greater than or equal to 1/,
  ],
  [
    'a misspelt approval',
    withRule({ approval: {} }),
    withRule({ aproval: {} }),
    /rules\[0\]: .*unknown or has no value; the fields here are .*approval/,
  ],
  [
    'an approval without a value',
    withRule({ approval: {} }),
    withRule({ approval: null }),
    /rules\[0\]: .*unknown or has no value/,
  ],
  [
    'a misspelt deny',
    withRule({ headers: { allow: ['*'], deny: ['A'] } }),
    withRule({ headers: { allow: ['*'], denny: ['A'] } }),
    /headers: .*are allow, drop, deny/,
  ],
  [
    'a misspelt selector',
    withSpec({ subjects: [{ podSelector: { matchLabels: { a: 'b' } } }] }),
    withSpec({ subjects: [{ podSelector: { a: 'b' } }] }),
    /podSelector: .*are matchLabels/,
  ],
  [
    'an expiry outside spec',
    withSpec({ expiresAt: '2030-01-01T00:00:00Z' }),
    { ...withSpec({}), expiresAt: '2030-01-01T00:00:00Z' },
    /the fields here are apiVersion/,
  ],
  [
    "a credential's misspelt expiry",
    withKind({ bearer: { token: ref } }),
    withKind({ bearer: { token: ref }, expires: '2030-01-01T00:00:00Z' }),
    /spec: .*unknown or has no value/,
  ],
];

describe('the API server and the compiler both refuse', () => {
  for (const [name, sound, mistaken, message] of MISTAKES) {
    test(name, async () => {
      const stored = await submit(sound);
      assert.deepEqual(stored.spec, (sound as any).spec, stored);
      assert.deepEqual(compile([stored]).invalid, []);
      assert.match(await submit(mistaken), message);
      // The compiler is given only the spec.
      if (!('expiresAt' in mistaken)) assert.equal(compile([mistaken as any]).invalid.length, 1);
    });
  }
});

test('a label without a value is stored, so that it makes the permission invalid and not wider', async () => {
  const stored = await submit(withSpec({ subjects: [{ podSelector: { matchLabels: { app: null } } }] }));
  assert.deepEqual(compile([stored]).invalid[0].problems[0].field.slice(-2), ['matchLabels', 'app']);
});

test('a body schema is stored whole', async () => {
  const body = { contentTypes: ['application/json'], schema: { properties: { note: { const: null } } } };
  assert.deepEqual((await submit(withRule({ body }))).spec.rules[0].body, body);
});

test("the most rules that a permission may have are within the server's budget for checks", async () => {
  const paths = Array.from({ length: 16 }, (_, at) => `/v2/projects/{project}/things-${at}/**`);
  const rules = (length: number) => Array.from({ length }, (_, at) => ({ ...read, name: `r${at}`, paths, query: {} }));
  assert.equal((await submit(withSpec({ rules: rules(1000) }))).spec?.rules.length, 1000);
  assert.match(await submit(withSpec({ rules: rules(1001) })), /at most 1000 items/);
});

test('kubectl shows the objection, whatever --validate says', async () => {
  for (const flags of [['--validate=strict'], ['--validate=false'], ['--server-side']]) {
    const input = stringify(withRule({ aproval: {} }));
    const { code, stderr } = await api.kubectl(['apply', '-f', '-', ...flags], { input });
    assert.equal(code, 1);
    assert.match(stderr, /"p" is invalid: spec.rules\[0\]: .*has a field that is unknown/);
  }
});

test('an update is refused a bare approval, and may leave it out, in every form but a merge patch', async () => {
  const named = (rule: object) => permission('updated', { origins, rules: [{ ...read, ...rule }] });
  const path = egressPath('EgressPermission', 'default', 'updated');
  const updates = [
    (object) => api.apply(object),
    async ({ spec }) => api.cluster.call('PUT', path, { body: { ...(await api.get(named({}))), spec } }),
    ({ spec }) =>
      api.cluster.call('PATCH', path, {
        contentType: 'application/json-patch+json',
        body: [{ op: 'replace', path: '/spec', value: spec }],
      }),
  ];
  for (const update of updates) {
    await api.apply(named({ approval: {} }));
    await assert.rejects(update(named({ approval: null })), (error: ApiError) =>
      /has no value/.test(error.explanation()),
    );
    assert.deepEqual((await update(named({}))).spec.rules, [read]);
  }
});

test('kubectl get shows the conditions, which only the status subresource sets', async () => {
  const common = { reason: 'Why', observedGeneration: 1, lastTransitionTime: '2030-01-01T00:00:00Z' };
  const conditions = [
    { ...common, type: 'Accepted', status: 'True', message: '' },
    { ...common, type: 'ResolvedRefs', status: 'False', message: 'no such credential' },
  ];
  const stored = await api.apply({ ...withSpec({ credential: 'tracker' }), status: { conditions } });
  assert.equal(stored.status, undefined);
  const path = `${egressPath('EgressPermission', 'default', 'p')}/status`;
  await api.cluster.call('PATCH', path, { body: { status: { conditions } } });
  await api.apply(withKind({ account: 'acme', bearer: { token: ref } }));
  const { stdout } = await api.kubectl(['get', 'eperm,ecred,eap', '-o', 'wide']);
  assert.match(stdout, /CREDENTIAL +ORIGINS +ACCEPTED +RESOLVED +EXPIRES +PROBLEM +AGE/);
  assert.match(stdout, /\/p +tracker +\["https:\/\/api.example.test"\] +True +False +no such credential/);
  assert.match(stdout, /\/c +acme /);
});
