import { basename } from 'node:path';
import type { Decrypter } from 'age-encryption';
import { type Outcome, type Reason, REASONS } from '../api/reasons.ts';
import { coversOrigin, type OriginPattern, parseOrigin } from '../policy/origin.ts';
import { Damage } from './log/format.ts';
import { type Entry, readEntries, type Watch } from './reader.ts';

export interface Filter {
  readonly since?: number;
  readonly until?: number;
  /** `NAMESPACE`, or `NAMESPACE/NAME` of a service account or pod. */
  readonly agent?: string;
  /** `NAME` or `NAMESPACE/NAME`. */
  readonly credential?: string;
  readonly origin?: OriginPattern;
  /** `none` is a call that has a decision and no outcome. */
  readonly outcome?: readonly (Outcome | 'none')[];
  readonly callId?: string;
}

function isWithin(pattern: OriginPattern, text = ''): boolean {
  const [scheme = '', authority = ''] = text.split('://');
  const origin = parseOrigin(scheme, authority);
  return origin !== undefined && coversOrigin(pattern, origin);
}

function fits(entry: Entry, { since, until, agent, credential, origin, outcome, callId }: Filter): boolean {
  if (since !== undefined && Date.parse('until' in entry ? entry.until : entry.time) < since) return false;
  if (until !== undefined && Date.parse(entry.time) > until) return false;
  // Records that were lost could have matched anything.
  if (entry.event === 'outage')
    return entry.lost > 0 || (agent ?? credential ?? origin ?? outcome ?? callId) === undefined;
  const { namespace, serviceAccount, pod } = entry;
  if (agent !== undefined && ![namespace, `${namespace}/${serviceAccount}`, `${namespace}/${pod}`].includes(agent))
    return false;
  if (entry.event === 'refusals') {
    const outcomes = (Object.keys(entry.counts) as Reason[]).map((reason) => REASONS[reason].outcome);
    return (
      (credential ?? origin ?? callId) === undefined && (!outcome || outcomes.some((one) => outcome.includes(one)))
    );
  }
  return (
    (callId === undefined || entry.callId === callId) &&
    (credential === undefined || `/${entry.credential ?? ''}`.endsWith(`/${credential}`)) &&
    (!origin || isWithin(origin, entry.origin)) &&
    (!outcome || outcome.includes(entry.outcome ?? 'none'))
  );
}

type Found = Entry & { readonly log: string };

function endOf(entry: Entry): number {
  return entry.event === 'call' ? Date.parse(entry.time) + (entry.durationMs ?? 0) : Date.parse(entry.until);
}

/**
 * The entries that fit, from several replicas' logs as one timeline, in the order in which they ended. A fault ends its
 * own log only, and is thrown once the others have been read.
 */
export async function* searchLogs(
  folders: readonly string[],
  identities: Decrypter,
  filter: Filter,
  watch?: Watch,
): AsyncGenerator<Found> {
  const faults: Error[] = [];
  async function* search(folder: string): AsyncGenerator<Found, undefined> {
    const log = basename(folder);
    for await (const entries of readEntries(folder, identities, watch)) {
      for (const entry of entries) if (fits(entry, filter)) yield Object.assign(entry, { log });
    }
  }
  const cursors: { entry: Found; end: number; rest: AsyncGenerator<Found, undefined> }[] = [];
  async function advance(rest: AsyncGenerator<Found, undefined>): Promise<void> {
    const entry = await rest.next().then(
      ({ value }) => value,
      (error: unknown) => void faults.push(error as Error),
    );
    if (entry) cursors.push({ entry, end: endOf(entry), rest });
    cursors.sort((a, b) => a.end - b.end);
  }
  for (const folder of folders) await advance(search(folder));
  for (let next = cursors.shift(); next; next = cursors.shift()) {
    yield next.entry;
    await advance(next.rest);
  }
  const worst = faults.find((fault) => fault instanceof Damage) ?? faults[0];
  if (worst) throw Object.assign(worst, { message: faults.map(({ message }) => message).join('; ') });
}
