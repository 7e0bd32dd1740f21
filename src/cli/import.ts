import { readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import type { Command } from 'commander';
import { printable } from '../api/text.ts';
import { readDescription } from '../authoring/import/description.ts';
import { importOpenApi } from '../authoring/import/openapi.ts';
import { METHODS } from '../authoring/import/operations.ts';
import { describeImport, importYaml } from '../authoring/import/report.ts';
import { parseBasePath, parseBaseUrl } from '../authoring/base-url.ts';
import { printJson } from '../authoring/print.ts';
import { decodeText } from '../files/yaml-reader.ts';
import { granteeOf, type GranteeOptions, resourceName, takesGrantee } from './grantee.ts';
import { argument, repeated } from './options.ts';

interface Options extends GranteeOptions {
  readonly credential?: string;
  readonly origin?: string;
  readonly basePath?: string;
  readonly serverVariable?: [string, string][];
  readonly operation?: string[];
  readonly tag?: string[];
  readonly method?: string[];
}

const origin = argument((text) => {
  const url = parseBaseUrl(text);
  return url?.path === '' ? url.origin : undefined;
}, 'one origin, such as https://api.example.test; a path goes in --base-path');

const method = argument((text) => METHODS.find((each) => each === text.toUpperCase()), METHODS.join(', '));

const variable = argument((text) => /^([^=]+)=([^{}]*)$/.exec(text)?.slice(1), 'NAME=VALUE');

async function importFile(file: string, options: Options): Promise<void> {
  if (/^https?:\/\//i.test(file)) throw new Error('Nothing is fetched: download the description, and name the file.');
  const bytes = await (file === '-' ? buffer(process.stdin) : readFile(file));
  const result = importOpenApi(readDescription(decodeText(bytes, file), file), {
    ...options,
    grantee: granteeOf(options),
    serverVariables: new Map(options.serverVariable),
    operations: options.operation,
    tags: options.tag,
    methods: options.method,
  });
  const { parts, notes, described } = result;
  if (parts.length > 0 && options.output === 'text') process.stdout.write(importYaml(result));
  else if (parts.length > 0) printJson({ permissions: parts.map(({ permission }) => permission), notes });
  for (const line of describeImport(result)) console.error(printable(line));
  if (parts.length > 0) return;
  throw new Error(
    `${file}: ${described > 0 ? 'no operation could be imported' : 'there are no operations under "paths"'}`,
  );
}

export function define(command: Command): void {
  const openapi = command
    .command('openapi')
    .description('write permissions from OpenAPI 3.0 or 3.1, or Swagger 2.0')
    .argument('<file>', 'the description as JSON or YAML, or "-" for standard input')
    .option('--credential <name>', 'the EgressCredential for the operations that need a key', resourceName)
    .option('--origin <url>', "use this origin for every server, and keep the description's base path", origin)
    .option(
      '--base-path <path>',
      "use this in place of the description's",
      argument(parseBasePath, 'a path such as /v2'),
    )
    .option('--server-variable <name=value>', "a value for a server's variable (repeatable)", repeated(variable))
    .option('--operation <id>', 'only this operationId, or "METHOD /path" (repeatable)', repeated(String))
    .option('--tag <tag>', 'only operations with this tag (repeatable)', repeated(String))
    .option('--method <method>', 'only operations with this method (repeatable)', repeated(method));
  takesGrantee(openapi)
    .addHelpText(
      'after',
      '\nAn operation must fit each kind of filter. What no rule can say is named on standard error.',
    )
    .action(importFile);
}
