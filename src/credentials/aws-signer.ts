import { createHash, createHmac, type Hash, type Hmac } from 'node:crypto';
import { SignatureV4, type SignatureV4Init } from '@smithy/signature-v4';

type Bytes = string | ArrayBuffer | ArrayBufferView;

/** node:crypto in the shape that the signer asks for. */
class Sha256 {
  readonly #state: Hash | Hmac;

  constructor(key?: Bytes) {
    this.#state = key === undefined ? createHash('sha256') : createHmac('sha256', key as string | Uint8Array);
  }

  update(data: Bytes): void {
    this.#state.update(data as string | Uint8Array);
  }

  digest(): Promise<Uint8Array> {
    return Promise.resolve(this.#state.digest());
  }
}

export function createSigner(options: SignatureV4Init): SignatureV4 {
  return new SignatureV4({ ...options, sha256: Sha256 });
}
