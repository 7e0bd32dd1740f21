import { createPrivateKey, type KeyObject } from 'node:crypto';
import type { SecretRef } from '../api/credential.ts';
import { quote } from '../api/text.ts';
import type { SecretData } from './secret-store.ts';

/** Servers refuse a longer header, and an RSA key of 16,384 bits is shorter. It bounds what the guard searches for. */
export const MAX_SECRET_LENGTH = 16 * 1024;

/** A value that cannot be used. The message says where it is kept, and never what it is. */
export class Unusable extends Error {
  constructor({ name, key }: SecretRef, fault: string) {
    super(`The key ${quote(key)} of the Secret ${quote(name)} ${fault}.`);
  }
}

export interface PrivateKey {
  readonly pem: string;
  readonly key: KeyObject;
}

/** Servers strip spaces at either end, and would then echo something other than what is masked. */
export function fitsHeader(value: string): boolean {
  return /^[\x20-\x7e]+$/.test(value) && value === value.trim();
}

/** Reads a credential's Secrets. Each method throws `Unusable`. */
export class Values {
  readonly #secrets: ReadonlyMap<string, SecretData | undefined>;

  constructor(secrets: ReadonlyMap<string, SecretData | undefined>) {
    this.#secrets = secrets;
  }

  text(ref: SecretRef): string {
    const data = this.#secrets.get(ref.name);
    if (!data) throw new Unusable(ref, 'cannot be read: that Secret is missing or not labelled for use');
    const value = data.get(ref.key);
    if (value === undefined) throw new Unusable(ref, 'is missing');
    let end = value.length;
    while (value[end - 1] === '\n' || value[end - 1] === '\r') end--;
    return value.slice(0, end);
  }

  secret(ref: SecretRef): string {
    const value = this.text(ref);
    if (value.length > MAX_SECRET_LENGTH) throw new Unusable(ref, `is over ${MAX_SECRET_LENGTH} characters long`);
    return value;
  }

  /** One line of text, which may be empty. U+FFFD is what bytes that are not UTF-8 have become. */
  optionalLine(ref: SecretRef): string {
    const value = this.secret(ref);
    if (/[\p{Cc}\p{Cs}\ufffd]/u.test(value)) throw new Unusable(ref, 'must be one line of UTF-8 text');
    return value;
  }

  line(ref: SecretRef): string {
    const value = this.optionalLine(ref);
    if (value === '') throw new Unusable(ref, 'is empty');
    return value;
  }

  headerValue(ref: SecretRef): string {
    const value = this.line(ref);
    if (!fitsHeader(value)) throw new Unusable(ref, 'must be ASCII with no space at either end, to go in a header');
    return value;
  }

  privateKey(ref: SecretRef): PrivateKey {
    const pem = this.secret(ref);
    try {
      return { pem, key: createPrivateKey(pem) };
    } catch {
      throw new Unusable(ref, 'must be a PEM private key without a passphrase');
    }
  }
}
