import { isUtf8 } from 'node:buffer';
import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { objectName } from '../api/fields.ts';
import { printable } from '../api/text.ts';
import { argument, repeated } from './options.ts';

/** What Kubernetes lets a Secret hold. */
export const MAX_VALUE_BYTES = 1024 * 1024;

interface Options {
  readonly vaultIdentity: string;
  readonly namespace: string;
  readonly recipient?: string[];
  readonly allowEmpty?: boolean;
}

const name = argument((text) => objectName.safeParse(text).data, 'lower-case letters, digits, "-" and "."');
const key = argument((text) => /^[\w.-]{1,253}$/.exec(text)?.[0], 'letters, digits, "-", "_" and "."');
const vaultFile = argument((text) => (/\.ya?ml\.age$/i.test(text) ? text : undefined), 'a name ending in .yaml.age');

/** Without an output, readline turns the terminal's echo off and shows nothing. */
async function typedLine(): Promise<string> {
  const lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write('Value (not shown): ');
  const typed = await lines[Symbol.asyncIterator]().next();
  lines.close();
  process.stderr.write('\n');
  return typed.done ? '' : typed.value;
}

async function pipedText(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    if ((size += chunk.length) > MAX_VALUE_BYTES) throw new Error(`the value is over ${MAX_VALUE_BYTES} bytes`);
    chunks.push(chunk);
  }
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Error('the value is not UTF-8 text');
  return bytes.toString();
}

async function set(file: string, secret: string, field: string, options: Options): Promise<void> {
  const { vaultIdentity: identityFile, namespace, recipient: recipients = [] } = options;
  const { isRecipient } = await import('../audit/keys.ts');
  const { setInVault } = await import('../files/vault-edit.ts');
  if (!recipients.every(isRecipient)) throw new Error('--recipient takes a public key (age1...)');
  const value = await (process.stdin.isTTY ? typedLine() : pipedText());
  // Most likely the command that feeds this one failed.
  if (value.trim() === '' && !options.allowEmpty) {
    throw new Error('standard input gave no value; the vault is unchanged. If that is meant, add --allow-empty');
  }
  await setInVault(file, { identityFile, recipients }, { namespace, name: secret, key: field, value }, () =>
    console.error(printable(`Made a new key in ${identityFile}. Keep it out of the agent's reach and out of git.`)),
  );
  console.error(printable(`Set ${field} of the Secret ${namespace}/${secret} in ${file}.`));
}

export function define(command: Command): void {
  command
    .command('set')
    .description('set one key of a Secret, reading its value from standard input')
    .argument('<file>', 'the vault, *.yaml.age (made if it is not there)', vaultFile)
    .argument('<name>', "the Secret's name", name)
    .argument('<key>', 'the key in that Secret', key)
    .requiredOption('--vault-identity <file>', "the vault's age key (made with a new vault if it is not there)")
    .option('-n, --namespace <name>', "the Secret's namespace", name, 'default')
    .option('--recipient <age1...>', 'another public key that may open the vault (repeatable)', repeated(String))
    .option('--allow-empty', 'accept an empty value, such as the password beside a key in the user name')
    .addHelpText(
      'after',
      '\nExample: gh auth token | egress-warden vault set policy/secrets.yaml.age github token --vault-identity ~/vault.key',
    )
    .action(set);
}
