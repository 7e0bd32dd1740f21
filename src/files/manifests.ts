import { readdir, readFile, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { getSystemErrorMessage } from 'node:util';
import { errorMessage } from '../api/text.ts';
import { type FileObject, holdsManifests, objectsIn } from './objects.ts';
import { decodeText, faultAt, FileFaults, readYaml } from './yaml-reader.ts';

interface FoundFile {
  readonly file: string;
  /** Found in a folder, and not named by the user. */
  readonly listed: boolean;
  /** Changes whenever the content may have, also through a rename or a symbolic link. */
  readonly stamp: string;
}

export interface Listing {
  readonly files: readonly FoundFile[];
  /** Why each path that could not be looked at could not. */
  readonly unreadable: ReadonlyMap<string, string>;
}

export const STANDARD_INPUT = '-';

/** Hidden files are editors' locks and backups, and the inner workings of a mounted ConfigMap. */
const MANIFEST_NAME = /^[^.].*\.(?:ya?ml|json)(?:\.age)?$/i;

/** `file: cause`, in the system's words where it has any. */
export function describeFailure(file: string, error: unknown): string {
  const { errno } = error as NodeJS.ErrnoException;
  return `${file}: ${errno === undefined ? errorMessage(error) : getSystemErrorMessage(errno)}`;
}

export function displayName(file: string): string {
  return file === STANDARD_INPUT ? 'standard input' : file;
}

export async function readBytes(file: string): Promise<Buffer> {
  try {
    return file === STANDARD_INPUT ? Buffer.concat(await process.stdin.toArray()) : await readFile(file);
  } catch (error) {
    throw new FileFaults([describeFailure(displayName(file), error)]);
  }
}

/** Like `kubectl apply -f`, it does not enter subfolders. */
export async function listFiles(paths: readonly string[]): Promise<Listing> {
  const files = new Map<string, FoundFile>();
  const unreadable = new Map<string, string>();
  const look = async (file: string, listed: boolean): Promise<void> => {
    try {
      const info = file === STANDARD_INPUT ? undefined : await stat(file);
      if (!info?.isDirectory()) {
        const stamp = info?.isFile() ? `${info.ino} ${info.size} ${info.mtimeMs} ${info.ctimeMs}` : 'stream';
        files.set(resolve(file), { file, listed, stamp });
      } else if (!listed) {
        const names = (await readdir(file)).filter((name) => MANIFEST_NAME.test(name));
        for (const name of names.sort()) await look(join(file, name), true);
      }
    } catch (error) {
      unreadable.set(file, describeFailure(file, error));
    }
  };
  for (const path of paths) await look(path, false);
  return { files: [...files.values()], unreadable };
}

export function isVault(file: string): boolean {
  return /\.age$/i.test(file);
}

async function readVault(file: string, identity: string | undefined): Promise<FileObject[]> {
  if (identity === undefined) throw new FileFaults([`${file}: is encrypted; give its key with --vault-identity`]);
  const { decryptVault } = await import('./vault.ts');
  const text = await decryptVault(await readBytes(file), identity).catch((error: unknown) => {
    throw new FileFaults([describeFailure(file, error)]);
  });
  const objects = objectsIn(readYaml(text, file));
  // Offline commands have no key, and must still see the whole policy.
  const message = 'must be Secret: a vault holds nothing else';
  const strays = objects.filter(({ manifest }) => manifest.kind !== 'Secret');
  if (strays.length > 0)
    throw new FileFaults(strays.map(({ source }) => faultAt(source, { field: ['kind'], message })));
  return objects;
}

/** One file's permissions, credentials and Secrets. Throws `FileFaults`. */
export async function readObjects({ file, listed }: FoundFile, vaultIdentity?: string): Promise<FileObject[]> {
  if (isVault(file)) return readVault(file, vaultIdentity);
  const name = displayName(file);
  const documents = readYaml(decodeText(await readBytes(file), name), name);
  return listed && !holdsManifests(documents) ? [] : objectsIn(documents);
}

export function objectId({ manifest, key }: FileObject): string {
  return `${manifest.kind} ${key}`;
}

/** By `objectId`. An object that is written twice maps to nothing, and is reported to `faults`. */
export function indexObjects(objects: readonly FileObject[], faults: string[]): Map<string, FileObject> {
  const index = new Map<string, FileObject>();
  for (const [id, [first, ...others]] of Map.groupBy(objects, objectId)) {
    const { source } = first as FileObject;
    if (others.length === 0) index.set(id, first as FileObject);
    for (const other of others) {
      const message = `${id} is also written at ${source.file}:${source.lineOf([])}; remove or rename one`;
      faults.push(faultAt(other.source, { field: [], message }));
    }
  }
  return index;
}
