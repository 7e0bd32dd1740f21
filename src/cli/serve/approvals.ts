import { Option } from 'commander';
import { duration, durationMs } from '../../api/fields.ts';
import type { Approver } from '../../approvals/approver.ts';
import { Desk } from '../../approvals/desk.ts';
import { HELD_PATH, serveHeld } from '../../approvals/full-request.ts';
import { Ledger } from '../../approvals/ledger.ts';
import { Notifier } from '../../approvals/notify.ts';
import { SWEEP_INTERVAL_MS, Upkeep } from '../../approvals/upkeep.ts';
import { GRANTS_PATH, serveGrants } from '../../console/grants.ts';
import { FileApprovals } from '../../files/approvals.ts';
import { KubeApprovals } from '../../kube/approvals.ts';
import { argument } from '../options.ts';
import type { ServeContext } from './context.ts';
import { type UpstreamFlags, upstreamFrom } from './upstream.ts';

/** Long enough for a card to wait over a weekend. A grant that should last longer belongs in a rule. */
export const MAX_APPROVAL_TTL = '7d';
const DEFAULT_TTL = '1h';

interface ApprovalOptions extends UpstreamFlags {
  readonly approvalTtl: number;
  readonly approvalSessionTtl: number;
  readonly notifyUrl?: string;
}

const lifetime = argument(
  (text) =>
    duration.safeParse(text).success && durationMs(text) <= durationMs(MAX_APPROVAL_TTL) ? durationMs(text) : undefined,
  `a duration such as 15m, of at most ${MAX_APPROVAL_TTL}`,
);

function lifetimeOption(flag: string, description: string): Option {
  return new Option(`${flag} <duration>`, description)
    .argParser(lifetime)
    .default(durationMs(DEFAULT_TTL), DEFAULT_TTL);
}

export function approvalOptions(): Option[] {
  return [
    lifetimeOption('--approval-ttl', 'how long a card waits, and how long a decision on one call then stands'),
    lifetimeOption('--approval-session-ttl', 'how long a decision on a session stands'),
    // It has no parser here, since commander would print a faulty URL, which is a secret.
    new Option('--notify-url <url>', 'post each new card there, as Slack-compatible JSON').env(
      'EGRESS_WARDEN_NOTIFY_URL',
    ),
  ];
}

export async function openApprovals(
  options: ApprovalOptions,
  {
    stateDir,
    log,
    source,
    cluster,
    operator,
  }: Pick<ServeContext, 'stateDir' | 'log' | 'source' | 'cluster' | 'operator'>,
): Promise<Approver & { close(): Promise<void> }> {
  const notifier = options.notifyUrl ? new Notifier(options.notifyUrl, upstreamFrom(options, {}), log) : undefined;
  const ledger = new Ledger(cluster ? new KubeApprovals(cluster, log) : new FileApprovals(stateDir, log));
  const desk = new Desk({
    ledger,
    lifetimes: { callMs: options.approvalTtl, sessionMs: options.approvalSessionTtl },
    log,
    now: Date.now,
    onCard(approval) {
      const { namespace, name } = approval.metadata;
      log.info({ namespace, approval: name, callId: approval.spec.callId }, 'a call waits for approval');
      void notifier?.announce(approval);
    },
  });
  const upkeep = new Upkeep({ ledger, source, log, now: Date.now });
  const timer = setInterval(() => void upkeep.sweep(), SWEEP_INTERVAL_MS);
  let swept = source.current();
  source.onChange(() => {
    // Pods come and go far more often than policy changes.
    if (swept !== source.current()) void upkeep.sweep();
    swept = source.current();
  });
  operator.route('GET', HELD_PATH, (request, response) => serveHeld(desk.held, request, response));
  operator.route('GET', GRANTS_PATH, (_request, response) => serveGrants(source.current(), response));
  return {
    obtain: (ask) => desk.obtain(ask),
    async close() {
      clearInterval(timer);
      ledger.close();
      await notifier?.close();
    },
  };
}
