import { Command, CommanderError } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { errorMessage, printable } from '../api/text.ts';

/** Exit status 1 is kept for a verdict: refused, failed, not confined. */
const BAD_INPUT = 2;

interface Definition {
  readonly define: (command: Command) => void;
}

/** Only the command that is asked for is loaded, which keeps `--help` and `check` quick. */
const COMMANDS: readonly [group: string, name: string, summary: string, load: () => Promise<Definition>][] = [
  ['Run', 'serve', 'run the gateway', () => import('./serve.ts')],
  ['Run', 'env', 'print the variables that point a client at a local gateway', () => import('./env.ts')],
  ['Run', 'vault', 'keep Secrets for file mode encrypted', () => import('./vault.ts')],
  ['Run', 'controller', 'run the cluster controller', () => import('./controller.ts')],
  ['Run', 'gate', "hold a pod until it is confined (the injected init container's job)", () => import('./gate.ts')],
  ['Run', 'doctor', 'say whether a namespace is confined, and why a pod is stuck', () => import('./doctor.ts')],
  ['Write policy', 'check', 'judge one request without sending it', () => import('./check.ts')],
  ['Write policy', 'lint', 'find rules that are broader than they look', () => import('./lint.ts')],
  ['Write policy', 'test', 'run your cases, and mutate them to see what else gets through', () => import('./test.ts')],
  ['Write policy', 'learn', 'draft permissions from recorded calls', () => import('./learn.ts')],
  ['Write policy', 'replay', 'run recorded calls against a proposed policy', () => import('./replay.ts')],
  ['Write policy', 'import', 'write permissions from an API description', () => import('./import.ts')],
  ['Write policy', 'preset', 'write permissions for a well-known tool', () => import('./preset.ts')],
  ['Oversee', 'approvals', 'list calls that wait for a person', () => import('./approvals.ts')],
  ['Oversee', 'approve', 'let a waiting call go', () => import('./approve.ts')],
  ['Oversee', 'deny', 'refuse a waiting call', () => import('./deny.ts')],
  ['Oversee', 'console', 'open approvals, live calls and grants in a browser', () => import('./console.ts')],
  ['Oversee', 'audit', 'verify, read and fetch the sealed log', () => import('./audit.ts')],
];

/** The command line, with the flags and the action of the command that is `wanted`. */
export async function createProgram(wanted: string | undefined): Promise<Command> {
  const program = new Command('egress-warden')
    .description('Authorizes each request that an AI agent makes, and attaches the secret last.')
    .version(manifest.version)
    .enablePositionalOptions()
    .showHelpAfterError('(add --help for usage)')
    .exitOverride();
  for (const [group, name, summary, load] of COMMANDS) {
    const command = program.command(name).description(summary).helpGroup(`${group}:`);
    if (name === wanted) (await load()).define(command);
  }
  return program;
}

export async function runCommandLine(): Promise<void> {
  const [first, second] = process.argv.slice(2);
  try {
    const program = await createProgram(first === 'help' ? second : first);
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : BAD_INPUT);
    for (const line of errorMessage(error).split('\n')) console.error(`egress-warden: ${printable(line)}`);
    process.exit(BAD_INPUT);
  }
}
