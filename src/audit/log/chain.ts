import { createPublicKey, type KeyObject } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Checkpoint, type Head, readCheckpoint, signerId } from './checkpoint.ts';
import { BATCH_OVERHEAD_BYTES } from './data-key.ts';
import { Damage, firstLink, FRAME, PREAMBLE_BYTES, segmentName, SIGNER_FILE } from './format.ts';
import { FrameReader } from './frames.ts';

function readSigner(folder: string): KeyObject {
  const file = join(folder, SIGNER_FILE);
  try {
    const pem = readFileSync(file, 'latin1');
    const signer = createPublicKey(pem);
    // PEM has slack, and no byte of the folder may change unnoticed.
    if (signer.asymmetricKeyType === 'ed25519' && signer.export({ type: 'spki', format: 'pem' }) === pem) return signer;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EACCES') throw error;
  }
  throw new Damage(file, "the signer's Ed25519 public key is missing or was changed");
}

/** The first checkpoint that was read, and the latest with its head. */
interface Signed {
  readonly first: Checkpoint;
  readonly checkpoint: Checkpoint;
  readonly head: Head;
}

/** Follows a chain from any segment onward. The one check behind `verify`, `show` and a gateway's restart. */
export class Chain {
  readonly folder: string;
  readonly signer: KeyObject;
  readonly signerId: string;
  /** Records since the chain began, pruned ones included. */
  records = 0;
  /** Bytes after the last whole frame. */
  tornBytes = 0;
  /** The last link of the last segment that was read to its end. */
  #link: Buffer | undefined;
  #segment = 0;
  #signed: Signed | undefined;

  constructor(folder: string) {
    this.folder = folder;
    this.signer = readSigner(folder);
    this.signerId = signerId(this.signer);
  }

  get signed(): Signed {
    if (!this.#signed) throw new Damage(join(this.folder, segmentName(1)), 'the log has no segment');
    return this.#signed;
  }

  /** Yields the same cursor at each sound frame, and throws `Damage` at the first that is not. */
  *frames(segments: readonly number[]): Generator<FrameReader> {
    for (const segment of segments) {
      using reader = new FrameReader(join(this.folder, segmentName(segment)));
      this.#enter(segment, reader);
      let keyed = false;
      while (reader.next()) {
        if (reader.type === FRAME.checkpoint) this.#checkpoint(reader);
        else if (reader.start === PREAMBLE_BYTES) throw reader.damage('the segment does not start with a checkpoint');
        else if (reader.type === FRAME.key) keyed = true;
        else if (reader.type === FRAME.batch && keyed) this.#batch(reader);
        else throw reader.damage('no frame of this type belongs here');
        yield reader;
      }
      this.tornBytes = reader.tornBytes;
      // A segment appears with its first checkpoint in place, and only the last can be torn by a crash.
      if (reader.end === PREAMBLE_BYTES || (this.tornBytes > 0 && segment !== segments.at(-1))) {
        throw new Damage(reader.file, 'the segment is cut short', [reader.end, reader.end + this.tornBytes]);
      }
      this.#link = Buffer.from(reader.link);
    }
  }

  #enter(segment: number, reader: FrameReader): void {
    const before = segmentName(this.#segment);
    if (this.#link && segment !== this.#segment + 1) {
      throw new Damage(join(this.folder, segmentName(this.#segment + 1)), 'the segment is missing');
    }
    reader.begin();
    if (this.#link && !this.#link.equals(reader.link)) {
      throw new Damage(reader.file, `the segment does not continue from where ${before} ends`, [0, PREAMBLE_BYTES]);
    }
    if (segment === 1 && !firstLink(this.signer).equals(reader.link)) {
      throw new Damage(reader.file, `the segment does not start the chain of ${SIGNER_FILE}`, [0, PREAMBLE_BYTES]);
    }
    this.#segment = segment;
  }

  #batch(reader: FrameReader): void {
    const { payload } = reader;
    if (payload.length < BATCH_OVERHEAD_BYTES) throw reader.damage('a batch is too short');
    this.records += payload.readUInt32BE();
  }

  #checkpoint(reader: FrameReader): void {
    const checkpoint = readCheckpoint(reader.payload, reader.previous, this.signer);
    if (!checkpoint)
      throw reader.damage('a signature does not hold: this checkpoint or what precedes it was rewritten');
    const { segment, records } = checkpoint;
    if (segment !== this.#segment) throw reader.damage(`this is part of ${segmentName(segment)}`);
    if (this.#signed && records !== this.records) {
      throw reader.damage(`a checkpoint counts ${records} records, but there are ${this.records}`);
    }
    const head = { signer: this.signerId, segment, records, link: reader.link.toString('hex') };
    this.#signed = { first: this.#signed?.first ?? checkpoint, checkpoint, head };
    this.records = records;
  }
}
