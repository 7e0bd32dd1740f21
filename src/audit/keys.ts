import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Decrypter, Encrypter, generateX25519Identity, identityToRecipient } from 'age-encryption';
import type { Log } from '../api/log.ts';
import { writeDurably } from './log/durable-file.ts';

/** `file` is what age-keygen writes. */
export async function generateKeyPair(): Promise<{ recipient: string; file: string }> {
  const identity = await generateX25519Identity();
  const recipient = await identityToRecipient(identity);
  const created = new Date().toISOString().replace(/\.\d+/, '');
  return { recipient, file: `# created: ${created}\n# public key: ${recipient}\n${identity}\n` };
}

export function isRecipient(text: string): boolean {
  try {
    new Encrypter().addRecipient(text);
    return true;
  } catch {
    return false;
  }
}

function isIdentity(text: string): boolean {
  try {
    new Decrypter().addIdentity(text);
    return true;
  } catch {
    return false;
  }
}

/** age's key files: a key a line, and comments. A line may be a private key, so no error quotes one. */
async function readKeys(file: string, isKey: (text: string) => boolean, kind: string): Promise<string[]> {
  const keys: string[] = [];
  for (const [index, line] of (await readFile(file, 'utf8')).split('\n').entries()) {
    const text = line.trim();
    if (text === '' || text.startsWith('#')) continue;
    if (!isKey(text)) throw new Error(`${file}:${index + 1}: this is not an age ${kind}`);
    keys.push(text);
  }
  if (keys.length === 0) throw new Error(`${file}: there is no age ${kind} in it`);
  return keys;
}

function readRecipients(file: string): Promise<string[]> {
  return readKeys(file, isRecipient, 'recipient (age1...)');
}

function identitiesIn(file: string): Promise<string[]> {
  return readKeys(file, isIdentity, 'identity (AGE-SECRET-KEY-...)');
}

export async function recipientsOf(identityFile: string): Promise<string[]> {
  return Promise.all((await identitiesIn(identityFile)).map((identity) => identityToRecipient(identity)));
}

export async function readIdentities(file: string): Promise<Decrypter> {
  const decrypter = new Decrypter();
  for (const identity of await identitiesIn(file)) {
    decrypter.addIdentity(identity);
  }
  return decrypter;
}

/** For a gateway that was given no recipient. The public half is kept apart, so that the identity can be taken away. */
async function ownRecipients(stateDir: string, log: Log): Promise<string[]> {
  const recipientFile = join(stateDir, 'audit-recipient.txt');
  const identityFile = join(stateDir, 'audit-identity.txt');
  if (!existsSync(recipientFile)) {
    if (!existsSync(identityFile)) writeDurably(identityFile, (await generateKeyPair()).file);
    writeDurably(recipientFile, `${(await recipientsOf(identityFile)).join('\n')}\n`);
  }
  if (existsSync(identityFile)) {
    log.warn({ identityFile }, "this key opens the audit log: move it out of the gateway's reach, and keep it");
  }
  return readRecipients(recipientFile);
}

/** Who the log is sealed for: those given and those now in the file or, with neither, a key pair of the gateway's making. */
export function recipientSource(options: {
  given: readonly string[];
  file: string | undefined;
  stateDir: string;
  log: Log;
}): () => Promise<readonly string[]> {
  const { given, file, stateDir, log } = options;
  if (!given.every(isRecipient)) {
    throw new Error('--audit-recipient takes a public key (age1...). "egress-warden audit keygen" makes one.');
  }
  if (file !== undefined) return async () => [...given, ...(await readRecipients(file))];
  let fixed = given.length > 0 ? given : undefined;
  return async () => (fixed ??= await ownRecipients(stateDir, log));
}
