import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readdirSync, readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { eventually } from '../../../test/support/eventually.ts';
import { cleanEnv } from '../../../test/support/programs.ts';

/** Whatever is measured has one core to itself. The load and the origins share the other. */
export const LOAD_CORE = 0;
export const MEASURED_CORE = 1;

export interface Running {
  readonly port: number;
  readonly child: ChildProcess;
  stop(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** Starts a server with its output in `log`, and waits until it accepts on `port`. */
export async function startOn(core: number, command: string[], port: number, log: string, env = {}): Promise<Running> {
  const output = openSync(log, 'a');
  const child = spawn('taskset', ['-c', `${core}`, ...command], {
    stdio: ['ignore', output, output],
    env: cleanEnv(env),
  });
  const kill = (): boolean => child.kill();
  process.on('exit', kill);
  const exited = once(child, 'exit');
  await eventually(async () => {
    const socket = connect(port, '127.0.0.1');
    return child.exitCode !== null || (await once(socket, 'connect').then(() => socket.destroy()));
  });
  if (child.exitCode !== null) throw new Error(`${command[0]} ended:\n${readFileSync(log, 'utf8')}`);
  return {
    port,
    child,
    async stop() {
      kill();
      await exited;
      process.off('exit', kill);
    },
  };
}

/** Keeps this process on one core for the rest of the block. */
export function pinSelf(core: number): Disposable {
  const pin = (cores: string): unknown => execFileSync('taskset', ['-apc', cores, `${process.pid}`]);
  pin(`${core}`);
  return { [Symbol.dispose]: () => void pin('0-1023') };
}

/** User and system time of all of a process's threads. */
export function cpuSeconds({ child: { pid } }: Running): number {
  const threads = readdirSync(`/proc/${pid}/task`).map((thread) => `/proc/${pid}/task/${thread}/schedstat`);
  return threads.reduce((sum, file) => sum + Number.parseInt(readFileSync(file, 'utf8'), 10) / 1e9, 0);
}

/** `VmRSS` is what is resident now, and `VmHWM` the most that ever was. */
export function memoryMiB(pid: number | undefined, field: 'VmRSS' | 'VmHWM'): number {
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024;
}
