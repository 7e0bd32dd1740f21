import { CREDENTIAL_LABEL, objectKey } from '../api/group.ts';
import type { Problem } from '../api/manifest.ts';
import { quote } from '../api/text.ts';
import { compile } from '../policy/compiler.ts';
import type { Ceilings, Credential } from '../policy/model.ts';
import type { Snapshot } from '../policy/snapshot.ts';
import { indexObjects, isVault, listFiles, readObjects } from './manifests.ts';
import type { FileObject } from './objects.ts';
import { faultAt, FileFaults } from './yaml-reader.ts';

export interface Policy {
  readonly snapshot: Snapshot;
  /** By `KIND NAMESPACE/NAME`. */
  readonly objects: ReadonlyMap<string, FileObject>;
}

/** A `file:line: cause` line for each problem of an invalid object. */
export function compileFaults({ snapshot, objects }: Policy): string[] {
  return snapshot.invalid.flatMap(({ kind, key, problems }) => {
    const object = objects.get(`${kind} ${key}`);
    return object ? problems.map((problem) => faultAt(object.source, problem)) : [];
  });
}

/** Why a credential cannot use a Secret that is in the files. One that is not there may be kept elsewhere. */
export function unusableSecrets({ objects }: Policy, { namespace, kind, secretRefs }: Credential): Problem[] {
  return secretRefs.flatMap(({ name, key }) => {
    const found = objects.get(`Secret ${objectKey(namespace, name)}`);
    if (!found || found.secret?.has(key)) return [];
    const lack = found.secret ? `has no key ${quote(key)}` : `lacks the label ${CREDENTIAL_LABEL}: "true"`;
    return [{ field: ['spec', kind], message: `the Secret ${quote(name)} ${lack}` }];
  });
}

/** For commands that would pass if there were nothing to judge, as after a failed export or with a wrong folder. */
export async function loadSomePolicy(paths: readonly string[]): Promise<Policy> {
  const policy = await loadPolicy(paths);
  if (policy.snapshot.permissions.size + policy.snapshot.credentials.size > 0) return policy;
  throw new FileFaults([
    `${paths.join(', ')}: there is no EgressPermission or EgressCredential (subfolders are not read)`,
  ]);
}

/** For offline commands, which need no Secret's value and so leave vaults shut. Throws `FileFaults` with every fault. */
export async function loadPolicy(paths: readonly string[], ceilings: Ceilings = {}): Promise<Policy> {
  const { files, unreadable } = await listFiles(paths);
  const faults = [...unreadable.values()];
  const found: FileObject[][] = [];
  for (const file of files) {
    try {
      if (!isVault(file.file)) found.push(await readObjects(file));
    } catch (error) {
      if (!(error instanceof FileFaults)) throw error;
      faults.push(...error.faults);
    }
  }
  const objects = indexObjects(found.flat(), faults);
  const manifests = objects.values().map(({ manifest }) => manifest);
  const policy = { snapshot: compile(manifests, ceilings), objects };
  faults.push(...compileFaults(policy));
  if (faults.length > 0) throw new FileFaults(faults);
  return policy;
}
