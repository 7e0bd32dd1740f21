import assert from 'node:assert/strict';
import { hash } from 'node:crypto';
import { it } from 'node:test';
import { gzipSync } from 'node:zlib';
import { MAX_PACKET_BYTES, readPush } from '../../src/policy/body/git-push.ts';
import { GIT_FETCH_TYPE, GIT_PUSH_TYPE, gitPrefixState, gitRefusalReport, pushOf } from '../../src/policy/body/git.ts';
import { MAX_GIT_COMMAND_BYTES } from '../../src/policy/body/limits.ts';
import { observedOperations } from '../../src/policy/body/observe.ts';
import { RequestBody } from '../../src/policy/body/request-body.ts';
import { grant, headOf, policyOf } from '../policy/judging.ts';
import { commands, NEW, OLD, section } from './pkt-line.ts';
import { allowed, judging, problemsOf, refused } from './rule.ts';

const MAIN = 'refs/heads/main';
const COMMAND = `${OLD} ${NEW} ${MAIN}`;

function pushing(git: object) {
  const judge = judging({ body: { git } });
  return (body: unknown, sending = {}) => judge(body, { type: GIT_PUSH_TYPE, ...sending });
}
const push = pushing({ refs: ['*'] });
const report = (body: string) => gitRefusalReport(Buffer.from(body), undefined, 'no')?.toString();

it('holds a ref to each piece of a pattern, in order and without overlap', () => {
  for (const [pattern, fitting, ...others] of [
    [MAIN, MAIN, `${MAIN}2`, 'refs/heads/mai'],
    ['refs/*-rc', 'refs/1-rc', 'refs/1-rc2'],
    ['refs/a*a', 'refs/aa', 'refs/a'],
    ['refs/*ab*ab*', 'refs/abab', 'refs/ab'],
  ]) {
    const judge = pushing({ refs: [pattern] });
    allowed(judge(commands([fitting])));
    for (const ref of others) refused(judge(commands([ref])), 'git-not-allowed');
  }
  assert.match(problemsOf({ body: { git: { refs: ['origin/refs/a'] } } }), /^spec.rules\[0\].body.git.refs\[0\]: /);
});

it('takes a push option that any one pattern fits', () => {
  const judge = pushing({ refs: ['*'], pushOptions: ['a', 'b'] });
  allowed(judge(commands([MAIN], ' push-options') + section('b')));
  refused(judge(commands([MAIN], ' push-options') + section('c')), 'git-not-allowed');
});

it('spares only a body that is a fetch by both its type and its last segment', () => {
  const judge = pushing({ refs: ['refs/tags/*'] });
  const body = commands([MAIN]);
  allowed(judge(body, { type: GIT_FETCH_TYPE, target: '/a/b/git-upload-pack' }));
  refused(judge(body, { target: '/a/b/git-upload-pack' }), 'git-not-allowed');
  refused(judge(body, { type: GIT_FETCH_TYPE, target: '/a/git-upload-pack/b' }), 'content-type-not-allowed');
});

it('asks for the commands of a push, tells them without a rule, and refuses a push that was not read', () => {
  const policy = policyOf([grant('p', { body: { git: { refs: ['*'] } } })]);
  const head = (length: number) => headOf(policy, '/', { length, headers: { 'content-type': GIT_PUSH_TYPE } });
  assert.equal(head(1).candidates[0].rule.inspection.reads, 'git-commands');
  assert.equal(pushOf(head(0).action, undefined), undefined);
  refused(pushOf(head(1).action, undefined), 'body-malformed');
  const body = new RequestBody(Buffer.from(commands([MAIN])), GIT_PUSH_TYPE, undefined);
  assert.deepEqual(observedOperations(head(1).action, body), [`ref:${MAIN}`]);
});

