import assert from 'node:assert/strict';
import { it } from 'node:test';
import { allowed, judging, problemsOf, refused } from './rule.ts';

const schema = { properties: { dryRun: { type: 'array' }, force: { const: false } } };
const query = { allow: ['*'], alsoInBody: ['dryRun'] };

it('a listed name may be in both query and body, and no other name or spelling', () => {
  const judge = (search: string, body = {}) => judging({ query, body: { schema } })(body, { target: `/a?${search}` });
  allowed(judge('dryRun=All'));
  allowed(judge('dryRun=All', { dryRun: ['None'] }));
  refused(judge('dryRun=All', { dryRun: 'None' }), 'schema-failed');
  for (const search of ['force=true', 'dryrun=All', 'dryRun[]=All', 'dryRun=All;force=true']) {
    refused(judge(search), 'query-not-allowed', /could take for the body's field/);
  }
});

it('nothing that the query could mislead may read the body', () => {
  assert.equal(problemsOf({ query, body: { schema }, conditions: [{ expression: 'size(request.query) < 2' }] }), '');
  for (const rule of [
    { body: { schema }, conditions: [{ expression: 'size(body.dryRun) > 0' }] },
    { body: { schema }, approval: { when: 'size(body.dryRun) == 0' } },
    { body: { schema }, evidence: ['/dryRun'] },
    { body: { graphql: { queries: ['a'] } } },
    { body: { mcp: {} } },
  ]) {
    assert.match(problemsOf({ query, ...rule }), /alsoInBody: cannot be combined/);
  }
});

it("another rule's approval is not spared by the body alone", () => {
  const asking = { body: { contentTypes: ['*'] }, approval: { when: 'size(body.dryRun) == 0' } };
  const judge = judging({ query, body: { schema } }, asking);
  assert.equal(allowed(judge({ dryRun: ['All'] })).needs.length, 0);
  assert.equal(allowed(judge({ dryRun: ['All'] }, { target: '/a?dryRun=' })).needs.length, 1);
});
