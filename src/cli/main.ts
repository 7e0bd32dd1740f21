import { CommanderError } from 'commander';
import { errorMessage, printable } from '../api/text.ts';
import { createProgram } from './program.ts';

/** Exit status 1 is kept for a verdict: refused, failed, not confined. */
const BAD_INPUT = 2;

const [first, second] = process.argv.slice(2);

try {
  const program = await createProgram(first === 'help' ? second : first);
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode === 0 ? 0 : BAD_INPUT);
  for (const line of errorMessage(error).split('\n')) console.error(`egress-warden: ${printable(line)}`);
  process.exit(BAD_INPUT);
}
