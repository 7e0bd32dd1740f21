import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Command } from 'commander';
import { duration, durationMs, objectName, timestamp } from '../api/fields.ts';
import { OUTCOMES } from '../api/reasons.ts';
import { errorMessage, printable } from '../api/text.ts';
import { type Head, parseHead } from '../audit/log/checkpoint.ts';
import { Damage } from '../audit/log/format.ts';
import { describeUnsigned, describeVerdict, jsonLine, TABLE_HEADER, tableRow } from '../audit/report.ts';
import type { Filter } from '../audit/search.ts';
import { type Failed, findLogs, logBytes, type Verified, verifyLogs } from '../audit/verify.ts';
import { localReplica } from '../operator/client.ts';
import { clusterReplicas, DEFAULT_GATEWAY_NAMESPACE } from '../operator/cluster.ts';
import { argument, originPattern, outputOption, repeated } from './options.ts';
import { showProgress } from './progress.ts';

interface Output {
  readonly output: 'text' | 'json';
}

const head = argument(parseHead, 'the "head" of a checkpoint event, which starts with v1:');

const CHOICES = [...OUTCOMES, 'none'];
const outcome = argument((text) => CHOICES.find((choice) => choice === text), `one of ${CHOICES.join(', ')}`);

const moment = argument((text) => {
  if (duration.safeParse(text).success) return Date.now() - durationMs(text);
  const time = text.length === 'YYYY-MM-DD'.length ? `${text}T00:00:00Z` : text;
  return timestamp.safeParse(time).success ? Date.parse(time) : undefined;
}, 'an age such as 2h, a date, or a time such as 2030-01-01T09:00:00Z');

function printVerdicts(verdicts: readonly (Verified | Failed)[], { output }: Output): void {
  const ok = verdicts.every((verdict) => !('damage' in verdict));
  console.log(output === 'json' ? jsonLine({ ok, logs: verdicts }) : verdicts.map(describeVerdict).join('\n'));
  if (!ok) process.exitCode = 1;
}

async function keygen({ output }: { output?: string }): Promise<void> {
  const { recipient, file } = await (await import('../audit/keys.ts')).generateKeyPair();
  if (output === undefined) process.stdout.write(file);
  else await writeFile(output, file, { flag: 'wx', mode: 0o600, flush: true });
  if (output !== undefined || !process.stdout.isTTY) console.error(`Public key: ${recipient}`);
}

function verify(dir: string, options: Output & { head?: Head[] }): void {
  const run = (): (Verified | Failed)[] => {
    using progress = showProgress('Verifying', logBytes(findLogs(dir)));
    return verifyLogs(dir, options.head ?? [], progress.advance);
  };
  printVerdicts(run(), options);
}

async function show(
  dir: string,
  { identity, output, ...filter }: Output & Filter & { identity: string },
): Promise<void> {
  const [{ readIdentities }, { searchLogs }] = await Promise.all([
    import('../audit/keys.ts'),
    import('../audit/search.ts'),
  ]);
  const folders = findLogs(dir);
  const identities = await readIdentities(identity);
  // A reader such as `head` leaves when it has enough.
  process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 2));
  let shown = 0;
  const unproved: string[] = [];
  try {
    using progress = showProgress('Reading', logBytes(folders));
    const watch = {
      onProgress: progress.advance,
      onUnsigned: (folder: string, records: number) =>
        unproved.push(`${printable(folder)}: ${describeUnsigned(records)}`),
    };
    for await (const entry of searchLogs(folders, identities, filter, watch)) {
      const header = shown++ === 0 ? `${TABLE_HEADER}\n` : '';
      if (process.stdout.isTTY) progress.wipe();
      const line = output === 'json' ? jsonLine(entry) : header + tableRow(entry);
      if (!process.stdout.write(`${line}\n`)) await once(process.stdout, 'drain');
    }
    if (shown === 0) console.error('No record fits.');
  } catch (error) {
    // Not thrown on, since the process would then end before all that was found had been written.
    console.error(`egress-warden: ${printable(errorMessage(error))}`);
    process.exitCode = error instanceof Damage ? 1 : 2;
  }
  for (const line of unproved) console.error(line);
}

async function pull(dir: string, options: Output & { stateDir?: string; namespace: string }): Promise<void> {
  const { pullLog } = await import('../audit/pull.ts');
  const { stateDir, namespace } = options;
  const cluster = stateDir === undefined ? await (await import('../kube/cluster.ts')).connect() : undefined;
  const replicas = cluster ? await clusterReplicas(cluster, namespace) : [localReplica(stateDir ?? '')];
  const verdicts: (Verified | Failed)[] = [];
  const unreached: string[] = [];
  for (const replica of replicas) {
    const folder = join(dir, objectName.parse(replica.name));
    using progress = showProgress(`Fetching and verifying ${replica.name}`);
    try {
      verdicts.push(await pullLog(replica, folder, progress.advance));
    } catch (error) {
      // One replica's trouble must not keep the others' records back.
      if (error instanceof Damage) verdicts.push({ folder, damage: error.message });
      else unreached.push(`${replica.name} was not pulled: ${errorMessage(error)}`);
    }
  }
  await cluster?.close();
  if (verdicts.length > 0) printVerdicts(verdicts, options);
  if (unreached.length > 0) throw new Error(unreached.join('\n'));
}

export function define(audit: Command): void {
  const logs = 'a log, a state folder, or a folder that "audit pull" filled';
  audit
    .command('keygen')
    .description('make a key pair for the sealed log, as age-keygen does')
    .option('-o, --output <file>', 'write the identity to a new file that only you can read')
    .action(keygen);
  audit
    .command('verify')
    .description('check the chain and its signatures, with no key (exit 0 whole, 1 damaged, 2 bad input)')
    .argument('<dir>', logs)
    .option('--head <head>', 'a published head, which pins the signer and the tail (repeatable)', repeated(head))
    .addOption(outputOption())
    .action(verify);
  audit
    .command('show')
    .description('decrypt and list calls, as a table or as one line of JSON each')
    .argument('<dir>', logs)
    .requiredOption('-i, --identity <file>', "the recipient's private key")
    .option('--since <time>', 'an age such as 2h, a date, or a time', moment)
    .option('--until <time>', 'likewise', moment)
    .option('--agent <agent>', 'NAMESPACE, NAMESPACE/SERVICEACCOUNT or NAMESPACE/POD')
    .option('--credential <name>', 'NAME or NAMESPACE/NAME')
    .option('--origin <origin>', 'such as https://api.example.test or https://*.example.test', originPattern)
    .option('--outcome <outcome>', `${CHOICES.join(', ')} (repeatable)`, repeated(outcome))
    .option('--call-id <id>', "from a refusal, an event or the response's Egress-Call-Id")
    .addOption(outputOption())
    .action(show);
  audit
    .command('pull')
    .description("bring a copy of every replica's log up to date, and verify it")
    .argument('<dir>', 'where the copies are kept, one folder for each replica')
    .option('-n, --namespace <namespace>', "the gateways' namespace", DEFAULT_GATEWAY_NAMESPACE)
    .option('--state-dir <dir>', 'pull from the gateway that runs on this folder, not from the cluster')
    .addOption(outputOption())
    .action(pull);
}
