import type { Command } from 'commander';
import { quote } from '../api/text.ts';
import { columns, printJson, printLines } from '../authoring/print.ts';
import {
  assumedContentType,
  contentTypeOf,
  type Header,
  judgeTrial,
  type Passed,
  type Refused,
  summarize,
} from '../authoring/trial.ts';
import { readBytes } from '../files/manifests.ts';
import { loadPolicy } from '../files/policy.ts';
import { type Destination, parseDestination } from '../policy/address.ts';
import { splitUrl } from '../policy/canonical.ts';
import { agentOf, type LabelOptions, namespaceLabelOption, podLabelOption } from './labels.ts';
import { argument, asOption, filesOption, outputOption, repeated } from './options.ts';

interface Options extends LabelOptions {
  readonly filename: string[];
  readonly as: string;
  readonly credential?: string;
  readonly header?: string[];
  readonly data?: string;
  readonly address?: Destination[];
  readonly output: 'text' | 'json';
}

/** Not a commander parser, whose error would repeat a key that was pasted by mistake. */
function parseHeader(text: string): Header {
  const [, name, value = ''] = /^([^\s:]+):(.*)$/.exec(text) ?? [];
  if (name === undefined) throw new Error("Each -H must be 'Name: value', on one line.");
  return [name, value];
}

function describe(result: Passed | Refused): string[] {
  if (result.verdict === 'deny') {
    return [`refused: ${result.reason} (${result.status})`, `  ${result.detail}`, `  ${result.hint}`];
  }
  const of = ({ rule, permission }: { rule: string; permission: string }): string =>
    `rule ${quote(rule)} of ${permission}`;
  const rows = [
    ['path', result.path],
    ['credential', `${result.credential ?? 'none'}${result.autoAttached ? ', attached without being named' : ''}`],
    ...(result.operations?.length ? [['operations', result.operations.join(', ')]] : []),
    ...result.approvals.map((need) => [
      'approval',
      `${need.scope}, for ${of(need)}${need.summary ? `: ${need.summary}` : ''}`,
    ]),
    ...result.rateLimits.map((limit) => [
      'rate limit',
      `${limit.cost} of ${limit.requests} in ${limit.per}, for ${of(limit)}`,
    ]),
  ];
  const condition = result.verdict === 'ask' ? ', once a person approves' : '';
  return [
    `allowed by ${of(result)}${result.exception ? ' as an exception' : ''}${condition}`,
    ...columns(rows).map((row) => `  ${row}`),
  ];
}

async function check(method: string, url: string, options: Options): Promise<void> {
  if (!/^[A-Z][-A-Z]*$/.test(method))
    throw new Error('Give the method first and in upper case, as in: GET https://HOST/PATH');
  if (!splitUrl(url)) throw new Error('The URL must start with https:// or http://.');
  const { data, credential, address = [] } = options;
  const agent = agentOf(options);
  const headers = (options.header ?? []).map(parseHeader);
  const body = data?.startsWith('@') ? await readBytes(data.slice(1)) : Buffer.from(data ?? '');
  const { snapshot } = await loadPolicy(options.filename);
  const assumed = body.length > 0 && contentTypeOf(headers) === undefined ? assumedContentType(body) : undefined;
  if (assumed !== undefined) headers.push(['content-type', assumed]);
  const result = summarize(
    judgeTrial(snapshot, agent, { method, url, credential, headers, body, addresses: address }, Date.now()),
  );
  process.exitCode = result.verdict === 'deny' ? 1 : 0;
  if (options.output === 'json')
    return printJson({ allowed: result.verdict !== 'deny', ...result, assumedContentType: assumed });
  const lines = describe(result);
  if (assumed !== undefined) lines.push(`  The body was taken for ${assumed}. Give another type with -H.`);
  if (snapshot.grantsFor(agent).permissions.length === 0) {
    lines.push(`  No subject in these files takes in ${options.as}. Choose the agent with --as and --label.`);
  }
  printLines(lines);
}

export function define(command: Command): void {
  command
    .argument('<method>')
    .argument('<url>')
    .addOption(filesOption().makeOptionMandatory())
    .addOption(asOption())
    .addOption(podLabelOption())
    .addOption(namespaceLabelOption())
    .option('--credential <name>', 'the credential that the request names')
    .option('-H, --header <header>', "'Name: value' (repeatable)", repeated(String))
    .option('-d, --data <body>', 'the body, or @FILE, or @- for standard input')
    .option(
      '--address <ip>',
      'suppose that the host resolves to this (repeatable)',
      repeated(argument(parseDestination, 'an IP address')),
    )
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nNothing is resolved or sent. Exit status: 0 allowed (perhaps after approval), 1 refused, 2 bad input.',
    )
    .action(check);
}
