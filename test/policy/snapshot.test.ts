import assert from 'node:assert/strict';
import { test } from 'node:test';
import { localAgent } from '../../src/api/agent.ts';
import { describeProblem } from '../../src/api/manifest.ts';
import { compile } from '../../src/policy/compiler.ts';
import { bearer, credential } from '../support/manifests.ts';
import { grant, ORIGIN } from './judging.ts';

const problemsIn = ({ invalid }) => invalid.flatMap(({ problems }) => problems.map(describeProblem));

test('the version does not depend on the order of a credential and a permission of one name', () => {
  const manifests = [...bearer('a', 'x', [ORIGIN]), grant('a', {})];
  assert.equal(compile(manifests).version, compile(manifests.toReversed()).version);
});

test("a rule's fingerprint, which voids approvals, follows its permission's fields and not its siblings", () => {
  const fingerprint = (rules, more?) =>
    compile([grant('p', rules, more)]).permissions.get('default/p').rules[0].fingerprint;
  assert.equal(fingerprint([{}, { paths: ['/b'] }]), fingerprint({}));
  for (const more of [{ credential: 'key' }, { networks: ['10.0.0.0/8'] }, { origins: ['https://b.test'] }])
    assert.notEqual(fingerprint({}, more), fingerprint({}));
});

test('agents share grants exactly when they have the same permissions', () => {
  const to = (serviceAccount, namespace, name) =>
    grant(name, {}, { subjects: [{ namespace: 'default', serviceAccount }] }, namespace);
  // Run together, the keys of each pair read the same.
  const snapshot = compile([to('x', 'a', 'b'), to('x', 'cd', 'e'), to('y', 'a', 'bc'), to('y', 'd', 'e')]);
  const [x, again, y] = ['x', 'x', 'y'].map((name) => snapshot.grantsFor(localAgent(`default/${name}`)));
  assert.equal(again, x);
  assert.deepEqual(
    y.permissions.map(({ key }) => key),
    ['a/bc', 'd/e'],
  );
});

test('a tenant may name its own namespace in a subject, and no other', () => {
  const naming = (namespace) =>
    problemsIn(compile([grant('p', {}, { subjects: [{ namespace }] })], { namespace: 'warden' }));
  assert.deepEqual(naming('default'), []);
  assert.match(naming('other').join(), /^spec.subjects\[0\].namespace: is only for .* warden$/);
});

test('a credential that does not fit the schema is told which field', () => {
  assert.deepEqual(problemsIn(compile([credential('c', { origins: [ORIGIN], bearer: {} })])), [
    'spec.bearer.token: is required',
  ]);
});

test('a fault in compiling one object makes it invalid, and leaves the others', () => {
  const ceilings = {
    get tenantNetworks() {
      throw new Error('a fault');
    },
  };
  const snapshot = compile([grant('a', {}, { networks: ['10.0.0.0/8'] }), grant('b', {})], ceilings);
  assert.deepEqual(problemsIn(snapshot), ['spec: could not be compiled: a fault']);
  assert.deepEqual([...snapshot.permissions.keys()], ['default/b']);
});
