import type { Readable } from 'node:stream';
import type { Coordinate, Reason } from '../api/reasons.ts';
import type { RawRequest } from '../policy/action.ts';
import type { Caller } from '../policy/source.ts';
import type { ResponseSink } from '../upstream/response-sink.ts';

/** A refusal as the agent reads it (RFC 9457). */
export interface RefusalDocument {
  readonly title: string;
  readonly status: number;
  readonly reason: Reason;
  readonly coordinate: Coordinate;
  readonly detail: string;
  readonly hint: string;
  readonly callId: string;
  readonly sent: boolean;
  readonly approval?: string;
  readonly retryAfterSeconds?: number;
  /** Without this, Stripe's SDK takes a 403 for success and OpenAI's shows nothing. */
  readonly error: { readonly type: string; readonly code: Reason; readonly message: string };
}

/** The way back to the agent. A call ends with exactly one of `end`, `upgrade`, `refuse` and `abort`. */
export interface Reply extends ResponseSink {
  /** Only before `start`. `bodyPrefix` is what was read of the request's body. Returns the status that was sent. */
  refuse(document: RefusalDocument, bodyPrefix: Buffer | undefined): number;
  /** After `start`: breaks the answer off so that the agent cannot take it for whole. */
  abort(document: RefusalDocument): void;
  /** Replaces the listener that is called if the agent leaves before the end. */
  onGone(listener: () => void): void;
}

/** One request, as a door hands it to the pipeline. */
export interface Exchange {
  readonly door: 'proxy' | 'tool';
  readonly caller: Caller;
  readonly request: RawRequest;
  /** Called at most once, and only if the body is wanted: it answers `Expect: 100-continue`. */
  openBody(): Readable;
  readonly reply: Reply;
}
