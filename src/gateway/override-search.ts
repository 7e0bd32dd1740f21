import { Readable } from 'node:stream';
import { Refusal } from '../api/refusal.ts';
import { type Action, headerValue } from '../policy/action.ts';
import { type Coding, invalidCoding } from '../policy/body/coding.ts';
import { MAX_SEARCHED_BYTES, SEARCH_SLICE_BYTES } from '../policy/body/limits.ts';
import { codingToUndo, mayOverride, TOO_LARGE_TO_SEARCH, watchBody } from '../policy/override/search.ts';
import { type Decoder, openDecoder, windowBytes } from './guard/decoders.ts';
import type { Intake } from './intake.ts';
import type { Verdict } from './verdict.ts';

/** A decoder's state and output buffer. Its window is counted as it fills. */
const DECODER_BYTES = 256 * 1024;

/** Whether the body of a call that may go is searched on its way. */
export function isSearched({ snapshot, agent, action, decision, enforced }: Verdict): boolean {
  return enforced && decision !== undefined && mayOverride(snapshot.grantsFor(agent), action, decision.match.rule);
}

/** What `findOverride` does, for a body that comes in pieces, without holding it or holding other callers up. */
export class OverrideSearch {
  readonly #intake: Intake;
  readonly #coding: Coding | Refusal | undefined;
  readonly #sent: (bytes: Buffer) => Refusal | undefined;
  readonly #decoded: (bytes: Buffer) => Refusal | undefined;
  #decoder: Decoder | undefined;
  #window = 0;
  #size = 0;
  #decodedSize = 0;
  #reserved = 0;
  #wake = (): void => {};

  constructor(intake: Intake, { headers }: Action) {
    const type = headerValue(headers, 'content-type') ?? '';
    this.#intake = intake;
    this.#coding = codingToUndo(headerValue(headers, 'content-encoding'));
    this.#sent = watchBody(type);
    this.#decoded = watchBody(type);
  }

  async vet(bytes: Buffer): Promise<Refusal | undefined> {
    const coding = this.#coding;
    if (coding instanceof Refusal) return coding;
    return (await this.#search(this.#sent, bytes)) ?? (coding && this.#decode(coding, bytes));
  }

  /** Passes on each piece of `body` once it has been searched, and breaks off at one that is refused. */
  through(body: Readable, stop: (refusal: Refusal) => void): Readable {
    return Readable.from(this.#vetted(body, stop), { objectMode: false }).on('error', () => {});
  }

  close(): void {
    this.#decoder?.destroy();
    this.#intake.giveBack(this.#reserved);
    this.#reserved = 0;
  }

  async *#vetted(body: AsyncIterable<Buffer>, stop: (refusal: Refusal) => void): AsyncGenerator<Buffer> {
    try {
      for await (const bytes of body) {
        const refusal = await this.vet(bytes);
        if (refusal) {
          stop(refusal);
          throw new Error('the body was refused');
        }
        yield bytes;
      }
    } finally {
      this.close();
    }
  }

  async #search(watch: (bytes: Buffer) => Refusal | undefined, bytes: Buffer): Promise<Refusal | undefined> {
    for (let at = 0; at < bytes.length; at += SEARCH_SLICE_BYTES) {
      const refusal = await this.#intake.inTurn(() => watch(bytes.subarray(at, at + SEARCH_SLICE_BYTES)));
      if (refusal) return refusal;
    }
    return undefined;
  }

  #reserve(): Refusal | undefined {
    const more = DECODER_BYTES + Math.min(this.#window, this.#decodedSize) - this.#reserved;
    const refusal = more > 0 ? this.#intake.reserve(more) : undefined;
    if (!refusal) this.#reserved += more;
    return refusal;
  }

  async #decode(coding: Coding, bytes: Buffer): Promise<Refusal | undefined> {
    const full = this.#reserve();
    if (full) return full;
    const wake = (): void => this.#wake();
    this.#window ||= windowBytes(coding, bytes);
    const decoder = (this.#decoder ??= openDecoder(coding, bytes, 0).on('readable', wake).on('error', wake));
    this.#size += bytes.length;
    decoder.write(bytes, wake);
    for (;;) {
      const plain = decoder.read() as Buffer | null;
      if (plain) {
        this.#decodedSize += plain.length;
        if (this.#decodedSize > MAX_SEARCHED_BYTES) return TOO_LARGE_TO_SEARCH;
        const refusal = this.#reserve() ?? (await this.#search(this.#decoded, plain));
        if (refusal) return refusal;
      } else if (decoder.destroyed || decoder.writableLength === 0) {
        return decoder.errored || decoder.bytesWritten < this.#size ? invalidCoding(coding) : undefined;
      } else await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }
}
