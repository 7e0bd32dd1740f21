import { Option } from 'commander';
import { duration, durationMs } from '../../api/fields.ts';
import type { Recorder } from '../../audit/recorder.ts';
import { argument, repeated } from '../options.ts';
import type { ServeContext } from './context.ts';

interface AuditFlags {
  readonly auditRecipient?: readonly string[];
  readonly auditRecipientFile?: string;
  readonly auditRetention?: number;
}

interface OpenAudit {
  readonly recorder: Recorder;
  metrics(): Promise<{ contentType: string; text: string }>;
  /** Call it after the last `finished`. */
  close(): Promise<void>;
}

export function auditOptions(): Option[] {
  return [
    new Option(
      '--audit-recipient <age1...>',
      'seal the audit log for this public key (repeatable; default: a key pair made in the state folder)',
    ).argParser(repeated(String)),
    new Option('--audit-recipient-file <file>', 'more recipients, one a line, read again when it changes'),
    new Option('--audit-retention <duration>', 'delete sealed records older than this (default: keep all)').argParser(
      argument((text) => (duration.safeParse(text).success ? durationMs(text) : undefined), 'a duration such as 90d'),
    ),
  ];
}

export async function openAudit(
  { auditRecipient = [], auditRecipientFile, auditRetention }: AuditFlags,
  context: Pick<ServeContext, 'stateDir' | 'log' | 'source' | 'operator' | 'authority'> & { openConnections(): number },
): Promise<OpenAudit> {
  const { stateDir, log, operator } = context;
  const [{ Audit }, { recipientSource }, { routeAudit }] = await Promise.all([
    import('../../audit/audit.ts'),
    import('../../audit/keys.ts'),
    import('../../audit/routes.ts'),
  ]);
  const recipients = recipientSource({ given: auditRecipient, file: auditRecipientFile, stateDir, log });
  const audit = await Audit.open({ stateDir, recipients, retentionMs: auditRetention, out: process.stdout, log });
  routeAudit(operator, audit);
  return {
    recorder: audit,
    metrics: async () => (await import('../../audit/metrics/exposition.ts')).exposeMetrics(audit, context),
    close: () => audit.close(),
  };
}
