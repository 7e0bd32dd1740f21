import type { Command } from 'commander';
import { objectName } from '../api/fields.ts';
import type { Grantee } from '../authoring/grantee.ts';
import { argument, network, outputOption, repeated } from './options.ts';

/** The longest value of a label, and the longest name of a namespace. */
const LABEL_LENGTH = 63;

const NAME = 'lower-case letters, digits and "-"';

export const resourceName = argument((text) => objectName.safeParse(text).data, NAME);

const shortName = argument(
  (text) => (text.length <= LABEL_LENGTH && !text.includes('.') ? objectName.safeParse(text).data : undefined),
  `up to ${LABEL_LENGTH} ${NAME}`,
);

export interface GranteeOptions {
  readonly serviceAccount?: string[];
  readonly namespace?: string;
  readonly name?: string;
  readonly network?: string[];
  readonly autoAttach?: boolean;
  readonly output: 'text' | 'json';
}

/** The flags of the commands that write permissions from a description or a preset. */
export function takesGrantee(command: Command): Command {
  return command
    .option('--service-account <name>', 'who is granted it (repeatable; default: default)', repeated(resourceName))
    .option('-n, --namespace <name>', 'the namespace to write into the objects', shortName)
    .option('--name <name>', 'what the names of the objects start with', shortName)
    .option(
      '--network <cidr>',
      'a private range that the origins may resolve to (repeatable)',
      repeated((text) => network(text).text),
    )
    .option('--auto-attach', 'use the credential when a request names none')
    .addOption(outputOption());
}

export function granteeOf({ serviceAccount = ['default'], namespace, network, autoAttach }: GranteeOptions): Grantee {
  return { serviceAccounts: serviceAccount, namespace, networks: network, autoAttach };
}
