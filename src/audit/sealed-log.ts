import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Log } from '../api/log.ts';
import { errorMessage } from '../api/text.ts';
import { Batcher } from './batcher.ts';
import type { Head } from './log/checkpoint.ts';
import { DataKey } from './log/data-key.ts';
import { lockFile } from './log/lock.ts';
import { findTail } from './log/recovery.ts';
import { prune } from './log/retention.ts';
import { ChainWriter } from './log/writer.ts';

/** A restart reads the last segment whole, and retention deletes whole segments. */
export const SEGMENT_BYTES = 64 * 1024 * 1024;

/** So that a quiet gateway's records also come to be pruned, at most this much late. */
export const SEGMENT_AGE_MS = 24 * 3_600_000;

/** Whoever takes over the process can read back no more than this. Wrapping a key costs a few milliseconds. */
export const DATA_KEY_AGE_MS = 60_000;

export interface SealedLogOptions {
  readonly stateDir: string;
  /** Asked again for each data key, so that a changed file takes effect. */
  readonly recipients: () => Promise<readonly string[]>;
  readonly retentionMs?: number | undefined;
  readonly segmentBytes?: number;
  /** Called once the checkpoint is on the disk: a head must never name what a power cut could undo. */
  readonly publish: (head: Head) => void;
  readonly log: Log;
}

/** The log of one state folder, and its upkeep: checkpoints, data keys, segments and retention. */
export class SealedLog {
  readonly batcher: Batcher;
  readonly writer: ChainWriter;
  /** The latest head, and the size of its segment up to it. */
  published: (Head & { readonly size: number }) | undefined;
  readonly #options: SealedLogOptions;
  readonly #unlock: () => void;
  #recipients: readonly string[];
  #key: DataKey;
  #keyMade = performance.now();
  #segmentUsed: boolean;
  #rotationAsked = false;
  /** Upkeep runs one round at a time. */
  #upkeep: Promise<void> = Promise.resolve();
  #closed = false;
  /** A write to a segment that was deleted would succeed and record nothing. */
  #abandoned = false;

  static async open(options: SealedLogOptions): Promise<SealedLog> {
    const { stateDir, log } = options;
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    const folder = join(stateDir, 'audit');
    const unlock = lockFile(join(stateDir, 'audit.lock'), `Another gateway is writing ${folder}.`);
    try {
      const recipients = await options.recipients();
      const key = await DataKey.create(recipients);
      const tail = findTail(folder, join(stateDir, 'audit-signer.key'));
      if (tail.recovered) log.warn(tail.recovered, 'the last gateway did not stop in order: its audit log goes on');
      const sealed = new SealedLog(options, unlock, new ChainWriter(folder, tail), recipients, key);
      await sealed.maintain();
      return sealed;
    } catch (error) {
      unlock();
      throw error;
    }
  }

  private constructor(
    options: SealedLogOptions,
    unlock: () => void,
    writer: ChainWriter,
    recipients: readonly string[],
    key: DataKey,
  ) {
    this.#options = options;
    this.#unlock = unlock;
    this.writer = writer;
    this.#recipients = recipients;
    this.#key = key;
    this.#segmentUsed = writer.position.records > 0;
    const segmentBytes = options.segmentBytes ?? SEGMENT_BYTES;
    const append = (lines: string, count: number): void => {
      if (this.#closed) throw new Error('the log is closed');
      if (this.#abandoned) throw new Error('the open segment was changed from outside, and no new one has begun');
      const full = writer.append(lines, count, this.#key) >= segmentBytes;
      this.#segmentUsed = true;
      if (!full || this.#rotationAsked) return;
      this.#rotationAsked = true;
      void this.maintain();
    };
    this.batcher = new Batcher({ append, sync: () => writer.sync() }, options.log);
  }

  /** Signs what has been added and does whatever else is due. Failures are reported, and the next round tries again. */
  maintain(): Promise<void> {
    this.#upkeep = this.#upkeep.then(async () => {
      if (this.#closed) return;
      this.batcher.flush();
      // Each step stands alone: pruning must run on a full disk, where the others fail.
      for (const step of [this.#prune, this.#renewKey, this.#rotate, this.#sign]) {
        await step().catch((error: unknown) => this.batcher.fail(error));
      }
    });
    return this.#upkeep;
  }

  async close(): Promise<void> {
    this.batcher.flush();
    this.#closed = true;
    await this.#upkeep;
    await this.#publish(() => this.writer.checkpoint({ stopped: true })).catch((error: unknown) => {
      this.#options.log.error({ error: errorMessage(error) }, 'the audit log could not be closed in order');
    });
    await this.writer.close();
    this.#unlock();
  }

  async #publish(checkpoint: () => Head): Promise<void> {
    const head = checkpoint();
    const { size } = this.writer.position;
    await this.writer.sync();
    this.published = { ...head, size };
    this.#options.publish(head);
  }

  readonly #sign = async (): Promise<void> => {
    const { records, segment } = this.writer.position;
    if (this.#abandoned || (records === this.published?.records && segment === this.published.segment)) return;
    await this.#publish(() => this.writer.checkpoint());
  };

  readonly #renewKey = async (): Promise<void> => {
    const recipients = await this.#options.recipients().catch((error: unknown) => {
      this.#options.log.warn({ error: errorMessage(error) }, 'the audit log keeps its recipients');
      return this.#recipients;
    });
    const aged = this.#key.used && performance.now() - this.#keyMade >= DATA_KEY_AGE_MS;
    if (!aged && recipients.join() === this.#recipients.join()) return;
    this.#key = await DataKey.create(recipients);
    this.#keyMade = performance.now();
    this.#recipients = recipients;
  };

  readonly #rotate = async (): Promise<void> => {
    const { retentionMs = Number.POSITIVE_INFINITY, log } = this.#options;
    const { segment, segmentBegan } = this.writer.position;
    const { disturbed } = this.writer;
    const aged = this.#segmentUsed && Date.now() - segmentBegan >= Math.min(SEGMENT_AGE_MS, retentionMs);
    if (!disturbed && !aged && !this.#rotationAsked) return;
    if (disturbed && !this.#abandoned) {
      this.#abandoned = true;
      this.batcher.failures++;
      log.error({ segment }, "something else changed the audit log's open segment: verification will fail there");
    }
    await this.writer.sync();
    this.writer.rotate();
    this.#rotationAsked = this.#segmentUsed = this.#abandoned = false;
  };

  readonly #prune = async (): Promise<void> => {
    const { stateDir, retentionMs, log } = this.#options;
    if (retentionMs === undefined) return;
    const reserveFile = join(stateDir, 'audit.reserve');
    await prune({ folder: this.writer.folder, reserveFile, retentionMs }, async (keptFrom) => {
      await this.#publish(() => this.writer.checkpoint({ keptFrom }));
      log.info({ keptFrom }, "deleting the audit log's expired segments");
    });
  };
}
