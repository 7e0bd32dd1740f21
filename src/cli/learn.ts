import type { Command } from 'commander';
import { draftPolicy } from '../authoring/learn/draft.ts';
import { Inventory, type Selection } from '../authoring/learn/inventory.ts';
import { describeTotals, draftYaml } from '../authoring/learn/report.ts';
import { printJson } from '../authoring/print.ts';
import { loadPolicy } from '../files/policy.ts';
import { filesOption, outputOption } from './options.ts';
import { readTraffic, takesTraffic, type TrafficOptions } from './traffic.ts';

interface Options extends TrafficOptions, Selection {
  readonly filename?: string[];
  readonly output: 'text' | 'json';
}

async function learn(paths: string[], options: Options): Promise<void> {
  const current = options.filename && (await loadPolicy(options.filename));
  const inventory = new Inventory(options);
  const warnings = await readTraffic(paths, options, (call) => inventory.add(call));
  const draft = draftPolicy(inventory, current?.snapshot);
  if (options.output === 'json') return printJson({ ...draft, warnings });
  console.log(draftYaml(draft, warnings).trimEnd());
  if (!process.stdout.isTTY) console.error(describeTotals(draft).join('\n'));
}

export function define(command: Command): void {
  takesTraffic(command)
    .addOption(filesOption())
    .option('--only-new', 'leave out the calls that a rule allowed already')
    .option('--include-refused', 'also draft the calls that the gateway refused')
    .addOption(outputOption())
    .addHelpText(
      'after',
      '\nPrints manifests, below an inventory and a review list. With -f, the policy in force, it also lists grants never used.',
    )
    .action(learn);
}
