import type { Command } from 'commander';
import { printable } from '../api/text.ts';
import { decide, findApproval } from '../approvals/decision.ts';
import { jsonLine } from '../audit/report.ts';
import { outputOption } from './options.ts';
import { atSeat, type SeatFlags, summaryOf, withSeatOptions } from './seat.ts';

export function define(command: Command): void {
  withSeatOptions(command)
    .argument('<name>', 'from "egress-warden approvals", a notification or the refusal')
    .option('--reason <text>', 'why not; the agent reads it')
    .addOption(outputOption())
    .action((name: string, { reason, output, ...options }: SeatFlags & { reason?: string }) =>
      atSeat(options, async ({ store }) => {
        const decided = await decide(store, await findApproval(store, name), { state: 'Denied', reason });
        const sentence = `Denied ${decided.metadata.name} as ${decided.status.decidedBy}.`;
        console.log(output === 'json' ? jsonLine(summaryOf(decided)) : printable(sentence));
      }),
    );
}
