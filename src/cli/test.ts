import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Command } from 'commander';
import { printJson, printLines } from '../authoring/print.ts';
import { describeResults, hasPassed, junitXml } from '../authoring/test/report.ts';
import { runSuite, type SuiteResult } from '../authoring/test/run.ts';
import { readSuites } from '../authoring/test/suite.ts';
import { loadSomePolicy, type Policy } from '../files/policy.ts';
import { agentOf } from './labels.ts';
import { asOption, filesOption, outputOption } from './options.ts';

interface Options {
  readonly filename?: string[];
  readonly as: string;
  readonly mutations: boolean;
  readonly junit?: string;
  readonly output: 'text' | 'json';
}

async function test(paths: string[], options: Options): Promise<void> {
  const policies = new Map<string, Policy>();
  const suites: SuiteResult[] = [];
  for (const suite of await readSuites(paths, agentOf(options))) {
    const manifests = options.filename ?? suite.policy;
    if (manifests.length === 0) throw new Error(`${suite.file}:1: name the manifests under "policy", or give -f`);
    const policy = policies.get(manifests.join('\0')) ?? (await loadSomePolicy(manifests));
    policies.set(manifests.join('\0'), policy);
    suites.push(runSuite(policy.snapshot, suite, Date.now(), options.mutations));
  }
  const passed = suites.every(({ scenarios }) => scenarios.every(hasPassed));
  if (options.output === 'json') printJson({ passed, suites });
  else printLines(describeResults(suites));
  if (options.junit !== undefined) {
    await mkdir(dirname(options.junit), { recursive: true });
    await writeFile(options.junit, junitXml(suites));
  }
  process.exitCode = passed ? 0 : 1;
}

export function define(command: Command): void {
  command
    .argument('<tests...>', 'test files, or folders of them')
    .addOption(filesOption())
    .addOption(asOption())
    .option('--no-mutations', 'run only the cases as they are written')
    .option('--junit <file>', 'also write the results as JUnit XML')
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\n-f replaces the "policy" of every test file. Exit status: 0 passed, 1 failed or surprised, 2 bad input.',
    )
    .action(test);
}
