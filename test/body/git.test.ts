import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { it } from 'node:test';
import { gzipSync } from 'node:zlib';
import {
  GIT_FETCH_TYPE,
  GIT_PUSH_TYPE,
  gitPrefixState,
  gitRefusalReport,
  MAX_REPORTED_REFS,
} from '../../src/policy/body/git.ts';
import { MAX_GIT_COMMAND_BYTES } from '../../src/policy/body/limits.ts';
import { commands, NEW, OLD, section, ZERO } from './pkt-line.ts';
import { allowed, judging, refused } from './rule.ts';

const [MINE, MAIN] = ['refs/heads/agent/a', 'refs/heads/main'];

function pushing(git: object = {}) {
  const judge = judging({ body: { git: { refs: ['refs/heads/agent/*', 'refs/tags/v*-rc*'], ...git } } });
  return (body: unknown, sending = {}) => judge(body, { type: GIT_PUSH_TYPE, ...sending });
}
const push = pushing();

it('holds every ref against the patterns', () => {
  const refs = ['refs/heads/agent/x/é', 'refs/tags/v1-rc'];
  assert.deepEqual(
    allowed(push(`${commands(refs)}PACK`)).operations,
    refs.map((ref) => `ref:${ref}`),
  );
  for (const ref of [MAIN, 'refs/heads/agent', 'refs/heads/Agent/x', 'refs/tags/v1', `refs/x/${MINE}`]) {
    refused(push(commands([MINE, ref])), 'git-not-allowed', new RegExp(`not "${ref}"`));
  }
});

it('refuses names that git would not take', () => {
  for (const tail of ['../main', 'a b', 'a\nb', '/a', 'a/', '.a', 'a.lock', 'a\\b', 'a@{1}']) {
    refused(push(commands([`refs/heads/agent/${tail}`])), 'body-malformed', /name of a ref/);
  }
});

it('deletes only with allowDelete, under SHA-1 and SHA-256', () => {
  for (const ids of [`${OLD} ${ZERO}`, `${'1'.repeat(64)} ${'0'.repeat(64)}`]) {
    const body = section(`${ids} ${MINE}\0\n`);
    refused(push(body), 'git-not-allowed', /may not delete/);
    assert.deepEqual(allowed(pushing({ allowDelete: true })(body)).operations, [`delete:${MINE}`]);
  }
});

it('looks past shallow lines', () => {
  const shallow = (ref: string) => section(`shallow ${OLD}\n`, `${OLD} ${NEW} ${ref}\0`);
  allowed(push(shallow(MINE)));
  refused(push(shallow(MAIN)), 'git-not-allowed');
});

it('passes the probe, but nothing behind it', () => {
  allowed(push('0000'));
  assert.equal(gitPrefixState(Buffer.from('0000'), undefined), 'more');
  refused(push(`0000${commands([MAIN])}`), 'body-malformed');
});

it('takes only listed push options', () => {
  const optioned = (...options: string[]) => commands([MINE], ' push-options') + section(...options);
  allowed(push(optioned()));
  refused(push(optioned('ci.skip')), 'git-not-allowed', /option "ci.skip"/);
  const listed = pushing({ pushOptions: ['ci.*'] });
  allowed(listed(optioned('ci.skip')));
  refused(listed(optioned('ci.skip', 'merge_request.auto_merge')), 'git-not-allowed', /auto_merge/);
  assert.equal(gitPrefixState(Buffer.from(commands([MINE], ' push-options')), undefined), 'more');
});

it('reads the commands inside a push certificate', () => {
  const command = (ref: string) => `${OLD} ${NEW} ${ref}\n`;
  const signature = ['-----BEGIN SSH SIGNATURE-----\n', 'AAAA\n', '-----END SSH SIGNATURE-----\n'];
  const signed = (...lines: string[]) => section('push-cert\0 report-status', 'certificate version 0.1\n', ...lines);
  const end = 'push-cert-end\n';
  allowed(push(signed('\n', command(MINE), ...signature, end)));
  refused(push(signed('\n', command(MINE), command(MAIN), ...signature, end)), 'git-not-allowed');
  for (const lines of [
    [`nonce 1\n\n${command(MAIN)}`, '\n', command(MINE), ...signature, end],
    ['\n', command(MINE), ...signature, command(MAIN), end],
    ['\n', command(MINE), ...signature, end, command(MAIN)],
    ['\n', command(MINE), ...signature],
  ]) {
    refused(push(signed(...lines)), 'body-malformed', /certificate/);
  }
});

it('refuses what is cut short or framed otherwise', () => {
  const body = commands([MINE]);
  const second = section(`${OLD} ${NEW} ${MINE}`, `${OLD} ${NEW} ${MINE}\0push-options`);
  for (const text of [body.slice(0, -1), `0001${body}`, `0004${body}`, 'PACK', section('want x'), second]) {
    refused(push(text), 'body-malformed');
  }
  refused(push(body, { headers: ['content-encoding', 'br'] }), 'body-malformed', /encoded as "br"/);
});

it('reads the start of a gzipped push', () => {
  const headers = ['content-encoding', 'gzip'];
  const start = (ref: string) =>
    gzipSync(Buffer.concat([Buffer.from(commands([ref])), randomBytes(100_000)])).subarray(0, 5000);
  assert.equal(gitPrefixState(start(MINE).subarray(0, 20), 'gzip'), 'more');
  assert.equal(gitPrefixState(start(MINE), 'gzip'), 'enough');
  allowed(push(start(MINE), { headers }));
  refused(push(start(MAIN), { headers }), 'git-not-allowed');
});

it('limits the commands, plain or gzipped', () => {
  const lines = (count: number) => section(...Array<string>(count).fill(`${OLD} ${NEW} ${MINE}`.padEnd(124, 'a')));
  allowed(push(lines(MAX_GIT_COMMAND_BYTES / 128)));
  const over = lines(MAX_GIT_COMMAND_BYTES / 128 + 1);
  refused(push(over), 'body-too-large', /fewer refs/);
  refused(push(gzipSync(over), { headers: ['content-encoding', 'gzip'] }), 'body-too-large');
});

it('passes a fetch only at its own path', () => {
  allowed(push('', { method: 'GET' }));
  allowed(push(section('command=fetch'), { type: GIT_FETCH_TYPE, target: '/a/git-upload-pack' }));
  refused(push(commands([MAIN]), { type: GIT_FETCH_TYPE, target: '/a/git-receive-pack' }), 'content-type-not-allowed');
});

it('reports a refusal in the framing that the client asked for', () => {
  const report = (capabilities: string, refs = [MAIN]) =>
    gitRefusalReport(Buffer.from(commands(refs, capabilities)), undefined, 'no\nway')?.toString();
  const plain = section('unpack ok\n', `ng ${MAIN} no\\u{a}way\n`);
  assert.equal(report(' report-status'), plain);
  assert.equal(report(' report-status-v2 side-band-64k'), section(`\x01${plain}`));
  assert.equal(report(' side-band-64k'), undefined);
  const many = (count: number) => report(' report-status side-band-64k', Array(count).fill(MAIN.padEnd(99, 'x')));
  assert.ok(many(MAX_REPORTED_REFS)?.startsWith('fff0\x01'));
  assert.equal(many(MAX_REPORTED_REFS + 1), undefined);
});
