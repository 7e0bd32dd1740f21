import { hash, timingSafeEqual } from 'node:crypto';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import type { Agent } from '../api/agent.ts';
import { objectKey } from '../api/group.ts';
import type { Log } from '../api/log.ts';
import type { Problem } from '../api/manifest.ts';
import { Refusal } from '../api/refusal.ts';
import { errorMessage, quote } from '../api/text.ts';
import type { SecretData, SecretStore } from '../credentials/secret-store.ts';
import { Compiler } from '../policy/compiler.ts';
import type { Ceilings } from '../policy/model.ts';
import { type Snapshot, unresolvedRefs } from '../policy/snapshot.ts';
import type { Caller, Identified, Identity, PolicySource } from '../policy/source.ts';
import { describeFailure, indexObjects, type Listing, listFiles, objectId, readObjects } from './manifests.ts';
import type { FileObject } from './objects.ts';
import { compileFaults, type Policy, unusableSecrets } from './policy.ts';
import { faultAt, FileFaults } from './yaml-reader.ts';

/** Polling sees what change events miss: renames, swapped links, network and container mounts. */
export const POLL_MS = 200;

/** A change is read once it has stood this long, so that half of an editor's save is not taken for the policy. */
export const SETTLE_MS = 50;

interface FileSourceOptions {
  readonly paths: readonly string[];
  readonly agent: Agent;
  readonly password?: string | undefined;
  readonly ceilings?: Ceilings | undefined;
  readonly vaultIdentity?: string | undefined;
  readonly log: Log;
}

interface KnownFile {
  readonly stamp: string | undefined;
  /** While there are `faults`, these are from when the file was last whole. */
  readonly objects: readonly FileObject[];
  readonly faults: readonly string[];
}

function digest(password: string): Buffer {
  return hash('sha256', password, 'buffer');
}

/** What is valid and still cannot work. */
function looseEnds(policy: Policy): string[] {
  const { snapshot, objects } = policy;
  const at = (id: string, problems: readonly Problem[]): string[] =>
    problems.map((problem) => faultAt((objects.get(id) as FileObject).source, problem));
  const permissions = snapshot.permissions.values().flatMap((permission) => {
    const credential = snapshot.credentials.get(permission.credentialKey ?? '');
    return at(`EgressPermission ${permission.key}`, unresolvedRefs(permission, credential));
  });
  const credentials = snapshot.credentials.values().flatMap((credential) => {
    const { key, kind, namespace, secretRefs } = credential;
    const missing = secretRefs
      .filter(({ name }) => !objects.has(`Secret ${objectKey(namespace, name)}`))
      .map(({ name }) => ({ field: ['spec', kind], message: `there is no Secret ${quote(name)} in ${namespace}` }));
    return at(`EgressCredential ${key}`, [...missing, ...unusableSecrets(policy, credential)]);
  });
  return [...permissions, ...credentials];
}

class FileSource implements PolicySource, SecretStore, Identity {
  readonly #options: FileSourceOptions;
  readonly #compiler: Compiler;
  readonly #identified: Identified;
  readonly #password: Buffer | undefined;
  readonly #listeners: (() => void)[] = [];
  #files = new Map<string, KnownFile>();
  #secrets = new Map<string, SecretData>();
  #listing: Listing | undefined;
  #closed = false;

  constructor(options: FileSourceOptions) {
    this.#options = options;
    this.#compiler = new Compiler(options.ceilings ?? {});
    this.#identified = { agent: options.agent, proven: true };
    this.#password = options.password === undefined ? undefined : digest(options.password);
  }

