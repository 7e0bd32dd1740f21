import assert from 'node:assert/strict';
import { test } from 'node:test';
import { runCli } from '../support/programs.ts';
import { API, grant, key, rule, saved, SHAPED_BODY } from './policy.ts';

const approval = { when: 'body.amount > 10', summary: 'Refund {{ body.amount }}' };
const policy = saved('p.yaml', [
  key('main'),
  grant('billing', [
    rule('read', 'GET /v1/refunds/{id}'),
    rule('refund', 'POST /v1/refunds', { body: SHAPED_BODY, approval }),
  ]),
  grant('inside', [rule('health', 'GET /health')], {
    subjects: [{ podSelector: { matchLabels: { app: 'probe' } } }],
    credential: undefined,
    origins: ['http://10.0.0.1', 'http://10.9.0.1'],
    networks: ['10.0.0.0/24'],
  }),
]);
const main = ['--credential', 'main'];
const refund = ['POST', `${API}/v1/refunds`];

const CASES: [string, string[], number, RegExp][] = [
  [
    'names the rule that allows',
    [...main, 'GET', `${API}/v1/refunds/1`],
    0,
    /^allowed by rule "read" of default\/billing\n/,
  ],
  [
    'gives reason, detail and hint',
    [...main, 'DELETE', `${API}/v1/refunds/1`],
    1,
    /method-not-allowed \(403\)\n.*only "GET".*\n.*Use a method/,
  ],
  [
    'says that a person is asked',
    [...main, '-d', `@${saved('b.json', '{"amount":11}')}`, ...refund],
    0,
    /once a person approves[^]*Refund 11/,
  ],
  [
    'prints JSON',
    ['-H', 'Authorization: Bearer egress-credential.main', '-d', '{"amount":10}', '-o', 'json', ...refund],
    0,
    /^\{"allowed":true,"verdict":"allow",.*"approvals":\[\]/,
  ],
  ['takes pod labels', ['-l', 'app=probe', 'GET', 'http://10.0.0.1/health'], 0, /rule "health"/],
  ['judges a literal address', ['-l', 'app=probe', 'GET', 'http://10.9.0.1/health'], 1, /address-not-allowed/],
  [
    'judges a supposed answer',
    [...main, '--address', '10.0.0.1', 'GET', `${API}/v1/refunds/1`],
    1,
    /address-not-allowed/,
  ],
  [
    'points at --as when nothing is granted',
    ['--as', 'agents/x', 'GET', `${API}/\u001b[2J`],
    1,
    /^[^\u001b]*Choose the agent with --as/,
  ],
  ['refuses a URL without a scheme', ['GET', 'api.example.test'], 2, /must start with https/],
  [
    'does not repeat a malformed header',
    ['-H', 'Bearer sk-1', 'GET', API],
    2,
    /^egress-warden: Each -H must be 'Name: value', on one line.\n$/,
  ],
];

for (const [name, args, status, output] of CASES) {
  test(`check ${name}`, async () => {
    const result = await runCli(['check', '-f', policy, ...args]);
    assert.match(status === 2 ? result.stderr : result.stdout, output);
    assert.equal(result.status, status);
  });
}
