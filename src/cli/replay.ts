import type { Command } from 'commander';
import { printJson, printLines } from '../authoring/print.ts';
import { Replay } from '../authoring/replay/replay.ts';
import { describeReplay, reportReplay } from '../authoring/replay/report.ts';
import { loadPolicy } from '../files/policy.ts';
import { type LabelOptions, namespaceLabelOption, podLabelOption } from './labels.ts';
import { filesOption, outputOption } from './options.ts';
import { readTraffic, takesTraffic, type TrafficOptions } from './traffic.ts';

interface Options extends TrafficOptions, LabelOptions {
  readonly filename: string[];
  readonly output: 'text' | 'json';
}

async function replay(paths: string[], options: Options): Promise<void> {
  const { snapshot } = await loadPolicy(options.filename);
  const [labels, namespaceLabels] = [options.label, options.namespaceLabel].map(
    (pairs) => pairs && Object.fromEntries(pairs),
  );
  const replayed = new Replay(snapshot, { labels, namespaceLabels }, Date.now());
  const warnings = await readTraffic(paths, options, (call) => replayed.add(call));
  const report = reportReplay(replayed.rows(), snapshot);
  if (options.output === 'json') printJson({ ...report, warnings });
  else printLines(describeReplay(report));
  process.exitCode = report.totals['newly-refused'] > 0 ? 1 : 0;
}

export function define(command: Command): void {
  takesTraffic(command)
    .addOption(filesOption().makeOptionMandatory())
    .addOption(podLabelOption())
    .addOption(namespaceLabelOption())
    .addOption(outputOption())
    .addHelpText('after', '\nExit status: 0, or 1 if a call that went through would be refused, or 2 for bad input.')
    .action(replay);
}
