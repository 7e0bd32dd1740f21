import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { Approval } from '../api/approval.ts';
import { findApproval } from '../approvals/decision.ts';
import { requestView } from '../approvals/full-request.ts';
import { Ledger } from '../approvals/ledger.ts';
import { endOf, stateAt } from '../approvals/lifecycle.ts';
import { listText, standingText } from '../approvals/terminal.ts';
import { viewOf } from '../approvals/view.ts';
import { jsonLine } from '../audit/report.ts';
import { fetchHeld, type Seat } from '../console/seat.ts';
import { outputOption } from './options.ts';
import { atSeat, type SeatFlags, showCard, showRequest, summaryOf, withSeatOptions } from './seat.ts';

interface Flags extends SeatFlags {
  readonly all?: boolean;
  readonly watch?: boolean;
  readonly full?: boolean;
  readonly saveBody?: string;
}

function listed(approvals: readonly Approval[], { all }: Flags): Approval[] {
  const now = Date.now();
  const inForce = (one: Approval): boolean => /^(Pending|Approved|Denied)$/.test(one.status.state) && now < endOf(one);
  return approvals
    .filter((one) => (all ? true : inForce(one)))
    .sort((a, b) => Date.parse(a.spec.askedAt) - Date.parse(b.spec.askedAt));
}

async function list({ store }: Seat, flags: Flags): Promise<void> {
  const approvals = listed(await store.list(), flags);
  const now = Date.now();
  const views = approvals.map((one) => viewOf(one, now));
  if (flags.output === 'json') console.log(jsonLine(approvals.map(summaryOf)));
  else if (views.length === 0) console.error('No call is waiting.');
  else console.log(listText(views, now, process.stdout.columns));
}

async function watch({ store, place }: Seat, flags: Flags): Promise<void> {
  // Missing rights should end the command, which a watch would only retry.
  await store.list();
  const print = (approval: Approval): void => {
    const now = Date.now();
    if (flags.output === 'json') console.log(jsonLine(summaryOf(approval)));
    else if (stateAt(approval, now) === 'Pending') console.log(`\n${showCard(approval)}\n`);
    else console.log(standingText(viewOf(approval, now), now, process.stdout.columns));
  };
  const ledger = new Ledger(store);
  await ledger.synced;
  console.error(`Watching ${place}. Ctrl-C ends it.`);
  listed(ledger.all(), flags).forEach(print);
  ledger.onChange((approval, present) => present && print(approval));
  // A reader such as `head` leaves when it has enough.
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM'), once(process.stdout, 'error')]);
  ledger.close();
}

async function show(seat: Seat, name: string, { output, full, saveBody }: Flags): Promise<void> {
  const approval = await findApproval(seat.store, name);
  if (saveBody !== undefined) {
    const { body } = await fetchHeld(seat, approval);
    if (!body) throw new Error('The body was too large to keep. It can be saved while the agent waits on this call.');
    await writeFile(saveBody, body, { flag: 'wx', mode: 0o600 });
  }
  if (output === 'json') {
    const request = full ? requestView(await fetchHeld(seat, approval)) : undefined;
    return console.log(jsonLine({ ...summaryOf(approval), request }));
  }
  console.log(showCard(approval));
  if (full) console.log(`\n${await showRequest(seat, approval)}`);
}

export function define(command: Command): void {
  withSeatOptions(command)
    .argument('[name]', 'show this card')
    .option('-a, --all', 'also list those that are used, expired or void')
    .addOption(new Option('-w, --watch', 'print cards and decisions as they come').conflicts(['full', 'saveBody']))
    .option('--full', 'with a name: also show the whole request')
    .option('--save-body <file>', "with a name: write the request's body to a new file")
    .addOption(outputOption())
    .action((name: string | undefined, flags: Flags) => {
      if (name === undefined && (flags.full || flags.saveBody)) command.error('error: give the name of an approval');
      if (name !== undefined && flags.watch) command.error('error: --watch takes no name');
      return atSeat(flags, (seat) =>
        name === undefined ? (flags.watch ? watch : list)(seat, flags) : show(seat, name, flags),
      );
    });
}
