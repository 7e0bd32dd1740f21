// Ways round a rule, an approval or a limit that once worked.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { grant, policyOf } from './judging.ts';

const broad = { methods: ['*'], headers: { drop: ['x-*'] }, query: { allow: ['*'] }, body: { contentTypes: ['*'] } };

test('expressions do not see a header that will be dropped', () => {
  const dryRun = "'x-dry-run' in request.headers";
  const headers = { 'x-dry-run': '1' };
  const { judge } = policyOf([
    grant('p', [{ paths: ['/deploy'], headers: { allow: ['x-dry-run'] }, approval: { when: `!(${dryRun})` } }, broad]),
  ]);
  assert.deepEqual(
    [judge('/deploy', { headers }).needs.length, judge('/deploy?other', { headers }).needs.length],
    [0, 1],
  );
  const { verdict } = policyOf([grant('p', { headers: { drop: ['x-*'] }, conditions: [{ expression: dryRun }] })]);
  assert.equal(verdict('/', { headers }), 'condition-failed');
});

test("only git's own probe is spared an approval", () => {
  const { judge } = policyOf([
    grant('p', { methods: ['*'], query: { allow: ['*'] }, body: { git: { refs: ['refs/heads/*'] } }, approval: {} }),
  ]);
  const asks = (method, url) =>
    judge(url, { method, headers: { 'content-type': 'application/x-git-receive-pack-request' }, body: '0000' }).needs
      ?.length !== 0;
  assert.equal(asks('POST', '/a/b.git/git-receive-pack'), false);
  assert.ok(
    asks('DELETE', '/a/git-receive-pack') &&
      asks('POST', '/a;%2F/git-receive-pack') &&
      asks('POST', '/a?/git-receive-pack'),
  );
});

test('another spelling of a path spares no approval and lowers no cost', () => {
  const admin = "request.path.startsWith('/e/admin')";
  const guard = {
    paths: ['/e/**'],
    approval: { when: admin },
    rateLimit: { requests: 9, per: '1m', cost: `${admin} ? 5 : 0` },
  };
  const { judge } = policyOf([
    grant('p', [guard, { paths: ['/b/{id}/merge'], encodedSlash: true, approval: {} }, broad]),
  ]);
  const met = (url) => [judge(url).needs.length, judge(url).charges[0]?.cost];
  assert.deepEqual(
    [met('/e/other'), met('/e/other/')],
    [
      [0, 0],
      [0, 0],
    ],
  );
  for (const url of ['/e/admin', '/e//admin', '/e/;/admin', '/e/%2Fadmin']) assert.deepEqual(met(url), [1, 5], url);
  for (const url of ['/b/g%2Fp/merge;x', '/b/1/merge%20', '/b/1/merge%3F', '/b/1/merge%23/x'])
    assert.equal(judge(url).needs.length, 1, url);
  assert.equal(judge('/b/1/merged').needs.length, 0);
});
