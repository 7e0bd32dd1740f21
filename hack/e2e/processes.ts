// Running programs on the node. Nothing here is ever stopped: it all ends with the node's first process.
import { spawn } from 'node:child_process';
import { openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually } from '../../test/support/eventually.ts';
import { run } from '../../test/support/programs.ts';

/** Far above the seconds that each step takes, for a machine that is busy with other work. */
const STEP_TIMEOUT_MS = 240_000;

export function statePath(...names: string[]): string {
  return join(process.env.STATE!, ...names);
}

/** Writes JSON, which Kubernetes reads as YAML, and gives the file's path. */
export function configFile(name: string, value: object): string {
  writeFileSync(statePath(name), JSON.stringify(value), { mode: 0o600 });
  return statePath(name);
}

/** Runs a program that must succeed, and gives its output. */
export async function must(program: string, args: string[], input?: string): Promise<string> {
  const { status, stdout, stderr } = await run(program, args, { input, timeoutMs: STEP_TIMEOUT_MS });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')}: ${stderr || stdout}`);
  return stdout;
}

export async function untilSucceeds(program: string, args: string[]): Promise<void> {
  await eventually(() => must(program, args).then(() => true), { timeoutMs: STEP_TIMEOUT_MS, intervalMs: 500 });
}

/** Starts a server, with its log in /var/log. If it ever ends, the run ends and shows why. */
export function daemon(name: string, args: string[], program = name): void {
  const file = `/var/log/${name}.log`;
  const log = openSync(file, 'a');
  spawn(program, args, { stdio: ['ignore', log, log], detached: true }).on('exit', (status, signal) => {
    console.error(`${name} ended with ${signal ?? status}:\n${readFileSync(file, 'utf8').slice(-4000)}`);
    process.exit(1);
  });
}
