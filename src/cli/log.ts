import { pino } from 'pino';
import type { Log } from '../api/log.ts';

/** Lines past this are dropped while standard error is blocked, since pino's buffer has no bound of its own. */
const BACKLOG_BYTES = 1024 * 1024;

export function openLog(): Log {
  return pino(
    { base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    pino.destination({ dest: 2, sync: false, maxLength: BACKLOG_BYTES }),
  );
}
