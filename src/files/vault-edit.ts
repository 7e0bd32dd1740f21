import { existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { armor, Encrypter } from 'age-encryption';
import { type Document, isMap, parseAllDocuments, parseDocument, Scalar } from 'yaml';
import { CREDENTIAL_LABEL, objectKey } from '../api/group.ts';
import { generateKeyPair, recipientsOf } from '../audit/keys.ts';
import { writeDurably } from '../audit/log/durable-file.ts';
import { describeFailure } from './manifests.ts';
import { objectsIn } from './objects.ts';
import { decryptVault, isArmored, withoutArmor } from './vault.ts';
import { readYaml } from './yaml-reader.ts';
import { writeYaml } from './yaml-writer.ts';

/** An edit takes milliseconds, so a lock that lasts this long was left by one that was killed. */
const LOCK_WAIT_MS = 10_000;

interface Entry {
  readonly namespace: string;
  readonly name: string;
  readonly key: string;
  readonly value: string;
}

interface VaultKeys {
  readonly identityFile: string;
  /** Who else may open it. */
  readonly recipients: readonly string[];
}

function quoted(text: string): Scalar {
  return Object.assign(new Scalar(text), { type: Scalar.QUOTE_DOUBLE });
}

function setField(document: Document, path: readonly string[], key: string, value: string): void {
  if (!isMap(document.getIn(path))) document.setIn(path, document.createNode({}));
  document.setIn([...path, quoted(key)], quoted(value));
}

/** Other Secrets, other keys and comments stay as they are. */
function withEntry(text: string, file: string, { namespace, name, key, value }: Entry): string {
  const documents: Document[] = [...parseAllDocuments(text)];
  let document = documents.find(
    (one) =>
      one.getIn(['metadata', 'name']) === name && (one.getIn(['metadata', 'namespace']) ?? 'default') === namespace,
  );
  if (!document) {
    if (objectsIn(readYaml(text, file)).some((object) => object.key === objectKey(namespace, name))) {
      throw new Error(`${file}: ${name} is inside a list or an alias; make it a document of its own`);
    }
    document = parseDocument(writeYaml({ apiVersion: 'v1', kind: 'Secret', metadata: { name, namespace } }));
    documents.push(document);
  }
  setField(document, ['metadata', 'labels'], CREDENTIAL_LABEL, 'true');
  setField(document, ['stringData'], key, value);
  if (document.hasIn(['data', key])) document.deleteIn(['data', key]);
  return documents.map((one) => one.toString({ lineWidth: 0, doubleQuotedAsJSON: true })).join('');
}

/** An age header has one stanza for each recipient, and does not say who they are. */
function recipientCount(bytes: Buffer): number {
  const file = withoutArmor(bytes);
  const header = file.toString('latin1', 0, file.indexOf('\n--- '));
  return header.match(/^-> (?!\S*-grease\b)/gm)?.length ?? 0;
}

async function whileLocked(file: string, edit: () => Promise<void>): Promise<void> {
  const lock = `${file}.lock`;
  for (const deadline = Date.now() + LOCK_WAIT_MS; ; await setTimeout(20)) {
    try {
      writeFileSync(lock, '', { flag: 'wx' });
      break;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw new Error(describeFailure(file, error));
      if (Date.now() > deadline) throw new Error(`${file}: is being edited; if it is not, remove ${lock}`);
    }
  }
  await edit().finally(() => rmSync(lock));
}

/** Sets one value. A new vault whose identity file is not there gets a new key, and `onNewKey` is called. */
export async function setInVault(path: string, keys: VaultKeys, entry: Entry, onNewKey: () => void): Promise<void> {
  const file = existsSync(path) ? realpathSync(path) : path;
  await whileLocked(file, async () => {
    const before = existsSync(file) ? readFileSync(file) : undefined;
    if (!before && !existsSync(keys.identityFile)) {
      writeDurably(keys.identityFile, (await generateKeyPair()).file);
      onNewKey();
    }
    const text = before
      ? await decryptVault(before, keys.identityFile).catch((error: unknown) => {
          throw new Error(describeFailure(path, error));
        })
      : '';
    // The reader's faults never quote a value, and the editor's would.
    objectsIn(readYaml(text, path));
    const recipients = new Set([...(await recipientsOf(keys.identityFile)), ...keys.recipients]);
    if (before && keys.recipients.length === 0 && recipientCount(before) > recipients.size) {
      throw new Error(`${path}: other keys can open it too; name each one that still should with --recipient`);
    }
    const encrypter = new Encrypter();
    for (const recipient of recipients) encrypter.addRecipient(recipient);
    const sealed = await encrypter.encrypt(withEntry(text, path, entry));
    writeDurably(file, before && isArmored(before) ? armor.encode(sealed) : Buffer.from(sealed));
  });
}
