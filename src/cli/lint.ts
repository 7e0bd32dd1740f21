import { type Command, Option } from 'commander';
import { describeFindings, lintFiles } from '../authoring/lint/files.ts';
import { CHECKS, SEVERITIES, type Severity } from '../authoring/lint/finding.ts';
import { printJson, printLines } from '../authoring/print.ts';
import { loadSomePolicy } from '../files/policy.ts';
import { argument, filesOption, outputOption, repeated } from './options.ts';

interface Options {
  readonly filename: string[];
  readonly ignore?: string[];
  readonly failOn: Severity;
  readonly output: 'text' | 'json';
}

const ignorable = argument(
  (text) => (Object.hasOwn(CHECKS, text.split(':', 1)[0] as string) ? text : undefined),
  `CHECK[:NAMESPACE/NAME[/RULE]], where CHECK is one of ${Object.keys(CHECKS).join(', ')}`,
);

export function define(command: Command): void {
  command
    .addOption(filesOption().makeOptionMandatory())
    .option(
      '--ignore <check[:object]>',
      'accept a finding, named as in the brackets after it (repeatable)',
      repeated(ignorable),
    )
    .addOption(
      new Option('--fail-on <severity>', 'the least that gives exit status 1').choices(SEVERITIES).default('warning'),
    )
    .addOption(outputOption())
    .action(async ({ filename, ignore, failOn, output }: Options) => {
      const policy = await loadSomePolicy(filename);
      const findings = lintFiles(policy, new Set(ignore), Date.now());
      if (output === 'json') printJson({ findings });
      else printLines(describeFindings(findings, policy));
      const failed = findings.some(({ severity }) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(failOn));
      process.exitCode = failed ? 1 : 0;
    });
}
