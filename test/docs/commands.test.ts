import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import type { Command } from 'commander';
import { suggestions } from '../../hack/demo/calls.ts';
import { createProgram } from '../../src/cli/program.ts';
import { CLI, ROOT, run } from '../support/programs.ts';
import { BLOCKS, PAGES } from './pages.ts';
import { SEALED, workspace } from './workspace.ts';

const OURS = /(?:^ *|\| |\$\(|\w=\S+ +)(?:hack\/egress-warden|egress-warden|kubectl egress) +(?<args>[^|>#&)]*)/;

/** They need no gateway, cluster or network. */
const OFFLINE = /^egress-warden (?:check|lint|test|learn|replay|import|preset|audit (?:keygen|verify|show))\b/;

/** Flags of other programs, which the manual names without the program. docs/clients.md is all about those. */
const OTHERS_FLAGS = new Set(['--force-conflicts', '--set-file', '--validate']);

const DEMO = { place: 'npm start', language: 'sh', code: suggestions('.egress-warden') };

/** Each line of shell that calls us, with the output that is shown below it. */
const LINES = [...BLOCKS, DEMO].flatMap(({ place, language, code }) => {
  const joined = code.replace(/\\\n */g, '');
  const runs = language === 'console' ? joined.split(/^\$ /m) : language === 'sh' ? joined.split('\n') : [];
  return runs.flatMap((text) => {
    const [, line, output] = /^(.*)\n?([^]*)$/.exec(text);
    const args = OURS.exec(line)?.groups.args;
    return args === undefined ? [] : [{ place, line, output, words: wordsOf(args) }];
  });
});

function wordsOf(args: string): string[] {
  return Array.from(
    args.matchAll(/'([^']*)'|"([^"]*)"|(\S+)/g),
    ([, single, double, bare]) => single ?? double ?? bare,
  );
}

function family(command: Command): Command[] {
  return [command, ...command.commands.flatMap(family)];
}

function flagsOf(commands: Command[]): Set<string> {
  return new Set(['--help', ...commands.flatMap(({ options }) => options.flatMap(({ short, long }) => [short, long]))]);
}

const NAMES = (await createProgram(undefined)).commands.map((command) => command.name());
const HEAD = readFileSync(join(SEALED, 'head.txt'), 'utf8').trim();

test('the command line accepts each command that is shown', async () => {
  assert.ok(LINES.length > 0);
  for (const { place, line, words } of LINES) {
    const program = await createProgram(words[0]);
    let reached = false;
    for (const command of family(program))
      if (command.commands.length === 0) command.action(() => void (reached = true));
    const args = words.map((word) => word.replace('$HEAD', HEAD));
    await assert.doesNotReject(program.parseAsync(args, { from: 'user' }), `${place}: ${line}`);
    assert.ok(reached, `${place}: ${line}`);
  }
});

test('each command, flag and script that the text names exists', async () => {
  const flags = new Map<string, Set<string>>();
  for (const name of NAMES) flags.set(name, flagsOf(family(await createProgram(name))));
  const anyFlag = flags.values().reduce((all, some) => all.union(some), OTHERS_FLAGS);
  const { scripts } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const unknown = PAGES.flatMap(({ file, prose, blocks }) => {
    const spans = Array.from(prose.matchAll(/`([^`]+)`/g), ([, span]) => span);
    const wrong = [...spans, ...blocks.flatMap(({ code }) => code.split('\n'))].filter((span) => {
      const [, script] = /^npm run ([a-z][\w:]*)/.exec(span) ?? [];
      if (script !== undefined) return !Object.hasOwn(scripts, script);
      if (!spans.includes(span)) return false;
      const [, called, name] = /^(egress-warden )?([a-z]+)\b/.exec(span) ?? [];
      if (called && !flags.has(name)) return true;
      const known = span.startsWith('--') && file !== 'docs/clients.md' ? anyFlag : flags.get(name);
      return known && span.match(/(?<![\w-])--?[a-zA-Z][\w-]*/g)?.some((flag) => !known.has(flag));
    });
    return wrong.map((span) => `${file}: ${span}`);
  });
  assert.deepEqual(unknown, []);
});

describe('offline commands run as they are shown', { concurrency: 3 }, () => {
  for (const { place, line, output } of LINES.filter(({ line }) => OFFLINE.test(line))) {
    test(`${place}: ${line}`, async () => {
      const cwd = workspace();
      // It refuses to replace a key.
      if (line.includes('keygen')) rmSync(join(cwd, 'key.txt'));
      const script = `egress-warden() { "$NODE" "$CLI" "$@"; }\n${line}`;
      const { status, stdout, stderr } = await run('bash', ['-c', script], {
        cwd,
        env: { NODE: process.execPath, CLI, HEAD },
      });
      assert.equal(status, 0, stdout + stderr);
      if (output !== '') assert.equal(stdout, output);
    });
  }
});
