import { createInterface } from 'node:readline/promises';
import type { Command } from 'commander';
import type { Approval } from '../api/approval.ts';
import { printable } from '../api/text.ts';
import { decide, findApproval, requirePending } from '../approvals/decision.ts';
import { jsonLine } from '../audit/report.ts';
import { explain, type Seat } from '../console/seat.ts';
import { outputOption } from './options.ts';
import { atSeat, type SeatFlags, showCard, showRequest, summaryOf, withSeatOptions } from './seat.ts';

async function confirmed(seat: Seat, approval: Approval): Promise<boolean> {
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  for (;;) {
    // Ctrl-C and Ctrl-D reject, and mean no.
    const answer = await terminal.question('Approve? [y]es, [N]o, [f]ull request: ').catch(() => '');
    if (!/^f(ull)?$/i.test(answer.trim())) return /^y(es)?$/i.test(answer.trim());
    console.error(`\n${await showRequest(seat, approval).catch((error: unknown) => printable(explain(error)))}\n`);
  }
}

async function approve(seat: Seat, name: string, { output, yes }: SeatFlags & { yes?: boolean }): Promise<void> {
  const approval = await findApproval(seat.store, name);
  requirePending(approval, Date.now());
  const asks = !yes && process.stdin.isTTY && process.stderr.isTTY;
  // Whoever is asked must see the card, wherever standard output goes.
  if (asks) console.error(`${showCard(approval)}\n`);
  else if (output === 'text') console.log(`${showCard(approval)}\n`);
  if (asks && !(await confirmed(seat, approval))) {
    console.error('Left pending.');
    process.exitCode = 1;
    return;
  }
  const decided = await decide(seat.store, approval, { state: 'Approved' });
  const sentence = `Approved ${decided.metadata.name} as ${decided.status.decidedBy}.`;
  console.log(output === 'json' ? jsonLine(summaryOf(decided)) : printable(sentence));
}

export function define(command: Command): void {
  withSeatOptions(command)
    .argument('<name>', 'from "egress-warden approvals", a notification or the refusal')
    .option('-y, --yes', 'do not ask, even on a terminal')
    .addOption(outputOption())
    .action((name: string, flags: SeatFlags) => atSeat(flags, (seat) => approve(seat, name, flags)));
}
