import { once } from 'node:events';
import type { Command } from 'commander';
import { explain } from '../console/seat.ts';
import { startConsole } from '../console/server.ts';
import { argument, outputOption } from './options.ts';
import { type SeatFlags, withSeatOptions } from './seat.ts';

const port = argument(
  (text) => (/^[0-9]{1,5}$/.test(text) && Number(text) <= 65_535 ? Number(text) : undefined),
  'a port',
);

export function define(command: Command): void {
  withSeatOptions(command)
    .option('--port <port>', 'the loopback port to listen on (default: a free one)', port)
    .addOption(outputOption())
    .action(async (flags: SeatFlags & { port?: number }) => {
      const running = await startConsole(flags).catch((error: unknown) => {
        throw new Error(explain(error), { cause: error });
      });
      console.log(flags.output === 'json' ? JSON.stringify({ link: running.link }) : running.link);
      console.error('Open the link in a browser. Whoever has it decides as you, until Ctrl-C ends the console.');
      await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
      await running.close();
    });
}
