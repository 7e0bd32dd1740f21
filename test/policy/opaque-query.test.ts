// Query values that are not percent-encoded UTF-8: they pass where nothing relies on them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { credential } from '../support/manifests.ts';
import { assertVerdicts, grant, ORIGIN, policyOf } from './judging.ts';

const query = { allow: ['*'] };

test('such a value passes as it was sent', () => {
  const { judge } = policyOf([grant('p', { query, conditions: [{ expression: 'request.path == "/a"' }] })]);
  for (const target of ['/a?q=caf%E9', '/a?q=100%', '/a?q=%&r=%zz', '/a?q=%c0%a6r=1', '/a?q=%u0026']) {
    assert.equal(judge(target).action?.target, target);
  }
});

test('names are judged as ever, and must have one reading', () => {
  assertVerdicts(policyOf([grant('p', { query: { deny: ['admin'] } })]), {
    '/?q=%&admin=1': 'query-not-allowed',
    '/?admin=%E9': 'query-not-allowed',
    '/?q=%E9&q=1': 'query-not-allowed',
    '/?_method=DELETE%': 'query-not-allowed',
    '/?adm%in=1': 'malformed-request',
    '/?admin%FF': 'malformed-request',
    '/?q=1;adm%in=1': 'malformed-request',
    '/?q=%E9;admin=1': 'malformed-request',
    '/?q=é': 'malformed-request',
  });
});

test('a condition on the query refuses it, whichever parameter it reads', () => {
  const conditions = [{ expression: 'request.query.dry == "1" || true' }];
  const policy = policyOf([grant('p', { query, conditions })]);
  assertVerdicts(policy, {
    '/?dry=1&q=100%25': 'allow',
    '/?dry=1&q=100%': 'malformed-request',
    '/?dry=%31%': 'malformed-request',
  });
  assert.match(policy.judge('/?dry=1&q=100%').detail, /^The rule checks the query, so "q" must be percent-encoded/);
});

test("it dodges neither another rule's approval nor its cost", () => {
  const beside = (guard: object) => policyOf([grant('open', { query }), grant('guard', { query, ...guard })]);
  const asking = beside({ approval: { when: 'request.query.env == "prod"' } });
  assert.equal(asking.judge('/?env=test').needs.length, 0);
  assert.equal(asking.judge('/?env=pro%d').needs.length, 1);
  assertVerdicts(beside({ rateLimit: { requests: 9, per: '1h', cost: 'size(request.query.n)' } }), {
    '/?n=1': 'allow',
    '/?n=1%': 'malformed-request',
  });
});

test("it does not count as a repeat of the body's field", () => {
  const body = { schema: { properties: { to: { type: 'string' } } } };
  assertVerdicts(
    policyOf([grant('p', { methods: ['POST'], query, body })]),
    { '/?to=%2561%25': 'allow', '/?other=%61%': 'allow', '/?to=%61%': 'query-not-allowed' },
    { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"to":"%61%"}' },
  );
});

test('it is not signed for AWS', () => {
  const key = { name: 'aws', key: 'k' };
  const awsSigV4 = { accessKeyId: key, secretAccessKey: key, region: 'eu-west-3', service: 's3' };
  const more = { credential: 'aws', autoAttach: true };
  assertVerdicts(policyOf([credential('aws', { origins: [ORIGIN], awsSigV4 }), grant('p', { query }, more)]), {
    '/?prefix=100%25': 'allow',
    '/?prefix=100%': 'malformed-request',
  });
});