  async start(): Promise<void> {
    const listing = await listFiles(this.#options.paths);
    const { faults, warnings } = this.#apply(listing, await this.#readChanged(listing));
    if (faults.length > 0) throw new FileFaults(faults);
    this.#warn(warnings);
    void this.#watch();
  }

  current(): Snapshot {
    return this.#compiler.snapshot();
  }

  onChange(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** A file that cannot be read withdraws its grants, so what is served is never stale. */
  ageMs(): number {
    return 0;
  }

  read(namespace: string, name: string): SecretData | undefined {
    return this.#secrets.get(objectKey(namespace, name));
  }

  identify({ password }: Caller): Identified | Refusal {
    if (!this.#password || timingSafeEqual(this.#password, digest(password ?? ''))) return this.#identified;
    return new Refusal('proxy-auth-required', `The proxy password is ${password === undefined ? 'missing' : 'wrong'}.`);
  }

  close(): void {
    this.#closed = true;
  }

  async #watch(): Promise<void> {
    while (!this.#closed) {
      await sleep(POLL_MS, undefined, { ref: false });
      await this.#reload().catch((error: unknown) => {
        this.#options.log.error({ error: errorMessage(error) }, 'could not reload the policy');
      });
    }
  }

  async #reload(): Promise<void> {
    const { paths, log } = this.#options;
    const listing = await listFiles(paths);
    if (isDeepStrictEqual(listing, this.#listing)) return;
    await sleep(SETTLE_MS, undefined, { ref: false });
    const files = await this.#readChanged(listing);
    if (this.#closed || !isDeepStrictEqual(listing, await listFiles(paths))) return;
    const { faults, warnings } = this.#apply(listing, files);
    for (const problem of faults) log.error({ problem }, 'grants are withdrawn until this is mended');
    this.#warn(warnings);
    for (const listener of this.#listeners) listener();
    log.info({ version: this.current().version, problems: faults.length }, 'policy loaded');
  }

  #warn(warnings: readonly string[]): void {
    for (const problem of warnings) this.#options.log.warn({ problem }, 'calls that need this will be refused');
  }

  async #readChanged({ files, unreadable }: Listing): Promise<Map<string, KnownFile>> {
    const next = new Map<string, KnownFile>();
    for (const [path, fault] of unreadable) {
      for (const [file, { objects }] of this.#files) {
        const lost = [resolve(file), dirname(resolve(file))].includes(resolve(path));
        if (lost) next.set(file, { stamp: undefined, objects, faults: [fault] });
      }
    }
    for (const found of files) {
      const { file, stamp } = found;
      const known = this.#files.get(file);
      try {
        const fresh = known?.stamp !== stamp;
        next.set(
          file,
          fresh
            ? { stamp, objects: await readObjects(found, this.#options.vaultIdentity), faults: [] }
            : (known as KnownFile),
        );
      } catch (error) {
        const faults = error instanceof FileFaults ? error.faults : [describeFailure(file, error)];
        next.set(file, { stamp, objects: known?.objects ?? [], faults });
      }
    }
    return next;
  }

  #apply(listing: Listing, files: Map<string, KnownFile>): { faults: string[]; warnings: string[] } {
    const known = [...files.values()];
    const faults = [...new Set([...listing.unreadable.values(), ...known.flatMap((file) => file.faults)])];
    const whole = known.flatMap((file) => (file.faults.length === 0 ? file.objects : []));
    const objects = indexObjects(whole, faults);
    // Without its spec an object is invalid, which suspends what it guarded. Leaving it out would lift the guard.
    const manifests = known
      .flatMap((file) => file.objects)
      .map((object) => objects.get(objectId(object))?.manifest ?? { ...object.manifest, spec: undefined });
    this.#compiler.replace(manifests);
    const secrets = new Map<string, SecretData>();
    for (const { key, secret } of objects.values()) {
      const previous = this.#secrets.get(key);
      if (secret) secrets.set(key, previous && isDeepStrictEqual(previous, secret) ? previous : secret);
    }
    [this.#listing, this.#files, this.#secrets] = [listing, files, secrets];
    const policy = { snapshot: this.current(), objects };
    return { faults: [...faults, ...compileFaults(policy)], warnings: looseEnds(policy) };
  }
}

/** Policy, Secrets and the one agent of file mode. Throws `FileFaults` if anything is invalid at the start. */
export async function openFileSource(
  options: FileSourceOptions,
): Promise<PolicySource & SecretStore & Identity & { close(): void }> {
  const source = new FileSource(options);
  await source.start();
  return source;
}
