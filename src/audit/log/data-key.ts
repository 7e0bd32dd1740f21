import { type CipherGCM, createCipheriv, createDecipheriv, generateKeySync, type KeyObject } from 'node:crypto';

const COUNT_BYTES = 4;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

/** A batch is `count, nonce, ciphertext, tag`. */
export const BATCH_OVERHEAD_BYTES = COUNT_BYTES + NONCE_BYTES + TAG_BYTES;

/** Ciphers that are set up in a row. One alone, with the processor's caches cold, takes several times as long. */
const CIPHERS_AHEAD = 32;

interface Prepared {
  readonly prefix: Buffer;
  readonly cipher: CipherGCM;
}

/** Seals batches for a short while. Its only lasting copy is `wrapped`, which takes a recipient's identity to open. */
export class DataKey {
  /** An age file. */
  readonly wrapped: Buffer;
  readonly #key: KeyObject;
  /** Each serves one attempt, so a write that failed half way never shares its nonce with the next. */
  readonly #ready: Prepared[] = [];
  #nonces = 0;

  private constructor(key: KeyObject, wrapped: Buffer) {
    this.#key = key;
    this.wrapped = wrapped;
  }

  static async create(recipients: readonly string[]): Promise<DataKey> {
    const { Encrypter } = await import('age-encryption');
    const encrypter = new Encrypter();
    for (const recipient of recipients) encrypter.addRecipient(recipient);
    const key = generateKeySync('aes', { length: 256 });
    const bytes = key.export();
    const wrapped = Buffer.from(await encrypter.encrypt(bytes));
    bytes.fill(0);
    return new DataKey(key, wrapped);
  }

  get used(): boolean {
    return this.#nonces > 0;
  }

  /** The previous link is authenticated, so even the holder of the signing key cannot move a batch that it cannot read. */
  seal(lines: string, count: number, previous: Buffer): Buffer[] {
    if (this.#ready.length === 0) this.#prepare();
    const { prefix, cipher } = this.#ready.shift() as Prepared;
    prefix.writeUInt32BE(count);
    cipher.setAAD(previous);
    return [prefix, cipher.update(lines, 'utf8'), cipher.final(), cipher.getAuthTag()];
  }

  #prepare(): void {
    while (this.#ready.length < CIPHERS_AHEAD) {
      const prefix = Buffer.allocUnsafe(COUNT_BYTES + NONCE_BYTES).fill(0);
      prefix.writeUIntBE(this.#nonces++, prefix.length - 6, 6);
      this.#ready.push({ prefix, cipher: createCipheriv('aes-256-gcm', this.#key, prefix.subarray(COUNT_BYTES)) });
    }
  }
}

/** The batch's lines, or undefined if it was not sealed with this key at this place. */
export function openBatch(payload: Buffer, previous: Buffer, key: KeyObject): string | undefined {
  const start = COUNT_BYTES + NONCE_BYTES;
  const decipher = createDecipheriv('aes-256-gcm', key, payload.subarray(COUNT_BYTES, start));
  decipher.setAAD(previous).setAuthTag(payload.subarray(-TAG_BYTES));
  const lines = decipher.update(payload.subarray(start, -TAG_BYTES));
  try {
    decipher.final();
  } catch {
    return undefined;
  }
  return lines.toString();
}
