import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';

export const ROOT = join(import.meta.dirname, '../..');

/** The command line's entry, for `node CLI ARGS...`. */
export const CLI = join(ROOT, 'src/cli/main.ts');

export interface RunOptions {
  /** Added to this process's environment, less its proxy settings. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  input?: string | Buffer;
  timeoutMs?: number;
}

/** This process's environment without the machine's own proxy, so that a child goes only where the test sends it. */
export function cleanEnv(extra: NodeJS.ProcessEnv = {}): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !/_proxy$|^NODE_TEST_CONTEXT$/i.test(name));
  return { ...Object.fromEntries(kept), ...extra };
}

/** Runs a program to its end without blocking this process's servers. A failure is a `status`, not a throw. */
export async function run(program: string, args: string[], { env, cwd, input, timeoutMs = 120_000 }: RunOptions = {}) {
  const child = spawn(program, args, { env: cleanEnv(env), cwd, timeout: timeoutMs, killSignal: 'SIGKILL' });
  // A program may end without reading its input.
  child.stdin.on('error', () => {}).end(input);
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')]);
  return { status: status as number | null, stdout, stderr };
}

/** Runs `egress-warden ARGS...` from source. */
export function runCli(args: string[], options?: RunOptions) {
  return run(process.execPath, [CLI, ...args], options);
}

/** The path of a program from hack/tool, which fetches it if need be. */
export function tool(name: string): string {
  return execFileSync(join(ROOT, 'hack/tool'), [name], { encoding: 'utf8', stdio: ['ignore', 'pipe', 2] }).trim();
}

/** Makes sure that these Debian packages are installed. */
export function debian(...packages: string[]): void {
  execFileSync(join(ROOT, 'hack/debian'), packages, { stdio: ['ignore', 2, 2] });
}
