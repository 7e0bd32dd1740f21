import type { Command } from 'commander';
import { awaitConfinement } from '../controller/gate.ts';
import { argument } from './options.ts';

const httpUrl = argument((text) => {
  const url = URL.parse(text);
  return url?.protocol === 'http:' ? url : undefined;
}, 'a URL such as http://pod:UID@10.96.0.10:3128');

const whole = (most: number, expected: string): ((text: string) => number) =>
  argument((text) => (/^[1-9][0-9]*$/.test(text) && Number(text) <= most ? Number(text) : undefined), expected);

export const gateSeconds = whole(86_400, 'a number of seconds, up to a day');

export function define(command: Command): void {
  command
    .requiredOption('--proxy <url>', "the gateway, with this pod's user and password", httpUrl)
    .requiredOption('--canary-port <port>', 'a port of the gateway that must be out of reach', whole(65_535, 'a port'))
    .option('--timeout <seconds>', 'give up after this long', gateSeconds, 120)
    .action(async ({ proxy, canaryPort, timeout }: { proxy: URL; canaryPort: number; timeout: number }) => {
      const confined = await awaitConfinement({ proxy, canaryPort, timeoutMs: timeout * 1000, report: console.log });
      if (confined) console.log('The gateway knows this pod, and NetworkPolicy confines it.');
      else process.exitCode = 1;
    });
}
