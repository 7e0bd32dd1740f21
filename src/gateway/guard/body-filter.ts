import { Refusal } from '../../api/refusal.ts';
import type { ResponseSink } from '../../upstream/response-sink.ts';

/** The part of an answer's way that follows its head. */
export type BodySink = Pick<ResponseSink, 'write' | 'end'>;

export interface BodyFilter extends BodySink {
  /** Drops what is held back. */
  discard(): void;
}

export type Stop = (refusal: Refusal) => void;

export function unsafe(fault: string): Refusal {
  return new Refusal('response-unsafe', `The upstream's answer ${fault}.`);
}
