// Damaged input for our readers of JSON, git pushes and audit segments, held against other readers where there are any.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse as parseTree } from '@humanwhocodes/momoa';
import * as fc from 'fast-check';
import { Refusal } from '../../src/api/refusal.ts';
import { Damage } from '../../src/audit/log/format.ts';
import { verifyLog } from '../../src/audit/verify.ts';
import { readPush } from '../../src/policy/body/git-push.ts';
import { parseJson } from '../../src/policy/body/json.ts';
import { dissect, writeLog } from '../audit/logs.ts';
import { section, ZERO } from '../body/pkt-line.ts';
import { RUNS } from '../policy/judging.ts';
import { scratchDir } from '../support/scratch.ts';

/** For the properties that start a program or write files in each case. */
const FEWER = { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 5) };

const editsOf = (pieces: fc.Arbitrary<string>, minLength = 0) =>
  fc.array(fc.tuple(fc.nat(), fc.nat(3), pieces), { minLength, maxLength: 3 });

function edited(text: string, edits: [number, number, string][]): string {
  return edits.reduce((now, [place, cut, piece]) => {
    const at = place % (now.length + 1);
    return now.slice(0, at) + piece + now.slice(at + cut);
  }, text);
}

test('edited JSON that is taken has no repeated key and no rounded integer for another parser', async () => {
  const starts = ['{"a":1,"b":{"a":[2,"\\\\"],"c":"\\""},"c":9007199254740991}', '[{"a":"b","b":"a"},"a",{"a":{}}]'];
  const pieces = fc.constantFrom(
    '',
    '"',
    '\\',
    '"a":0,',
    ',"b":0',
    '"\\u0061":0,',
    '{',
    '}',
    '[',
    ']',
    ',',
    ' ',
    '7',
    'e1',
    '"a"',
  );
  const walk = (node: any, text: string): void => {
    const keys = (node.members ?? []).map(({ name }) => name.value);
    assert.equal(new Set(keys).size, keys.length);
    const source = text.slice(node.loc.start.offset, node.loc.end.offset);
    if (/^\d{1,19}$/.test(source)) assert.equal(BigInt(Number(source)), BigInt(source));
    for (const child of node.members ?? node.elements ?? []) walk(child.value, text);
  };
  const property = fc.property(fc.constantFrom(...starts), editsOf(pieces), (start, edits) => {
    const text = edited(start, edits);
    if (!(parseJson(text) instanceof Refusal)) walk(parseTree(text).body, text);
  });
  await fc.assert(property, { ...RUNS, numRuns: 10 * RUNS.numRuns });
});

test('real git finds no command or option in an edited push that we did not', async () => {
  const repository = scratchDir();
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const git = (args: string[], input = '') => execFileSync('git', ['-C', repository, ...args], { env, input });
  git(['init', '--bare', '--quiet']);
  git(['config', 'receive.advertisePushOptions', 'true']);
  const object = git(['hash-object', '-w', '--stdin'], 'content').toString().trim();
  const seen = join(repository, 'seen');
  const hook = '#!/bin/sh\ncat >seen\nenv | grep "^GIT_PUSH_OPTION_COUNT" >>seen\nexit 1\n';
  writeFileSync(join(repository, 'hooks/pre-receive'), hook, { mode: 0o755 });
  const pack = git(['pack-objects', '--quiet', '--stdout']);
  const [create, remove] = [`${ZERO} ${object} refs/tags/a`, `${object} ${ZERO} refs/tags/b`];
  const pushes = [
    [`${create}\0 report-status`, remove],
    [`shallow ${object}`, `${remove}\0 push-options\n`, `${create}\n`],
    [
      'push-cert\0 report-status',
      'certificate version 0.1\n',
      '\n',
      `${create}\n`,
      '-----BEGIN PGP SIGNATURE-----\n',
      'x\n',
      'push-cert-end\n',
    ],
  ];
  const pieces = fc.constantFrom(
    '',
    '\n',
    '\0',
    ' ',
    '\r',
    '|',
    '|',
    '/',
    'x',
    ' push-options',
    `\n${remove}`,
    `|${remove}`,
    `|${remove}\n|`,
  );
  let compared = 0;
  const property = fc.property(fc.constantFrom(...pushes), editsOf(pieces), (lines, edits) => {
    const commands = section(...edited(lines.join('|'), edits).split('|'));
    const input = Buffer.concat([
      Buffer.from(commands + (commands.includes('push-options') ? section('a=b') : '')),
      pack,
    ]);
    const push = readPush(input, undefined);
    if (!push || push instanceof Refusal) return;
    writeFileSync(seen, '');
    spawnSync('git', ['receive-pack', '--stateless-rpc', repository], { env, input });
    const ours = push.updates.map(({ ref, deletes }) => `${deletes ? ZERO : 'new'} ${ref}`);
    for (const line of readFileSync(seen, 'utf8').split('\n').filter(Boolean)) {
      const [, count] = /^GIT_PUSH_OPTION_COUNT=(\d+)$/.exec(line) ?? [];
      const command = line.slice(ZERO.length + 1).replace(/^(?!0{40})\w{40}/, 'new');
      assert.ok(count ? Number(count) <= push.options.length : ours.includes(command), line);
      compared++;
    }
  });
  await fc.assert(property, { ...FEWER, examples: pushes.map((lines) => [lines, []]) });
  assert.ok(compared >= 5);
});

test('a segment with bytes put in, cut out or replaced anywhere is damage, given a head', async () => {
  const log = await writeLog();
  const pieces = fc.oneof(
    fc.string({ unit: 'binary-ascii', maxLength: 12 }),
    fc.constantFrom('\xff'.repeat(8), '\0'.repeat(41)),
  );
  const property = fc.property(
    fc.constantFrom(...dissect(log.folder)),
    editsOf(pieces, 1),
    ({ name, bytes }, edits) => {
      const changed = Buffer.from(edited(bytes.toString('latin1'), edits), 'latin1');
      // What follows the last frame may be a torn write.
      if (changed.subarray(0, bytes.length).equals(bytes)) return;
      writeFileSync(join(log.folder, name), changed);
      try {
        assert.throws(() => verifyLog(log.folder, log.heads()), Damage);
      } finally {
        writeFileSync(join(log.folder, name), bytes);
      }
    },
  );
  await fc.assert(property, FEWER);
});
