import type { Command } from 'commander';
import { printable } from '../api/text.ts';
import type { Call } from '../authoring/traffic/call.ts';
import { findInputs, readCalls } from '../authoring/traffic/read.ts';
import { STANDARD_INPUT } from '../files/manifests.ts';
import { showProgress } from './progress.ts';

export interface TrafficOptions {
  readonly identity?: string;
}

export function takesTraffic(command: Command): Command {
  return command
    .argument('[records...]', 'files of events, or folders with the sealed log (default: standard input)')
    .option('-i, --identity <file>', "the sealed log's private key");
}

/** Gives the warnings, which it has also put on standard error. */
export async function readTraffic(
  paths: readonly string[],
  { identity }: TrafficOptions,
  onCall: (call: Call) => void,
): Promise<string[]> {
  if (paths.length === 0 && process.stdin.isTTY)
    throw new Error('Name a file of events or a sealed log, or pipe events in.');
  const inputs = await findInputs(paths.length > 0 ? paths : [STANDARD_INPUT]);
  using progress = showProgress(
    'Reading calls',
    inputs.reduce((total, { bytes = Number.NaN }) => total + bytes, 0),
  );
  const warnings = await readCalls(inputs, { identity, onCall, onBytes: progress.advance });
  progress.wipe();
  for (const warning of warnings) console.error(`egress-warden: warning: ${printable(warning)}`);
  return warnings;
}
