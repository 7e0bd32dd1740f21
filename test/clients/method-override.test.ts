// What Laravel and Rack take for a DELETE, the gateway's matcher refuses.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import * as fc from 'fast-check';
import { Refusal } from '../../src/api/refusal.ts';
import { CROOKED, form, HONOURED, named, ORDINARY, part, PARTS } from '../body/overrides.ts';
import { FUZZ, judging } from '../body/rule.ts';
import { eventually } from '../support/eventually.ts';
import { debian, run } from '../support/programs.ts';
import { scratchDir } from '../support/scratch.ts';

debian('php-cli', 'php-illuminate-http', 'ruby-rack');

const script = join(scratchDir(), 'index.php');
writeFileSync(
  script,
  "<?php require 'Illuminate/Http/autoload.php'; echo Illuminate\\Http\\Request::capture()->method();",
);
const php = spawn('php', ['-d', 'display_errors=0', '-S', '127.0.0.1:0', script], {
  stdio: ['ignore', 'ignore', 'pipe'],
});
after(() => php.kill());
let log = '';
php.stderr.on('data', (text) => (log += text));
const [laravel] = await eventually(() => /http:\/\/127\.0\.0\.1:\d+/.exec(log));

const RACK = `
  %w[json rack rack/mock].each { |name| require name }
  app = Rack::MethodOverride.new(->(env) { env['REQUEST_METHOD'] })
  JSON.parse($stdin.read).each do |type, body|
    env = Rack::MockRequest.env_for('/', method: 'POST', input: body.encode('ISO-8859-1').b, 'CONTENT_TYPE' => type)
    puts((app.call(env) rescue 'failed'))
  end`;

type Case = (typeof HONOURED)[number];

/** Those that either framework takes for a DELETE. */
async function deleting(cases: readonly Case[]): Promise<Case[]> {
  const rack = await run('ruby', ['-Ku', '-e', RACK], { input: JSON.stringify(cases) });
  assert.equal(rack.status, 0, rack.stderr);
  const methods = rack.stdout.split('\n');
  const found: Case[] = [];
  for (const [at, [type, text]] of cases.entries()) {
    const body = Buffer.from(text, 'latin1');
    const answer = await fetch(laravel, { method: 'POST', headers: { 'content-type': type }, body });
    if ([await answer.text(), methods[at]].includes('DELETE')) found.push(cases[at]);
  }
  return found;
}

test('the spellings that are refused do override the method, and ordinary traffic does not', async () => {
  assert.deepEqual(await deleting([...HONOURED, ...ORDINARY]), HONOURED);
});

test('no damaged body that overrides the method is allowed', async () => {
  const judge = judging({ methods: ['POST'], body: { contentTypes: ['*'] } });
  const pieces = [...Array.from('\n\r\0\t "\'\\;:=[]{},&.'), '', '\r\n', '\r\n\r\n', '--edge', '--', 'file', 'name='];
  const edit = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...pieces));
  const seeds = [...HONOURED, ...CROOKED, [PARTS, form(part(named('a')), part(named('_method')))]];
  const damaged = fc
    .tuple(fc.constantFrom(...seeds), fc.array(edit, { maxLength: 3 }))
    .map(([[type, whole], edits]): Case => {
      const cut = (text, [at, length, piece]) =>
        text.slice(0, at % text.length) + piece + text.slice((at % text.length) + length);
      return [type, edits.reduce(cut, whole)];
    });
  const overriding = await deleting(await fc.sample(damaged, { ...FUZZ, numRuns: 5 * FUZZ.numRuns }));
  assert.ok(overriding.length > FUZZ.numRuns);
  const passing = overriding.filter(
    ([type, text]) => !(judge(Buffer.from(text, 'latin1'), { type }) instanceof Refusal),
  );
  assert.deepEqual(passing, []);
});
