import { writeYaml, yamlComment } from '../../files/yaml-writer.ts';
import { columns, counted } from '../print.ts';
import type { Draft, InventoryRow } from './draft.ts';
import { CONCERNS } from './review.ts';

function inventoryTable(rows: readonly InventoryRow[]): string[] {
  const cells = rows.flatMap(({ agent, credential, ownKey, origin, method, path, operations, calls }) => [
    [agent, credential ?? (ownKey ? '(own key)' : '-'), origin, method, calls.toLocaleString('en'), path],
    ...Object.entries(operations).map(([name, count]) => ['', '', '', '', count.toLocaleString('en'), `  ${name}`]),
  ]);
  return columns([['AGENT', 'CREDENTIAL', 'ORIGIN', 'METHOD', 'CALLS', 'OPERATION'], ...cells]);
}

export function describeTotals({ calls, leftOut, inventory, permissions }: Draft): string[] {
  return [
    `Drafted ${counted(permissions.length, 'permission')} for ${counted(inventory.length, 'operation')}, from ${counted(calls, 'call')}.`,
    leftOut.refused > 0 &&
      `Left out ${counted(leftOut.refused, 'call')} that the gateway refused or found ambiguous (see --include-refused).`,
    leftOut.granted > 0 && `Left out ${counted(leftOut.granted, 'call')} that a rule allowed already.`,
  ].filter((line) => line !== false);
}

/** Manifests that can be applied as they are, below the inventory and the review list as comments. */
export function draftYaml(draft: Draft, warnings: readonly string[]): string {
  const review = [...Map.groupBy(draft.review, ({ concern }) => concern)].flatMap(([concern, items]) => [
    '',
    `${CONCERNS[concern]}:`,
    ...items.map(({ subject, note }) => `  ${subject}${note === undefined ? '' : ` (${note})`}`),
  ]);
  const head = [...describeTotals(draft), ...warnings, '', ...inventoryTable(draft.inventory), ...review];
  return yamlComment(head) + draft.permissions.map((permission) => writeYaml(permission)).join('');
}
