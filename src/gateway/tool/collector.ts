import { Refusal } from '../../api/refusal.ts';
import type { HeaderList } from '../../policy/action.ts';
import type { Reply } from '../exchange.ts';
import type { Intake } from '../intake.ts';
import type { RefusalDocument } from '../refusal-document.ts';
import { type HttpResult, MAX_RESULT_BYTES, UNTRUSTED } from './schemas.ts';

export type ToolAnswer = HttpResult | RefusalDocument;

const TOO_LARGE = new Refusal('response-too-large', `A tool's result is cut at ${MAX_RESULT_BYTES} bytes.`);

function bodyOf(bytes: Buffer, truncated: boolean): Pick<HttpResult, 'encoding' | 'body'> {
  try {
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    // As a stream, a character that the cut went through is left out.
    return { encoding: 'utf8', body: decoder.decode(bytes, { stream: truncated }) };
  } catch {
    return { encoding: 'base64', body: bytes.toString('base64') };
  }
}

/** Gathers an answer into a tool's result. */
export class Collector implements Reply {
  readonly #memory: Pick<Intake, 'reserve'>;
  readonly #done: (answer: ToolAnswer) => void;
  readonly #headers: Record<string, string> = Object.create(null);
  readonly #chunks: Buffer[] = [];
  #size = 0;
  #status = 0;
  #onGone: ((refusal?: Refusal) => void) | undefined;
  callId = '';

  constructor(memory: Pick<Intake, 'reserve'>, done: (answer: ToolAnswer) => void) {
    this.#memory = memory;
    this.#done = done;
  }

  onGone(listener: (refusal?: Refusal) => void): void {
    this.#onGone = listener;
  }

  interrupt(refusal?: Refusal): void {
    this.#onGone?.(refusal);
  }

  start(status: number, _statusText: string, headers: HeaderList): void {
    this.#status = status;
    for (let at = 0; at < headers.length; at += 2) {
      const [name, value] = [headers[at] as string, headers[at + 1] as string];
      this.#headers[name] = name in this.#headers ? `${this.#headers[name]}, ${value}` : value;
    }
  }

  write(chunk: Buffer): boolean {
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    const refusal = this.#size > MAX_RESULT_BYTES ? TOO_LARGE : this.#memory.reserve(chunk.length);
    if (refusal) this.interrupt(refusal);
    return true;
  }

  end(): void {
    const truncated = this.#size > MAX_RESULT_BYTES;
    const { encoding, body } = bodyOf(Buffer.concat(this.#chunks, Math.min(this.#size, MAX_RESULT_BYTES)), truncated);
    const { callId } = this;
    this.#done({
      untrusted: true,
      notice: UNTRUSTED,
      callId,
      status: this.#status,
      headers: this.#headers,
      encoding,
      truncated,
      body,
    });
  }

  refuse(document: RefusalDocument): number {
    this.#done(document);
    return document.status;
  }

  abort(document: RefusalDocument): void {
    if (this.#size > MAX_RESULT_BYTES) this.end();
    else this.#done(document);
  }

  /** A result has no place for interim answers. */
  interim(): void {}

  /** `write` never asks for a pause. */
  onDrain(): void {}

  upgrade(): void {
    throw new Error('a tool call asks for no upgrade');
  }
}
