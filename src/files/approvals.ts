import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, watch } from 'node:fs';
import { link, open, rm, writeFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { join } from 'node:path';
import { type Approval, approvalObject, type ApprovalSpec, type ApprovalStatus } from '../api/approval.ts';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import type { ApprovalName, ApprovalStore, ApprovalWatcher } from '../approvals/store.ts';

export const APPROVALS_FOLDER = 'approvals';
/** Some mounts report no changes, so the folder is also read at this interval. */
const RESCAN_MS = 1000;
const VERSION_FILE = /^([a-z0-9.-]+_[a-z0-9.-]+)\.([1-9][0-9]*)\.json$/;

function stemOf({ namespace, name }: ApprovalName): string {
  return `${namespace}_${name}`;
}

/**
 * Approvals in the state folder, where only its owner can decide. Each version is a file `NAMESPACE_NAME.N.json`
 * that is never changed. A write links version N+1 into place, which fails if another process did so first.
 */
export class FileApprovals implements ApprovalStore {
  readonly #folder: string;
  readonly #log: Log;

  constructor(stateDir: string, log: Log) {
    this.#folder = join(stateDir, APPROVALS_FOLDER);
    this.#log = log;
    this.#makeFolder();
  }

  async list(): Promise<Approval[]> {
    return [...this.#versions()].flatMap(([stem, version]) => this.#readOrSkip(stem, version) ?? []);
  }

  async read(name: ApprovalName): Promise<Approval | undefined> {
    const version = this.#versions().get(stemOf(name));
    return version === undefined ? undefined : this.#read(stemOf(name), version);
  }

  async create(name: ApprovalName, spec: ApprovalSpec): Promise<Approval | undefined> {
    if (this.#versions().has(stemOf(name))) return undefined;
    this.#makeFolder();
    return this.#write({ metadata: { ...name, resourceVersion: '1' }, spec, status: { state: 'Pending' } });
  }

  async setStatus({ metadata, spec }: Approval, status: ApprovalStatus): Promise<Approval | undefined> {
    const version = Number(metadata.resourceVersion);
    // A deleted approval must not come back as its own next version.
    if (this.#versions().get(stemOf(metadata)) !== version) return undefined;
    return this.#write({ metadata: { ...metadata, resourceVersion: `${version + 1}` }, spec, status });
  }

  async remove({ metadata }: Approval): Promise<void> {
    // Oldest first: a crash in between must not leave the approved version of a used approval as the newest.
    for (let version = 1; version <= Number(metadata.resourceVersion); version++) {
      await rm(this.#file(stemOf(metadata), version), { force: true });
    }
  }

  watch(watcher: ApprovalWatcher): () => void {
    let known = new Map<string, { version: number; approval: Approval | undefined }>();
    const scan = (): void => {
      const versions = [...this.#versions()];
      known = new Map(
        versions.map(([stem, version]) => {
          const entry = known.get(stem);
          return [stem, entry?.version === version ? entry : { version, approval: this.#readOrSkip(stem, version) }];
        }),
      );
      watcher.replace([...known.values()].flatMap(({ approval }) => approval ?? []));
    };
    const report = (error: unknown): void => this.#log.warn({ error: errorMessage(error) }, 'cannot watch approvals');
    const rescan = (): void => {
      try {
        scan();
      } catch (error) {
        report(error);
      }
    };
    scan();
    const changes = watch(this.#folder, (_event, file) => file?.endsWith('.tmp') || rescan()).on('error', report);
    const timer = setInterval(rescan, RESCAN_MS);
    return () => {
      changes.close();
      clearInterval(timer);
    };
  }

  async caller(): Promise<string> {
    try {
      return userInfo().username;
    } catch {
      // A container often runs as a user that has no name.
      return `uid ${process.getuid?.()}`;
    }
  }

  #makeFolder(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  #file(stem: string, version: number | string): string {
    return join(this.#folder, `${stem}.${version}.json`);
  }

  /** The newest version of each approval. */
  #versions(): Map<string, number> {
    const versions = new Map<string, number>();
    // Deleting the folder is a fair way to withdraw every approval.
    for (const file of existsSync(this.#folder) ? readdirSync(this.#folder) : []) {
      const [, stem, version] = VERSION_FILE.exec(file) ?? [];
      if (stem !== undefined) versions.set(stem, Math.max(Number(version), versions.get(stem) ?? 0));
    }
    return versions;
  }

  #read(stem: string, version: number): Approval {
    const approval = approvalObject.parse(JSON.parse(readFileSync(this.#file(stem, version), 'utf8')));
    if (stemOf(approval.metadata) === stem && approval.metadata.resourceVersion === `${version}`) return approval;
    throw new Error("its name or version is not its file's");
  }

  #readOrSkip(stem: string, version: number): Approval | undefined {
    try {
      return this.#read(stem, version);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
      this.#log.warn({ file: this.#file(stem, version), error: errorMessage(error) }, 'skipped an unreadable approval');
      return undefined;
    }
  }

  async #write(approval: Approval): Promise<Approval | undefined> {
    const draft = join(this.#folder, `${randomUUID()}.tmp`);
    try {
      await writeFile(draft, `${JSON.stringify(approval, undefined, 2)}\n`, { flush: true });
      await link(draft, this.#file(stemOf(approval.metadata), approval.metadata.resourceVersion));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EEXIST') return undefined;
      throw error;
    } finally {
      await rm(draft, { force: true });
    }
    // A use that a power cut could undo would let the call go twice.
    await using folder = await open(this.#folder);
    await folder.sync();
    return approval;
  }
}
