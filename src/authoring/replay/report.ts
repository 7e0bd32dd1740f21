import type { Snapshot } from '../../policy/snapshot.ts';
import { columns, counted } from '../print.ts';
import type { ReplayRow } from './replay.ts';

const CHANGES = {
  'newly-refused': 'Went through, and would be refused',
  'newly-asked': 'Would now wait for a person',
  'newly-allowed': 'Were refused or waited for a person, and would go through',
  unknown: 'Unknown',
  'still-refused': 'Were refused, and still would be',
} as const;

type Change = keyof typeof CHANGES | 'unchanged';

interface ReplayReport {
  readonly calls: number;
  readonly totals: Readonly<Record<Change, number>>;
  readonly operations: readonly (ReplayRow & { readonly change: Change })[];
  /** Every rule of the policy: the calls that it admitted, and those that it may have. */
  readonly rules: readonly { readonly rule: string; readonly calls: number; readonly unknown: number }[];
}

function changeOf({ before, verdict }: ReplayRow): Change {
  if (verdict === 'unknown') return 'unknown';
  if (verdict === 'deny') return before === 'deny' ? 'still-refused' : 'newly-refused';
  if (verdict === before || verdict === 'challenge') return 'unchanged';
  return verdict === 'ask' ? 'newly-asked' : 'newly-allowed';
}

function sum(rows: readonly ReplayRow[] = []): number {
  return rows.reduce((total, { calls }) => total + calls, 0);
}

export function reportReplay(rows: readonly ReplayRow[], snapshot: Snapshot): ReplayReport {
  const operations = rows.map((row) => ({ ...row, change: changeOf(row) }));
  const byChange = Object.groupBy(operations, ({ change }) => change);
  const byRule = Map.groupBy(rows, ({ rule, verdict }) => `${rule} ${verdict === 'unknown'}`);
  const changes = ['unchanged', ...Object.keys(CHANGES)] as Change[];
  return {
    calls: sum(rows),
    totals: Object.fromEntries(changes.map((change) => [change, sum(byChange[change])])) as ReplayReport['totals'],
    operations,
    rules: [...snapshot.permissions.values()]
      .flatMap(({ rules }) => rules)
      .map(({ key }) => ({
        rule: key,
        calls: sum(byRule.get(`${key} false`)),
        unknown: sum(byRule.get(`${key} true`)),
      })),
  };
}

function table(rows: readonly ReplayRow[], why: (row: ReplayRow) => string): string[] {
  const cells = rows.map((row) => [
    row.calls.toLocaleString('en'),
    row.agent,
    row.credential ?? '-',
    `${row.method} ${row.origin}${row.path}`,
    why(row),
  ]);
  return columns(cells);
}

function cause({ verdict, reason, detail, rule }: ReplayRow): string {
  if (verdict === 'deny') return `${reason}: ${detail}`;
  return [rule, detail].filter(Boolean).join(' ');
}

export function describeReplay({ calls, totals, operations, rules }: ReplayReport): string[] {
  const indent = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
  const changed = Object.entries(CHANGES).flatMap(([change, title]) => {
    const rows = operations.filter((row) => row.change === change);
    return rows.length === 0 ? [] : [`${title} (${counted(sum(rows), 'call')}):`, ...indent(table(rows, cause)), ''];
  });
  const admitted = Map.groupBy(operations, ({ rule, verdict }) => (verdict === 'unknown' ? undefined : rule));
  const used = rules.flatMap(({ rule }) => {
    const rows = admitted.get(rule);
    return rows ? [rule, ...indent(table(rows, ({ verdict }) => (verdict === 'ask' ? 'after approval' : '')))] : [];
  });
  const idle = rules.filter((rule) => rule.calls + rule.unknown === 0).map(({ rule }) => rule);
  const summary = Object.entries(totals).map(
    ([change, count]) => `${count.toLocaleString('en')} ${change.replace('-', ' ')}`,
  );
  return [
    ...(used.length > 0 ? ['What each rule admitted:', ...indent(used), ''] : []),
    ...(idle.length > 0 ? ['Rules that admitted nothing:', ...indent(idle), ''] : []),
    ...changed,
    `${counted(calls, 'call')}: ${summary.join(', ')}`,
  ];
}
