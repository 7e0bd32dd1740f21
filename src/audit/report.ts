// What the audit commands print for people.
import { printable } from '../api/text.ts';
import type { Entry } from './reader.ts';
import { asciiJson } from './records.ts';
import type { Failed, Verified } from './verify.ts';

function count(number: number, noun: string, plural = `${noun}s`): string {
  return `${number.toLocaleString('en')} ${number === 1 ? noun : plural}`;
}

export function jsonLine(value: unknown): string {
  return asciiJson(JSON.stringify(value));
}

export function describeUnsigned(records: number): string {
  return `Not signed yet, so not proved: the last ${count(records, 'record')}.`;
}

export function describeVerdict(verdict: Verified | Failed): string {
  if ('damage' in verdict) return `FAILED ${printable(verdict.damage)}`;
  const { folder, records, segments, from, until, head, prunedRecords, crashes, unsignedRecords, tornBytes } = verdict;
  const { pinnedRecords } = verdict;
  return [
    `OK ${printable(folder)}: ${count(records, 'record')} in ${count(segments, 'segment')}, ${printable(`${from} to ${until}`)}`,
    `head ${head}`,
    prunedRecords > 0 && `Retention deleted ${count(prunedRecords, 'earlier record')}, under a signed marker.`,
    crashes > 0 && `The chain goes on across ${count(crashes, 'crash', 'crashes')}.`,
    unsignedRecords > 0 && describeUnsigned(unsignedRecords),
    tornBytes > 0 && `It ends in ${count(tornBytes, 'byte')} of a frame that was not finished.`,
    pinnedRecords === undefined
      ? 'Without --head, this does not show that the tail is whole or who the signer is.'
      : `The head pins the signer and ${pinnedRecords === records ? 'all' : 'the first'} ${count(pinnedRecords, 'record')}.`,
  ]
    .filter(Boolean)
    .join('\n  ');
}

/** Rows are printed as they are read, so widths are fixed and a long cell pushes the rest along. */
const COLUMNS = [
  ['TIME', 24],
  ['CALL', 36],
  ['AGENT', 24],
  ['CREDENTIAL', 24],
  ['RULE', 28],
  ['OUTCOME', 17],
  ['STATUS', 6],
  ['REQUEST', 0],
] as const;

function row(cells: readonly (string | number | undefined)[]): string {
  return cells.map((cell, at) => printable(String(cell ?? '-')).padEnd(COLUMNS[at]?.[1] ?? 0)).join('  ');
}

export const TABLE_HEADER = row(COLUMNS.map(([title]) => title));

export function tableRow(entry: Entry): string {
  const none = undefined;
  if (entry.event === 'outage') {
    const story = `unwritable until ${entry.until} (${entry.error}), ${count(entry.lost, 'record')} lost`;
    return row([entry.time, none, none, none, none, 'log outage', none, story]);
  }
  const agent = entry.namespace === undefined ? entry.client : `${entry.namespace}/${entry.serviceAccount}`;
  if (entry.event === 'refusals') {
    const counts = Object.entries(entry.counts).map(([reason, number]) => `${number} ${reason}`);
    return row([
      entry.time,
      none,
      agent,
      none,
      none,
      'counted refusals',
      none,
      `${counts.join(', ')} until ${entry.until}`,
    ]);
  }
  const {
    time,
    callId,
    credential,
    permission,
    rule,
    outcome = 'none',
    status,
    method,
    origin,
    path,
    reason,
    approver,
  } = entry;
  const request = [
    method,
    `${origin ?? ''}${path ?? ''}`,
    reason && `(${reason})`,
    approver && `(decided by ${approver})`,
  ];
  const ruleName = permission && [permission, rule].filter(Boolean).join('/');
  return row([time, callId, agent, credential, ruleName, outcome, status, request.filter(Boolean).join(' ')]);
}
