import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeProblem } from '../../src/api/manifest.ts';
import { MAX_SPEC_DEPTH, specOf } from '../../src/kube/stored-spec.ts';
import { compile } from '../../src/policy/compiler.ts';
import { permission } from '../support/manifests.ts';

const rule = { name: 'r', methods: ['POST'], paths: ['/a'] };
const grant = (fields: object, spec = {}): any =>
  permission('p', { origins: ['https://a.test'], rules: [{ ...rule, ...fields }], ...spec });

function problems(stored: any, written?: object | string): string {
  const text = typeof written === 'object' ? JSON.stringify(written) : written;
  const annotations = text && { 'kubectl.kubernetes.io/last-applied-configuration': text };
  const spec = specOf({ ...stored, metadata: { ...stored.metadata, annotations } });
  return compile([{ ...stored, spec }])
    .invalid.flatMap((object) => object.problems.map(describeProblem))
    .join();
}

test('a field that kubectl dropped makes the object invalid, until it is given a value', () => {
  assert.match(problems(grant({}), grant({ approval: null })), /^spec.rules\[0\].approval: has no value/);
  assert.equal(problems(grant({ approval: {} }), grant({ approval: null })), '');
  assert.match(problems(grant({}), grant({}, { expiresAt: null })), /^spec.expiresAt: /);
  const selecting = (matchLabels: object) => grant({}, { subjects: [{ podSelector: { matchLabels } }] });
  assert.match(problems(selecting({}), selecting({ app: null })), /matchLabels.app: has no value/);
});

test('an annotation can withdraw a grant and never change it', () => {
  const judging = (schema: object) => grant({ body: { schema } });
  assert.match(problems(judging({ not: {} }), judging({ not: { const: null } })), /body.schema: has no value/);
  assert.equal(problems(judging({ const: null }), judging({ const: null })), '');
  for (const text of ['{"spec":null', '{"spec":null}', '{"spec":{"rules":[{"name":"x"},{"approval":null}]}}']) {
    assert.equal(problems(grant({}), text), '');
  }
});

test('a spec may nest up to the limit', () => {
  // The spec, its rules, the rule, its body and the schema are five levels.
  const nested = (depth: number) =>
    grant({ body: { schema: { const: JSON.parse('['.repeat(depth - 5) + ']'.repeat(depth - 5)) } } });
  assert.equal(problems(nested(MAX_SPEC_DEPTH)), '');
  for (const depth of [MAX_SPEC_DEPTH + 1, 10_000]) assert.match(problems(nested(depth)), /body.schema: has no value/);
});
