import type { Secrets } from '../../credentials/secrets.ts';
import type { HeaderList } from '../../policy/action.ts';
import type { BodyFilter, BodySink } from './body-filter.ts';
import { Masker } from './masker.ts';

/** How long a chunk that ends like a secret's beginning waits for the next, before the rest of it goes ahead. */
export const PAUSE_MS = 25;

/** Says of each chunk whether a message ends with it, so that nothing need wait. */
export type Boundaries = (chunk: Buffer) => boolean;

export function declaredLength(length: number): Boundaries {
  let left = length;
  return (chunk) => (left -= chunk.length) === 0;
}

/** gRPC puts a flag and a four-byte length before each message. */
export function grpcMessages(): Boundaries {
  let prefixRead = 0;
  let length = 0;
  let left = 0;
  return (chunk) => {
    for (let at = 0; ; at++) {
      const skipped = Math.min(left, chunk.length - at);
      left -= skipped;
      at += skipped;
      if (at === chunk.length) return left === 0 && prefixRead === 0;
      length = prefixRead === 0 ? 0 : length * 256 + (chunk[at] as number);
      prefixRead = (prefixRead + 1) % 5;
      if (prefixRead === 0) left = length;
    }
  };
}

/** Masks a body that is not compressed. */
export class PlainBody implements BodyFilter {
  readonly #sink: BodySink;
  readonly #masker: Masker;
  readonly #boundaries: Boundaries | undefined;
  #pause: NodeJS.Timeout | undefined;
  #flowing = true;

  constructor(secrets: Secrets, sink: BodySink, boundaries: Boundaries | undefined) {
    this.#sink = sink;
    this.#boundaries = boundaries;
    this.#masker = new Masker(secrets, (bytes) => {
      this.#flowing = sink.write(bytes);
    });
  }

  write(chunk: Buffer): boolean {
    this.#flowing = true;
    this.#masker.write(chunk, this.#boundaries?.(chunk));
    if (this.#masker.waiting > 0) {
      this.#pause = this.#pause?.refresh() ?? setTimeout(() => this.#masker.hurry(), PAUSE_MS);
    }
    return this.#flowing;
  }

  end(trailers: HeaderList): void {
    this.discard();
    this.#masker.finish();
    this.#sink.end(trailers);
  }

  discard(): void {
    clearTimeout(this.#pause);
  }
}