it('takes a line only if all of it is a command or a shallow commit', () => {
  allowed(push(section(`shallow ${'1'.repeat(64)}`, COMMAND)));
  for (const [body, detail] of [
    [section(`x${COMMAND}`), /not a command/],
    [section(`${COMMAND} shallow ${OLD}`, COMMAND), /name of a ref/],
    [section(`shallow ${OLD}x`, COMMAND), /not a command/],
    [section(`${COMMAND}\0a\0push-options`), /two lists/],
    [commands(['HEAD']), /name of a ref/],
    [`0004${section(COMMAND)}`, /"0004" is not the length/],
    [Buffer.from(commands(['refs/é'])).fill(0xff, 91, 92), /not UTF-8/],
  ] as const) {
    refused(push(body), 'body-malformed', detail);
  }
});

it('takes only an id of all zeros for a deletion', () => {
  for (const id of ['1'.padEnd(40, '0'), '1'.padStart(40, '0')]) allowed(push(section(`${OLD} ${id} ${MAIN}`)));
});

it("limits a line to git's largest packet", () => {
  const packet = (length: number) => section(COMMAND.padEnd(length - 4, 'a'));
  allowed(push(packet(MAX_PACKET_BYTES)));
  refused(push(packet(MAX_PACKET_BYTES + 1)), 'body-malformed', /not the length/);
});

it('needs a header, an empty line and a signature in a certificate, in that order', () => {
  const [header, command, begin] = ['certificate version 0.1\n', `${COMMAND}\n`, '-----BEGIN SSH SIGNATURE-----\n'];
  const signed = (...lines: string[]) => push(section('push-cert\0', ...lines, 'push-cert-end\n'));
  allowed(signed(header, '\n', command, begin, `Comment: ${OLD} \n`));
  for (const lines of [
    ['\n', command, begin],
    [header, command, begin],
    [header, '\n', command],
    [header, command, begin, '\n'],
  ]) {
    refused(signed(...lines), 'body-malformed', /certificate/);
  }
});

it('waits for more wherever the commands are cut, also inside a character', () => {
  const body = Buffer.from(commands(['refs/heads/é']));
  for (let end = 0; end < body.length; end++) assert.equal(readPush(body.subarray(0, end), undefined), undefined);
  assert.equal(gitPrefixState(body, undefined), 'enough');
});

it('inflates as much of a gzipped push as its commands take, and refuses what is not gzip', () => {
  const refs = Array.from({ length: 100 }, (_, at) => `refs/heads/${hash('sha256', String(at))}`);
  const body = gzipSync(commands(refs));
  assert.equal(readPush(body, 'gzip').updates.length, refs.length);
  assert.equal(readPush(body.subarray(0, 2048), 'gzip'), undefined);
  refused(readPush(Buffer.from(commands([MAIN])), 'gzip'), 'body-malformed', /gzip is invalid/);
});

it('reads commands at the limit that gzip has made longer', () => {
  const lines = Array<string>(MAX_GIT_COMMAND_BYTES / 4096).fill(COMMAND.padEnd(4092, 'a'));
  assert.equal(readPush(gzipSync(section(...lines), { level: 0 }), 'gzip').updates?.length, lines.length);
});

it('reports only on commands that it has read, and explains the first five', () => {
  for (const body of ['PACK', commands([MAIN]).slice(0, -1)]) assert.equal(report(body), undefined);
  const lines = [...Array(5).fill(`ng ${MAIN} no\n`), `ng ${MAIN} refused\n`];
  assert.equal(report(commands(Array(6).fill(MAIN), ' report-status')), section('unpack ok\n', ...lines));
});

it('writes no packet that is too large or empty', () => {
  const longest = MAX_PACKET_BYTES - '0000ng  \n'.length;
  const explained = (length: number) => {
    const ref = 'refs/'.padEnd(length - 200, 'a');
    return gitRefusalReport(Buffer.from(commands([ref], ' report-status')), undefined, 'x'.repeat(200));
  };
  assert.ok(explained(longest)?.includes('fff0ng '));
  assert.equal(explained(longest + 1)?.length, undefined);
  const ref = 'refs/'.padEnd(995 - section('unpack ok\n', 'ng  no\n').length, 'a');
  const inner = section('unpack ok\n', `ng ${ref} no\n`);
  assert.equal(report(commands([ref], ' report-status side-band')), section(`\x01${inner}`));
});
