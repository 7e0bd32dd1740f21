import { createPublicKey, type KeyObject } from 'node:crypto';
import { closeSync, fdatasync, fdatasyncSync, fstatSync, ftruncateSync, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Checkpoint, type Head, signCheckpoint, signerId } from './checkpoint.ts';
import type { DataKey } from './data-key.ts';
import { createDurably } from './durable-file.ts';
import { chainFrame, FRAME, LINK_BYTES, MAGIC, segmentName } from './format.ts';
import type { Tail } from './recovery.ts';

const syncInBackground = promisify(fdatasync);

/** Adds frames to the end of a chain. A method that throws has added nothing, and may be called again. */
export class ChainWriter {
  readonly folder: string;
  readonly #signingKey: KeyObject;
  readonly #signer: string;
  #segment: number;
  #segmentBegan: number;
  #size: number;
  #link: Buffer;
  #records: number;
  #keptFrom: number;
  /** Owed to the log before anything else, so that it tells of each crash at the place where it happened. */
  #recovered: Checkpoint['recovered'];
  #fd = -1;
  /** The key whose frame is the latest in this segment. */
  #announced: DataKey | undefined;
  /** Part of a frame may lie beyond `#size`. */
  #torn = true;
  readonly #syncs = new Set<Promise<void>>();

  constructor(folder: string, tail: Tail) {
    this.folder = folder;
    this.#signingKey = tail.signingKey;
    this.#signer = signerId(createPublicKey(tail.signingKey));
    this.#segment = tail.segment;
    this.#segmentBegan = tail.segmentBegan;
    this.#size = tail.size;
    this.#link = tail.link;
    this.#records = tail.records;
    this.#keptFrom = tail.keptFrom;
    this.#recovered = tail.recovered;
    if (tail.segment === 0) this.#beginSegment();
    else this.#fd = openSync(join(folder, segmentName(tail.segment)), 'r+');
  }

  get position(): { segment: number; segmentBegan: number; size: number; records: number; keptFrom: number } {
    return {
      segment: this.#segment,
      segmentBegan: this.#segmentBegan,
      size: this.#size,
      records: this.#records,
      keptFrom: this.#keptFrom,
    };
  }

  /** Whether something else has deleted, replaced, cut or extended the open segment. */
  get disturbed(): boolean {
    const { nlink, size } = fstatSync(this.#fd);
    return nlink === 0 || size < this.#size || (size > this.#size && !this.#torn);
  }

  /** One cipher, one hash and one write. Returns the segment's size. */
  append(lines: string, count: number, key: DataKey): number {
    if (this.#recovered) this.checkpoint();
    if (key !== this.#announced) {
      this.#write(FRAME.key, [key.wrapped]);
      this.#announced = key;
    }
    this.#write(FRAME.batch, key.seal(lines, count, this.#link));
    this.#records += count;
    return this.#size;
  }

  checkpoint({ keptFrom = this.#keptFrom, stopped }: Partial<Pick<Checkpoint, 'keptFrom' | 'stopped'>> = {}): Head {
    this.#write(FRAME.checkpoint, this.#sign({ segment: this.#segment, keptFrom, stopped }));
    this.#keptFrom = keptFrom;
    this.#recovered = undefined;
    return { signer: this.#signer, segment: this.#segment, records: this.#records, link: this.#link.toString('hex') };
  }

  /** Resolves once all that was added so far is on the disk. */
  sync(): Promise<void> {
    const sync = syncInBackground(this.#fd).finally(() => this.#syncs.delete(sync));
    this.#syncs.add(sync);
    return sync;
  }

  /** Blocks while the old segment reaches the disk, since the new one must never outlive it: call `sync` first. */
  rotate(): void {
    const old = this.#fd;
    if (!this.disturbed) this.#trim();
    fdatasyncSync(old);
    this.#beginSegment();
    void this.#release(old);
  }

  close(): Promise<void> {
    return this.#release(this.#fd);
  }

  async #release(fd: number): Promise<void> {
    await Promise.allSettled(this.#syncs);
    closeSync(fd);
  }

  #sign(fields: Pick<Checkpoint, 'segment' | 'keptFrom' | 'stopped'>): Buffer[] {
    const time = new Date().toISOString();
    const checkpoint = { time, records: this.#records, ...fields, recovered: this.#recovered };
    return signCheckpoint(checkpoint, this.#link, this.#signingKey);
  }

  #beginSegment(): void {
    const segment = this.#segment + 1;
    const file = join(this.folder, segmentName(segment));
    const frame = chainFrame(this.#link, FRAME.checkpoint, this.#sign({ segment, keptFrom: this.#keptFrom }));
    this.#fd = createDurably(file, Buffer.concat([MAGIC, frame]));
    this.#segment = segment;
    this.#segmentBegan = Date.now();
    this.#size = MAGIC.length + frame.length;
    this.#link = frame.subarray(-LINK_BYTES);
    this.#recovered = this.#announced = undefined;
  }

  #trim(): void {
    if (this.#torn) ftruncateSync(this.#fd, this.#size);
    this.#torn = false;
  }

  #write(type: number, parts: readonly Buffer[]): void {
    const bytes = chainFrame(this.#link, type, parts);
    this.#trim();
    this.#torn = true;
    let size = this.#size;
    for (let at = LINK_BYTES; at < bytes.length;) {
      const written = writeSync(this.#fd, bytes, at, bytes.length - at, size);
      at += written;
      size += written;
    }
    this.#torn = false;
    this.#size = size;
    this.#link = bytes.subarray(-LINK_BYTES);
  }
}
