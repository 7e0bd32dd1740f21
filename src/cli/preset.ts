import { type Command, Option } from 'commander';
import { quote } from '../api/text.ts';
import { loadPresets, type Preset } from '../authoring/presets/catalogue.ts';
import { presetYaml, renderPreset } from '../authoring/presets/render.ts';
import { columns, printJson, printLines } from '../authoring/print.ts';
import { granteeOf, type GranteeOptions, resourceName, takesGrantee } from './grantee.ts';
import { outputOption, repeated } from './options.ts';

interface Options extends GranteeOptions {
  readonly credential?: string | false;
  readonly secret?: string;
}

function definePreset(command: Command, preset: Preset): void {
  const flags = Object.entries(preset.parameters).map(([name, parameter]) => {
    const { value, description, repeatable, required = false } = parameter;
    const option = new Option(`--${name} <${value}>`, description + (repeatable ? ' (repeatable)' : ''));
    command.addOption(option.argParser(repeated(String)).makeOptionMandatory(required));
    return [name, option.attributeName()] as const;
  });
  const secret = `write an EgressCredential for the key "token" of this Secret (default: ${preset.secret ?? 'none'})`;
  command
    .description(preset.summary)
    .addOption(new Option('--secret <name>', secret).argParser(resourceName).conflicts('credential'))
    .option('--credential <name>', 'use an EgressCredential that exists, and write none', resourceName)
    .option('--no-credential', 'send no key');
  takesGrantee(command).action((options: Options) => {
    const given = flags.map(([name, key]) => [name, command.getOptionValue(key) as string[] | undefined] as const);
    const parameters = Object.fromEntries(given);
    const rendered = renderPreset(preset, { ...options, grantee: granteeOf(options), parameters });
    if (options.output === 'json') printJson(rendered);
    else process.stdout.write(presetYaml(rendered));
  });
}

export function define(command: Command): void {
  const presets = loadPresets();
  for (const [name, preset] of presets) definePreset(command.command(name), preset);
  command
    .usage('[NAME [options]]')
    .addOption(outputOption())
    // So that a misspelt name is reported, and not the flags after it.
    .allowExcessArguments()
    .allowUnknownOption()
    .action(({ output }: Pick<Options, 'output'>) => {
      const [unknown] = command.args;
      if (unknown !== undefined) {
        throw new Error(`There is no preset ${quote(unknown)}, only ${[...presets.keys()].join(', ')}.`);
      }
      const listed = [...presets].map(([name, { summary }]) => ({ name, summary }));
      if (output === 'json') return printJson({ presets: listed });
      const rows = columns(listed.map(({ name, summary }) => [name, summary]));
      printLines([...rows, '', 'egress-warden preset NAME --help shows what each one takes.']);
    });
}
