import type { Command } from 'commander';
import { localVariables } from '../clients/local.ts';
import { mergeVariable } from '../clients/settings.ts';
import { DEFAULT_STATE_DIR, outputOption } from './options.ts';

function shellQuote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export function define(command: Command): void {
  command
    .option('--state-dir <dir>', "the gateway's state folder", DEFAULT_STATE_DIR)
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nUse it as: eval "$(egress-warden env)"\nSet EGRESS_WARDEN_PROXY_PASSWORD if the gateway has one.',
    )
    .action(async ({ stateDir, output }: { stateDir: string; output: string }) => {
      const variables = await localVariables(stateDir, process.env.EGRESS_WARDEN_PROXY_PASSWORD);
      // Other JVM options are kept. An inherited NO_PROXY is not: it would send those hosts past the gateway.
      const java = 'JAVA_TOOL_OPTIONS';
      variables[java] = mergeVariable(java, process.env[java], variables[java] ?? '');
      const exports = Object.entries(variables).map(([name, value]) => `export ${name}=${shellQuote(value)}`);
      console.log(output === 'json' ? JSON.stringify(variables, null, 2) : exports.join('\n'));
    });
}
