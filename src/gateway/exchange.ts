import type { Readable } from 'node:stream';
import type { Refusal } from '../api/refusal.ts';
import type { RawRequest } from '../policy/action.ts';
import type { Caller } from '../policy/source.ts';
import type { ResponseSink } from '../upstream/response-sink.ts';
import type { RefusalDocument } from './refusal-document.ts';

/** The way back to the agent. A call ends with exactly one of `end`, `upgrade`, `refuse` and `abort`. */
export interface Reply extends ResponseSink {
  /** Only before `start`. `bodyPrefix` is what was read of the request's body. Returns the status that was sent. */
  refuse(document: RefusalDocument, bodyPrefix: Buffer | undefined): number;
  /** After `start`: breaks the answer off so that the agent cannot take it for whole. */
  abort(document: RefusalDocument): void;
  /** Replaces the listener that is called if the agent leaves before the end or, with a refusal, breaks its request. */
  onGone(listener: (refusal?: Refusal) => void): void;
}

/** One request, as a door hands it to the pipeline. */
export interface Exchange {
  readonly door: 'proxy' | 'tool';
  readonly caller: Caller;
  readonly request: RawRequest;
  /** What the door found wrong with the way that the request came. */
  readonly defect: Refusal | undefined;
  /** Called at most once, and only if the body is wanted: it answers `Expect: 100-continue`. It ends only if whole. */
  readonly openBody: () => Readable;
  readonly reply: Reply;
}
