import type { Command } from 'commander';
import type { Approval } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { printable } from '../api/text.ts';
import { requestView } from '../approvals/full-request.ts';
import { stateAt } from '../approvals/lifecycle.ts';
import { cardText, quotedText } from '../approvals/terminal.ts';
import { viewOf } from '../approvals/view.ts';
import { explain, fetchHeld, openSeat, type Seat, type SeatOptions } from '../console/seat.ts';
import { DEFAULT_GATEWAY_NAMESPACE } from '../operator/cluster.ts';

export interface SeatFlags extends SeatOptions {
  readonly output: 'text' | 'json';
}

function warn(fields: object, message: string): void {
  console.error(`egress-warden: ${printable(`${message} ${JSON.stringify(fields)}`)}`);
}

const STANDARD_ERROR: Log = { info: warn, warn, error: warn };

export function withSeatOptions(command: Command): Command {
  return command
    .option('--state-dir <dir>', 'the state folder of a gateway that runs with -f (default: the current kube context)')
    .option('-n, --namespace <namespace>', "one namespace's approvals (default: all if you may, else the context's)")
    .option('--gateway-namespace <namespace>', 'where the gateway pods run', DEFAULT_GATEWAY_NAMESPACE);
}

export async function atSeat(options: SeatOptions, act: (seat: Seat) => Promise<void>): Promise<void> {
  let seat: Seat | undefined;
  try {
    await act((seat = await openSeat(options, STANDARD_ERROR)));
  } catch (error) {
    throw new Error(explain(error), { cause: error });
  } finally {
    await seat?.close();
  }
}

/** What `-o json` prints of an approval. */
export function summaryOf(approval: Approval): object {
  const { metadata, spec, status } = approval;
  return {
    name: metadata.name,
    namespace: metadata.namespace,
    ...status,
    state: stateAt(approval, Date.now()),
    ...spec,
  };
}

export function showCard(approval: Approval): string {
  return cardText(viewOf(approval, Date.now()), Date.now(), process.stdout.columns);
}

export async function showRequest(seat: Seat, approval: Approval): Promise<string> {
  const { lines, notes } = requestView(await fetchHeld(seat, approval));
  return [quotedText(lines, process.stdout.columns), ...notes.map((note) => `! ${note}`)].join('\n');
}
